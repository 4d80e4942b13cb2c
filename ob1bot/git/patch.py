"""A patch, both as text for `git apply` and as the files before and after it."""

import hashlib
import os
import stat
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ob1bot.core.errors import GitError, Ob1Error, OversizedError
from ob1bot.core.paths import is_direct, is_tree_path, parent_of, remove_empty_parents
from ob1bot.core.temporary import temporary_folder
from ob1bot.git.isolated import NO_CONVERSION, IsolatedRepository
from ob1bot.git.run import isolated_git, quoted_path, split_fields

FILE_MODE, EXECUTABLE_MODE, LINK_MODE = "100644", "100755", "120000"
MAX_FILE_BYTES = 100 << 20


@dataclass(frozen=True)
class FileState:
    # For a link, the content is its target.
    content: bytes
    mode: str = FILE_MODE

    @property
    def text(self) -> str:
        return self.content.decode(errors="replace")


@dataclass(frozen=True)
class FileChange:
    """A side is None where the file does not exist. A rename is a deletion and an addition."""

    path: str
    before: FileState | None
    after: FileState | None


@dataclass(frozen=True)
class Patch:
    text: str = ""
    changes: tuple[FileChange, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.changes)

    @property
    def paths(self) -> list[str]:
        return [change.path for change in self.changes]

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()


def read_state(folder: Path, path: str) -> FileState | None:
    """None unless a regular file or a link is there. No link is followed."""
    file = folder / path
    if not (is_tree_path(path) and is_direct(folder, parent_of(path)) and os.path.lexists(file)):
        return None
    status = file.lstat()
    if stat.S_ISLNK(status.st_mode):
        return FileState(os.readlink(os.fsencode(file)), LINK_MODE)  # noqa: PTH115 (Path tidies the target)
    if not stat.S_ISREG(status.st_mode):
        return None
    if status.st_size > MAX_FILE_BYTES:
        raise OversizedError(f"{path} is larger than {MAX_FILE_BYTES >> 20} MB, too large for a patch.")
    return FileState(file.read_bytes(), EXECUTABLE_MODE if status.st_mode & stat.S_IXUSR else FILE_MODE)


def create_file(file: Path, state: FileState) -> None:
    """Make a file that is not there yet."""
    if state.mode == LINK_MODE:
        file.symlink_to(os.fsdecode(state.content))
        return
    mode = 0o777 if state.mode == EXECUTABLE_MODE else 0o666
    with open(file, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
        stream.write(state.content)


def write_states(folder: Path, states: dict[str, FileState | None]) -> None:
    """Deletions come first, so that a file and a folder can take each other's place."""
    for path, state in sorted(states.items(), key=lambda item: item[1] is not None):
        if not (is_tree_path(path) and is_direct(folder, parent_of(path))):
            raise Ob1Error(f"{path} is outside the project, inside .git or behind a link.")
        file = folder / path
        if file.is_symlink() or file.is_file():
            file.unlink()
        if state:
            file.parent.mkdir(parents=True, exist_ok=True)
            create_file(file, state)
        else:
            remove_empty_parents(folder, path)


def patch_of(changes: Sequence[FileChange]) -> Patch:
    real = sorted((change for change in changes if change.before != change.after), key=lambda c: c.path)
    _check_paths([change.path for change in real])
    readable = [change for change in real if _is_text(change.before) and _is_text(change.after)]
    binary = [change for change in real if not (_is_text(change.before) and _is_text(change.after))]
    return Patch(_diff(readable, binary=False) + _diff(binary, binary=True), tuple(real))


def parse_patch(text: str, read: Callable[[str], FileState | None]) -> Patch:
    """What `text` does to the files that `read` gives. It is tried on copies of them."""
    if not text.strip():
        return Patch(text)
    data = text.encode(errors="surrogateescape")
    with temporary_folder("patch") as folder:
        tree = folder / "tree"
        tree.mkdir()
        store = IsolatedRepository(folder / "git", tree).create(NO_CONVERSION).folder
        try:
            rows = isolated_git(store, tree, "apply", "--numstat", "-z", stdin=data)
            # Only the reversed patch names the source of a rename.
            rows += isolated_git(store, tree, "apply", "--numstat", "-z", "--reverse", stdin=data)
            paths = sorted({row.split("\t", 2)[2] for row in split_fields(rows)})
            _check_paths(paths)
            before = {path: state for path in paths if (state := read(path))}
            write_states(tree, dict(before))
            isolated_git(store, tree, "apply", "--whitespace=nowarn", stdin=data)
        except GitError as error:
            raise Ob1Error(f"The patch does not apply: {error}") from error
        changes = [FileChange(path, before.get(path), read_state(tree, path)) for path in paths]
    return Patch(text, tuple(change for change in changes if change.before != change.after))


def _check_paths(paths: list[str]) -> None:
    for path in paths:
        if not is_tree_path(path):
            raise Ob1Error(f"A patch cannot change {path}: it is outside the project or inside .git.")


def _is_text(state: FileState | None) -> bool:
    return state is None or (b"\0" not in state.content and state.text.encode() == state.content)


def _diff(changes: list[FileChange], *, binary: bool) -> str:
    """A binary patch is ASCII, so no byte of a file that is not UTF-8 is lost in the text."""
    if not changes:
        return ""
    before = _commit("before", {change.path: change.before for change in changes})
    after = _commit("after", {change.path: change.after for change in changes})
    with temporary_folder("patch") as folder:
        IsolatedRepository(folder, folder).create()
        isolated_git(folder, folder, "fast-import", "--quiet", stdin=before + after)
        # An attribute would not do: git reads none for a link.
        diff = ("-c", f"diff.default.binary={binary}", "diff-tree", "--binary", "--no-renames")
        return isolated_git(folder, folder, *diff, "before", "after", "--").decode()


def _commit(branch: str, files: dict[str, FileState | None]) -> bytes:
    """A commit in the format of `git fast-import`."""
    parts = [f"commit refs/heads/{branch}\ncommitter <> 0 +0000\ndata 0\n".encode()]
    for path, state in files.items():
        if state:
            heading = f"M {state.mode} inline {quoted_path(path)}\ndata {len(state.content)}\n"
            parts += [heading.encode(), state.content]
    return b"".join(parts) + b"\n"
