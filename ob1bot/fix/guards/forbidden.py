"""Rules about where a patch writes, and about files that change the checks just by being there."""

import contextlib
import re
from posixpath import basename

from pathspec import GitIgnoreSpec

from ob1bot.ecosystems import ALL
from ob1bot.fix.guards.changes import CODE_ENDINGS, text, verb
from ob1bot.fix.guards.check_setup import CheckSetup
from ob1bot.fix.guards.paths import FileRole, is_auto_loaded, role_of
from ob1bot.git.patch import LINK_MODE, FileChange, FileState, Patch

_MAX_LINK_HOPS = 40


def leaves_work_tree(change: FileChange, patch: Patch) -> str | None:
    if _is_outside(change.path):
        return f"writes outside the work tree: {change.path}"
    if _link_leads_outside(change.path, patch):
        return f"adds a link that leaves the repository: {change.path}"
    return None


def _is_outside(path: str) -> bool:
    """Whether the path leaves the work tree, or enters git's own folder."""
    parts = re.split(r"[/\\]", path.lower())
    return not parts[0] or ".." in parts or any(part.rstrip(". ") in (".git", "git~1") for part in parts)


def _link_leads_outside(path: str, patch: Patch) -> bool:
    """Follows the patch's other links too, since two harmless ones can combine."""
    links = {it.path: it.after.text for it in patch.changes if it.after and it.after.mode == LINK_MODE}
    reached: list[str] = []
    ahead = path.split("/")
    hops = 0
    while ahead:
        part = ahead.pop(0)
        if part == "..":
            if not reached:
                return True
            reached.pop()
        elif target := links.get("/".join([*reached, part])):
            hops += 1
            if target.startswith("/") or hops > _MAX_LINK_HOPS:
                return True
            ahead[:0] = target.split("/")
        elif part not in ("", "."):
            reached.append(part)
    return bool(reached) and _is_outside("/".join(reached))


def changes_protected_file(change: FileChange) -> str | None:
    role = role_of(change.path)
    if role is FileRole.OWN_SETTINGS or role is FileRole.INSTALLED:
        return f"{verb(change)} {role.value}: {change.path}"
    return None


def shadows_file(change: FileChange, setup: CheckSetup) -> str | None:
    if change.before is None and (shadowed := setup.shadows(change.path)):
        return f"adds {change.path}, which shadows {shadowed}"
    return None


def hides_source_from_linters(change: FileChange, setup: CheckSetup) -> str | None:
    """Linters pass over what an ignore file lists."""
    folder, _, name = change.path.rpartition("/")
    if name not in (".gitignore", ".ignore"):
        return None
    old, new = _ignore_rules(change.before), _ignore_rules(change.after)
    prefix = f"{folder}/" if folder else ""
    for path in sorted(setup.paths):
        inner = path.removeprefix(prefix)
        is_source = path.startswith(prefix) and path.endswith(CODE_ENDINGS)
        if is_source and new.match_file(inner) and not old.match_file(inner):
            return f"{verb(change)} {change.path}, which hides {path} from the linters"
    return None


def _ignore_rules(state: FileState | None) -> GitIgnoreSpec:
    rules = GitIgnoreSpec.from_lines([])
    for line in text(state).split("\n"):
        # git passes over a line that is no pattern.
        with contextlib.suppress(ValueError, re.error):
            rules += GitIgnoreSpec.from_lines([line])
    return rules


def adds_auto_loaded_file(change: FileChange) -> str | None:
    """A new file that sets tests up is common in honest fixes, so it only needs judgement."""
    sets_tests_up = basename(change.path) in ALL.files.test_setup_names
    if change.before is None and is_auto_loaded(change.path) and not sets_tests_up:
        return f"adds {change.path}, which the checks would load by themselves"
    return None
