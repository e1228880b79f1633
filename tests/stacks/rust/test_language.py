import tomllib

import pytest

from seatrial.core.errors import CannotRun, UsageError
from seatrial.repo import syntax
from seatrial.stacks.language import Role
from seatrial.stacks.rust.stack import Rust
from tests.stacks.toolchains import tree_of

RUST = Rust.language
OLD = """//! Größe.
use std::fmt;

pub struct Cart;

impl Cart {
    /// ```
    /// old_example();
    /// ```
    pub fn total(&self) -> u8 { old_source() }
}

#[cfg(test)]
mod tests {
    #[test]
    fn sums() { old_test() }
}
"""
NEW = OLD.replace("old_", "new_")


@pytest.mark.parametrize(
    "save", [str.encode, lambda t: t.replace("\n", "\r\n").encode("utf-8-sig")]
)
def test_blend_parts_tests_and_examples_from_the_source(save):
    red = NEW.replace("new_source", "old_source")
    assert RUST.blend("lib.rs", save(OLD), save(NEW)) == save(red)
    assert RUST.blend("lib.rs", save(red), save(NEW)) == save(red)
    assert RUST.blend("lib.rs", save(OLD), save(red)) == save(red)
    assert [each.name for each in RUST.tests_in("lib.rs", save(OLD))] == [
        ("tests", "sums"),
        ("Cart", "total", "doc"),
    ]


def test_blend_adds_and_removes_the_first_tests_of_a_file():
    bare, tested = b"fn a() { 1 }\n", b"fn a() { 2 }\n\n#[cfg(all(unix, test))]\nmod t {}\n"
    assert RUST.blend("a.rs", bare, tested).split() == tested.replace(b"2", b"1").split()
    assert RUST.blend("a.rs", tested, bare).split() == bare.replace(b"1", b"2").split()


def test_blanks_inside_a_string_are_source():
    old, new = b'const A: &str = "a b";', b'const A: &str = "a  b";\n#[test] fn t() {}'
    assert b'"a b"' in RUST.blend("a.rs", old, new)


def test_a_test_macro_stays_above_the_modules_that_use_it():
    checks = b"#[cfg(test)]\n#[macro_use]\nmod helpers;\nmod a;\nfn new() {}\n"
    blended = RUST.blend("lib.rs", b"mod a;\n", checks)
    assert blended.split() == checks.replace(b"fn new() {}", b"").split()


def test_the_example_of_a_new_function_is_there_without_the_function():
    checks = b"/// ```\n/// a::new();\n/// ```\npub fn new() { work() }\n"
    blended = RUST.blend("lib.rs", b"fn old() {}\n", checks)
    assert [each.name for each in RUST.tests_in("lib.rs", blended)] == [("new", "doc")]
    assert b"work" not in blended
    held = RUST.blend("lib.rs", checks, b"fn old() {}\n")
    assert held == b"/// Documented.\npub fn new() { work() }\n"


def test_an_example_is_read_as_code_at_its_own_line():
    data = (
        b"\n/// ```text\n/// no\n/// ```\n/// ```\n/// # let a = 1;\n/// f(a);\n/// ```\nfn f() {}"
    )
    (example,) = RUST.tests_in("lib.rs", data)
    assert syntax.line_of(example.node) == 5
    assert syntax.essence(example.body).strip("{} ") == "let a = 1 ; f ( a ) ;"


def test_macro_calls_in_test_code_are_tests_of_unknown_name():
    data = b"table!(a);\n#[cfg(test)] mod t { thread_local!(); case!(one: 1); proptest! {} }"
    assert [each.name for each in RUST.tests_in("src/a.rs", data)] == [("t", "*")] * 2


def test_blend_parts_a_manifest():
    old = b'[package]\nname = "a"\n[dependencies]\nx = "1"\n'
    new = old.replace(b'"1"', b'"2"') + b'[target.unix.dev-dependencies]\ny = "1"\n'
    red = tomllib.loads(new.replace(b'"2"', b'"1"').decode())
    assert tomllib.loads(RUST.blend("Cargo.toml", old, new).decode()) == red
    assert RUST.blend("Cargo.toml", old, old.replace(b'"1"', b'"2"')) == old
    assert RUST.blend("Cargo.toml", b"", new) == b""


@pytest.mark.parametrize(
    ("line", "detects"),
    [
        ("if cfg!(test) {", True),
        ('if cfg!(any(feature = "x", test)) {', True),
        ("#[cfg(not(test))]", True),
        ("#[cfg(test)] return 3;", True),
        ('#[cfg_attr(test, path = "fake.rs")]', True),
        ("#![cfg_attr(not(test), no_std)]", False),
        ("#[cfg_attr(test, derive(Debug))]", False),
        ('#[cfg(feature = "test")] fn test() {}', False),
        ("let x = cfg!(unix) && test(1);", False),
    ],
)
def test_source_that_detects_tests(line, detects):
    assert bool(RUST.detects_runner.search(line)) == detects


async def test_roles_follow_the_mod_lines(checkout, opened):
    files = {
        "Cargo.toml": ("[package]", Role.MIXED),
        "src/lib.rs": ("#[cfg(test)] mod checks; mod tests; mod plain;", Role.MIXED),
        "src/checks.rs": ('#[path = "aid.rs"] mod x; #[test] fn a() {}', Role.TEST),
        "src/aid.rs": ("fn aid() {}", Role.SUPPORT),
        "src/tests.rs": ("pub fn t_test() {}", Role.SOURCE),
        "src/plain.rs": ("/// ```text\n/// a\n/// ```\nfn a() {}", Role.SOURCE),
        "tests/it.rs": ("table!(a, b);", Role.TEST),
        "tests/common/mod.rs": ("pub fn aid() {}", Role.SUPPORT),
        "tests/in.json": ("1", Role.DATA),
        ".cargo/config.toml": ("", Role.CONFIG),
    }
    tree = await tree_of(checkout({path: text for path, (text, _) in files.items()}), opened)
    assert {p: RUST.role(tree, p) for p in files} == {p: role for p, (_, role) in files.items()}


async def test_a_workspace_is_one_project(checkout, opened):
    files = {
        "Cargo.toml": '[workspace]\nmembers = ["crates/*"]\nexclude = ["crates/apart"]',
        "crates/a/Cargo.toml": "[package]",
        "crates/apart/Cargo.toml": '[package]\n[dependencies]\na = { path = "../a" }',
        "examples/demo/Cargo.toml": "[package]",
    }
    tree = await tree_of(checkout(files), opened)
    assert Rust.detect(tree) == [Rust(""), Rust("crates/apart")]
    assert Rust("crates/apart").depends_on(tree) == ["crates/a"]


@pytest.mark.parametrize(
    "text", ["[package", "workspace = 1", "workspace.members = 1", "target = 1"]
)
async def test_a_broken_manifest_is_left_for_cargo_to_report(checkout, opened, text):
    tree = await tree_of(checkout({"Cargo.toml": text}), opened)
    assert Rust.detect(tree) == [Rust("")]
    assert RUST.blend("Cargo.toml", text.encode(), b"[lints]") == text.encode()


async def test_the_toolchain_that_the_project_names(checkout, opened):
    tree = await tree_of(checkout({"rust-toolchain.toml": 'toolchain.channel = "1.1"'}), opened)
    assert (await Rust("a").tools(tree, on_host=False, checkout=None)).image == "rust:1.1"
    with pytest.raises(CannotRun, match=r"rustup toolchain install 1\.1"):
        await Rust("").tools(tree, on_host=True, checkout=None)
    with pytest.raises(UsageError, match="does not name a toolchain"):
        await Rust("").tools(
            tree.with_files({"rust-toolchain": b"/a/b"}), on_host=True, checkout=None
        )


@pytest.mark.needs("cargo")
async def test_with_no_configuration_the_registry_is_cargos_own(tmp_path, monkeypatch):
    monkeypatch.setenv("CARGO_HOME", str(tmp_path))
    (registry,) = await Rust("").registries()
    assert registry.url.startswith("https://index.")


def test_only_a_plain_cargo_test_is_read():
    assert Rust("").runs("cargo test --all --features 'a b' -p shop")
    assert not any(map(Rust("").runs, ["cargo test parse", "cargo test && a", "cargo nextest run"]))
