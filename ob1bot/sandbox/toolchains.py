"""Finds the programs that checks may use, and the credentials that lie among them."""

import contextlib
import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from ob1bot.core.redact import holds_credentials
from ob1bot.ecosystems import ALL
from ob1bot.sandbox.view import outermost

SYSTEM = tuple(
    Path("/", name)
    for name in (
        *("usr", "bin", "sbin", "lib", "lib32", "lib64", "libx32", "etc", "nix/store", "gnu/store", "snap"),
        *("sys/devices/system", "sys/fs/cgroup", "sys/kernel/mm", "opt/hostedtoolcache"),
    )
)
_PREFIX_PARTS = ("lib", "lib64", "libexec", "include")
# Settings that often hold a token for a package index.
_PRIVATE_FILES = ("gitconfig", "environment", "auth.conf", "auth.conf.d", *ALL.sandbox.private_files)


def managers() -> dict[str, Path]:
    """The folders of the user's version managers, by the variable that names each."""
    known = ALL.sandbox.version_managers
    places = {name: Path(os.environ.get(name) or Path.home() / usual) for name, usual in known.items()}
    return {name: place for name, place in places.items() if os.access(place, os.X_OK)}


def search_path() -> list[Path]:
    return [Path(os.path.normpath(entry)) for entry in os.get_exec_path() if entry.startswith("/")]


def toolchains(programs: Iterable[Path]) -> list[Path]:
    """The system's folders, what is on PATH, what is in the folders `programs`, and all that they need."""
    found = {*SYSTEM, *managers().values()}
    prefixes = filter(None, map(os.environ.get, ALL.sandbox.prefix_variables))
    linked = filter(None, map(shutil.which, ALL.sandbox.linked_programs))
    pending = search_path()
    pending += [Path(prefix, "bin") for prefix in prefixes]
    pending += [Path(program).resolve().parent for program in linked]
    pending += programs
    seen: set[Path] = set()
    while pending:
        folder = pending.pop()
        if folder not in seen and os.access(folder, os.X_OK):
            seen.add(folder)
            found.update(_installation(folder))
            pending += _leads_to(folder)
    private = {Path.home(), *Path.home().parents, Path.home() / ".local", Path("/tmp")}
    return outermost(path for path in found if path.is_absolute() and not {path, path.resolve()} & private)


def _installation(folder: Path) -> list[Path]:
    """What the programs in `folder` need. Never a whole folder that merely has a `bin`."""
    packages = [parent for parent in folder.parents if parent.name in ALL.files.installed_folders]
    if packages:
        return packages
    prefix = folder.parent
    if folder.name not in ("bin", "sbin"):
        return [folder]
    whole = [prefix] if any(os.path.lexists(prefix / mark) for mark in ALL.sandbox.prefix_marks) else []
    share = [] if prefix in (Path.home(), Path.home() / ".local") else [prefix / "share"]
    return [folder, *whole, *filter(os.path.isdir, [*share, *(prefix / part for part in _PREFIX_PARTS)])]


def _leads_to(folder: Path) -> set[Path]:
    """The folders of the programs that `folder` links to."""
    real = folder.resolve()
    found = {real}
    if real not in (Path("/usr/bin"), Path("/usr/sbin")):
        for entry in _entries(folder):
            if entry.is_symlink() and os.access(entry, os.X_OK) and not entry.is_dir():
                link = Path(entry)
                target = Path(os.path.normpath(folder / link.readlink()))
                found |= {_shown_for(target), _shown_for(link.resolve())}
    for base_folders in ALL.sandbox.base_folders:
        with contextlib.suppress(OSError):
            found.update(base_folders(folder))
    return found


def _shown_for(program: Path) -> Path:
    """A script that is linked from ~/bin may lie among private files."""
    private = program.is_relative_to(Path.home()) and program.parent.name != "bin"
    return program if private else program.parent


def credentials_among(readable: Iterable[Path]) -> list[Path]:
    found = list(_private_in(Path("/etc"), depth=3))
    for folder in readable:
        if folder in SYSTEM and folder != Path("/usr"):
            continue
        etc = folder / ("local/etc" if folder == Path("/usr") else "etc")
        for entry in (*_entries(folder), *_entries(etc)):
            if entry.is_file(follow_symlinks=False) and _is_private(entry.name):
                found.append(Path(entry))
    return found


def _is_private(name: str) -> bool:
    return name in _PRIVATE_FILES or (holds_credentials(name) and not name.endswith(".pem"))


def _private_in(folder: Path, depth: int) -> Iterator[Path]:
    """What the system keeps from other users, which root could read even without capabilities."""
    for entry in _entries(folder):
        if entry.is_symlink():
            continue
        if entry.name in _PRIVATE_FILES or not entry.stat().st_mode & stat.S_IROTH:
            yield Path(entry)
        elif depth and entry.is_dir():
            yield from _private_in(Path(entry), depth - 1)


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []
