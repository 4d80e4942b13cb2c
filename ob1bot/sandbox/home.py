"""A home folder for each copy: empty, but for package caches and settings without their credentials."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from ob1bot.core.paths import is_direct, with_parents
from ob1bot.core.redact import without_logins
from ob1bot.ecosystems import ALL, one_of
from ob1bot.sandbox.view import Mount

_TOOLS = ALL.sandbox.tools
_PACKAGES = ALL.sandbox.packages
# These come from a home of `setup` in a way of their own, or not at all.
_KEPT_APART = (
    *ALL.sandbox.overlaid,
    *ALL.sandbox.read_in_place,
    *ALL.sandbox.copied,
    *ALL.sandbox.setup_only,
    ".config",
    ".local/state",
)
# The variables by which a user moves these folders.
_MOVED_BY = {
    ".cache": "XDG_CACHE_HOME",
    ".config": "XDG_CONFIG_HOME",
    ".local/share": "XDG_DATA_HOME",
    **ALL.sandbox.moved_by,
}
# A heading, a key that says which index to use, or a further address below such a key.
_INDEX_LINE = one_of(
    r"\s*\[[^=]*\]\s*$",
    rf"\s*({'|'.join(ALL.sandbox.index_keys)})\s*=[^\[{{]*$",
    r"\s+https?://\S+\s*$",
)


@dataclass
class Home:
    path: Path
    readable: list[Path] = field(default_factory=list)
    mounts: list[Mount] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)


def setup_home(path: Path) -> Home:
    """Has no package cache of the user's: `setup` must be able to write to its own."""
    home = Home(path)
    path.mkdir()
    _write_settings(path)
    for pattern in _TOOLS:
        _link(home, pattern, [])
    return home


def check_home(path: Path, setup_homes: Sequence[Path], overlays: Path | None) -> Home:
    """`setup_homes` are those in which `setup` ran, latest first. They come before the user's."""
    home = Home(path, list(setup_homes))
    path.mkdir()
    _write_settings(path)
    for number, name in enumerate(ALL.sandbox.overlaid):
        if overlays and (source := _find(name, setup_homes)) and source.is_dir():
            (path / name).mkdir(parents=True)
            home.mounts.append(Mount(source, path / name, changes=overlays / str(number)))
    for pattern in (*_TOOLS, *_PACKAGES):
        _link(home, pattern, setup_homes)
    for name in ALL.sandbox.copied:
        if (file := _find(name, setup_homes)) and file.is_file():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, path / name)
    for name, variable in ALL.sandbox.read_in_place.items():
        if cache := _find(name, setup_homes):
            home.readable.append(cache)
            home.variables[variable] = str(cache.parent)
    for other in setup_homes:
        _link_the_rest(path, other, "")
    return home


def _in_users_home(name: str) -> Path:
    # The variable for the innermost folder counts.
    for usual in reversed(with_parents(name)):
        if usual in _MOVED_BY and os.environ.get(_MOVED_BY[usual], "").startswith("/"):
            return Path(os.environ[_MOVED_BY[usual]], Path(name).relative_to(usual))
    return Path.home() / name


def _find(name: str, setup_homes: Sequence[Path]) -> Path | None:
    # `setup` is the project's code: a link that it left must not lead us anywhere.
    places = [*(other / name for other in setup_homes if is_direct(other, name)), _in_users_home(name)]
    return next((place for place in places if os.access(place, os.R_OK)), None)


def _link(home: Home, pattern: str, setup_homes: Sequence[Path]) -> None:
    fixed = next(name for name in reversed(with_parents(pattern)) if "*" not in name)
    folder = _find(fixed, setup_homes)
    if not folder:
        return
    rest = pattern.removeprefix(fixed).lstrip("/")
    for source in folder.glob(rest) if rest else [folder]:
        link = home.path / fixed / source.relative_to(folder)
        if not os.path.lexists(link):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(source)
            if not any(map(source.is_relative_to, setup_homes)):
                home.readable.append(source)


def _link_the_rest(path: Path, other: Path, prefix: str) -> None:
    """Whatever else `setup` installed in its home, such as `.local/bin`."""
    known = (*_TOOLS, *_PACKAGES, *_KEPT_APART)
    for source in (other / prefix).iterdir():
        name = prefix + source.name
        if any(fnmatchcase(name, glob) for glob in _KEPT_APART) or (path / name).is_symlink():
            continue
        if not any(pattern.startswith(f"{name}/") for pattern in known):
            if not (path / name).exists() and not (prefix and source.is_file()):
                (path / name).symlink_to(source)
        elif source.is_dir() and not source.is_symlink():
            (path / name).mkdir(exist_ok=True)
            _link_the_rest(path, other, f"{name}/")


def _write_settings(path: Path) -> None:
    for name, elsewhere in ALL.sandbox.index_settings.items():
        places = (_in_users_home(name), *(Path(place).expanduser() for place in elsewhere))
        if source := next((place for place in places if os.access(place, os.R_OK)), None):
            lines = filter(_INDEX_LINE.match, source.read_text(errors="replace").splitlines())
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_text(without_logins("\n".join(lines) + "\n"))
