"""From a model's answer to findings: reads its claims, and pins each to a real line of the reviewed code.

Reading is lenient where the meaning is plain, and strict where "clean" is at stake.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from operator import eq
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from ob1bot.core.redact import MASK
from ob1bot.core.result import Value
from ob1bot.git.diff import split_lines
from ob1bot.review.result import SEVERITIES, Finding, Location, Severity
from ob1bot.review.source import SourceFile, SourceFiles

MAX_CLAIMS = 200
MAX_RELATED = 8
# As in `cart.py:7`, `cart.py:7-8`, `cart.py:7:12` and `cart.py#L7-L8`.
_LINE_AFTER_PATH = re.compile(r"(?::L?|#L)(\d{1,9})(?:[-:]L?\d{1,9}){0,3}$")
_LINE_KEY = re.compile(r"(start_?)?lines?(_?(number|no|start))?", re.IGNORECASE)
_SEVERITY_WORDS = {
    **dict.fromkeys(("high", "critical", "blocker", "severe"), "high"),
    **dict.fromkeys(("low", "minor", "trivial", "info"), "low"),
}
_MAX_LINES = 30
_CONTEXT_LINES = 2
_MAX_SUMMARY = 300
_MAX_SCENARIO = 2000
_MAX_SUGGESTION = 4000
_MAX_WIDTH = 500
# Models copy a line's number and its + or - along with the code.
_LINE_PREFIX = re.compile(r"^\s*\d*\s?[+-]?\s")
_SHORTEST_FRAGMENT = 8
_MAX_PATH = 40
# How far a line may be from any code. Beyond that, the model meant another place.
_MAX_LINES_OFF = 3


def _number(value: object) -> int | None:
    digits = re.search(r"-?\d{1,9}", str(value))
    return int(digits[0]) if digits else None


def _text(value: object) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key}: {item}" for key, item in value.items())
    if isinstance(value, list):
        return "\n".join(map(str, value))
    return "" if value is None else str(value).encode(errors="replace").decode()


def _word(value: object) -> str:
    return str(value).strip(" .*").lower()


def _severity(value: object) -> str:
    return _SEVERITY_WORDS.get(_word(value), "medium")


Number = Annotated[int | None, BeforeValidator(_number)]
Text = Annotated[str, BeforeValidator(_text)]


class CitedLine(Value):
    path: Text
    line: Number = None


def _citations(value: object) -> list[dict[str, Any]]:
    """They only support a claim, so one that cannot be read is left out."""
    entries = value if isinstance(value, list) else [value]
    named = (_with_usual_keys(entry if isinstance(entry, dict) else {"path": entry}) for entry in entries)
    return [entry for entry in named if entry.get("path")][:MAX_RELATED]


class Claim(Value):
    """A suspected bug, as a model stated it."""

    path: Text
    line: Number = None
    severity: Annotated[Severity, BeforeValidator(_severity)] = "medium"
    summary: Text = ""
    scenario: Text = ""
    end_line: Number = None
    quote: Text = ""
    suggestion: Text = ""
    related: Annotated[list[CitedLine], BeforeValidator(_citations)] = []


class Claims(Value):
    findings: list[Claim] = Field(max_length=MAX_CLAIMS)
    # How many entries were not claims at all. What they meant is unknown.
    garbled: int = 0

    @model_validator(mode="before")
    @classmethod
    def _set_garbled_aside(cls, data: Any) -> Any:
        if not isinstance(data, dict) or not isinstance(entries := data.get("findings"), list):
            return data
        named = (_with_usual_keys(entry) for entry in entries if isinstance(entry, dict))
        readable = list(filter(_is_claim, named))
        if entries and not readable:
            raise ValueError("each finding must be an object with path, line, severity, summary and scenario")
        return {"findings": readable, "garbled": len(entries) - len(readable)}


def _with_usual_keys(entry: dict[str, Any]) -> dict[str, Any]:
    """A bug must not be dropped for being under `failure_scenario`, `line_number` or `cart.py:7`."""
    scenarios = [value for key, value in entry.items() if "scenario" in key.lower()]
    lines = [value for key, value in entry.items() if _LINE_KEY.fullmatch(key)]
    lines += _LINE_AFTER_PATH.findall(_text(entry.get("path")).strip(" `"))
    scenario = next(filter(None, (entry.get("scenario"), *scenarios)), None)
    line = next((value for value in (entry.get("line"), *lines) if _number(value) is not None), None)
    usual = entry | {"line": line}
    if scenarios:
        usual["scenario"] = scenario
    return usual


def _is_claim(entry: dict[str, Any]) -> bool:
    # A wrong place is an invention. No place at all is a bug that was badly reported.
    unplaced = entry.get("scenario") and entry["line"] is None and not entry.get("quote")
    return "path" in entry and ("summary" in entry or "scenario" in entry) and not unplaced


class Group(Value):
    """The findings that share a cause, by their numbers from 1."""

    findings: list[int]
    # How many of 100 reviewers would raise it. One that is not rated is checked like the best.
    reviewers: int = Field(default=100, ge=0, le=100)


class Groups(Value):
    groups: list[Group]


def _correction(value: object) -> dict[str, Any] | None:
    if not isinstance(value, dict):
        return None
    given = {key: item for key, item in _with_usual_keys(value).items() if item}
    return {"path": "", **given} if given else None


def _numbers(value: object) -> list[int]:
    """A value such as `true` names a statement without saying which, and so does 0."""
    return [int(digits) for digits in re.findall(r"\d{1,9}", str(value))] or ([0] if value else [])


class Refutation(Value):
    reason: Text = ""
    verdict: Annotated[Literal["upheld", "refuted"], BeforeValidator(_word)]
    # The claim in its right form. What this leaves out stays as it was.
    finding: Annotated[Claim | None, BeforeValidator(_correction)] = None
    # The statements that are about another defect than the first, by their numbers. The verdict omits them.
    separate: Annotated[list[int], BeforeValidator(_numbers)] = []


def anchor(claim: Claim, sources: SourceFiles, changed: Sequence[str] = ()) -> Finding | None:
    """The finding, or None if the claim has no scenario or no real place."""
    source = source_of(claim, sources, changed)
    if not source or not claim.scenario.strip():
        return None
    line = _line(claim, source.lines)
    if not line:
        return None
    # How many further lines the claim covers.
    if claim.end_line and claim.line:
        stated = claim.end_line - claim.line
    else:
        stated = len(split_lines(claim.quote)) - 1
    last = line + stated if 0 < stated < _MAX_LINES and line + stated <= len(source.lines) else line
    code = source.lines[line - 1 : last]
    around = range(max(1, line - _CONTEXT_LINES), min(len(source.lines), last + _CONTEXT_LINES) + 1)
    # A forge would write the replacement as UTF-8.
    replaceable = last - line == max(stated, 0) and not source.is_utf16
    return Finding(
        id=source.id_of(line),
        path=source.path,
        line=line,
        end_line=last if last > line else None,
        severity=claim.severity,
        summary=_truncated(" ".join((claim.summary.strip() or claim.scenario).split()), _MAX_SUMMARY),
        scenario=_truncated(claim.scenario.strip(), _MAX_SCENARIO),
        quote="\n".join(_truncated(text, _MAX_WIDTH) for text in code),
        suggestion=_suggestion(claim, line, code) if replaceable else None,
        context={number: _truncated(source.lines[number - 1], _MAX_WIDTH) for number in around},
        related=[one for one in _locations(claim, sources, changed) if one.place != f"{source.path}:{line}"],
    )


def _locations(claim: Claim, sources: SourceFiles, changed: Sequence[str]) -> Iterator[Location]:
    """The cited lines that exist."""
    for citation in claim.related:
        cited = Claim(path=citation.path, line=citation.line)
        if (source := source_of(cited, sources, changed)) and (line := _line(cited, source.lines)):
            yield Location(path=source.path, line=line, quote=_truncated(source.lines[line - 1], _MAX_WIDTH))


def corrected(finding: Finding, correction: Claim, sources: SourceFiles, changed: Sequence[str]) -> Finding:
    """The finding as its refuter restated it. If the new place is not real, it stays at the old one."""
    severity = correction.severity if "severity" in correction.model_fields_set else finding.severity
    if correction.model_fields_set <= {"path", "severity"}:
        return finding.model_copy(update={"severity": severity})
    wording = {
        "severity": severity,
        "summary": correction.summary.strip() or finding.summary,
        "scenario": correction.scenario.strip() or finding.scenario,
    }
    claim = correction.model_copy(update={**wording, "path": correction.path or finding.path})
    if claim.quote and not claim.line and claim.path == finding.path:
        # The quoted code may be in the file more than once.
        claim = claim.model_copy(update={"line": finding.line, "end_line": None})
    old_place = {"path": finding.path, "line": finding.line, "end_line": finding.end_line}
    in_place = claim.model_copy(update={**old_place, "quote": "", "suggestion": ""})
    restated = anchor(claim, sources, changed) or anchor(in_place, sources, changed) or finding
    origin = {name: getattr(finding, name) for name in ("passes", "reason", "found_by", "checked_by")}
    return restated.model_copy(update=origin)


def why_unusable(claim: Claim, sources: SourceFiles, changed: Sequence[str]) -> str:
    """Why a claim that has no anchor has none."""
    if not claim.scenario.strip():
        return "it has no scenario"
    if source := source_of(claim, sources, changed):
        return f"its line holds no code, in a file of {len(source.lines)} lines"
    return "its file does not exist after the change, or may not be shown"


def source_of(claim: Claim, sources: SourceFiles, changed: Sequence[str]) -> SourceFile | None:
    """The file that a claim means: the first that holds its quote, else the likeliest."""
    path = _LINE_AFTER_PATH.sub("", claim.path.strip(" `")).replace("\\", "/").removeprefix("./")

    def existing(names: Iterable[str]) -> list[SourceFile]:
        return [sources[name] for name in dict.fromkeys(names) if name and sources[name].lines]

    found = existing([claim.path, *_spellings(path), *_lookalikes(path, changed)])
    found = found or existing(_lookalikes(path, sources.files.paths()))
    quoting = (source for source in found if _quoted_places(claim.quote, source.lines))
    return next(quoting, found[0]) if found else None


def without_repeats(findings: Iterable[Finding]) -> list[Finding]:
    """The most severe first. Other words about the same line are kept, since they may mean a second bug."""
    distinct: list[Finding] = []
    for finding in sorted(findings, key=lambda f: (SEVERITIES.index(f.severity), f.path, f.line)):
        repeated = (one for one in distinct if one.id == finding.id and _says_the_same(one, finding))
        if same := next(repeated, None):
            _add_origin(same, finding)
        else:
            distinct.append(finding)
    return distinct


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """One finding a line, as its ID needs, the most severe first."""
    by_id: dict[str, Finding] = {}
    for finding in without_repeats(findings):
        kept = by_id.setdefault(finding.id, finding)
        if kept is not finding:
            _add_origin(kept, finding)
            kept.scenario = _truncated(f"{kept.scenario}\nAlso: {finding.scenario}", 4 * _MAX_SCENARIO)
    return list(by_id.values())


def _add_origin(kept: Finding, other: Finding) -> None:
    kept.passes = list(dict.fromkeys([*kept.passes, *other.passes]))
    kept.related = list({one.place: one for one in (*kept.related, *other.related)}.values())


def _says_the_same(kept: Finding, other: Finding) -> bool:
    known, words = (set(re.findall(r"\w+", finding.scenario.lower())) for finding in (kept, other))
    return len(words & known) * 3 >= len(words) * 2


def _spellings(path: str) -> list[str]:
    # An agent CLI may name a file by its place in the private copy.
    parts = path.split("/")[-_MAX_PATH:] if path.startswith("/") else []
    return [path, re.sub(r"^[ab]/", "", path), *("/".join(parts[start:]) for start in range(1, len(parts)))]


def _lookalikes(path: str, known: Sequence[str]) -> list[str]:
    """The one file of this name whose folders are most like those of `path`, in any case. None in a tie."""

    def backwards(name: str) -> list[bytes]:
        # A byte of a name that is not UTF-8 reaches the model as `?`.
        return name.casefold().encode(errors="replace").split(b"/")[::-1]

    wanted = backwards(path)
    shared = {name: len(list(takewhile(bool, map(eq, wanted, backwards(name))))) for name in known}
    most = max(shared.values(), default=0)
    best = [name for name, count in shared.items() if count == most]
    return best if most and len(best) == 1 else []


def _line(claim: Claim, lines: list[str]) -> int | None:
    stated = claim.line or 0
    if places := _quoted_places(claim.quote, lines):
        return min(places, key=lambda number: abs(number - stated))
    if stated < 1:
        return None
    # A blank line, or one just past the end, holds no code to name the finding by; its neighbour does.
    for distance in range(_MAX_LINES_OFF + 1):
        for number in (stated + distance, stated - distance):
            if 1 <= number <= len(lines) and lines[number - 1].strip():
                return number
    return None


def _quoted_places(quote: str, lines: list[str]) -> list[int]:
    first = next((line for line in split_lines(quote) if line.strip()), "")
    if not first:
        return []
    code = [_without_spaces(line) for line in lines]
    for wanted in (_without_spaces(first), _without_spaces(_LINE_PREFIX.sub("", first))):
        places = [number for number, text in enumerate(code, 1) if wanted and text == wanted]
        if not places and len(wanted) >= _SHORTEST_FRAGMENT:
            places = [number for number, text in enumerate(code, 1) if wanted in text]
        if places:
            return places
    return []


def _suggestion(claim: Claim, line: int, code: list[str]) -> str | None:
    """A replacement is applied with one click, so it is kept only if it surely fits these very lines."""
    text = claim.suggestion.strip("\n").rstrip()
    quoted = _without_spaces(claim.quote)
    # A quote of one line may be from the middle of the range, so it cannot move the range's start.
    starts_as_stated = claim.line == line and quoted in ("", _without_spaces(code[0]))
    fits = starts_as_stated or quoted == _without_spaces("".join(code))
    garbled = any(mark in text + "".join(code) for mark in (MASK, "\ufffd")) or text.startswith("```")
    if not text or not fits or garbled or len(text) > _MAX_SUGGESTION:
        return None
    if len(code) == 1 and "\n" not in text and text == text.lstrip():
        text = code[0].removesuffix(code[0].lstrip()) + text
    return None if split_lines(text) == code else text


def _without_spaces(text: str) -> str:
    return "".join(text.split())


def _truncated(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
