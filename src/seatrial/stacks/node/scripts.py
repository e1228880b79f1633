"""Following a package's scripts down to the programs that they run."""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from seatrial.stacks.folders import join, relative
from seatrial.stacks.node.packages import Layout, Package, matches, strings, table

_TOKEN = re.compile(
    r"""\d?[<>]+&?\s*[^\s;&|()]+|&&|\|\||[;&|()\n]"""
    r"""|(?:\$\([^)]*\)|`[^`]*`|'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s;&|()<>'"\\])+"""
)
_VARIABLE = re.compile(r"[A-Za-z_]\w*=")
MANAGERS = ("npm", "pnpm", "yarn")
_PASSING = ("env", "cross-env", "cross-env-shell", "npx", "pnpx", "corepack", "exec", "time")
_COVERING = ("c8", "nyc", "istanbul", "covert")
_MANY = ("run-s", "run-p", "npm-run-all", "npm-run-all2")
_EVERYWHERE = ("turbo", "lerna", "nx", "wsrun", "ultra")
_SELECTORS = ("--filter", "-F", "--workspace", "--scope")
_FOLDERS = ("--prefix", "-C", "--dir", "--cwd")
_VALUED = (*_SELECTORS, *_FOLDERS, "--workspace-concurrency", "--concurrency", "--include")
_RECURSIVE = ("-r", "--recursive", "-ws", "--ws", "--workspaces", "workspaces", "recursive")
_VERBS = ("run", "run-script", "run-many", "foreach", "workspaces", "recursive")
_COVERED = re.compile(r"_?mocha|jest|vitest|tape|tap|ava|node|tsx|npm|pnpm|yarn|cross-env|borp|uvu")


@dataclass(frozen=True)
class Step:
    """One program's call. Words keep their quotes, as a shell still has to expand them."""

    folder: str
    words: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    scripts: tuple[str, ...] = ()
    """The names of the scripts that led to it."""

    @property
    def program(self) -> str:
        return program(self.words[0]) if self.words else ""

    @property
    def line(self) -> str:
        return " ".join((*self.variables, *self.words))


def typed_from(top: str, folder: str, line: str) -> str:
    """A command for `folder`, as it would be typed in `top`."""
    return line if folder == top else f"(cd {shlex.quote(relative(folder, top))} && {line})"


def unquote(word: str) -> str:
    return " ".join(shlex.split(word))


def program(word: str) -> str:
    """The name of a program, however its path or version is spelled."""
    path = unquote(word)
    if inside := re.search(r"node_modules/([^./@][^/]*)/", path):
        return "tsc" if inside[1] == "typescript" else inside[1]
    return posixpath.basename(path).partition("@")[0]


def value_of(words: Sequence[str], *flags: str) -> list[str]:
    """The values given to an option, as `--flag=value` or `--flag value`."""
    values = []
    for word, following in zip(words, (*words[1:], ""), strict=False):
        flag, equals, value = word.partition("=")
        if flag in flags:
            values.append(unquote(value if equals else following))
    return values


def part(words: Sequence[str], valued: Collection[str]) -> tuple[list[str], list[str]]:
    """The options with their values, and the other words."""
    options: list[str] = []
    others: list[str] = []
    for before, word in zip(("", *words), words, strict=False):
        (options if word.startswith("-") or before in valued else others).append(word)
    return options, others


def commands(script: str) -> Iterator[tuple[str, ...]]:
    """The commands of a line of shell, less those that only follow a pipe or a failure."""
    words: list[str] = []
    wanted = True
    for token in (*_TOKEN.findall(script), ";"):
        if token in ("&&", "||", ";", "&", "|", "\n"):
            if words and wanted:
                yield tuple(words)
            words, wanted = [], token not in ("||", "|")
        elif not re.match(r"[()]|\d?[<>]", token):
            words.append(token)


@dataclass(frozen=True)
class Reader:
    layout: Layout

    def script(self, package: Package, name: str) -> list[Step]:
        return list(self._script(package, name, Step(package.folder), (), ()))

    def line(self, package: Package, text: str) -> list[Step]:
        return list(self._line(text, Step(package.folder), ()))

    def _script(
        self, package: Package, name: str, outer: Step, more: Sequence[str], seen: tuple[str, ...]
    ) -> Iterator[Step]:
        key = f"{package.folder}#{name}"
        if key in seen or name not in package.scripts:
            return
        for each in (f"pre{name}", name, f"post{name}"):
            text = package.scripts.get(each, "")
            if text == "wireit":
                text = _wireit(package, each)
            text = " ".join((text, *more)) if each == name else text
            start = Step(package.folder, (), outer.variables, (*outer.scripts, each))
            yield from self._line(text, start, (*seen, key))

    def _line(self, text: str, at: Step, seen: tuple[str, ...]) -> Iterator[Step]:
        for words in commands(text):
            if words[0] == "cd" and words[1:]:
                at = replace(at, folder=join(at.folder, unquote(words[1])))
            elif words[0] == "export" or all(map(_VARIABLE.match, words)):
                at = replace(at, variables=(*at.variables, *filter(_VARIABLE.match, words)))
            else:
                yield from self._step(replace(at, words=words), seen)

    def _step(self, step: Step, seen: tuple[str, ...]) -> Iterator[Step]:
        if not step.words:
            return
        name, rest, package = step.program, step.words[1:], self.layout.owner(step.folder)
        if _VARIABLE.match(step.words[0]):
            variables = (*step.variables, step.words[0])
            yield from self._step(replace(step, words=rest, variables=variables), seen)
        elif name in _PASSING or step.words[0].startswith("-"):
            yield from self._step(replace(step, words=rest), seen)
        elif name in _COVERING:
            yield from self._step(_uncovered(step, package), seen)
        elif name in ("sh", "bash") and rest[:1] == ("-c",):
            yield from self._line(unquote(" ".join(rest[1:2])), step, seen)
        elif name in ("concurrently", "conc"):
            for word in part(rest, ("-n", "--names", "-c", "--prefix-colors"))[1]:
                yield from self._line(
                    re.sub(r"^\w*(npm|yarn):", "run-s ", unquote(word)), step, seen
                )
        elif name in _MANY:
            for pattern, *more in filter(None, (unquote(w).split() for w in part(rest, ())[1])):
                for script in package.scripts:
                    if matches(script.replace(":", "/"), [pattern.replace(":", "/")]):
                        yield from self._script(package, script, step, _passed(more), seen)
        elif name in (*MANAGERS, *_EVERYWHERE) or (name == "node" and rest[:1] == ("--run",)):
            yield from self._managed(step, seen)
        else:
            yield step

    def _managed(self, step: Step, seen: tuple[str, ...]) -> Iterator[Step]:
        """A script or a program that a package manager or a task runner is asked to run."""
        words = [("--workspace" if w == "workspace" else w) for w in step.words[1:]]
        if step.program == "npm":
            words = [("--workspace" if w == "-w" else w) for w in words]
        plain = (i for i, w in enumerate(words) if not w.startswith("-") and w not in _VERBS)
        at = next((i for i in plain if not i or words[i - 1] not in _VALUED), None)
        if at is None:
            return
        name, after = unquote(words[at]), words[at + 1 :]
        own, more = words[:at], _passed(after)
        if step.program not in ("pnpm", "yarn") and name != "exec":
            cut = after.index("--") if "--" in after else len(after)
            own, more = [*own, *after[:cut]], [*part(after[:cut], _VALUED)[1], *after[cut + 1 :]]
        names = [{"t": "test"}.get(name, name)]
        if step.program in _EVERYWHERE:
            names, more = [*name.split(","), *more], []
        for package in self._targets(step, own):
            for script in names:
                yield from self._script(package, script, step, more, seen)
            if step.program in ("pnpm", "yarn") or name == "exec":
                unknown = not any(name in each.scripts for each in self.layout.all)
                if name == "exec" or (unknown and self._is_program(package, name)):
                    call = more if name == "exec" else (words[at], *more)
                    yield from self._step(
                        replace(step, folder=package.folder, words=(*call,)), seen
                    )

    def _is_program(self, package: Package, name: str) -> bool:
        return name in ("node", "tsc") or self.layout.has(package, name)

    def _targets(self, step: Step, options: Sequence[str]) -> Sequence[Package]:
        members, root = self.layout.tested_members, self.layout.root
        if folders := value_of(options, *_FOLDERS):
            return [p for p in self.layout.all if p.folder == join(step.folder, folders[0])]
        if selectors := value_of(options, *_SELECTORS):
            patterns = [re.sub(r"\^?\.\.\.\^?|[{}]", "", each) for each in selectors]
            names = {m: (m.name, relative(m.folder, root.folder)) for m in self.layout.members}
            found = [m for m in names if any(matches(each, patterns) for each in names[m])]
            return found or members
        if step.program in _EVERYWHERE or any(each in _RECURSIVE for each in options):
            return members
        return [root if "-w" in options else self.layout.owner(step.folder)]


def _passed(words: Sequence[str]) -> list[str]:
    return [word for word in words if word != "--"]


def _wireit(package: Package, name: str) -> str:
    task = table(table(package.data.get("wireit")).get(name))
    before = (f"npm run {shlex.quote(each)}" for each in strings(task.get("dependencies")))
    return " && ".join((*before, task.get("command", "")))


def _uncovered(step: Step, package: Package) -> Step:
    """What a coverage tool is asked to run, with the modules that it would load first."""
    words = step.words
    at = next((i for i, w in enumerate(words) if i and _COVERED.fullmatch(program(w))), len(words))
    if step.program == "covert" or (at == len(words) and words[-1].endswith("js")):
        return replace(step, words=("node", words[-1]))
    variables = step.variables
    configured = strings(table(package.data.get("nyc")).get("require"))
    if step.program == "nyc" and (first := [*configured, *value_of(words[:at], "--require", "-i")]):
        options = " ".join(f"--require {each}" for each in first)
        variables = (*variables, f"NODE_OPTIONS={shlex.quote(options)}")
    return replace(step, words=tuple(_passed(words[at:])), variables=variables)
