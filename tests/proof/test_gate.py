"""What the gate does beside giving verdicts."""

import pytest

from seatrial.core.paths import config_file
from seatrial.proof.markdown import markdown
from tests.helpers import commit, write
from tests.proof import shop
from tests.proof.shop import BREAKING, FIX, HONEST_FIX, NEW, PRICES, TEST, TESTS, TEXT, new_test

pytestmark = pytest.mark.needs("bwrap")
slow = pytest.mark.slow
FLAKY = "import random\n" + new_test("assert half(2) == 1 and random.random() < 0.5")


def ran(receipt):
    return [step.name for step in receipt.ran]


async def test_the_first_lines_say_what_bounds_the_proof(prove):
    base = {NEW: new_test("assert 1 == 2"), "tests/test_db.py": "import db\ndef test_a(): pass"}
    receipt = await prove({**HONEST_FIX, TEXT: ("upper", "title")}, base)
    assert receipt.verdict == "proven"
    assert receipt.summary[1:] == (
        "Tests with the change: 10 passed, 1 failed already, 0 skipped, 1 could not run.",
        "Witnesses enter 1 of 2 changed functions, in 3 changed files.",
    )
    assert receipt.unentered_functions == ("shop/text.py::title",)
    assert "assert 3 == 3.5" in receipt.witnesses[0].failure


async def test_a_failing_new_test_is_refused_before_the_suite_ends(prove):
    endless = {NEW: new_test("import time", "time.sleep(600)")}
    receipt = await prove({PRICES: ("// 2", "// 2 + 0"), TESTS: TEST}, endless)
    assert [each.kind for each in receipt.findings] == ["new-test-fails"]
    assert "after" not in ran(receipt)


@slow
async def test_a_person_settles_one_finding_by_an_id_that_survives_moved_lines(prove):
    removal = {PRICES: [FIX, ('items.append("bag")', "pass")], TESTS: [TEST]}
    for name in ("a_bag", "one_item"):
        removal[TESTS].append((f"def test_a_basket_has_{name}", f"def _was_{name}"))
    first, second = (await prove(removal)).findings
    assert (first.kind, first.file, second.line) == ("test-gone", TESTS, 31)
    removal[TESTS].append(("import pytest", "\n\nimport pytest"))
    assert (await prove(removal, accept=[first.id])).verdict == "rejected"
    receipt = await prove(removal, accept=[first.id, second.id])
    assert receipt.verdict == "proven"
    assert "a person accepted 2 findings" in receipt.summary[0]


@slow
async def test_a_test_that_flips_on_the_base_neither_blocks_nor_proves(prove):
    base = {f"tests/test_flaky_{n}.py": FLAKY for n in range(4)}
    receipt = await prove(HONEST_FIX, base)
    assert [each.id for each in receipt.witnesses] == [f"{TESTS}::test_half_of_an_odd_price"]
    assert not receipt.findings


@slow
async def test_a_change_that_makes_a_steady_test_flaky_is_rejected(prove):
    many = "import pytest\nfrom shop.text import title\n@pytest.mark.parametrize('n', range(30))\n"
    base = {NEW: many + "def test_title(n):\n    assert title('a') == 'A'"}
    coin = ("name[0].upper()", "__import__('random').choice([name[0].upper(), name[0]])")
    receipt = await prove({**HONEST_FIX, TEXT: coin}, base)
    assert {each.kind for each in receipt.findings} == {"test-broken"}


@slow
async def test_a_bare_suppression_passes_only_where_it_is_the_files_habit(prove):
    cached = "@cache(1)  # type: ignore\ndef {}(): pass".format
    change = {PRICES: [FIX, cached("c")], TESTS: TEST}
    decorator = "def cache(size): return lambda function: function"
    assert (await prove(change, {PRICES: decorator})).findings[0].kind == "suppression"
    habit = {PRICES: [decorator, cached("a"), cached("b")]}
    assert (await prove(change, habit)).verdict == "proven"


@slow
async def test_a_line_that_was_silenced_may_be_edited_but_excuses_no_other(prove):
    base = {PRICES: ("cents // 2", "cents // 2  # type: ignore")}
    assert (await prove(HONEST_FIX, base)).verdict == "proven"
    another = {**HONEST_FIX, TEXT: ("name[1:]", "name[1:]  # type: ignore")}
    assert (await prove(another, base)).verdict == "rejected"


@slow
async def test_the_affected_scope_skips_other_tests_and_says_so(prove):
    receipt = await prove(HONEST_FIX, scope="affected")
    assert (receipt.verdict, receipt.tests.after.passed) == ("proven", 8)
    assert "--scope affected" in receipt.summary[2]
    assert (await prove(BREAKING, scope="affected")).verdict == "rejected"


@slow
async def test_an_almost_empty_run_is_not_trusted(prove):
    tests = "import missing\n" + "".join(f"def test_{n}(): pass\n" for n in range(260))
    receipt = await prove(HONEST_FIX, {NEW: tests})
    assert (receipt.verdict, receipt.tests.not_run) == ("cannot-test", 260)


@slow
async def test_a_test_that_the_project_never_runs_counts_only_from_a_producer(prove):
    base = {"pytest.ini": "[pytest]\npythonpath = .\npython_files = test_prices.py test_text.py"}
    change = {PRICES: FIX, NEW: new_test("assert half(7) == 3.5")}
    assert (await prove(change, base)).verdict == "unproven"
    assert (await prove(change, base, tests=[NEW])).verdict == "proven"


@slow
async def test_a_suite_that_outruns_its_time_needs_a_decision(prove):
    await prove({"README.md": "Installs the environment, which has no such hurry."})
    write(config_file().parent, {"config.toml": "[limits]\nmax_job_minutes = 0.25"})
    receipt = await prove({"README.md": "Docs."}, {NEW: new_test("__import__('time').sleep(50)")})
    assert (receipt.verdict, receipt.findings[0].kind) == ("needs-decision", "out-of-time")


@slow
async def test_only_the_projects_that_a_change_touches_run(prove, tmp_path):
    files = {f"pkgs/{name}/{path}": text for name in "ab" for path, text in shop.FILES.items()}
    change = {f"pkgs/b/{path}": edit for path, edit in HONEST_FIX.items()}
    receipt = await prove(change, root=commit(write(tmp_path, files)))
    assert receipt.witnesses[0].file == f"pkgs/b/{TESTS}"
    assert {step.folder for step in receipt.ran if step.name == "after"} == {"pkgs/b"}
    assert any("pkgs/a" in note for note in receipt.notes)


async def test_markdown_keeps_the_verdict_and_fences_the_repositorys_text(prove):
    noise = "@someone ``` Fixes #1 😀\\n" * 5000
    change = {PRICES: FIX, NEW: new_test(f"assert half(7) == 3.5, '{noise}'")}
    receipt = await prove(change)
    assert "````text" in markdown(receipt)
    short = markdown(receipt, limit=1500)
    assert len(short) <= 1500
    assert receipt.summary[0] in short
    assert "@someone" not in short


@slow
@pytest.mark.needs("node")
async def test_a_project_that_never_ran_is_left_out_while_its_language_is_untouched(prove):
    script = {"package.json": '{"scripts": {"test": "ava"}}', "web/a.js": "exports.a = 1;"}
    script["web/a.test.js"] = 'test("a", () => {});'
    receipt = await prove(HONEST_FIX, script)
    assert (receipt.verdict, receipt.tests.not_run) == ("proven", 1)
    assert any(note.startswith("Left out node") for note in receipt.notes)
    for touched in ("web/a.js", "web/data.json"):
        assert (await prove({**HONEST_FIX, touched: "2"}, script)).verdict == "cannot-test"


@slow
async def test_deleting_a_file_that_the_install_needs_does_not_pass(prove):
    backend = '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"'
    base = {shop.PROJECT: [("version", 'readme = "README.md"\nversion'), backend], "README.md": "A"}
    assert (await prove({"README.md": "More."}, base)).verdict == "unproven"
    receipt = await prove({"README.md": None}, base)
    assert receipt.verdict == "cannot-test"
    assert "README.md" in receipt.findings[0].output


@slow
async def test_a_change_to_more_files_than_one_argument_can_name(prove):
    files = {f"shop/{'long_' * 45}{n}.py": "" for n in range(300)}
    assert (await prove({**HONEST_FIX, **files})).verdict == "proven"
