"""A lesson is the reason for a dismissal, as a line of the default branch's `REVIEW.md`."""

import unicodedata

from markdown_it import MarkdownIt

from ob1bot.bot.clone import Clone
from ob1bot.bot.markers import FindingMarker
from ob1bot.bot.proposal import GateError
from ob1bot.git.diff import parse_diff
from ob1bot.git.files import TreeFiles
from ob1bot.git.trees import tree_entries
from ob1bot.render.escape import printable

_FILE = "REVIEW.md"
_HEADING = "## Dismissed findings"


def line_for(finding: FindingMarker, reason: str) -> str:
    """One line, with nothing in it that an approver could not see."""
    summary = finding.summary[:300].rstrip(". ")
    text = " ".join(printable(f'- In `{finding.path}`, "{summary}" was dismissed: {reason}').split())
    return "".join(char for char in text if unicodedata.category(char) != "Cf")


def line_in(patch: str) -> str:
    """The line that a document's patch adds. Empty if it is no lesson, or does more than that."""
    files = parse_diff(patch.encode()).files
    if not is_guidance([file.path for file in files]):
        return ""
    # A last line without a line end is removed and added again.
    before = {line for hunk in files[0].hunks for line in hunk.old_side}
    after = {line for hunk in files[0].hunks for line in hunk.new_side}
    added = after - before - {"", _HEADING}
    return added.pop() if len(added) == 1 and before <= after else ""


def is_guidance(paths: list[str]) -> bool:
    return [path.lower() for path in paths] == [_FILE.lower()]


def file_with(clone: Clone, commit: str, line: str) -> dict[str, str]:
    """The new text of the commit's file, by its name as the project spells it."""
    name = next((entry.path for entry in tree_entries(clone.root, commit) if is_guidance([entry.path])), None)
    if not name:
        return {_FILE: with_line("", line)}
    content = TreeFiles(clone.root, commit).read(name)
    if content is None:
        raise GateError(f"`{name}` is a link, or is kept under a git filter")
    text = content.decode(errors="replace")
    if "\0" in text or text.encode() != content:
        raise GateError(f"`{name}` is not UTF-8 text")
    return {name: with_line(text, line)}


def with_line(text: str, line: str) -> str:
    """At the end of the list under our heading, which is added if need be. All else stays as it is."""
    newline = "\r\n" if "\r\n" in text else "\n"
    lines = text.removeprefix("\ufeff").replace("\r", "").removesuffix("\n").split("\n") if text else []
    if line in map(str.strip, lines):
        return text
    at, lead = _place(lines)
    kept = text.split("\n")
    before = "\n".join(kept[:at]) + ("" if not at else "\n" if kept[at:] else newline)
    return before + "".join(one + newline for one in [*lead, line]) + "\n".join(kept[at:])


def _place(lines: list[str]) -> tuple[int, list[str]]:
    """The index at which a new line goes, and the lines that must come before it.

    In a code block, a comment or another list, it would not mean what was approved.
    """
    end = None
    for block in MarkdownIt("commonmark").disable("inline").parse("\n".join(lines)):
        if block.level or not block.map:
            continue
        if end is None:
            is_ours = block.type == "heading_open" and lines[block.map[0]].strip() == _HEADING
            end = block.map[1] if is_ours else None
        elif block.type == "heading_open":
            break
        elif block.type == "bullet_list_open":
            # A list's block takes in the empty lines below it.
            return max(number for number in range(*block.map) if lines[number].strip()) + 1, []
        else:
            end = block.map[1]
    if end is not None:
        return end, [""]
    return len(lines), ["", _HEADING, ""] if lines and lines[-1].strip() else [_HEADING, ""]
