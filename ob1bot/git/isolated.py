"""Repositories of our own, on which the user's git settings have no effect."""

import os
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from typing_extensions import Self

from ob1bot.core.errors import GitError
from ob1bot.git.commits import commit_id
from ob1bot.git.diff import SUBMODULE_MODE
from ob1bot.git.repository import git_path
from ob1bot.git.run import git, git_text, isolated_git, join_fields, split_fields

# Attributes under which files keep their committed bytes.
NO_CONVERSION = "* -text -eol -filter -ident -working-tree-encoding"


@dataclass(frozen=True)
class IsolatedRepository:
    # Git's folder. It must be one that no sandboxed code has been able to write to.
    folder: Path
    tree: Path

    @classmethod
    def at(cls, tree: Path) -> Self:
        return cls(tree / ".git", tree)

    def create(self, attributes: str = "", object_format: str = "sha1") -> Self:
        """What `git init` makes, without its process, templates or defaults."""
        for name in ("objects/info", "refs", "info"):
            (self.folder / name).mkdir(parents=True)
        config = "[core]\nrepositoryformatversion = 0\n"
        if object_format != "sha1":
            config = f"[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = {object_format}\n"
        (self.folder / "config").write_text(config + "[gc]\nauto = 0\n")
        (self.folder / "HEAD").write_text("ref: refs/heads/main\n")
        (self.folder / "info/attributes").write_text(attributes)
        return self

    def create_borrowing(self, source: Path, objects: Path, attributes: str = "") -> Self:
        """Make an empty repository that reads the objects of `source`, which it finds at `objects`."""
        self.create(attributes, git_text(source, "rev-parse", "--show-object-format"))
        self.borrow_objects(objects)
        return self

    def borrow_objects(self, objects: Path) -> None:
        (self.folder / "objects/info/alternates").write_bytes(os.fsencode(objects))

    def move_objects(self, target: Path) -> None:
        """Keep the objects outside git's folder, so that copies of the folder share them."""
        (self.folder / "objects").rename(target)
        (self.folder / "objects/info").mkdir(parents=True)
        self.borrow_objects(target)

    def copy_into(self, tree: Path) -> "IsolatedRepository":
        shutil.copytree(self.folder, tree / ".git")
        return IsolatedRepository.at(tree)

    def add_pack(self, pack: Path) -> None:
        (self.folder / "objects/pack").mkdir(exist_ok=True)
        self._git("index-pack", str(shutil.copyfile(pack, self.folder / "objects/pack/pack-added.pack")))

    def set_refs(self, refs: Mapping[str, str]) -> None:
        rows = "".join(f"{object_id} {name}\n" for name, object_id in refs.items())
        (self.folder / "packed-refs").write_bytes(rows.encode())

    def set_shallow(self, commits: Iterable[str]) -> None:
        """Name the commits whose parents are not here."""
        (self.folder / "shallow").write_text("".join(f"{commit}\n" for commit in commits))

    def copy_shallow(self, source_file: Path) -> None:
        if source_file.exists():
            shutil.copyfile(source_file, self.folder / "shallow")

    def copy_refs(self, source: Path, revision: str | None) -> None:
        """Take the branches and tags of `source`, and its HEAD unless `revision` is a commit."""
        kinds = ("refs/heads", "refs/tags", "refs/remotes")
        refs = git(source, "for-each-ref", "--format=%(objectname) %(refname)", *kinds)
        (self.folder / "packed-refs").write_bytes(refs)
        self.copy_shallow(git_path(source, "shallow"))
        branch = b"" if revision else git(source, "symbolic-ref", "--quiet", "HEAD", ok=(0, 1))
        if branch:
            (self.folder / "HEAD").write_bytes(b"ref: " + branch)
        elif head := commit_id(source, revision or "HEAD") or commit_id(source, "HEAD"):
            (self.folder / "HEAD").write_text(f"{head}\n")

    def remove_tags(self) -> None:
        """Those that `copy_refs` took."""
        refs = self.folder / "packed-refs"
        if refs.exists():
            rows = refs.read_bytes().splitlines(keepends=True)
            refs.write_bytes(b"".join(row for row in rows if b" refs/tags/" not in row))

    def set_excludes(self, files: Iterable[Path]) -> None:
        (self.folder / "info/exclude").write_bytes(b"\n".join(file.read_bytes() for file in files))

    def not_ignored(self, paths: list[str]) -> list[str]:
        """By the rules alone. The files need not exist."""
        # `./` keeps a name that starts with a colon from being read as pathspec magic.
        asked = join_fields(f"./{path}" for path in paths)
        query = ("check-ignore", "--no-index", "-z", "--stdin")
        ignored = set(split_fields(isolated_git(self.folder, self.tree, *query, stdin=asked, ok=(0, 1))))
        return [path for path in paths if f"./{path}" not in ignored]

    def head(self) -> str:
        return self._git("rev-parse", "HEAD")

    def checkout(self, commit: str) -> None:
        self._git("checkout", "--quiet", "--detach", commit, "--")

    def write_out(self, tree_id: str) -> None:
        """Fill the index and the work tree, and leave HEAD alone."""
        self._git("read-tree", "--reset", "-u", tree_id)

    def refresh_index(self) -> None:
        self._git("update-index", "-q", "--refresh", ok=(0, 1))

    def add(self, paths: Iterable[str]) -> None:
        update = ("update-index", "--add", "--replace", "-z", "--stdin")
        self._git("-c", "core.looseCompression=0", *update, stdin=join_fields(paths))

    def add_submodules(self, commits: Mapping[str, str]) -> None:
        rows = join_fields(f"{SUBMODULE_MODE} {commit}\t{path}" for path, commit in commits.items())
        self._git("update-index", "-z", "--index-info", stdin=rows)

    def remove_from_index(self, paths: Iterable[str]) -> None:
        self._git("update-index", "--force-remove", "-z", "--stdin", stdin=join_fields(paths))

    def assume_unchanged(self, paths: Iterable[str]) -> None:
        self._git("update-index", "--assume-unchanged", "-z", "--stdin", stdin=join_fields(paths))

    def commit_if_changed(self, message: str) -> None:
        """Commit the index, unless HEAD holds just the same."""
        tree_id = self._git("write-tree")
        verify = ("rev-parse", "--verify", "--quiet")
        head_tree = self._git(*verify, "HEAD^{tree}", ok=(0, 1))
        if tree_id != head_tree:
            parent = ["-p", "HEAD"] if head_tree else []
            self._git("update-ref", "HEAD", self._git("commit-tree", *parent, "-m", message, tree_id))

    def commit_patch(self, parent: str, patch: str, message: str) -> str:
        """Make a commit without writing a file or moving a ref. Nothing may be checked out."""
        self._git("read-tree", parent)
        self._git("apply", "--cached", "--whitespace=nowarn", stdin=patch.encode(errors="surrogateescape"))
        tree_id = self._git("write-tree")
        (self.folder / "index").unlink()
        return self._git("commit-tree", "-p", parent, tree_id, stdin=message.encode())

    def cherry_pick(self, commit: str) -> bool:
        """False on a conflict, or if nothing is left of the commit."""
        try:
            self._git("cherry-pick", commit)
        except GitError:
            return False
        return True

    def merge_into(self, target: str) -> bool:
        """Merge HEAD as the forges do, with `target` as the first parent. A conflict leaves HEAD as it is."""
        head = self.head()
        self.checkout(target)
        try:
            self._git("merge", "--quiet", "--no-ff", f"--message=Merge {head} into {target}", head)
        except GitError:
            self._git("reset", "--quiet", "--hard", head)
            return False
        return True

    def tree_of(self, commit: str) -> str:
        return self._git("rev-parse", f"{commit}^{{tree}}")

    def _git(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> str:
        return os.fsdecode(isolated_git(self.folder, self.tree, *args, stdin=stdin, ok=ok)).strip()
