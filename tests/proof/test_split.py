"""However a change mixes source and checks, each side of a proof gets exactly its own part."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatrial.proof.split import Split
from seatrial.repo.change import Change
from seatrial.repo.tree import Store
from seatrial.stacks.go.stack import Go
from seatrial.stacks.node.stack import Node
from seatrial.stacks.python.stack import Python
from seatrial.stacks.rust.stack import Rust

SOURCE = {
    "shop/a.py": "def f():\n    return {}\n",
    "shop/größe.json": "[{}]",
    "web/a.ts": "export const a = {};\n",
    "go/a.go": "package a\nconst A = {}\n",
}
CHECKS = {
    "tests/test_a.py": "def test_a():\n    assert {}\n",
    "tests/conftest.py": "HOOK = {}\r\n",
    "tests/data/sample.txt": "{}",
    "pytest.ini": "[pytest]\naddopts = -k {}\n",
    "web/a.test.ts": "test('a', () => {});\n",
    "web/vitest.config.ts": "export default {};\n",
    "go/a_test.go": "package a\nconst B = {}\n",
    "go/testdata/in": "{}",
}
MIXED = {
    "pyproject.toml": '[project]\nversion = "{}"\n[tool.ruff]\nline-length = {}\n',
    "web/package.json": '{{"main": "{}.js", "devDependencies": {{"vitest": "{}"}}}}',
    "rust/Cargo.toml": '[package]\nversion = "{}"\n[dev-dependencies]\nb = "{}"\n',
    "rust/src/lib.rs": "fn a() {{ {} }}\n#[cfg(test)]\nmod tests {{ #[test] fn t() {{ {} }} }}\n",
}
STACKS = Python(""), Node("web"), Go("go"), Rust("rust")


def versions(whole):
    """A number for each file, or None where a file that is all of one side is missing."""
    present = dict.fromkeys(MIXED, st.integers(1, 2))
    return st.fixed_dictionaries(dict.fromkeys(whole, st.sampled_from([None, 1, 2])) | present)


def files(source, checks):
    found = {p: text.format(source[p]) for p, text in SOURCE.items() if source[p]}
    found |= {p: text.format(checks[p]) for p, text in CHECKS.items() if checks[p]}
    found |= {p: text.format(source[p], checks[p]) for p, text in MIXED.items()}
    return {path: text.encode() for path, text in found.items()}


def meaning(path, data):
    return json.loads(data) if path.endswith("package.json") else data.split()


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    return Store(tmp_path_factory.mktemp("store")).empty()


@given(versions(SOURCE), versions(CHECKS), versions(SOURCE), versions(CHECKS))
def test_red_and_held_cross_the_two_sides(empty, old, old_checks, new, new_checks):
    base, head = empty.with_files(files(old, old_checks)), empty.with_files(files(new, new_checks))
    split = Split(Change(base, head), STACKS)
    for tree, wanted in ((split.red, files(old, new_checks)), (split.held, files(new, old_checks))):
        found = {path: meaning(path, tree.read(path)) for path in tree.files}
        assert found == {path: meaning(path, data) for path, data in wanted.items()}
