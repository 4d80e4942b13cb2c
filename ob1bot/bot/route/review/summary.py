"""A review's summary: the pull request's one comment, or the job's own report."""

import sys
from collections.abc import Sequence
from pathlib import Path

from ob1bot.bot.context import Bot
from ob1bot.bot.markers import FindingMarker
from ob1bot.bot.route.review.plan import ReviewPlan
from ob1bot.core.atomic import write_atomic
from ob1bot.core.text import counted, joined
from ob1bot.core.variables import variable
from ob1bot.forge.outgoing import outgoing
from ob1bot.render import escape
from ob1bot.render import review as words
from ob1bot.render.common import bullets, folded
from ob1bot.render.review_machine import annotations, code_quality
from ob1bot.render.review_markdown import finding_markdown, review_markdown
from ob1bot.review.result import Finding, ReviewResult

CODE_QUALITY_FILE = "gl-code-quality-report.json"
# GitHub's limit is 1 MiB, and a character takes up to four bytes.
_MOST_SUMMARY_CHARS = 250_000
_HOW_TO_ANSWER = (
    "In a finding's thread, a maintainer can ask about it, object to it, or close it with `/dismiss REASON`. "
    "`/ob1bot help` lists the commands."
)


def summary_markdown(result: ReviewResult, planned: ReviewPlan, head: str, scope: str) -> str:
    """`scope` says in words which changes were read."""
    refuted = [f"{f.place}: {f.summary} Refuted: {f.reason}" for f in result.refuted]
    counts = words.tallies(result.model_copy(update={"dismissed": [], "refuted": []}))
    if planned.dismissed:
        counts.append(f"{counted(planned.dismissed, 'finding')} dismissed or resolved earlier, and left out")
    tallies = "; ".join(counts)
    outside = "\n\n".join(map(finding_markdown, planned.outside))
    blocks = [
        f"## {headline(result, planned, head)}",
        f"Read {counted(len(result.reviewed), 'file')} in {scope}." + (f" {tallies}." if tallies else ""),
        bullets(words.gaps(result)),
        _section("New", [_line(finding) for finding, _ in planned.inline]),
        f"### Not attached to a line\n\n{outside}" if outside else "",
        _section("Back again", [_line(marker, one.comment.url) for marker, one in planned.returned]),
        _section("Still open", [_earlier(marker, url) for marker, url in planned.standing]),
        _section("Fixed", [_line(one.marker, one.comment.url) for one in planned.fixed]),
        _HOW_TO_ANSWER if planned.inline else "",
        _fold(f"{counted(len(result.skipped), 'file')} skipped", words.by_reason(result.skipped)),
        _fold(f"{counted(len(refuted), 'suspicion')} refuted", refuted),
    ]
    return joined(*blocks)


def headline(result: ReviewResult, planned: ReviewPlan, head: str) -> str:
    return f"Review of {head[:7]}: {verdict(result, planned)}"


def verdict(result: ReviewResult, planned: ReviewPlan) -> str:
    bugs = len([*planned.inline, *planned.outside, *planned.standing, *planned.returned, *result.more])
    if result.status == "incomplete":
        return "incomplete" + (f", {counted(bugs, 'open finding')}" if bugs else "")
    return counted(bugs, "open finding") if bugs else "no open findings"


def report_in_job(bot: Bot, result: ReviewResult) -> None:
    """For a token that cannot write."""
    markdown = outgoing(review_markdown(result), _MOST_SUMMARY_CHARS)
    if bot.forge.name == "GitLab":
        bot.log.warn(f"The token cannot comment, so the review is in this log and in {CODE_QUALITY_FILE}.")
        write_atomic(Path(CODE_QUALITY_FILE), code_quality(result).encode())
        sys.stdout.write(f"{escape.terminal(markdown)}\n")
        return
    bot.log.warn("The token cannot comment, so the review is in this job's annotations and summary.")
    sys.stdout.write(f"{annotations(result)}\n")
    if path := variable("GITHUB_STEP_SUMMARY"):
        with Path(path).open("a", encoding="utf-8") as summary:
            summary.write(f"{markdown}\n")


def _line(finding: Finding | FindingMarker, url: str = "") -> str:
    place = escape.code(f"{finding.path}:{finding.line}")
    link = f" ([thread]({url}))" if url else ""
    return f"- **{finding.severity.capitalize()}:** {escape.inline(finding.summary)} {place}{link}"


def _earlier(marker: FindingMarker, url: str) -> str:
    scenario = f". Scenario: {escape.inline(marker.scenario)}" if marker.scenario else ""
    more = "" if url else f"{scenario} (ID {escape.code(marker.id)})"
    return _line(marker, url) + more


def _section(heading: str, lines: Sequence[str]) -> str:
    return f"### {heading}\n\n" + "\n".join(lines) if lines else ""


def _fold(title: str, lines: Sequence[str]) -> str:
    return folded(title, bullets(lines)) if lines else ""
