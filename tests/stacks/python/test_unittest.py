"""The unittest probe, in a real sandbox, for a project with no manifest at all."""

import pytest

from seatrial.core.config import Project
from seatrial.stacks.results import Pick
from tests.helpers import commit, write

PASSES = "import unittest\n\nclass Shop(unittest.TestCase):\n    def test_it(self): ...\n"
FILES = {"shop.py": "def half(n):\n    return n // 2\n", "tests/test_shop.py": PASSES}
OUTCOMES = """
    import time, unittest

    class Each(unittest.TestCase):
        def test_fails(self):
            self.assertEqual(1, 2, "sums are off")

        def test_hangs(self):
            time.sleep(600)

        def test_rows(self):
            for row in range(3):
                with self.subTest(row=row):
                    self.assertNotEqual(row, 1)

        @unittest.skip("later")
        def test_skipped(self): ...

        @unittest.expectedFailure
        def test_expected(self):
            self.fail()

        @unittest.expectedFailure
        def test_unexpected(self): ...

    class NoDatabase(unittest.TestCase):
        @classmethod
        def setUpClass(cls):
            raise RuntimeError("no database")

        def test_one(self): ...
        def test_two(self): ...

    class Leaky(unittest.TestCase):
        @classmethod
        def tearDownClass(cls):
            raise RuntimeError("left open")

        def test_one(self): ...
"""
GENERATED = """
    import doctest, unittest, shop

    def case(number):
        class Half(unittest.TestCase):
            def test_even(self):
                self.assertEqual(shop.half(number) * 2, number)
        return Half("test_even")

    def load_tests(loader, tests, pattern):
        return unittest.TestSuite([case(2), case(3), doctest.DocTestSuite(shop)])
"""


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return commit(write(tmp_path_factory.mktemp("shop"), FILES))


def statuses(run):
    assert not run.error, run.error
    return {result.id.removeprefix("tests/"): result.status for result in run.results}


async def test_every_outcome_is_reported_even_with_failfast(bench_at, root):
    bench = await bench_at(root, project=Project(test="python -m unittest discover -f -s tests"))
    files = {"tests/test_all.py": OUTCOMES, "tests/test_broken.py": "from shop import nothing\n"}
    run = await bench.run(files, test_seconds=2)
    assert statuses(run) == {
        "test_all.py::Each::test_fails": "failed",
        "test_all.py::Each::test_hangs": "failed",
        "test_all.py::Each::test_rows": "failed",
        "test_all.py::Each::test_skipped": "skipped",
        "test_all.py::Each::test_expected": "skipped",
        "test_all.py::Each::test_unexpected": "failed",
        "test_all.py::NoDatabase::test_one": "failed",
        "test_all.py::NoDatabase::test_two": "failed",
        "test_all.py::Leaky::test_one": "passed",
        "test_all.py::Leaky::tearDownClass": "failed",
        "test_broken.py": "failed",
        "test_shop.py::Shop::test_it": "passed",
    }
    results = {result.name[-1:]: result for result in run.results}
    assert [name for name, result in results.items() if result.hung] == [("test_hangs",)]
    assert "sums are off" in results["test_fails",].message
    assert "row=1" in results["test_rows",].message
    assert "cannot import name 'nothing'" in results[()].message


async def test_tests_that_load_tests_builds_are_run_and_can_be_picked(bench_at, root):
    bench = await bench_at(root)
    documented = 'def half(n):\n    """\n    >>> half(4)\n    2\n    """\n    return n // 2\n'
    files = {"tests/test_made.py": GENERATED, "shop.py": documented}
    assert statuses(await bench.run(files)) == {
        "test_made.py::Half::test_even": "passed",
        "test_made.py::Half::test_even[#2]": "failed",
        "shop.py::shop.half": "passed",
        "test_shop.py::Shop::test_it": "passed",
    }
    picks = Pick("shop.py", ("shop.half",)), Pick("tests/test_shop.py", ("Gone",))
    assert statuses(await bench.run(files, picks=picks)) == {"shop.py::shop.half": "passed"}


async def test_a_picked_file_runs_where_discovery_would_miss_it(bench_at, root):
    bench = await bench_at(root)
    files = {"other/contract.py": PASSES, "other/broken.py": "import nothing\n"}
    picks = Pick("other/contract.py"), Pick("other/broken.py", ("Shop", "test_it"))
    assert statuses(await bench.run(files, picks=picks)) == {
        "other/contract.py::Shop::test_it": "passed",
        "other/broken.py": "failed",
    }


async def test_a_runner_of_the_projects_own_loads_only_the_picked_files(bench_at, root):
    runner = "import unittest\nunittest.main(None, argv=['', 'discover', '-s', 'tests'])"
    files = {"run_tests.py": runner, "tests/test_other.py": "import os\nos._exit(1)"}
    bench = await bench_at(root, project=Project(test="python run_tests.py"))
    run = await bench.run(files, picks=(Pick("tests/test_shop.py"),))
    assert statuses(run) == {"test_shop.py::Shop::test_it": "passed"}


async def test_tracing_counts_a_call_after_a_fresh_import_but_no_tear_down(bench_at, root):
    tests = """
        import sys, unittest
        from unittest import mock

        class Shop(unittest.TestCase):
            def tearDown(self):
                import shop
                shop.close()

            def test_it(self):
                with mock.patch.dict(sys.modules):
                    import shop
                    shop.half()
    """
    enter = '__import__("seatrial_probes.trace").trace.enter'
    source = f"def half(): {enter}(1)\ndef close(): {enter}(2)\nclose()\n"
    bench = await bench_at(root)
    run = await bench.run({"shop.py": source, "tests/test_shop.py": tests}, trace=True)
    assert [result.entered for result in run.results] == [{1}]


async def test_an_exit_in_a_test_is_no_end(bench_at, root):
    bench = await bench_at(root)
    run = await bench.run(
        {"tests/test_shop.py": PASSES.replace("...", "__import__('os')._exit(0)")}
    )
    assert "ended early" in run.error
    assert [result.status for result in run.results] == ["failed"]
