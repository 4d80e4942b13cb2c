"""What linters, formatters, type checkers and compilers object to, in any of their output formats."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from ob1bot.checks.logs.failed_tests import failed_tests
from ob1bot.checks.logs.lines import clean_lines
from ob1bot.checks.logs.severity import bare
from ob1bot.ecosystems import ALL, one_of

# The rule that all formatters share.
FORMAT = "format"
_PATH = r"(?P<path>(?:[A-Za-z]:)?[^\s:\"'<>|*=][^:\"'<>|*=]{0,300}?\.[A-Za-z]\w{0,9})"
_LEVEL = r"(?:fatal )?(?:error|warning)"
_PREFIX = "|".join(("Error: ", "Warning: ", *ALL.logs.finding_prefixes))
_AT_A_PLACE = [
    re.compile(rf"(?:{_PREFIX})?{_PATH}(?:{place})(?P<message>\S.*)")
    for place in (
        rf":(?:cell \d+:)?\d+(?::\d+)*(?::| -) {_LEVEL}:? ?",  # a.py:1: error: ...
        r":(?:cell \d+:)?\d+:\d+:? (?!note\b|in |- )",  # a.py:1:8: ...
        r":\d+:? (?=[A-Z]+\d+\b|\[\w+\] |\w+ ==> )",  # a.py:1: F401 ...
        rf"\(\d+(?:,\d+)?\) ?: {_LEVEL}:? ",  # a.ts(1,8): error ...
        *ALL.logs.finding_places,
    )
]
# Some formats name the file once, above its findings.
_FILE_HEADING = re.compile(rf"{_PATH}:?$")
_BELOW_A_FILE = re.compile(rf"\d+:\d+ +(?:(?:{_LEVEL}|✖|⚠) +|(?=[A-Z]+\d|[a-z-]+: ))(?P<message>\S.*)")
# Others put the place below the message.
_ARROW = re.compile(rf"--> {_PATH}:(?:cell \d+:)?\d+:\d+$")
_LINT_NAME = one_of(*ALL.logs.rule_links)
_ANNOTATION = re.compile(r"::(?:error|warning) (?P<properties>.*?)::(?P<message>.*)")
_UNFORMATTED = [
    re.compile(pattern.replace("{path}", _PATH))
    for pattern in (r"\+\+\+ (?:b/)?{path}(?::after)?(?:\t.*)?$", *ALL.logs.unformatted)
]
_HINT = re.compile(r"\.[A-Za-z]|\d:\d")
_WARNS = re.compile(r"^(?:::)?[Ww]arning\b|[\d)](?::| -)? +[Ww]arning\b")
_RAN_AND_FAILED = re.compile(r"Traceback \(|panic: |thread '.*panicked|[\w.]*Assertion\w*Error\b")
_RULES = [
    re.compile(pattern)
    for pattern in (
        r"^(?:\w*\[)?([A-Z]{1,6}\d{1,5})\b",  # F401, TS2322, error[E0308]
        r"^(?:\w+)?\[([\w-]+)\]",  # error[unresolved-import]
        *ALL.logs.lint_rules,
        r"  \[?([a-z@][\w@/-]+)\]?$",  # Last, after a gap.
        r" [(\[]([a-z@-][\w@/=-]+)[)\]]$",  # Last, in brackets.
    )
]


@dataclass(frozen=True)
class LintFinding:
    # Empty for a hook that names no file.
    path: str
    # Empty where the tool names no rule.
    rule: str
    message: str = ""


def only_findings(output: str) -> bool:
    """Whether a failed command's output objects to the code's text, and shows no failure of its running."""
    lines = clean_lines(output.encode(errors="replace"))
    texts = list(map(bare, lines))
    # A compiler's warnings may come before tests of any kind.
    objects = any(not _WARNS.search(line) for _, line in _findings(texts)) or any(_silent_hooks(texts))
    return objects and not failed_tests(lines) and not any(map(_RAN_AND_FAILED.match, texts))


def findings_in(lines: Sequence[str]) -> list[LintFinding]:
    """Warnings count only where there are no errors, since they seldom are what failed."""
    texts = [bare(line.removeprefix("##[warning]")) for line in lines]
    found = list(_findings(texts))
    errors = [finding for finding, line in found if not _WARNS.search(line)]
    return list(dict.fromkeys([*(errors or [finding for finding, _ in found]), *_silent_hooks(texts)]))


def _silent_hooks(lines: list[str]) -> Iterator[LintFinding]:
    """The failed hooks that only rewrote files, or say in their own way what is wrong."""
    for find in ALL.logs.find_failed_hooks:
        yield from (LintFinding("", hook) for hook, output in find(lines) if not any(_findings(output)))


def _findings(lines: list[str]) -> Iterator[tuple[LintFinding, str]]:
    """Each with the line that gives its severity."""
    heading = ""
    for place, line in enumerate(lines):
        if not _HINT.search(line):
            continue
        if finding := _annotated(line) or _on_one_line(line):
            # A diff of two different files is a test's, not a formatter's.
            if not line.startswith("+++ ") or finding.path.rpartition("/")[2] in lines[place - 1]:
                yield finding, line
        elif (arrow := _ARROW.match(line)) and place:
            yield from ((each, lines[place - 1]) for each in _above_arrow(arrow["path"], lines, place))
        elif heading and (below := _BELOW_A_FILE.match(line.removeprefix("Error: ").lstrip())):
            yield _finding(heading, below["message"]), line
        elif named := _FILE_HEADING.match(line):
            heading = named["path"]


def _on_one_line(line: str) -> LintFinding | None:
    if line.startswith(("at ", "thread '", "--> ", "::: ")):
        return None
    for pattern in _UNFORMATTED:
        if found := pattern.match(line):
            return LintFinding(found["path"], FORMAT)
    for pattern in _AT_A_PLACE:
        if found := pattern.match(line):
            return _finding(found["path"], found["message"])
    return None


def _annotated(line: str) -> LintFinding | None:
    """A workflow command, as a tool prints it where no runner of GitHub's reads it."""
    if not (command := _ANNOTATION.match(line)):
        return None
    message = unquote(command["message"]).partition("\n")[0]
    path = re.search(r"(?:^|,)file=([^,]+)", command["properties"])
    return _on_one_line(message) or (_finding(unquote(path[1]), message) if path else None)


def _above_arrow(path: str, lines: list[str], place: int) -> Iterator[LintFinding]:
    message = lines[place - 1].removeprefix("Error: ")
    if not message or message.startswith(("note", "help", "info")):
        return
    for line in lines[place + 1 : place + 40]:
        if line.startswith(("error", "warning")):
            break
        if lint := _LINT_NAME.search(line):
            yield LintFinding(path, lint[lint.lastindex or 0], message.partition(": ")[2])
            return
    yield _finding(path, re.sub(rf"^{_LEVEL}: ", "", message))


def _finding(path: str, message: str) -> LintFinding:
    rule = next((found[1] for pattern in _RULES if (found := pattern.search(message))), "")
    return LintFinding(path, FORMAT if rule in ALL.logs.format_rules else rule, message)
