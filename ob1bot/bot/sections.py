"""The parts of a comment that are later replaced or read back. A hidden line starts and ends each."""

import re
from typing import Literal

from markdown_it import MarkdownIt

from ob1bot.bot.commands import split_lines
from ob1bot.core.text import joined

Name = Literal["headline", "commands", "jobs", "reruns", "grade", "report", "review", "fixed"]
_MARK = re.compile(r"^<!-- (?:section|end) [a-z]+ -->\s*", re.MULTILINE)
# The first release marked nothing, so in its comments these words stand for the marks.
_RELEASED: dict[Name, str] = {
    "commands": r"^\*\*Next:\*\* .*",
    "jobs": r"^\*\*Failed jobs\*\*.*(\n- .*)+",
    "fixed": r"\A\*Looks \w+ in .*",
    "review": r"(?s)^## Review of .*(?=\n\n<sub>)",
    "report": r"(?s)\A## Decision\n.*?(?=\n\n<details>|\Z)",
    # Last, since a review and a report hold their own.
    "headline": r"\A## .*",
}


def section(name: Name, markdown: str) -> str:
    return joined(f"<!-- section {name} -->", markdown, f"<!-- end {name} -->") if markdown else ""


def headline(markdown: str) -> str:
    return section("headline", f"## {markdown}")


def read(comment: str, name: Name) -> str:
    parts = _split(comment, name)
    return parts[1] if parts else ""


def replaced(comment: str, name: Name, markdown: str) -> str:
    """A comment without that section stays as it is."""
    parts = _split(comment, name)
    return joined(parts[0], section(name, markdown), parts[2]) if parts else comment


def with_headline(comment: str, markdown: str) -> str:
    """In place of the earlier one, or else on top."""
    before, _, after = _split(comment, "headline") or ("", "", comment)
    return joined(before, headline(markdown), after)


def with_note(comment: str, name: Name, markdown: str) -> str:
    """In place of the earlier one, or else right below the headline."""
    if _split(comment, name):
        return replaced(comment, name, markdown)
    before, title, after = _split(comment, "headline") or ("", "", _marked(comment))
    return joined(before, section("headline", title), section(name, markdown), after)


def without_marks(comment: str) -> str:
    return _MARK.sub("", comment).strip()


def _split(comment: str, name: Name) -> tuple[str, str, str] | None:
    """What stands before, in and after the section. One whose end was cut off runs to the comment's."""
    comment = _marked(comment)
    lines, marks = split_lines(comment), _marks(comment)
    if (start := marks.get(f"<!-- section {name} -->")) is None:
        return None
    end = marks.get(f"<!-- end {name} -->", len(lines))
    parts = (lines[:start], lines[start + 1 : end], lines[end + 1 :])
    before, inside, after = ("\n".join(part).strip() for part in parts)
    return before, inside, after


def _marks(comment: str) -> dict[str, int]:
    """The line of each."""
    lines = split_lines(comment)
    return {lines[start].strip(): start for start in _block_starts(comment) if _MARK.match(lines[start])}


def _block_starts(comment: str) -> list[int]:
    """The first line of each block. A line within a code block is a log's or a patch's, and is none."""
    blocks = MarkdownIt("commonmark").disable("inline").parse(comment)
    return [block.map[0] for block in blocks if block.map]


def _marked(comment: str) -> str:
    if _marks(comment):
        return comment
    comment = "\n".join(split_lines(comment))
    for name, words in _RELEASED.items():
        starts = _block_starts(comment)
        for found in re.finditer(words, comment, re.MULTILINE):
            if comment.count("\n", 0, found.start()) in starts:
                comment = comment[: found.start()] + section(name, found[0]) + comment[found.end() :]
                break
    return comment
