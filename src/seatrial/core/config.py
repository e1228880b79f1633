"""Configuration: the user's `Settings`, and a repository's `Project`.

A repository can say how it is built and tested. It can never choose the model, the sandbox, the
limits or the hosts that installs reach: those are the user's.
"""

import difflib
import os
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, BinaryIO, Literal, TypeVar

import msgspec

from seatrial.core.errors import UsageError
from seatrial.core.paths import config_file
from seatrial.core.text import decode

Count = Annotated[int, msgspec.Meta(gt=0)]
Amount = Annotated[float, msgspec.Meta(gt=0)]
Backend = Literal["bubblewrap", "container", "local"]
LARGEST_INPUT = 50_000_000
T = TypeVar("T")
_type_info: Callable[[type], msgspec.inspect.Type] = lru_cache(msgspec.inspect.type_info)


@dataclass(frozen=True)
class Limits:
    """What one command in the sandbox may use."""

    memory_mb: Count = 4096
    cpus: Amount = 4
    processes: Count = 1024
    tmp_mb: Count = 200
    disk_mb: Count = 2048
    """What a run may write into its tree."""
    job_minutes: Amount = 15
    """How long a job may go without progress."""
    max_job_minutes: Amount = 60


@dataclass(frozen=True)
class Budget:
    """What one job may spend on models, retries included."""

    usd: Amount = 2.0
    calls: Count = 40
    tokens: Count = 1_500_000
    minutes: Amount = 30
    reply_minutes: Amount = 10
    """How long one reply may take, which is what the providers' own clients allow."""


@dataclass(frozen=True)
class Container:
    engine: str | None = None
    """`docker`, `podman` or a path to either. By default, whichever answers."""
    runtime: str | None = None
    images: dict[str, str] = field(default_factory=dict)
    """Images to use instead of the stock ones, by stack."""


@dataclass(frozen=True)
class Settings:
    model: str | None = None
    strong_model: str | None = None
    sandbox: Backend | None = None
    allow_hosts: tuple[str, ...] = ()
    """Hosts that installs may reach, beside the package registries."""
    cache_gb: Amount = 10
    budget: Budget = Budget()
    limits: Limits = Limits()
    container: Container = field(default_factory=Container)
    test_env: dict[str, str] = field(default_factory=dict, repr=False)
    """Variables for every project's commands, over the project's own."""
    server: dict[str, Any] = field(default_factory=dict)
    """The service's own table, which only it reads."""


@dataclass(frozen=True)
class Commands:
    """Shell commands that replace the detected ones. An empty string turns a step off."""

    install: str | None = None
    build: str | None = None
    typecheck: str | None = None
    lint: str | None = None
    test: str | None = None
    junit: str | None = None
    """A glob of the JUnit XML files that `test` writes."""
    service: str | None = None
    """Starts what the tests need, such as a database, and returns once it is ready."""


@dataclass(frozen=True)
class Project(Commands):
    """A repository's seatrial.toml. Its commands are for the root, or for its only project."""

    folders: dict[str, Commands] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    mount: tuple[str, ...] = ()
    """Ignored files of the checkout that the tests need, such as .env."""
    test_seconds: Amount = 60
    """How long one test may take."""


def load_settings(**overrides: object) -> Settings:
    """The user's file, then SEATRIAL_* variables, then the overrides that are not None."""
    path = config_file()
    table = read_toml(path.read_bytes(), str(path)) if path.exists() else {}
    convert(table, Settings, str(path))
    for key in ("model", "strong_model", "sandbox"):
        if value := os.environ.get(variable := f"SEATRIAL_{key.upper()}"):
            convert({key: value}, Settings, variable)
            table[key] = value
    table |= {key: value for key, value in overrides.items() if value is not None}
    return convert(table, Settings, "the command line")


def read_file(path: Path) -> bytes:
    """A file that the user named."""
    try:
        with path.open("rb") as file:
            return read_stream(file, str(path))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error


def read_stream(stream: BinaryIO, name: str) -> bytes:
    if len(data := stream.read(LARGEST_INPUT + 1)) > LARGEST_INPUT:
        hint = "Check that it is the right one, or split it."
        raise UsageError(f"{name} is over {LARGEST_INPUT // 10**6} MB.", hint)
    return data


def read_toml(data: bytes, source: str) -> dict[str, Any]:
    try:
        return tomllib.loads(decode(data))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(
            f"{source} is not valid TOML: {error}.", "Correct it, and save it as UTF-8."
        ) from error


def convert(data: object, shape: type[T], source: str) -> T:
    """Plain data as a dataclass. A wrong value or an unknown key is an error that names it."""
    _refuse_unknown_keys(data, _type_info(shape), source, "")
    try:
        return msgspec.convert(data, shape)
    except msgspec.ValidationError as error:
        problem = re.sub(r" - at `\$\.?", " for `", str(error))
        raise UsageError(f"{source}: {problem}.", "Correct that value.") from error


def _refuse_unknown_keys(data: object, shape: msgspec.inspect.Type, source: str, at: str) -> None:
    match shape, data:
        case msgspec.inspect.UnionType(types=options), _:
            for option in options:
                _refuse_unknown_keys(data, option, source, at)
        case msgspec.inspect.CollectionType(item_type=item), list(values):
            for value in values:
                _refuse_unknown_keys(value, item, source, at)
        case msgspec.inspect.DictType(value_type=item), dict(table):
            for key, value in table.items():
                _refuse_unknown_keys(value, item, source, f"{at}{key}.")
        case msgspec.inspect.DataclassType(fields=fields), dict(table):
            known = {each.name: each.type for each in fields}
            for key, value in table.items():
                if key not in known:
                    close = difflib.get_close_matches(key.lower(), known, 1)
                    hint = f"Did you mean `{close[0]}`?" if close else f"Use {', '.join(known)}."
                    raise UsageError(f"{source}: unknown key `{at}{key}`.", hint)
                _refuse_unknown_keys(value, known[key], source, f"{at}{key}.")
