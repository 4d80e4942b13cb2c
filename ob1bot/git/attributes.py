"""Asks git what `.gitattributes` files say of a path."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path

from ob1bot.core import platform
from ob1bot.core.errors import GitError
from ob1bot.core.paths import folders_of
from ob1bot.core.temporary import temporary_folder
from ob1bot.git.repository import init_repository
from ob1bot.git.run import git, join_fields, split_fields

# For each path that has any: the value of each attribute, which may be "set" or "unset".
Attributes = dict[str, dict[str, str]]
Read = Callable[[str], bytes | None]
# Any other filter may be there to encrypt, whatever it is called.
_HARMLESS_FILTERS = frozenset(("set", "unset", "lfs", "nbstripout"))


def _check_attr(
    root: Path, paths: Iterable[str], *arguments: str, env: Mapping[str, str] | None = None
) -> Attributes:
    """By the work tree. `arguments` are the attributes' names, and perhaps `--cached`."""
    asked = join_fields(paths)
    fields = split_fields(git(root, "check-attr", "-z", "--stdin", *arguments, stdin=asked, env=env))
    found: Attributes = defaultdict(dict)
    for path, name, value in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
        if value != "unspecified":
            found[path][name] = value
    return dict(found)


def attribute_files(read: Read, paths: Iterable[str]) -> dict[str, bytes]:
    """The `.gitattributes` files of a revision that bear on `paths`."""
    folders = {"", *folders_of(filter(_is_inside, paths))}
    names = (posixpath.join(folder, ".gitattributes") for folder in sorted(folders))
    return {name: content for name in names if (content := read(name))}


def attributes_by(
    files: Mapping[str, bytes], root: Path | None, paths: Collection[str], *names: str
) -> Attributes:
    """By these `.gitattributes` files in place of the work tree's, and by the clone's own settings."""
    if not paths or not (files or root):
        return {}
    # `check-attr --source` needs git 2.40, and knows only commits.
    with temporary_folder("attributes") as folder:
        tree = folder / "tree"
        tree.mkdir()
        for name, content in files.items():
            if not platform.is_valid_path(name):
                raise GitError(f"{name} cannot be read, because this system does not allow its name.")
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            (tree / name).write_bytes(content)
        if not root:
            init_repository(folder)
        places = {"GIT_WORK_TREE": str(tree), "GIT_INDEX_FILE": f"{folder}/no-index"}
        return _check_attr(root or folder, filter(_is_inside, paths), *names, env=places)


def filters(attributes: Attributes) -> dict[str, str]:
    """The paths whose filter may encrypt them, each with the filter's name."""
    named = ((path, values.get("filter", "unset")) for path, values in attributes.items())
    return {path: name for path, name in named if name not in _HARMLESS_FILTERS}


def filtered_in_work_tree(root: Path, paths: Collection[str]) -> set[str]:
    # A file stays decrypted when its line is taken out of `.gitattributes`, so the index is asked too.
    in_work_tree = filters(_check_attr(root, paths, "filter"))
    in_index = filters(_check_attr(root, paths, "--cached", "filter"))
    return {*in_work_tree, *in_index}


def filtered_in_revision(root: Path, read: Read, paths: Collection[str]) -> set[str]:
    """Git should hold these encrypted, but holds them plain where the filter was not set up."""
    files = attribute_files(read, paths)
    if not any(b"filter" in content for content in files.values()):
        return set()
    return set(filters(attributes_by(files, root, paths, "filter")))


def paths_with_any_filter(root: Path, paths: Collection[str]) -> set[str]:
    """By the work tree, with harmless filters such as that of LFS."""
    return {
        path for path, values in _check_attr(root, paths, "filter").items() if values["filter"] != "unset"
    }


def lfs_paths(root: Path, commit: str) -> set[str]:
    """The files of a commit that Git LFS stores. Nothing may be checked out in `root`."""
    # With no work tree, git reads the attributes from the index.
    with temporary_folder("index") as folder:
        index = {"GIT_INDEX_FILE": f"{folder}/index"}
        git(root, "read-tree", commit, env=index)
        return set(split_fields(git(root, "ls-files", "-z", ":(attr:filter=lfs)", env=index)))


def _is_inside(path: str) -> bool:
    """A patch can name any path."""
    return "\0" not in path and not {"", ".."} & set(path.split("/"))
