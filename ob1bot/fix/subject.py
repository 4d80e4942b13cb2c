"""The subject of a fix's commit, in the project's own style."""

import re
import textwrap
from collections.abc import Sequence
from posixpath import basename

from ob1bot.checks.logs.findings import FORMAT
from ob1bot.fix.candidate import Candidate
from ob1bot.fix.reproduce.baseline import Failed

_LONGEST = 72
_CONVENTIONAL = re.compile(r"(feat|fix|chore|docs|style|refactor|perf|test|build|ci|revert)(\([^)]*\))?!?: ")
# A forge acts on these: it skips the CI that must grade the commit, closes an issue, or calls a person.
_INSTRUCTIONS = re.compile(
    r"(?i)\[\W*(?:skip|no|ci|actions)\b[^\]]*\]|\(?(?:[\w./-]*[#!]|\bGH-)\d+\)?|@(?=\w)|https?://\S+"
)


def commit_subject(candidate: Candidate, failed: Failed, task: str, recent: Sequence[str]) -> str:
    """The model's subject, or else one made of what failed."""
    kind, made = _from_facts(candidate, failed, task)
    subject = _harmless(candidate.subject) or _harmless(made)
    conventional = _CONVENTIONAL.match(subject)
    prefix = conventional[0] if conventional else ""
    words = subject.removeprefix(prefix)
    bare = [_CONVENTIONAL.sub("", each, count=1) for each in recent]
    if _majority([bool(_CONVENTIONAL.match(each)) for each in recent]):
        prefix = prefix or f"{kind}: "
    if _majority([each[:1].islower() for each in bare]) and words[1:2].islower():
        words = words[0].lower() + words[1:]
    if prefix.startswith("fix") and not candidate.subject:
        words = re.sub(r"^([Ff])ix ", lambda it: "resolve " if it[1] == "f" else "Resolve ", words)
    return textwrap.shorten(prefix + words, _LONGEST, placeholder="") or (prefix + words)[:_LONGEST]


def _from_facts(candidate: Candidate, failed: Failed, task: str) -> tuple[str, str]:
    """The type that Conventional Commits would give it, and the words."""
    verdict = candidate.verdict
    files = _name_or_count([basename(path) for path in candidate.patch.paths], "files")
    what = _name_or_count(failed.test_names, "tests") or _name_or_count(failed.rules, "rules") or "the checks"
    if task.strip():
        return "fix", re.split(r"\n|(?<=\w)\. ", task.strip())[0]
    if verdict.pins:
        return "build", f"Change a pinned version to make {what} pass"
    if verdict.workflows or verdict.settings:
        return "ci", f"Adjust {files} to make {what} pass"
    if candidate.judgement and verdict.test_edits and failed.tests:
        return "test", f"Update the expectations of {what}"
    if failed.tests:
        return "fix", f"Make {what} pass again"
    if failed.rules:
        return "style" if candidate.stage == "fixers" else "fix", f"Fix {what} in {files}"
    if candidate.stage == "fixers" or any(each.rule == FORMAT for each in failed.findings):
        return "style", f"Format {files} as the checks require"
    return "fix", f"Make the checks pass again with a fix to {files}"


def _name_or_count(names: Sequence[str], plural: str) -> str:
    both = " and ".join(names)
    return both if len(names) < 2 or (len(names) == 2 and len(both) < 40) else f"{len(names)} {plural}"


def _harmless(subject: str) -> str:
    printable = "".join(each if each.isprintable() else " " for each in subject[:500])
    while _INSTRUCTIONS.search(printable):
        printable = _INSTRUCTIONS.sub("", printable)
    return " ".join(printable.replace("`", "").split()).strip('*" ').removesuffix(".")


def _majority(answers: Sequence[bool]) -> bool:
    return 2 * sum(answers) > len(answers)
