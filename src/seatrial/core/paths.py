"""Where Seatrial keeps its files, by the XDG variables."""

import os
from pathlib import Path

JOB_CACHE, JOB_DATA = "SEATRIAL_JOB_CACHE", "SEATRIAL_JOB_DATA"
"""A worker gives each job folders of its own. The XDG variables would move podman's images too."""


def _xdg(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default) / "seatrial"


def config_file() -> Path:
    return _xdg("XDG_CONFIG_HOME", ".config") / "config.toml"


def cache_dir() -> Path:
    return Path(os.environ.get(JOB_CACHE) or _xdg("XDG_CACHE_HOME", ".cache"))


def data_dir() -> Path:
    return Path(os.environ.get(JOB_DATA) or _xdg("XDG_DATA_HOME", ".local/share"))
