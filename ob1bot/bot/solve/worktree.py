"""The tree that CI tested, and the way from a patch for that tree back to the head."""

import shutil
from pathlib import Path

from ob1bot.bot.artifact import Artifact
from ob1bot.bot.proposal import GateError
from ob1bot.bot.work import CheckoutExtras, SolveRequest, Work
from ob1bot.core.errors import GitError, Ob1Error
from ob1bot.core.paths import is_direct, with_parents
from ob1bot.core.temporary import temporary_folder
from ob1bot.git.isolated import NO_CONVERSION, IsolatedRepository
from ob1bot.git.trees import patch_of_commit, tree_entries


def unpack(files: Artifact[SolveRequest], work: Work, root: Path) -> str | None:
    """Check the head out in `root`, and return what it was merged with. Files keep their committed bytes."""
    pack = files.pack_file
    if not pack.is_file():
        raise Ob1Error(f"The job request came without its {pack.name}. Pass on the whole `orders` folder.")
    repository = IsolatedRepository.at(root).create(NO_CONVERSION)
    if work.shallow:
        repository.set_shallow(work.shallow)
    repository.set_refs(work.sources.refs)
    try:
        repository.add_pack(pack)
        repository.checkout(files.request.target.head)
        merged = work.merge_with if work.merge_with and repository.merge_into(work.merge_with) else None
        _fill(root, root, files, work.sources)
    except GitError as error:
        raise Ob1Error(
            f"The commit cannot be checked out from the job request's {pack.name}: {error}"
        ) from error
    return merged


def check_committable(root: Path, work: Work, paths: list[str]) -> None:
    """The tree in `root` holds files that the repository itself does not."""
    if not (work.sources.submodules or work.sources.lfs):
        return
    touched = {folder for path in paths for folder in with_parents(path)}
    for entry in (one for one in tree_entries(root, "HEAD") if one.path in touched):
        if entry.is_submodule:
            raise GateError(f"it changes the submodule {entry.path}, which is another repository")
        if entry.id in work.sources.lfs:
            raise GateError(f"it changes {entry.path}, which Git LFS stores")


def patch_for_head(root: Path, head: str, target: str, patch: str) -> str:
    """The patch for `head` whose merge with `target` is just what `patch` makes of the merge in `root`."""
    with temporary_folder("head") as tree:
        repository = _borrow(tree, root)
        verified = repository.commit_patch(IsolatedRepository.at(root).head(), patch, "Fix")
        repository.checkout(head)
        if repository.cherry_pick(verified):
            moved = patch_of_commit(tree, "HEAD").text
            if repository.merge_into(target) and repository.tree_of("HEAD") == repository.tree_of(verified):
                return moved
    raise GateError(
        "CI tests the merge with the target branch, and the patch changes lines that came from there. "
        "Merge the target into this branch, and a fix will be tried on that"
    )


def _fill(tree: Path, root: Path, files: Artifact[SolveRequest], sources: CheckoutExtras) -> None:
    """Add the submodules and LFS files that the route job fetched."""
    if not (sources.submodules or sources.lfs):
        return
    entries = [entry for entry in tree_entries(tree, "HEAD") if is_direct(tree, entry.path)]
    names = set(sources.lfs)
    if pointers := [entry for entry in entries if entry.is_file and entry.id in names]:
        for entry in pointers:
            shutil.copyfile(files.lfs_folder / entry.id, tree / entry.path)
        IsolatedRepository.at(tree).assume_unchanged(entry.path for entry in pointers)
    for entry in entries:
        if entry.is_submodule and entry.id in sources.submodules:
            _borrow(tree / entry.path, root).checkout(entry.id)
            _fill(tree / entry.path, root, files, sources)


def _borrow(tree: Path, root: Path) -> IsolatedRepository:
    repository = IsolatedRepository.at(tree).create_borrowing(root, root / ".git/objects", NO_CONVERSION)
    repository.copy_shallow(root / ".git/shallow")
    return repository
