"""How strongly one line of output speaks of a failure."""

import re
from enum import IntEnum

from ob1bot.ecosystems import ALL, one_of


class Severity(IntEnum):
    NONE = 0
    MENTION = 1  # Has a word such as "failed".
    TOTAL = 2  # A tool's count of what failed.
    ERROR = 3  # An error that may have any cause.
    DEFECT = 4  # A compiler, linter or assertion objects to the code.


# Every alternative starts with a plain character, which lets a search skip ahead.
_HINT = re.compile(
    r"err|fail|exception|panic|fatal|assert|expect|:\d|\(\d+,\d|format|fixable|diff|✖|✗|✘|×|❌|⨯|would"
    r"|not found|denied|cannot|could not|unable|undefined|fault|abort|killed|timed out|-->|\[warn\]|problem"
    r"|missing|conflict|no such|traceback|please run|violation|offense|vulnerab"
)
_OPENS_WITH_HINT = re.compile(r"e[ :]|\S{1,8}\d ")
_HARMLESS = re.compile(
    r"""^(?:\[gw\d+\]\ \[\ *\d+%\]\ )?
        (?:PASS(?:ED)?|SKIP(?:PED)?|XFAIL|XPASS|ok|[✓✔√]|---\ (?:PASS|SKIP):|===\ (?:RUN|CONT|PAUSE|NAME)
          |Compiling|Checking|Download(?:ing|ed)|Collecting|Requirement\ already|\$|\++|\[command\]\S+)\s
      | (?:\.\.\.\ ?(?:ok|ignored|Passed|Skipped)|\ PASSED|\ SKIPPED|\ XFAIL)(?:\ +\[\ *\d+%\])?$
      | ^\S+\.py::\S+$""",
    re.VERBOSE,
)
_BEFORE_WARNING = "|".join((*ALL.logs.warning_prefixes, r"\w+> "))
WARNING = re.compile(
    rf"^\W{{0,3}}(?:{_BEFORE_WARNING})?(?:warn(?:ing)?|notice|debug|note|hint|W:)(?:\b|\s)"
    r"|\bWARN(?:ING)?\b|: (?:warning|note)\b|^\d+:\d+ +warning|\d: \w+Warning: ",
    re.IGNORECASE,
)
_FILE = r"[\w@.+/\\:-]{1,300}\.[A-Za-z]\w{0,9}"
# Patterns for a line's start stand apart: among the others, they would be tried at every character.
_OPENS_DEFECT = re.compile(
    rf"""(?:\[ERROR\]\ |ERROR:\ |e:\ |Error:\ )?{_FILE}
            (?: :\d+:\d+:\ (?!in\ )\S | :\d+(?::\d+)?(?::|\ -)\ (?:fatal\ )?error
              | :\[\d+,\d+\] | :\ \(\d+,\ \d+\)
              | \(\d+(?:,\d+)?\)\ ?:\ (?:fatal\ )?error | :\d+:\ [A-Z]+\d+ | :\d+:\d+\ \S )
      | error(?:\[[\w-]+\]|\ TS\d+) | \d+:\d+\ +error\  | [A-Z]{{1,5}}\d{{3,4}}\ (?:\[\*\]\ )?[A-Z`]
      | (?:E\ +|[\w.]+\.|Uncaught\ )?
            (?:Assertion\w*|Syntax|Indentation|Name|Type|Attribute|Import|ModuleNotFound|Reference|Key|Index
              |ZeroDivision|UnboundLocal|NoMethod)Error\b
      | E\ +assert\  | \[FAILED\]\  | assertion\ .*failed | expect\(.*\)\.\w+ | CONFLICT\ \(""",
    re.VERBOSE,
)
_DEFECT = one_of(
    "undefined reference to|Code style issues|n(?:ot|'t) (?:properly |correctly )?formatted",
    *ALL.logs.defects,
)
_TOTAL = re.compile(
    r"""(?<![\w.])[1-9]\d*\ (?:of\ \d+\ )?(?:tests?\ |examples?\ |specs?\ |files?\ )?
            (?:failed|failing|failures?|errors?|problems?|offenses?|vulnerabilit(?:y|ies)
              |would\ be\ reformatted)\b
      | \b(?:Failures|Errors|Failed|failures|errors)[:=]\ *[1-9] | ^(?:\#|ℹ)\ fail\ [1-9] | \.{3}Failed$""",
    re.VERBOSE,
)
_OPENS_ERROR = one_of(
    r"\W{0,3}(?:(?i:error|fatal|panic|failure)\b(?![-./]\w)|FAIL(?:ED)?\b|E {2}|E: )",
    r"[✖✗✘×❌⨯]|Caused by:|Traceback \(",
    r"(?:Expected|Received|Actual|expected|actual|left|right) ?:",
    *ALL.logs.errors,
)
_EXCEPTION = re.compile(r"(?<![^\s.])(?:[A-Z]\w{0,60})?(?:Error|Exception)(?: \[\w+\])?(?:: |$| at )")
_ERROR = re.compile(
    r": (?:fatal )?(?:error|ERROR)\b| panicked at |\[(?:ERROR|FATAL)\]|Segmentation fault|command not found"
    r"|: not found| (?:FAILURE|FAILED): |l(?<!\wl)evel=(?:error|fatal)\b|\*\*\* .*Error \d"
)
_MENTION = re.compile(
    r"\b(?:errors?|fail(?:ed|ure|s)?|fatal|cannot|could not|unable to|not found|denied|timed out|killed"
    r"|missing|no such|aborted|please run|expected)\b(?![-./]\w)"
)
# Said of every failure, so it tells none from another.
_BOILERPLATE = one_of(
    r"exit(?:ed with)?(?: with)? (?:code|status)|non-zero exit|\*\*\* .*Error \d",
    r"^Traceback|^\W*(?:ERROR|FAIL\w*)\W*$|BUILD FAIL|Build failed|full stack trace",
    "For more information|Job failed|test (?:run )?failed|operation was canceled",
    *ALL.logs.boilerplate,
)
_PATH = re.compile(r"(?<![^\s'\"(\[=])(?:[^\s'\"()\[\]=/\\]*[/\\])+")
_NUMBER = re.compile(r"\b0x[0-9a-f]+|\b[0-9a-f-]{7,}\b|(?<![a-z\d])\d+(?:[.,:]\d+)*(?: ?m?s\b)?")


def bare(line: str) -> str:
    """Without the indent, and without the mark that GitHub puts on a line that it recognises."""
    return line.removeprefix("##[error]").strip()


def is_harmless(line: str) -> bool:
    return bool(_HARMLESS.search(bare(line)))


def severity_of(line: str) -> Severity:
    text = bare(line)
    marked = line.startswith("##[error]")
    lower = text.lower()
    if not (marked or _OPENS_WITH_HINT.match(lower) or _HINT.search(lower)) or _HARMLESS.search(text):
        return Severity.NONE
    warns = WARNING.search(text[:200])
    if (_OPENS_DEFECT.match(text) or _DEFECT.search(text)) and not (warns and "Code style" not in text):
        return Severity.DEFECT
    if _TOTAL.search(text):
        return Severity.TOTAL
    if marked or (_is_error(text) and not (warns and not text.startswith(("[warn]", "E ")))):
        return Severity.MENTION if _BOILERPLATE.search(text) and len(text) < 150 else Severity.ERROR
    return Severity.MENTION if not warns and _MENTION.search(lower) else Severity.NONE


def _is_error(text: str) -> bool:
    may_name_exception = "Error" in text or "Exception" in text
    return bool(
        _OPENS_ERROR.match(text) or _ERROR.search(text) or (may_name_exception and _EXCEPTION.search(text))
    )


def signature(line: str) -> str:
    """The line without what differs between two runs of one failure: folders, numbers and times."""
    text = bare(line).removeprefix("E ").removeprefix("Error: ")[:300].lower()
    return " ".join(_NUMBER.sub("0", _PATH.sub("", text)).split())
