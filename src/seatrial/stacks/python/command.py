"""The command that runs a project's tests."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from seatrial.stacks.python.declared import groups, name_of, tox_environments
from seatrial.stacks.python.layout import Suite, suite_of
from seatrial.stacks.python.project import ASIDE, Project, dig, listed, strings

_SHELL = re.compile(r"[;&|<>`$\n]")
_LAUNCHER = re.compile(
    r"(?:(?:uv|poetry|pdm|pipenv) run )?(?:\S*python[\d.]* (?:-W ?\S+ )?)?"
    r"(?:(?:-I?m )?coverage run (?:-p |--\S+ )*)?"
)
_RUNNERS = {"py.test": "pytest", "django-admin": "django"}
_SCRIPTS = ("manage.py", "runtests.py", "run_tests.py")
_SETTINGS = "DJANGO_SETTINGS_MODULE"
_PYTEST = ("-m", "pytest")


@dataclass(frozen=True)
class Command:
    arguments: tuple[str, ...]
    """Those of `python`: a script or `-m` and a module, and then its own."""
    env: dict[str, str] = field(default_factory=dict)

    @property
    def is_pytest(self) -> bool:
        return self.arguments[:2] == _PYTEST

    def __str__(self) -> str:
        variables = (f"{name}={shlex.quote(value)}" for name, value in self.env.items())
        return " ".join([*variables, "python", shlex.join(self.arguments)])


def parse_command(text: str) -> Command | None:
    """None for anything but one plain call of a runner that the probes can follow."""
    unquoted = re.sub(r"'[^']*'|\"[^\"$`]*\"", "", text)
    if _SHELL.search(unquoted) or re.search(r"""[*"'\\]""", unquoted):
        return None
    words, env = shlex.split(text), {}
    while words and re.match(r"\w+=", words[0]):
        name, _, env[name] = words.pop(0).partition("=")
    launcher = _LAUNCHER.match(" ".join(words))
    words = words[len(launcher[0].split()) if launcher else 0 :]
    runner, *rest = words[1:] or [""] if words[:1] == ["-m"] else words or [""]
    runner = _RUNNERS.get(posixpath.basename(runner), runner)
    if runner.endswith(("django", "manage.py")) and rest[:1] != ["test"]:
        return None
    if posixpath.basename(runner) in ("pytest", "unittest", "django"):
        return Command(("-m", posixpath.basename(runner), *rest), env)
    return Command((runner, *rest), env) if posixpath.basename(runner) in _SCRIPTS else None


def detect_command(project: Project) -> Command:
    suite, declared = suite_of(project), next(_tox_commands(project), None)
    env = dict(_tox_variables(project))
    if (declared and declared.is_pytest) or _uses_pytest(suite):
        return Command(_pytest(suite, declared), env)
    if declared:
        return replace(declared, env=env | declared.env)
    return Command(_django(suite) or _unittest(suite) or _pytest(suite, None), env)


def _uses_pytest(suite: Suite) -> bool:
    project = suite.project
    if suite.uses_pytest or any(each.pytest is not None for each in project.lineage):
        return True
    names = {name_of(each) for group in groups(project) for each in group.requirements}
    if _django(suite):
        return "pytest-django" in names
    if suite.has_plain_tests:
        return True
    return "pytest" in names and not suite.builds_own_suites


def _tox_commands(project: Project) -> Iterator[Command]:
    for each in listed(dig(tox_environments(project), "test", "commands")):
        line = each if isinstance(each, str) else shlex.join(strings(each))
        line = re.sub(r"\{posargs:?([^{}]*)\}|\[\]", r"\1", line.rstrip("\\"))
        line = re.sub(r"\{env_?(?:bin_?dir\}/|python\})", "", line)
        line = re.sub(r"\{tox_?(?:inidir|root)\}/?", "./", line)
        command = parse_command(line.strip())
        if command and (command.is_pytest or "{" not in line):
            script = command.arguments[0]
            if script == "-m" or (script in project and "pytest" not in project.text(script)):
                yield command


def _tox_variables(project: Project) -> Iterator[tuple[str, str]]:
    env = dig(tox_environments(project), "test")
    for line in strings(dig(env, "setenv") or dig(env, "set_env")):
        if match := re.fullmatch(rf"({_SETTINGS}|TZ) *= *([^{{}}]+)", line):
            yield match[1], match[2]


def _pytest(suite: Suite, declared: Command | None) -> tuple[str, ...]:
    project, words = suite.project, declared.arguments[2:] if declared else ()
    options = [word for word in words if re.fullmatch(r"--ds=[\w.]+|--doctest-modules", word)]
    options += [f"--ignore={folder}" for folder in suite.nested]
    if project.pytest_words("testpaths"):
        return (*_PYTEST, *options)
    # With nothing to say where the tests are, pytest would also load those of the examples.
    loaded = (n for n in project.files if re.search(r"test[^/]*\.py$", n) and not n.startswith("."))
    aside = {name[: match.end() - 1] for name in loaded if (match := ASIDE.search(name))}
    return (*_PYTEST, *options, *(f"--ignore={folder}" for folder in sorted(aside)))


def _django(suite: Suite) -> tuple[str, ...]:
    project = suite.project
    scripts = (n for n in project.files if n.rpartition("/")[2] in _SCRIPTS and n.count("/") < 3)
    for script in sorted(scripts, key=lambda name: (name.endswith("manage.py"), name.count("/"))):
        text, folder = project.text(script), posixpath.dirname(script)
        if "django" in text and "pytest" not in text and not ASIDE.search(script):
            labels = ["test", *([folder] if folder else [])] if "manage" in script else []
            return (script, *labels)
    settings = (n for n in project.files if re.fullmatch(r"(?:\w+/)*tests?[/_]\w*settings\.py", n))
    if "django" in suite.modules and (name := min(settings, key=len, default=None)):
        return "-m", "django", "test", f"--settings={name[:-3].replace('/', '.')}"
    return ()


def _unittest(suite: Suite) -> tuple[str, ...]:
    """Nothing, unless one discovery finds every test."""
    project = suite.project
    declared = project.setup.get("test_suite")
    if isinstance(declared, str) and re.search(r"(?i)suite|load|all", declared.rpartition(".")[2]):
        return "-m", "unittest", declared
    roots = set()
    for name in suite.files:
        folder = posixpath.dirname(name)
        while folder and f"{folder}/__init__.py" in project:
            folder = posixpath.dirname(folder)
        roots.add(folder if posixpath.basename(name).startswith("test") else None)
    if len(roots) != 1 or (root := roots.pop()) is None:
        return ()
    return ("-m", "unittest", "discover", "-s", root) if root else ("-m", "unittest")
