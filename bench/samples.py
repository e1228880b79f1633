"""The repositories that commands are timed on. Each holds the same small bug and one stale call."""

import random
import re
import shutil
import subprocess
import sysconfig
import tarfile
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from uv import find_uv_bin

from bench.measure import KEPT
from tests.helpers import EXAMPLES, commit, git, write

DJANGO = "django==4.2"
FILES, TEST_FILES, TESTS_IN_A_FILE = 50_000, 2_000, 10
DIFF_FILES = 250
"""Each gains ten lines, and so does a file of tests for each: 5,000 lines in all."""
REPORT = "half(3) returns 1, and should return 1.5"
PYPROJECT = """\
[project]
name = "shop"
version = "1"
[dependency-groups]
dev = ["pytest"]
[tool.pytest.ini_options]
pythonpath = ["."]
"""
PACKAGE = """\
{"name": "shop", "type": "module", "scripts": {"test": "vitest run"},
 "devDependencies": {"vitest": "^3"}}
"""
_HALF = "def half(number):\n    return number // 2\n"
_STALE = (EXAMPLES / "drift/releases/deploy.py").read_text()
_STALE_SCRIPT = """\
export async function deploy(ref) {
  const url = "https://api.github.com/repos/acme/shop/actions/workflows/deploy.yml/dispatches";
  const response = await fetch(url, { method: "POST", body: JSON.stringify({ ref }) });
  if (response.status !== 204) throw new Error("The deployment did not start");
}
"""


@dataclass(frozen=True)
class Sample:
    name: str
    fill: Callable[[Path], object]
    source: str = "shop/maths.py"
    tests: str = "tests/test_maths.py"
    bug: str = "number // 2"
    new_test: str = "\n\ndef test_odd():\n    assert half(3) == 1.5\n"

    @property
    def root(self) -> Path:
        return KEPT / "samples" / self.name

    def reset(self) -> None:
        """Put the checkout in its first state, making it if need be."""
        if not (self.root / ".git/refs/tags/start").exists():
            shutil.rmtree(self.root, ignore_errors=True)
            self.fill(self.root)
            git(write(self.root, {".gitignore": "node_modules/\n"}), "init", "-qb", "main")
            git(self.root, "config", "gc.auto", "0")
            git(commit(self.root), "repack", "-adq")  # as a clone has it
            git(self.root, "tag", "start")
        git(self.root, "reset", "-q", "--hard", "start")
        git(self.root, "clean", "-qfd")

    def append(self, files: Mapping[str, str]) -> None:
        for path, text in files.items():
            with (self.root / path).open("a") as file:
                file.write(text)

    def add_test(self) -> None:
        self.append({self.tests: self.new_test})

    def fix(self) -> None:
        self.add_test()
        source = self.root / self.source
        source.write_text(source.read_text().replace(self.bug, "number / 2"))


def _small(root: Path) -> None:
    test = "from shop.maths import half\n\n\ndef test_even():\n    assert half(4) == 2\n"
    code = {"shop/__init__.py": "", "shop/maths.py": _HALF, "shop/deploy.py": _STALE}
    write(root, {"pyproject.toml": PYPROJECT, "tests/test_maths.py": test, **code})


def _vitest(root: Path) -> None:
    test = """
        import { expect, test } from "vitest";
        import { half } from "../src/maths.js";

        test("even", () => expect(half(4)).toBe(2));
    """
    half = "export function half(number) {\n  return Math.floor(number / 2);\n}\n"
    code = {"src/maths.js": half, "src/deploy.js": _STALE_SCRIPT}
    write(root, {"package.json": PACKAGE, "test/maths.test.js": test, **code})


def _django(root: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        pip = find_uv_bin(), "tool", "run", "-q", "pip", "download", "-q", "--no-deps"
        subprocess.run([*pip, "--no-binary", "django", "-d", folder, DJANGO], check=True)
        with tarfile.open(next(Path(folder).glob("*.tar.gz"))) as archive:
            archive.extractall(f"{folder}/out", filter="data")
        root.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(next(Path(folder, "out").iterdir()), root)
    test = """
        from django.test import SimpleTestCase
        from django.utils.maths import half


        class HalfTests(SimpleTestCase):
            def test_even(self):
                self.assertEqual(half(4), 2)
    """
    code = {"django/utils/maths.py": _HALF, "django/utils/deploy.py": _STALE}
    write(root, {"tests/utils_tests/test_maths.py": test, **code})


@cache
def _words() -> list[str]:
    """Words as often as Python's own library has them."""
    modules = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    return re.findall(r"\b[a-z]{4,12}\b", "".join(x.read_text(errors="replace") for x in modules))


def _module(number: int) -> str:
    return f"shop/p{number // 100}/m{number}.py"


def _function(name: str, chance: random.Random) -> str:
    a, b, c, d, *prose = chance.choices(_words(), k=14)
    return (
        f'\n\ndef {name}({a}_in):\n    """{" ".join(prose)}"""\n'
        f"    {b}_{c} = {a}_in + 1\n    if {b}_{c} < 0:\n"
        f'        raise ValueError("{d} {c} {a}")\n    {d}_out = {b}_{c} * 2\n'
        f"    assert {d}_out\n    return {d}_out\n"
    )


def _large(root: Path) -> None:
    _small(root)
    chance, modules, files = random.Random(0), FILES - TEST_FILES, {}
    for number in range(modules):
        names = "step", *("_".join(chance.choices(_words(), k=2)) for _ in range(2))
        files[_module(number)] = "".join(_function(name, chance) for name in names)
        files[f"shop/p{number // 100}/__init__.py"] = ""
    for number in range(TEST_FILES):
        module = _module(number).removesuffix(".py").replace("/", ".")
        test = "\n\ndef test_step_{0}():\n    assert subject.step({0}) == 2 * ({0} + 1)\n"
        tests = "".join(map(test.format, range(TESTS_IN_A_FILE)))
        files[f"tests/p{number // 100}/test_m{number}.py"] = f"import {module} as subject\n{tests}"
    write(root, files)


def long_diff() -> dict[str, str]:
    """What to append to files of the large sample: new functions, each with two tests."""
    chance, files = random.Random(1), {}
    test = "\n\ndef test_added_{0}():\n    got = subject.added({0})\n    assert got == {1}\n"
    for number in range(DIFF_FILES):
        files[_module(number)] = _function("added", chance)
        files[f"tests/p{number // 100}/test_m{number}.py"] = test.format(1, 4) + test.format(2, 6)
    return files


SAMPLES = {
    each.name: each
    for each in (
        Sample("small", _small),
        Sample(
            "vitest",
            _vitest,
            "src/maths.js",
            "test/maths.test.js",
            "Math.floor(number / 2)",
            'test("odd", () => expect(half(3)).toBe(1.5));\n',
        ),
        Sample(
            "django",
            _django,
            "django/utils/maths.py",
            "tests/utils_tests/test_maths.py",
            new_test="\n    def test_odd(self):\n        self.assertEqual(half(3), 1.5)\n",
        ),
        Sample("large", _large),
    )
}
