"""The project's own type checker and linter, and a syntax check."""

import json
import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from seatrial.core.process import Completed
from seatrial.repo.syntax import parse
from seatrial.repo.tree import Tree, per_tree
from seatrial.stacks.folders import join, relative, upwards, within
from seatrial.stacks.node.packages import CODE, Layout, Package, matches
from seatrial.stacks.node.scripts import Reader, Step, part, typed_from, unquote, value_of
from seatrial.stacks.node.shell import run_step
from seatrial.stacks.problems import read_check
from seatrial.stacks.results import Check, CheckKind, Problem
from seatrial.stacks.workspace import Workspace

MOST_FILES = 400
"""In one command, which the shell takes as a single argument of at most 128 kB."""
_CHECKED = (*CODE, ".vue", ".svelte")
_LINTERS = {
    "eslint": ("eslint", r"eslint\.config\.\w+|\.eslintrc(\.\w+)?"),
    "biome": ("@biomejs/biome", r"biome\.jsonc?"),
    "oxlint": ("oxlint", r"\.oxlintrc\.json"),
    **{
        name: (name, r"package\.json") for name in ("xo", "standard", "semistandard", "ts-standard")
    },
}
_LINT_VALUED = (
    *("-c", "--config", "--ext", "--ignore-path", "--ignore-pattern", "--rulesdir", "--rule", "-f"),
    *("--format", "--max-warnings", "--cache-location", "--cache-strategy", "-o", "--output-file"),
)
_ANNOTATION = re.compile(
    r"^::error (?=.*?file=([^,]+))(?=.*?\bline=(\d+))(?=.*?title=([^,]+?)(?:,|::)).*?::(.*)", re.M
)


def _scripted(layout: Layout, package: Package) -> list[Step]:
    names = [name for name in package.scripts if re.search(r"lint|check|types|^test$|^tsc$", name)]
    wanted = sorted((name for name in names if not re.search(r"fix|watch", name)), key=len)
    return [step for name in wanted for step in Reader(layout).script(package, name)]


def type_steps(tree: Tree, layout: Layout, changed: Sequence[str]) -> list[Step]:
    code = [path for path in changed if path.endswith((*_CHECKED, ".json"))]
    touched = {layout.owner(path) for path in code}
    users = [each for each in layout.all if touched & {each, *layout.needs(each)}]
    configs = [_nearest(tree, path, layout.root.folder) for path in code]
    for package in users:
        steps = (step for step in _scripted(layout, package) if step.program.endswith("tsc"))
        named = [join(s.folder, v) for s in steps for v in value_of(s.words, "-p", "--project")]
        configs += [package.path("tsconfig.json")] if package not in touched else []
        configs += [each for each in named if layout.owner(each) == package]
    found = {leaf for config in configs if config for leaf in _leaves(tree, config)}
    return [step for config in sorted(found) if (step := _tsc(tree, layout, config))]


def _nearest(tree: Tree, path: str, top: str) -> str | None:
    configs = (join(f, "tsconfig.json") for f in upwards(posixpath.dirname(path)) if within(f, top))
    return next((each for each in configs if each in tree), None)


def _leaves(tree: Tree, config: str) -> Iterator[str]:
    """A configuration, or those that it refers to if it has no files of its own."""
    config = config if config.endswith(".json") else join(config, "tsconfig.json")
    text = tree.text(config)
    if re.search(r'"(files|include)"\s*:\s*\[\s*\]', text) and not re.search(
        r'"include"\s*:\s*\[\s*"', text
    ):
        for name in re.findall(r'"path"\s*:\s*"([^"]+\.json)"', text):
            yield from filter(tree.__contains__, [join(posixpath.dirname(config), name)])
    elif text:
        yield config


def _tsc(tree: Tree, layout: Layout, config: str) -> Step | None:
    package = layout.owner(config)
    if not layout.has(package, "typescript"):
        return None
    words = [
        "vue-tsc" if layout.has(package, "vue-tsc") else "tsc",
        "--noEmit",
        "--pretty",
        "false",
    ]
    if "emitDeclarationOnly" in tree.text(config):
        words += ["--emitDeclarationOnly", "false"]
    return Step(package.folder, (*words, "-p", shlex.quote(relative(config, package.folder))))


def lint_steps(tree: Tree, layout: Layout, changed: Sequence[str]) -> Iterator[Step]:
    groups = defaultdict[Step, list[str]](list)
    for path in changed:
        if path.endswith(_CHECKED) and path in tree:
            for step in _linters(tree, layout, path):
                groups[step].append(shlex.quote(f"./{relative(path, step.folder)}"))
    for step, files in ((s, some) for s, every in groups.items() for some in _batches(every)):
        options = part(step.words[1:], _LINT_VALUED)[0]
        pairs = zip(("", *options), options, strict=False)
        unwanted = re.compile(r"-[fo]$|--(fix|write|apply|cache|format|reporter|output-file)")
        kept = [w for before, w in pairs if not unwanted.match(w if w[0] == "-" else before)]
        words = {
            "eslint": (*kept, "--format", "json", *files),
            "xo": ("--reporter", "json", *files),
            "biome": (
                "lint",
                "--reporter=github",
                "--no-errors-on-unmatched",
                "--vcs-enabled=false",
                *files,
            ),
            "oxlint": (*kept, "--format=github", *files),
        }.get(step.program, [word for word in step.words[1:] if word != "--fix"])
        yield replace(step, words=(step.program, *words))


def _linters(tree: Tree, layout: Layout, path: str) -> Iterator[Step]:
    """The linters that cover a file: as a script calls them, or else as they are configured."""
    package = layout.owner(path)
    scripted = [s for p in dict.fromkeys((package, layout.root)) for s in _scripted(layout, p)]
    for name, (dependency, config) in _LINTERS.items():
        if calls := [step for step in scripted if step.program == name]:
            yield from [step for step in calls if _covers(step, path)][:1]
        elif layout.has(package, dependency):
            configs = _folders_with(tree, config) | {
                p.folder for p in layout.all if name == "eslint" and "eslintConfig" in p.data
            }
            above = upwards(posixpath.dirname(path))
            yield from [Step(folder, (name,)) for folder in above if folder in configs][:1]


@per_tree
def _folders_with(tree: Tree, name: str) -> frozenset[str]:
    places = map(posixpath.split, tree.files)
    return frozenset(folder for folder, own in places if re.fullmatch(name, own))


def _covers(step: Step, path: str) -> bool:
    words = part(step.words[1:], _LINT_VALUED)[1][step.program == "biome" :]
    targets = [join("", unquote(word)) for word in words] or [""]
    inner = relative(path, step.folder)
    return within(path, step.folder) and (
        any(within(inner, each) for each in targets) or matches(inner, targets)
    )


def _is_plain(tree: Tree, path: str) -> bool:
    """Whether Node reads a file as it is, with no compiler to turn it into JavaScript first."""
    if not path.endswith((".js", ".mjs", ".cjs")) or re.search(r"fixture|template", path):
        return False
    data = tree.read(path)
    root = parse(path, data) if data and b"@flow" not in data else None
    dialects = "jsx_element", "jsx_self_closing_element", "decorator"
    return root is not None and not any(root.find(kind=kind) for kind in dialects)


def syntax_steps(workspace: Workspace, changed: Sequence[str]) -> list[Step]:
    files = [path for path in changed if _is_plain(workspace.tree, path)]
    words = "--no-warnings", "--experimental-vm-modules", f"{workspace.lease.probes}/syntax.cjs"
    return [Step("", ("node", *map(shlex.quote, (*words, *some)))) for some in _batches(files)]


def _batches(files: list[str]) -> list[list[str]]:
    return [files[start : start + MOST_FILES] for start in range(0, len(files), MOST_FILES)]


async def run_checks(workspace: Workspace, kind: CheckKind, steps: Sequence[Step]) -> Check | None:
    checks = [_read(workspace, kind, step, await run_step(workspace, step)) for step in steps]
    if not checks:
        return None
    command = (
        "node --check"
        if kind == "build"
        else "; ".join(
            dict.fromkeys(typed_from(workspace.folder, s.folder, f"npx {s.line}") for s in steps)
        )
    )
    problems = tuple(problem for check in checks for problem in check.problems)
    skipped = "\n".join(check.skipped for check in checks if check.skipped)
    return Check(kind, command, problems, "" if problems else skipped)


def _read(workspace: Workspace, kind: CheckKind, step: Step, done: Completed) -> Check:
    found: list[tuple[str, int, str]] = []
    if step.program in ("eslint", "xo"):
        with suppress(ValueError):
            found = list(_eslint_problems(json.loads(done.stdout), step))
            done = replace(done, code=0)
    elif kind == "lint":
        found = [
            (f, int(n), f"{text} ({rule})") for f, n, rule, text in _ANNOTATION.findall(done.output)
        ]
    if not found:
        return read_check(workspace, kind, step.line, done, step.folder)
    problems = (
        Problem(workspace.relative(f, step.folder), n, re.sub(r"\bline \d+", "line N", text))
        for f, n, text in found
    )
    return Check(kind, step.line, tuple(problems))


def _eslint_problems(report: list[dict[str, object]], step: Step) -> Iterator[tuple[str, int, str]]:
    least = 1 if value_of(step.words, "--max-warnings") == ["0"] else 2
    for file in report:
        messages = file["messages"]
        for each in messages if isinstance(messages, list) else ():
            # With no rule, it is a file that is ignored, or that is not for this parser.
            if each.get("ruleId") and each["severity"] >= least:
                yield (
                    str(file["filePath"]),
                    each.get("line", 0),
                    f"{each['message']} ({each['ruleId']})",
                )
