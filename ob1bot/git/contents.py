"""Has git compare and patch the contents of files, which need be in no repository."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from ob1bot.core.temporary import temporary_folder
from ob1bot.git.diff import MAX_DIFF_LINES, FileDiff, Hunk, as_utf8, is_binary, parse_diff, text_lines
from ob1bot.git.isolated import NO_CONVERSION, IsolatedRepository
from ob1bot.git.patch import FileChange
from ob1bot.git.run import git, isolated_git

MAX_FILE_BYTES = 16 << 20
# Spelled out so that the hunks are those a forge shows, whatever the user's settings say.
DIFF_OPTIONS = (
    *("--patch", "--unified=3", "--inter-hunk-context=0", "--diff-algorithm=myers", "--indent-heuristic"),
    *("--no-ext-diff", "--no-textconv", "--no-color", "--src-prefix=a/", "--dst-prefix=b/"),
)
DIFF_ENV = {"GIT_DIFF_OPTS": ""}
_HUNK_HEADER = re.compile(r"^(@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@).*", re.MULTILINE)


@dataclass(frozen=True)
class LineEdit:
    """One run of changed lines, without context. `new` is the new side's lines `start` up to `end`."""

    start: int
    end: int
    old: Sequence[bytes]
    new: Sequence[bytes]


class Sides(NamedTuple):
    before: bytes
    after: bytes


class Patching(NamedTuple):
    content: bytes
    # The hunks of each commit that changes it, in order.
    steps: Sequence[Sequence[Hunk]]


def compare(old_path: str | None, new_path: str | None, before: bytes, after: bytes) -> FileDiff:
    """The diff of one file from its two contents."""
    return replace(compare_all({"": Sides(before, after)})[""], old_path=old_path, new_path=new_path)


def compare_all(files: Mapping[str, Sides]) -> dict[str, FileDiff]:
    """The diff of each file, with one git process for all."""
    diffs, for_git = {}, {}
    for path, sides in files.items():
        before, after = map(as_utf8, sides)
        if before == after:
            diffs[path] = FileDiff(path, path)
        elif _is_opaque(before) or _is_opaque(after):
            diffs[path] = FileDiff(path, path, opaque=True)
        elif before and after:
            for_git[path] = Sides(before, after)
        else:
            sign = "+" if after else "-"
            whole = Hunk(1, 1, tuple(sign + line for line in text_lines(before or after)))
            diffs[path] = FileDiff(path, path, (whole,))
    if for_git:
        found = parse_diff(_diff(list(for_git.values()), 3))
        for number, path in enumerate(for_git):
            # The user's `core.autocrlf` can hide a change of line ends.
            file = found.file(str(number))
            diffs[path] = FileDiff(path, path, file.hunks if file else ())
    return diffs


def _is_opaque(content: bytes) -> bool:
    return is_binary(content) or len(content) > MAX_FILE_BYTES or content.count(b"\n") > MAX_DIFF_LINES


def line_edits(old: Sequence[bytes], new: Sequence[bytes]) -> list[LineEdit]:
    # Git gets a number for each line, so that it counts the lines as the caller did, whatever they hold.
    numbers = {line: number for number, line in enumerate([*old, *new])}
    before, after = (joined_lines([str(numbers[line]) for line in side]) for side in (old, new))
    edits = []
    patch = _diff([Sides(before, after)], 0).decode()
    for _, old_first, old_count, first, count in _HUNK_HEADER.findall(patch):
        removed, added = _span(old_first, old_count), _span(first, count)
        edits.append(LineEdit(added.start, added.stop, old[removed], new[added]))
    return edits


def _span(first: str, count: str) -> slice:
    """A side with no lines is given by the line before its gap."""
    start = int(first) - (count != "0")
    return slice(start, start + int(count or 1))


def readable_diff(change: FileChange, context: int = 3) -> str:
    """For reading, not for applying: modes and line ends do not show. Empty if nothing else changed."""
    before, after = (
        joined_lines(text_lines(side.content)) if side else b"" for side in (change.before, change.after)
    )
    _, found, hunks = _diff([Sides(before, after)], context).decode(errors="replace").partition("\n@@")
    # Git ends a header with the start of a line further up, which may be half of a secret.
    hunks = _HUNK_HEADER.sub(r"\1", found + hunks.removesuffix("\n"))
    return f"--- a/{change.path}\n+++ b/{change.path}{hunks}" if hunks else ""


def _diff(files: Sequence[Sides], context: int) -> bytes:
    """Each file is named by its place in `files`."""
    with temporary_folder("diff") as folder:
        _write_numbered(folder / "a", [file.before for file in files])
        _write_numbered(folder / "b", [file.after for file in files])
        options = (
            "--no-index",
            "--text",
            "--no-renames",
            *DIFF_OPTIONS,
            "--no-prefix",
            f"--unified={context}",
        )
        return git(folder, "diff", *options, "a", "b", env=DIFF_ENV, ok=(0, 1))


def with_hunks(files: Mapping[str, Patching]) -> dict[str, bytes]:
    """The new content of the files in which every hunk fits. Each goes to the nearest place where it does."""
    lines = [line for number, file in enumerate(files.values()) for line in _patch_lines(number, file.steps)]
    if not lines:
        return {path: file.content for path, file in files.items()}
    with temporary_folder("apply") as folder:
        tree = folder / "tree"
        _write_numbered(tree, [file.content for file in files.values()])
        store = IsolatedRepository(folder / "git", tree).create(NO_CONVERSION).folder
        # With `--reject`, git goes on past a file that does not fit, and leaves a `.rej` beside it.
        # Without `--unidiff-zero`, a hunk from the start or the end of a file fits only there.
        # Without `--recount`, one hunk that changes nothing makes the whole patch corrupt.
        options = ("--reject", "--unidiff-zero", "--recount", "--whitespace=nowarn")
        isolated_git(store, tree, "apply", *options, stdin=joined_lines(lines), ok=(0, 1))
        return {
            path: (tree / str(number)).read_bytes()
            for number, path in enumerate(files)
            if not (tree / f"{number}.rej").exists()
        }


def _patch_lines(number: int, steps: Sequence[Sequence[Hunk]]) -> Iterator[str]:
    for hunks in filter(None, steps):
        yield from (f"diff --git a/{number} b/{number}", f"--- a/{number}", f"+++ b/{number}")
        # The last one first, so that none moves the lines of those still to come.
        for hunk in reversed(hunks):
            yield f"@@ -{hunk.old_start},{len(hunk.old_side)} +{hunk.old_start},{len(hunk.new_side)} @@"
            yield from hunk.body


def _write_numbered(folder: Path, contents: Sequence[bytes]) -> None:
    folder.mkdir()
    for number, content in enumerate(contents):
        (folder / str(number)).write_bytes(content)


def joined_lines(lines: Sequence[str]) -> bytes:
    return "\n".join([*lines, ""]).encode()
