"""The commits that a job needs, fetched into a repository of its own. Nothing is checked out or run."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from ob1bot.bot.masking import files_at, unmasked
from ob1bot.bot.proposal import GateError
from ob1bot.core.errors import GitError, Ob1Error
from ob1bot.core.paths import is_tree_path
from ob1bot.core.temporary import temporary_folder
from ob1bot.forge.remote import Remote
from ob1bot.forge.values import PullRequest
from ob1bot.git.commits import commit_header, commit_id, common_ancestor, first_parent_line, object_id
from ob1bot.git.isolated import IsolatedRepository
from ob1bot.git.patch import FILE_MODE, LINK_MODE, FileChange, FileState, Patch, parse_patch, patch_of
from ob1bot.git.repository import init_repository
from ob1bot.git.trees import read_blobs, state_at, tree_entries

# Git's own number for it.
WHOLE_HISTORY = 2**31 - 1
LEAST_DEPTH = 50
_DEPTHS = (LEAST_DEPTH, 1000, WHOLE_HISTORY)
_MOST_YAML_BYTES, _LEAST_FILE_BYTES = 32 << 20, 4096


class Clone:
    def __init__(self, root: Path, remote: Remote) -> None:
        self.root = root
        self.remote = remote
        init_repository(root)

    @cached_property
    def default(self) -> str:
        """The tip of the default branch, from which settings and guidance are read."""
        self.remote.fetch(self.root, "+HEAD:refs/ob1/default", depth=1)
        return object_id(self.root, "refs/ob1/default")

    def fetch_commit(self, sha: str) -> bool:
        """Whether the commit is here now. After a forced push, the forge may no longer have it."""
        if not re.fullmatch("[0-9a-f]{40}", sha):
            return False
        if not commit_id(self.root, sha):
            with contextlib.suppress(GitError):
                self.remote.fetch(self.root, sha, depth=_DEPTHS[0])
        return bool(commit_id(self.root, sha))

    @contextlib.contextmanager
    def ci_files(self, commit: str) -> Iterator[Path]:
        """A folder with the commit's YAML files and nothing else: no link, and nothing that could run."""
        found = [
            entry
            for entry in tree_entries(self.root, commit, sizes=True)
            if entry.is_file and entry.path.endswith((".yml", ".yaml")) and is_tree_path(entry.path)
        ]
        bytes_left, kept = _MOST_YAML_BYTES, []
        for entry in sorted(found, key=lambda entry: (not entry.path.startswith(".git"), entry.size)):
            if (bytes_left := bytes_left - max(entry.size, _LEAST_FILE_BYTES)) > 0:
                kept.append(entry)
        blobs = read_blobs(self.root, [entry.id for entry in kept])
        with temporary_folder("ci-files") as folder:
            for entry in kept:
                # A name that this file system refuses is no CI file.
                with contextlib.suppress(OSError):
                    (folder / entry.path).parent.mkdir(parents=True, exist_ok=True)
                    (folder / entry.path).write_bytes(blobs[entry.id])
            yield folder

    def commit_patch(self, parent: str, patch: str, message: str) -> str:
        """A commit that no branch holds."""
        with temporary_folder("apply") as empty:
            return IsolatedRepository(self.root / ".git", empty).commit_patch(parent, patch, message)

    def patch_at(self, commit: str, patch: str) -> Patch | None:
        """What the patch does to a commit. None if it does not apply there."""
        with contextlib.suppress(Ob1Error):
            read = files_at(self.root, commit)
            return parse_patch(unmasked(patch, read), read)
        return None

    def patch_that_writes(self, commit: str, files: Mapping[str, str]) -> Patch:
        """`files` has the whole new text of each path."""
        changes = []
        for path, text in files.items():
            before = state_at(self.root, commit, path)
            if before and before.mode == LINK_MODE:
                raise GateError(f"{path} is a link")
            after = FileState(text.encode(errors="surrogateescape"), before.mode if before else FILE_MODE)
            changes.append(FileChange(path, before, after))
        return patch_of(changes)

    def is_made_by(self, commit: str, patch: str) -> bool:
        """Whether the commit is its parent with just this patch."""
        parents = commit_header(self.root, commit).parents if self.fetch_commit(commit) else ()
        if len(parents) != 1 or not self.fetch_commit(parents[0]):
            return False
        if not (real := self.patch_at(parents[0], patch)):
            return False
        return self.is_same_change(commit, self.commit_patch(parents[0], real.text, "Compare"))

    def is_same_change(self, theirs: str, ours: str) -> bool:
        """Whether two commits make the same change to the same parent."""
        root = self.root
        return self.fetch_commit(theirs) and commit_header(root, theirs) == commit_header(root, ours)

    def fetch_first_parents(self, commit: str, count: int) -> list[str]:
        """The commit and those before it on its branch, newest first."""
        self._fetch_default_first()
        self.remote.fetch(self.root, commit, depth=count)
        return first_parent_line(self.root, commit, count)

    def fetch_pull(self, pull: PullRequest) -> tuple[str, str]:
        """Fetch `pull.head`, and return its merge base and the tip of its target."""
        return self.fetch_change(pull.ref, pull.head, pull.target)

    def fetch_change(self, ref: str, head: str, target: str, least_depth: int = 1) -> tuple[str, str]:
        """Fetch `head` through `ref`, and return its merge base with a branch and that branch's tip."""
        self._fetch_default_first()
        wanted = [f"+{ref}:refs/ob1/head", f"+refs/heads/{target}:refs/ob1/target"]
        for depth in sorted({max(least_depth, one) for one in _DEPTHS}):
            self.remote.fetch(self.root, *wanted, depth=depth)
            # The forge moves its ref a moment after the branch.
            if not commit_id(self.root, head):
                wanted.append(head)
                self.remote.fetch(self.root, head, depth=depth)
            tip = object_id(self.root, "refs/ob1/target")
            if base := common_ancestor(self.root, tip, head):
                return base, tip
        raise GitError(f"{head[:7]} and {target} have no history in common.")

    def _fetch_default_first(self) -> None:
        """Fetched later, the default branch's tip would cut off the history that is here by then."""
        _ = self.default
