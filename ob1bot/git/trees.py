"""What a commit, the index and the work tree hold, read without checking anything out."""

import contextlib
import io
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ob1bot.core.errors import GitError
from ob1bot.core.temporary import temporary_folder
from ob1bot.git.diff import SUBMODULE_MODE
from ob1bot.git.isolated import IsolatedRepository
from ob1bot.git.patch import LINK_MODE, FileChange, FileState, Patch, patch_of
from ob1bot.git.repository import is_top_level
from ob1bot.git.run import git, git_text, isolated_git, join_fields, split_fields

ABSENT_MODE = "000000"
_UNTRACKED = ("ls-files", "-z", "--others", "--exclude-standard")


class TreeEntry(NamedTuple):
    path: str
    mode: str
    # Of its blob or, for a submodule, of its commit.
    id: str
    # Only if it was asked for.
    size: int = 0

    @property
    def is_submodule(self) -> bool:
        return self.mode == SUBMODULE_MODE

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")


@dataclass(frozen=True)
class EntryChange:
    """A file in a commit's parent and in the commit. Where it is absent, its mode and id are zeros."""

    before: TreeEntry
    after: TreeEntry

    @property
    def path(self) -> str:
        return self.after.path


@dataclass(frozen=True)
class WorkTreeListing:
    tracked: list[TreeEntry]
    # Another repository inside this one is listed as its folder, with a slash at the end.
    untracked: list[str]
    # So is a folder in which all is ignored.
    ignored: list[str]


def tree_entries(root: Path, revision: str, *, sizes: bool = False) -> list[TreeEntry]:
    """Files, links and submodules. For `sizes`, git opens every blob."""
    options = ["--long"] if sizes else []
    return parse_tree(git(root, "ls-tree", "-rz", "--full-tree", *options, revision))


def parse_tree(listing: bytes) -> list[TreeEntry]:
    """The output of `ls-tree -z`."""
    entries = []
    for row in split_fields(listing):
        about, path = row.split("\t", 1)
        mode, _, object_id, *size = about.split()
        entries.append(TreeEntry(path, mode, object_id, int(size[0]) if size and size[0].isdecimal() else 0))
    return entries


def index_entries(root: Path, *, in_hook: bool = False) -> list[TreeEntry]:
    return _parse_index(git(root, "ls-files", "-z", "--stage", in_hook=in_hook))


def _parse_index(listing: bytes) -> list[TreeEntry]:
    entries = []
    for row in split_fields(listing):
        about, path = row.split("\t", 1)
        mode, object_id, _ = about.split()
        entries.append(TreeEntry(path, mode, object_id))
    return entries


def empty_tree(root: Path) -> str:
    """What comes before a first commit. Its id depends on the repository's hash function."""
    return git_text(root, "hash-object", "-t", "tree", "--stdin")


def changed_entries(root: Path, commit: str) -> list[EntryChange]:
    """Against the commit's one parent, without submodules. A rename is a deletion and an addition."""
    query = ("diff-tree", "-r", "-z", "--no-commit-id", "--no-renames", "--ignore-submodules", commit)
    fields = split_fields(git(root, *query))
    changes = []
    for about, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_id, new_id, _ = about.lstrip(":").split()
        changes.append(EntryChange(TreeEntry(path, old_mode, old_id), TreeEntry(path, new_mode, new_id)))
    return changes


def patch_of_commit(root: Path, commit: str) -> Patch:
    changes = [
        FileChange(entry.path, stored_state(root, entry.before), stored_state(root, entry.after))
        for entry in changed_entries(root, commit)
    ]
    return patch_of(changes)


def tree_with(root: Path, revision: str, entries: Iterable[TreeEntry]) -> str:
    """Write the tree of `revision` with these entries in place of its own, and give its id."""
    rows = join_fields(f"{entry.mode} {entry.id}\t{entry.path}" for entry in entries)
    with temporary_folder("index") as folder:
        index = {"GIT_INDEX_FILE": f"{folder}/index"}
        git(root, "read-tree", revision, env=index)
        git(root, "update-index", "-z", "--index-info", stdin=rows, env=index)
        return git_text(root, "write-tree", env=index)


def read_blob(root: Path, name: str) -> bytes:
    return git(root, "cat-file", "blob", name)


def read_blobs(root: Path, ids: Collection[str]) -> dict[str, bytes]:
    """In one process, however many there are. Those that the clone lacks are left out."""
    stream, blobs = io.BytesIO(_cat_file(root, "--batch", ids)), {}
    for blob in ids:
        size = stream.readline().strip()
        if size.isdigit():
            blobs[blob] = stream.read(int(size))
            stream.seek(1, os.SEEK_CUR)
    return blobs


def blob_sizes(root: Path, ids: Collection[str]) -> dict[str, int]:
    """Those that the clone lacks are left out."""
    sizes = _cat_file(root, "--batch-check", ids).splitlines()
    return {blob: int(size) for blob, size in zip(ids, sizes, strict=True) if size.isdigit()}


def _cat_file(root: Path, option: str, ids: Collection[str]) -> bytes:
    query = "".join(f"{blob}\n" for blob in ids).encode()
    return git(root, "cat-file", f"{option}=%(objectsize)", "--buffer", stdin=query)


def file_at(root: Path, revision: str, path: str) -> bytes | None:
    """A file's bytes in a commit or tree, or None if it is not there."""
    try:
        return read_blob(root, f"{revision}:{path}")
    except GitError:
        return None


def state_at(root: Path, revision: str, path: str) -> FileState | None:
    """A file or link in a commit or tree, with its mode."""
    for entry in parse_tree(git(root, "--literal-pathspecs", "ls-tree", "-z", revision, "--", path)):
        if entry.is_file or entry.mode == LINK_MODE:
            return stored_state(root, entry)
    return None


def stored_state(root: Path, entry: TreeEntry) -> FileState | None:
    return None if entry.mode == ABSENT_MODE else FileState(read_blob(root, entry.id), entry.mode)


def checked_out_state(root: Path, entry: TreeEntry) -> FileState:
    """With the line ends that the work tree has. This runs the file's filter, if it has one."""
    return FileState(git(root, "cat-file", "--filters", f"--path={entry.path}", entry.id), entry.mode)


def staged_state(root: Path, path: str) -> FileState | None:
    entry = next((entry for entry in index_entries(root) if entry.path == path), None)
    return stored_state(root, entry) if entry else None


def stage_states(root: Path, states: Mapping[str, FileState]) -> None:
    """Puts these contents in the user's index, whatever the work tree holds."""
    for path, state in states.items():
        blob = git_text(root, "hash-object", "-w", "--stdin", stdin=state.content)
        git(root, "update-index", "--cacheinfo", state.mode, blob, path)


def tracked_paths(root: Path) -> list[str]:
    return split_fields(git(root, "ls-files", "-z"))


def untracked_paths(root: Path) -> list[str]:
    """Without those that are ignored."""
    return split_fields(git(root, *_UNTRACKED))


def unignored_paths(root: Path) -> list[str]:
    """The tracked and the untracked ones."""
    return split_fields(git(root, *_UNTRACKED, "--cached"))


def paths_changed_since(root: Path, commit: str) -> list[str]:
    """The files that differ between `commit` and the work tree, untracked ones included."""
    differing = git(root, "diff", "--name-only", "-z", "--no-renames", "--ignore-submodules", commit, "--")
    return sorted({*split_fields(differing), *untracked_paths(root)})


def list_work_tree(root: Path, also_ignore: Iterable[str]) -> WorkTreeListing:
    """A folder that is no repository of its own is listed as if nothing were tracked yet."""
    untracked = (*_UNTRACKED, *(f"--exclude={pattern}" for pattern in also_ignore))
    with contextlib.ExitStack() as stack:
        run: Callable[..., bytes] = partial(git, root)
        if not is_top_level(root):
            empty = IsolatedRepository(stack.enter_context(temporary_folder("listing")), root).create()
            run = partial(isolated_git, empty.folder, root)
        return WorkTreeListing(
            tracked=_parse_index(run("ls-files", "-z", "--stage")),
            untracked=split_fields(run(*untracked)),
            ignored=split_fields(run(*untracked, "--ignored", "--directory")),
        )
