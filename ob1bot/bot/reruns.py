"""After an outage or a failure that does not repeat: runs the failed jobs again, once, and follows them.

The comment notes a rerun as due before it starts, and each later step is read from the forge. So any job
with a write token can go on where another was cut short. Flaky tests need no database either: a comment
on one repeats what the recent comments knew.
"""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Literal

from ob1bot.bot import branch_issue, failures, sections
from ob1bot.bot.context import Bot
from ob1bot.bot.conversation import Conversation, amend
from ob1bot.bot.failures import JobFailure
from ob1bot.bot.markers import (
    CI_KEY,
    MAX_FLAKE_NAME_CHARS,
    BotComment,
    Flake,
    ReplyMarker,
    Rerun,
    read_marker,
)
from ob1bot.bot.proposal import Target
from ob1bot.bot.wording import how_to_ask_from_log
from ob1bot.core.errors import Ob1Error
from ob1bot.core.text import joined, listed
from ob1bot.fix.result import FixResult
from ob1bot.forge.errors import RefusedError, tolerating
from ob1bot.forge.protocol import Forge
from ob1bot.forge.values import CiJob, CiRun, Place
from ob1bot.render import escape

_MOST_NAMES, _MOST_SUSPECTS, _MOST_FLAKES, _MOST_PLACES = 20, 5, 30, 3
# Where earlier flakes are looked for.
_RECENT_PULLS, _RECENT_ISSUES, _RECENT_COMMITS = 30, 10, 10


def after_outages(bot: Bot, marker: ReplyMarker, failed: list[JobFailure]) -> ReplyMarker:
    """The marker's changes. A run that also has a fault in the code needs a push, which reruns all of it."""
    if bot.settings.bot.auto_fix == "diagnose":
        return ReplyMarker()
    fixable = {each.job.run for each in failures.fixable(failed)}
    due = [_due(run, own, "outage") for run, own in _by_run(failed).items() if run not in fixable]
    return _with_new(marker, due)


def after_solving(
    bot: Bot, marker: ReplyMarker, target: Target, failed: list[JobFailure], result: FixResult
) -> ReplyMarker:
    """The marker's changes, if the failure did not repeat in a job that could replay it."""
    if result.unreplayable or result.status not in ("flaky", "not-reproduced", "passing"):
        return ReplyMarker()
    flaky = [name[:MAX_FLAKE_NAME_CHARS] for name in result.flaky_tests[:_MOST_SUSPECTS]]
    due = [_due(run, own, "unrepeated", flaky) for run, own in _by_run(failed).items()]
    earlier = _recent_flakes(bot, [name for rerun in due for name in rerun.suspects])
    flakes = _distinct([*_as_flakes(flaky, target.head, target), *marker.flakes, *earlier])
    return _with_new(marker, due) | ReplyMarker(flakes=flakes)


def advance(bot: Bot, conversation: Conversation, target: Target) -> list[Rerun]:
    """Take each rerun a step further and show that, unless a job is at work on the comment. Returns them."""
    own = conversation.reply(CI_KEY)
    if not own or not own.marker.reruns or own.marker.state == "running":
        return []
    after = [_advanced(bot, target, rerun) for rerun in own.marker.reruns]
    text, changes = _report(bot, own, target, after)
    if after != own.marker.reruns or text != own.text:
        conversation.forget(threads=False)
        now = conversation.reply(CI_KEY)
        if now and now.marker == own.marker:
            amend(bot.forge, own, text, changes)
        conversation.forget(threads=False)
    return after


def _by_run(failed: list[JobFailure]) -> dict[CiRun, list[JobFailure]]:
    runs: dict[CiRun, list[JobFailure]] = {}
    for each in failed:
        if each.job.run:
            runs.setdefault(each.job.run, []).append(each)
    return runs


def _due(
    run: CiRun, failed: list[JobFailure], cause: Literal["outage", "unrepeated"], flaky: Sequence[str] = ()
) -> Rerun:
    fixable = failures.fixable(failed)
    suspects = flaky or [name for each in fixable for name in each.log.failed_tests or [each.job.name]]
    return Rerun(
        run=run.id,
        url=run.url,
        head=run.sha,
        cause=cause,
        ids=[each.job.id for each in failed],
        names=[each.job.name for each in failed[:_MOST_NAMES]],
        suspects=list(dict.fromkeys(name[:MAX_FLAKE_NAME_CHARS] for name in suspects))[:_MOST_SUSPECTS],
    )


def _with_new(marker: ReplyMarker, due: list[Rerun]) -> ReplyMarker:
    """A run that has had its rerun gets no other."""
    known = {rerun.run for rerun in marker.reruns}
    new = [rerun for rerun in due if rerun.run not in known]
    return ReplyMarker(reruns=[*marker.reruns, *new]) if new else ReplyMarker()


def _advanced(bot: Bot, target: Target, rerun: Rerun) -> Rerun:
    """A rerun that a person started is followed too."""
    if rerun.state == "passed":
        return rerun
    with tolerating(404):
        run = bot.forge.run(rerun.run)
        jobs = failures.project_jobs(bot.forge, run)
        untouched = [job for job in jobs if job.id in rerun.ids]
        if not untouched:
            return _followed(rerun, run, jobs)
        if rerun.state == "due" and not (bot.forge.reruns_by_run and run.outcome == "running"):
            why = _start(bot, target, run, untouched)
            return rerun.model_copy(update={"state": "refused" if why else "started", "why_refused": why})
    return rerun


def _start(bot: Bot, target: Target, run: CiRun, jobs: list[CiJob]) -> str:
    """Why it was not started, if so."""
    if any(job.attempt > 1 for job in jobs):
        return "This is a rerun already."
    # In a concurrency group, the old commit's jobs would cancel the new one's.
    if bot.current_head(target) != run.sha:
        return "The head has moved since."
    if target.from_fork and bot.forge.name == "GitLab":
        return "GitLab would run the fork's code with the bot's rights. Retry it yourself."
    try:
        bot.forge.rerun(run, jobs)
    except RefusedError as error:
        bot.log.warn(f"The failed jobs were not run again. {error}")
        return str(error)
    bot.log.note(f"Started the failed jobs of {run.url} again.")
    return ""


def _followed(rerun: Rerun, run: CiRun, jobs: list[CiJob]) -> Rerun:
    again = [job for job in jobs if job.name in rerun.names]
    outcomes = {job.outcome for job in again}
    # A child pipeline's jobs are listed only while they fail, and a queued attempt may list none.
    if len(again) < len(rerun.ids):
        again, outcomes = jobs, {run.outcome}
    if "running" in outcomes:
        return rerun.model_copy(update={"state": "started"})
    if outcomes == {"passed"}:
        return rerun.model_copy(update={"state": "passed"})
    state = "failed" if "failed" in outcomes else "cancelled"
    ids = [job.id for job in again if job.outcome == state]
    return rerun.model_copy(update={"state": state, "ids": ids or rerun.ids})


def _report(
    bot: Bot, own: BotComment[ReplyMarker], target: Target, after: list[Rerun]
) -> tuple[str, ReplyMarker]:
    """The comment's text, and the changes to its marker."""
    marker, head = own.marker, after[0].head
    answered, flakes = set(marker.failed_jobs), marker.flakes
    for old, new in zip(marker.reruns, after, strict=True):
        if new == old or new.state == "refused":
            continue
        answered -= set(old.ids)
        # After an outage, a second failure may be the code's, and so gets an answer of its own.
        if new.state == "failed" and new.cause == "unrepeated":
            answered |= set(new.ids)
        if new.state == "passed":
            flakes = _distinct([*_as_flakes(new.suspects, new.head, target), *flakes])
    text, changes = own.text, ReplyMarker(reruns=after, flakes=flakes, failed_jobs=sorted(answered))
    has_recovered = after != marker.reruns and not answered and all(one.state == "passed" for one in after)
    # The marker also keeps an earlier commit's proposal, to try that patch again.
    has_proposal = marker.proposal and marker.proposal.target.shown_on.head == head
    if has_recovered and not has_proposal:
        text = sections.headline(f"The failed jobs passed on a rerun at {head[:7]}")
        changes |= ReplyMarker(green=True, state="done", job_request=None, proposal=None)
    lines = [_rerun_line(bot.forge, target, rerun, flakes) for rerun in after]
    return sections.with_note(text, "reruns", joined(*lines)), changes


def _rerun_line(forge: Forge, target: Target, rerun: Rerun, flakes: Sequence[Flake]) -> str:
    """How far the rerun is, and what is known of its tests as flaky."""
    sentences = ["**Rerun:**", _progress(rerun)]
    if now := [
        escape.code(one.name) for one in flakes if one.head == rerun.head and one.name in rerun.suspects
    ]:
        sentences.append(f"{listed(now)} {'are' if now[1:] else 'is'} flaky.")
    elif (rerun.state, rerun.cause) == ("failed", "unrepeated"):
        sentences.append(f"The bot's job cannot show the failure; {how_to_ask_from_log(forge, target)}")
    for name in rerun.suspects:
        if earlier := [_place(forge, one) for one in flakes if one.name == name and one.head != rerun.head]:
            sentences.append(f"{escape.code(name)} has flaked before: at {listed(earlier, _MOST_PLACES)}.")
    return " ".join(sentences)


def _progress(rerun: Rerun) -> str:
    jobs = listed([escape.code(name) for name in rerun.names], total=len(rerun.ids))
    link = f"[the rerun]({rerun.url})"
    if rerun.state == "due":
        return f"{jobs} will be run again, once, when the other jobs have ended."
    if rerun.state == "refused":
        return f"The bot did not run {jobs} again. {escape.inline(rerun.why_refused)}"
    if rerun.state == "started":
        return f"Running {jobs} again, once. The outcome of {link} will be shown here."
    if rerun.state == "passed":
        return f"{jobs} passed in {link}" + (", so it was an outage." if rerun.cause == "outage" else ".")
    if rerun.state == "cancelled":
        return f"{jobs} did not finish, since {link} was cancelled. The bot starts no other."
    return f"{jobs} failed again in {link}. The bot starts no other."


def _place(forge: Forge, flake: Flake) -> str:
    return f"{flake.head[:7]} in {forge.pull_noun} {flake.pull}" if flake.pull else flake.head[:7]


def _as_flakes(names: Sequence[str], head: str, target: Target) -> list[Flake]:
    return [Flake(name=name, head=head, pull=target.pull) for name in names]


def _distinct(flakes: Sequence[Flake]) -> list[Flake]:
    return list({(flake.name, flake.head): flake for flake in flakes}.values())[:_MOST_FLAKES]


def _recent_flakes(bot: Bot, names: Sequence[str]) -> list[Flake]:
    """What the bot's recent comments know, those of `names` first. It is a courtesy, so it never fails."""
    found: list[Flake] = []
    with contextlib.suppress(Ob1Error):
        for place in _recent_places(bot):
            for comment in bot.forge.comments(place):
                own = read_marker(comment, bot.forge.me)
                if own and isinstance(own.marker, ReplyMarker):
                    found += own.marker.flakes
    return sorted(found, key=lambda flake: flake.name not in names)


def _recent_places(bot: Bot) -> Iterator[Place]:
    for pull in bot.forge.recent_pulls(_RECENT_PULLS):
        yield pull.place
    for issue in [
        *branch_issue.issues(bot.forge),
        *branch_issue.issues(bot.forge, closed=True)[-_RECENT_ISSUES:],
    ]:
        yield Place("issue", issue.number)
    for commit in bot.clone.fetch_first_parents(bot.clone.default, _RECENT_COMMITS):
        yield Place("commit", commit)
