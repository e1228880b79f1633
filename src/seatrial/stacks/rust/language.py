"""Reading Rust source."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import ClassVar

from ast_grep_py import Config, SgNode

from seatrial.repo.syntax import Definition, span
from seatrial.repo.tree import Tree, per_tree
from seatrial.stacks.cases import UNBUILT
from seatrial.stacks.language import Language, Role, TestDefinition
from seatrial.stacks.rust.examples import examples_in
from seatrial.stacks.rust.items import Item, crate_modules, file_item
from seatrial.stacks.rust.manifests import crate_of, crates, reached, roots
from seatrial.stacks.rust.parting import blend_manifest, blend_rust, parts

TRACE = "SEATRIAL_TRACE"
"""Names the folder in which a marker leaves a file, from whichever process or thread it is in."""

_CONFIG = re.compile(r"(^|/)(\.?clippy\.toml|\.config/nextest\.toml|\.cargo/config(\.toml)?)$")
_DATA = re.compile(r"(^|/)(testdata|test[_-]data|fixtures|proptest-regressions)/|\.snap$")
_DECLARES = re.compile(r"(\w+::)*(thread_local|lazy_static|include|mock|bitflags)!")
_HAS_DEFAULT = re.compile(
    r"\(\)|bool|char|String|&('\w+ )?(str|\[[^;]*\])|[iu](\d+|size)|f32|f64"
    r"|(Option|Vec|VecDeque|(Hash|BTree)(Map|Set))<.*>",
    re.DOTALL,
)


class RustLanguage(Language):
    suffixes = (".rs",)
    # Items that only tests compile are checks, so a `cfg(test)` left in the source is inside one.
    detects_runner = re.compile(
        r'\bcfg!?\s*\((?:[\w\s,=()]|"[^"]*")*?\b(doc)?test\b|\bcfg_attr\(.*\btest\b.*\b(path|cfg)\b\s*[=(]'
        r'|"(RUST_TEST_\w+|RUSTC_BOOTSTRAP|NEXTEST\w*|--test-threads)|SEATRIAL'
    )
    silences_file = re.compile(r"#!\[allow\([^)]*\b(warnings|unused|clippy::all)\b")
    silences_line = re.compile(r"#\[allow\([^)]*\b(warnings|clippy::all)\b")
    tampers = re.compile(r"\b(set_var|remove_var|set_current_dir|process::exit|set_hook)\(")
    reads_source = re.compile(r'(include_(str|bytes)!|read(_to_string)?|open)\([^;]*\.rs"')
    missing_name = re.compile(re.escape(UNBUILT) + r"|error\[E\d+\]|error: cannot find")
    unsafe_calls: ClassVar[Mapping[str, Config]] = {
        "runs a command through a shell": {
            "rule": {
                "kind": "call_expression",
                "regex": r'^(\w+::)*Command::new\("(/bin/)?(ba)?sh"\)\s*\.arg\("-c"\)'
                r'\s*\.arg\([^"][^;]*\)$',
            }
        },
        "turns off certificate checks": {
            "rule": {"kind": "call_expression", "regex": r"danger_accept_invalid_\w+\(true\)$"}
        },
    }

    def role(self, tree: Tree, path: str) -> Role:
        if _CONFIG.search(path):
            return Role.CONFIG
        if _DATA.search(path):
            return Role.DATA
        if posixpath.basename(path) == "Cargo.toml":
            return Role.MIXED
        folder = crate_of(tree, path)
        inside = path.removeprefix(f"{folder}/")
        built = _built(tree, folder) if folder is not None else {}
        apart = inside.startswith(("tests/", "benches/")) and path not in built
        if not path.endswith(".rs"):
            return Role.DATA if apart or "/tests/" in inside else Role.SOURCE
        data = tree.read(path)
        if apart or built.get(path) or file_item(data).only_in_tests:
            is_target = bool(re.fullmatch(r"tests/[^/]+(/main\.rs)?", inside))
            return Role.TEST if is_target or self.tests_in(path, data) else Role.SUPPORT
        return Role.MIXED if parts(data) else Role.SOURCE

    def blend(self, path: str, source: bytes, checks: bytes) -> bytes:
        return (blend_rust if path.endswith(".rs") else blend_manifest)(source, checks)

    def tests_in(self, path: str, data: bytes) -> Sequence[TestDefinition]:
        if not path.endswith(".rs"):
            return ()
        in_tests = bool(re.search(r"(^|[/_])tests?(/|\.rs$)", path))
        return [*_tests(file_item(data), in_tests), *examples_in(data)]

    def is_ambient(self, statement: SgNode) -> bool:
        hooks = r"#\[\s*(unsafe\()?(\w+::)*([cd]tor|global_allocator|no_mangle|link_section)\b"
        return bool(re.match(hooks, statement.text()))

    def marker(self, path: str, function: Definition, number: int) -> Sequence[tuple[int, str]]:
        head, body = _head(function), function.body
        # A constant function can touch no file, and a macro runs in the compiler.
        if not body or re.search(r"\bconst\b.*\bfn\b|TokenStream", head):
            return ()
        inner = [each for each in body.children() if each.kind() == "inner_attribute_item"]
        once = f"""#[allow(unused_extern_crates, unused_qualifications, unused_results)] {{
            extern crate std as s;
            static SEEN: s::sync::atomic::AtomicBool = s::sync::atomic::AtomicBool::new(false);
            if !SEEN.swap(true, s::sync::atomic::Ordering::Relaxed) {{
                s::fs::File::create(s::concat!(s::env!("{TRACE}"), "/{number}")).ok();
            }}
        }};"""
        return [(span(inner[-1])[1] if inner else span(body)[0] + 1, " ".join(once.split()))]

    def emptied(self, path: str, function: Definition) -> str:
        returned = function.node.field("return_type")
        kind = returned.text() if returned else "()"
        result = re.fullmatch(r"(?:\w+::)*Result(?:<\s*([^,]*?)\s*(?:,.*)?>)?", kind, re.DOTALL)
        value = 'panic!("emptied")'
        if not re.search(r"\bconst\b.*\bfn\b", _head(function)):
            if _HAS_DEFAULT.fullmatch(kind):
                value = "return Default::default()"
            elif result and _HAS_DEFAULT.fullmatch(result[1] or "()"):
                value = "return Ok(Default::default())"
        # The old statements stay, out of reach, so that `impl Trait` and lints still hold.
        return f"{{ if true {{ {value}; }} {function.body.text()[1:] if function.body else '}'}"

    def imports(self, tree: Tree, path: str) -> Collection[str]:
        """Every file of its own package and of those that it depends on."""
        folder = crate_of(tree, path)
        if folder is None:
            return ()
        folders = reached(tree, folder)
        names = {*crates(tree)[folder].get("dependencies", ())}
        names |= {*crates(tree)[folder].get("dev-dependencies", ())}
        folders |= {f for f, m in crates(tree).items() if m.get("package", {}).get("name") in names}
        own = {module.file for module in crate_modules(tree, path)}
        return own.union(*(_built(tree, each) for each in folders)) - {path}


def _tests(holder: Item, in_tests: bool) -> Iterator[TestDefinition]:
    """Test functions, and the macro calls in test code, which as a rule write more of them."""
    for item in holder.items:
        inside = in_tests or holder.only_in_tests or item.only_in_tests
        if item.is_test:
            yield TestDefinition(item.name, item.node, item.node.field("body") or item.node)
        elif item.is_macro_call and inside and not _DECLARES.match(item.node.text()):
            yield TestDefinition((*holder.name, "*"), item.node, item.node)
        else:
            yield from _tests(item, inside)


def _head(function: Definition) -> str:
    return function.node.text().partition("{")[0]


@per_tree
def _built(tree: Tree, folder: str) -> dict[str, bool]:
    """The files of a package's library and programs, and whether only tests compile each."""
    found: dict[str, bool] = {}
    for module in (each for root in roots(tree, folder) for each in crate_modules(tree, root)):
        found[module.file] = module.only_in_tests and found.get(module.file, True)
    return found
