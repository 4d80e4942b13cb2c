"""Builds a change from a patch, without writing to any tree."""

import codecs
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ob1bot.core.errors import UsageError
from ob1bot.git.change import Change
from ob1bot.git.contents import Patching, Sides, compare, compare_all, joined_lines, with_hunks
from ob1bot.git.diff import SUBMODULE_MODE, Diff, FileDiff, Hunk, parse_diff, text_lines
from ob1bot.git.files import Files, FolderFiles, OverlayFiles, WorkingFiles, WorkingGuidance
from ob1bot.git.patch import LINK_MODE, FileState, Patch
from ob1bot.git.repository import top_level

_MAIL_MESSAGE = re.compile(rb"^Subject: (?:\[[^\]\n]*\] )?(.{1,8000}?)^---\r?$", re.MULTILINE | re.DOTALL)
_MOST_UNKNOWN_LINES = 20_000_000
_MOST_FILES = 20_000
Contents = dict[str, bytes | None]


def change_of_patch(patch: Patch, files: Files, intent: str = "") -> Change:
    """`files` is the state before the patch."""
    diffs = []
    for change in patch.changes:
        old, new = change.before, change.after
        paths = (change.path if old else None, change.path if new else None)
        file = compare(*paths, old.content if old else b"", new.content if new else b"")
        diffs.append(replace(file, old_mode=old.mode if old else None, new_mode=new.mode if new else None))
    after = OverlayFiles(files, {change.path: _regular(change.after) for change in patch.changes})
    before = OverlayFiles(files, {change.path: _regular(change.before) for change in patch.changes})
    return Change("the patch", Diff(tuple(diffs)), after, before, before, intent)


def _regular(state: FileState | None) -> bytes | None:
    return state.content if state and state.mode != LINK_MODE else None


def patch_file_change(root: Path, patch: bytes, name: str) -> Change:
    """A patch that the work tree may hold already, may be able to take, or may know nothing of."""
    series = _by_file(_parsed(patch, name))
    in_git = top_level(root) is not None
    tree = WorkingFiles(root) if in_git else FolderFiles(root)
    fitting = _both_sides({path: steps for path, steps in series.items() if _is_text(steps)}, tree)
    compared = compare_all(fitting)
    before: Contents = {}
    after: Contents = {}
    diffs, partial = [], set()
    for path, steps in series.items():
        file = replace(steps[-1], old_path=steps[0].old_path, opaque=any(step.opaque for step in steps))
        if not file.path:
            continue
        if not _is_text(steps):
            diffs.append(file)
            continue
        if sides := fitting.get(path):
            file = replace(
                file, hunks=compared[path].hunks or _invisible(steps), opaque=compared[path].opaque
            )
        elif len(steps) > 1:
            raise UsageError(f"{name} changes {file.path} more than once and does not apply here. Squash it.")
        else:
            partial.add(file.path)
            sides = Sides(_known_lines(_reversed(file.hunks)), _known_lines(file.hunks))
        diffs.append(file)
        _put(before, file.old_path, sides.before, file.new_path)
        _put(after, file.new_path, sides.after, file.old_path)
    intent = b"\n".join(_MAIL_MESSAGE.findall(patch[: 1 << 16])).decode(errors="replace").strip()
    views = OverlayFiles(tree, after), OverlayFiles(tree, before)
    guidance = WorkingGuidance(root) if in_git else tree
    change = Change(name, Diff(tuple(diffs)), *views, guidance, intent, root if in_git else None)
    return replace(change, partial=frozenset(partial))


def _parsed(patch: bytes, name: str) -> Diff:
    if patch.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in patch[:4]:
        raise UsageError(f"{name} is not UTF-8 but UTF-16 or binary. Write it with `git diff --output=FILE`.")
    patch = patch.removeprefix(codecs.BOM_UTF8)
    diff = parse_diff(patch)
    if not diff and patch.strip():
        hint = " It holds colour codes: make it with --no-color." if b"\x1b[" in patch else ""
        hint = hint or (" Its lines end in a lone CR." if b"\r" in patch and b"\n" not in patch else "")
        raise UsageError(f"{name} is not a unified diff.{hint}")
    if len(diff.files) > _MOST_FILES:
        raise UsageError(f"{name} changes more files than the limit of {_MOST_FILES:,}. Review it in parts.")
    reach = (max(hunk.old_start, hunk.new_start) for file in diff.files for hunk in file.hunks[-1:])
    if sum(reach) > _MOST_UNKNOWN_LINES:
        raise UsageError(f"The files of {name} are longer than the limit of {_MOST_UNKNOWN_LINES:,} lines.")
    return diff


def _by_file(diff: Diff) -> dict[str, list[FileDiff]]:
    """A series of commits can change one file several times."""
    series: dict[str, list[FileDiff]] = {}
    for file in diff.files:
        steps = series.pop(file.old_path or file.path, [])
        steps[:0] = series.get(file.path, [])
        steps.append(file)
        series[file.path] = steps
    return series


def _is_text(steps: Sequence[FileDiff]) -> bool:
    modes = {steps[-1].old_mode, steps[-1].new_mode}
    return modes.isdisjoint((LINK_MODE, SUBMODULE_MODE)) and not any(step.opaque for step in steps)


def _invisible(steps: Sequence[FileDiff]) -> tuple[Hunk, ...]:
    """Hunks that change only line ends, or bytes that are not UTF-8, which decoded lines do not show."""
    found = (tuple(hunk for hunk in step.hunks if hunk.old_side == hunk.new_side) for step in reversed(steps))
    return next(filter(None, found), ())


def _put(contents: Contents, path: str | None, content: bytes, other_path: str | None) -> None:
    if other_path:
        contents.setdefault(other_path, None)
    if path:
        contents[path] = content


def _both_sides(series: Mapping[str, Sequence[FileDiff]], tree: Files) -> dict[str, Sides]:
    """For the files of which the tree holds one side."""
    forward = {}
    for path, steps in series.items():
        if (old := _decoded(tree, steps[0].old_path)) is not None:
            forward[path] = Patching(old, [step.hunks for step in steps])
    found = {path: Sides(forward[path].content, new) for path, new in with_hunks(forward).items()}

    backward = {}
    for path, steps in series.items():
        # Lines added at a file's end fit both ways. Then the side that matched more lines is the one on disk.
        grows = sum(len(hunk.new_side) - len(hunk.old_side) for step in steps for hunk in step.hunks) > 0
        may_be_applied = steps[0].old_path and (grows or path not in found)
        if may_be_applied and (new := _decoded(tree, steps[-1].new_path)) is not None:
            backward[path] = Patching(new, [_reversed(step.hunks) for step in reversed(steps)])
    return found | {path: Sides(old, backward[path].content) for path, old in with_hunks(backward).items()}


def _decoded(tree: Files, path: str | None) -> bytes | None:
    """Hunks hold decoded lines without their ends, so that a patch fits however it was saved."""
    content = tree.read(path) if path else b""
    return None if content is None else joined_lines(text_lines(content))


def _reversed(hunks: Sequence[Hunk]) -> list[Hunk]:
    return [hunk.reversed() for hunk in hunks]


def _known_lines(hunks: Sequence[Hunk]) -> bytes:
    lines: list[str] = []
    for hunk in hunks:
        if hunk.new_start <= len(lines):
            raise UsageError("The patch has hunks that overlap or are out of order.")
        lines += [""] * (hunk.new_start - 1 - len(lines)) + hunk.new_side
    return joined_lines(lines)
