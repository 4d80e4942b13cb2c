"""`ob1bot ci --stage publish`: finishes the reply that awaits each job request."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timezone

from ob1bot.bot import artifact, branch_issue, failures, history, own_pipeline, reruns, sections
from ob1bot.bot.artifact import Artifact
from ob1bot.bot.context import Bot
from ob1bot.bot.conversation import Conversation, amend
from ob1bot.bot.events import (
    LOOK_BACK,
    Commented,
    Event,
    ManualJobStarted,
    RunEnded,
    Scheduled,
    on_github,
    read_event,
)
from ob1bot.bot.failures import JobFailure
from ob1bot.bot.job_request import JobRequest
from ob1bot.bot.markers import CI_KEY, BotComment, ReplyMarker
from ob1bot.bot.publish import propose, revisions
from ob1bot.bot.publish.apply import apply_proposal
from ob1bot.bot.publish.proofs import post_proofs
from ob1bot.bot.publish.recheck import Recheck
from ob1bot.bot.reply import Reply
from ob1bot.bot.work import SolveResult
from ob1bot.checks.logs.triage import Triage
from ob1bot.core.errors import ExitCode, Ob1Error, UsageError
from ob1bot.core.progress import Progress
from ob1bot.core.result import Usage
from ob1bot.core.text import capitalized, counted, joined
from ob1bot.core.variables import own_run
from ob1bot.forge import connect
from ob1bot.forge.errors import tolerating
from ob1bot.forge.protocol import Forge
from ob1bot.forge.values import CiRun, Place
from ob1bot.render import escape

_NO_RESULT = "The solve job left no result: it failed, was cancelled or ran out of time. Its log says which."
_NO_REQUEST = "Its job request did not reach the publish job. Run all jobs again."


@dataclass(frozen=True)
class _FinalReply:
    text: str
    changes: ReplyMarker
    is_complete: bool


def publish(log: Progress) -> ExitCode:
    errors: list[Ob1Error] = []
    try:
        artifacts = artifact.load(JobRequest, log)
    except Ob1Error as error:
        artifacts, errors = [], [error]
    worst = ExitCode.DONE
    for each in artifacts:
        request = each.request
        try:
            with Bot(_forge(request.repository), log) as bot:
                worst = max(worst, _publish(bot, each))
                if request.key == CI_KEY:
                    conversation = Conversation(bot.forge, request.place)
                    own_pipeline.come_back_after(reruns.advance(bot, conversation, request.target))
        except Ob1Error as error:
            errors.append(error)
    for problem in errors:
        log.warn(str(problem))
        worst = max(worst, problem.exit_code)
    if own_pipeline.take_route_retry():
        own_pipeline.retry(connect.gitlab(), log, own_pipeline.ROUTE)
    if (errors or not artifacts) and _fail_waiting_replies(log, str(errors[0]) if errors else _NO_REQUEST):
        worst = max(worst, ExitCode.NOT_DONE)
    return worst


def _forge(repository: str) -> Forge:
    for forge in [connect.github()] if on_github() else connect.served_projects():
        with tolerating(404):
            if forge.repository.path == repository:
                return forge
    raise UsageError(f"A job request is for {repository[:200]}, which this job does not serve.")


def _publish(bot: Bot, files: Artifact[JobRequest]) -> ExitCode:
    request, name = files.request, files.name
    conversation = Conversation(bot.forge, request.place)
    own = conversation.reply(request.key)
    if not own or name not in own.marker.request_budgets:
        raise Ob1Error("No comment awaits this job request: it was altered, or the comment deleted.")
    bot.shared_files = request.shared_files
    if own.marker.job_request == name and own.marker.state == "done":
        # An earlier try may have ended just before this step.
        revisions.supersede(bot, conversation, own)
        bot.log.note("Nothing to do: the result has been posted.")
        return ExitCode.DONE
    solved, cost = _read_result(files)
    if own.marker.job_request == name:
        thread = conversation.thread_of(own.comment)
        with Reply(conversation, bot.log, request.key, request.title, thread) as reply:
            if request.approval:
                for warning in solved.warnings:
                    reply.warn(warning)
                recheck = Recheck(request.target.head, solved) if request.work else None
                if recheck:
                    # No model is called for it, whatever the solve job claims.
                    reply.usage = Usage(seconds=solved.usage.seconds)
                answer, code = apply_proposal(bot, conversation, request.approval, recheck)
                reply.finish(answer)
                return code
            final = _report(bot, conversation, reply, request, solved)
            # That took a while, in which a new push may have failed too.
            conversation.forget(comments=not thread, threads=bool(thread))
            own = conversation.reply(request.key) or own
            if own.marker.job_request == name:
                reply.finish(final.text, final.changes | _settled(own.marker, files, solved, cost))
                assert reply.comment
                revisions.supersede(bot, conversation, BotComment(reply.comment, reply.marker))
                headline = sections.read(final.text, "headline").removeprefix("## ")
                bot.log.note(f"Posted: {headline}." if headline else final.text)
                return ExitCode.DONE if final.is_complete else ExitCode.NOT_DONE
    if name in own.marker.request_budgets:
        amend(bot.forge, own, own.text, _settled(own.marker, files, solved, cost))
    bot.log.note("Nothing is posted: a later run has taken the comment over.")
    return ExitCode.DONE


def _report(
    bot: Bot, conversation: Conversation, reply: Reply, request: JobRequest, solved: SolveResult
) -> _FinalReply:
    assert request.work
    result, reply.usage = solved.fix, solved.usage
    if request.place.kind == "pull" and (state := bot.forge.pull(int(request.place.id)).state) != "open":
        # The comment that was at work stays, since it records the cost.
        text = f"The {bot.forge.pull_noun} was {state} meanwhile, so no result is posted."
        return _FinalReply(text, ReplyMarker(state="failed"), is_complete=True)
    for warning in solved.warnings:
        reply.warn(warning)
    if solved.lost_shards:
        reply.warn(
            f"{solved.lost_shards} of the {counted(request.work.shards, 'candidate job')} left no result."
        )
    failed = _failed_jobs(bot, request) if request.key == CI_KEY else []
    changes = failures.marker_changes([each.job for each in failed]) if failed else ReplyMarker()
    if solved.error or (request.work.request and not result):
        bot.log.warn(solved.error or _NO_RESULT)
        why = escape.paragraphs(solved.error[:4000] or _NO_RESULT)
        headline = sections.headline(f"{capitalized(request.title)} did not finish")
        text = joined(headline, failures.jobs_section(failed), why)
        return _FinalReply(text, changes | ReplyMarker(state="failed"), is_complete=False)
    if not (result and request.work.request):
        all_tried = not any(proof.failed for proof in solved.proofs.values())
        return _FinalReply(post_proofs(bot, conversation, request, solved), changes, is_complete=all_tried)
    if request.work.request.log:
        changes |= history.after_solving(reply.marker, request.target.head, result)
    text, proposal = propose.outcome(bot, conversation, request, solved, failed, reply.marker)
    if proposal:
        changes |= ReplyMarker(proposal=proposal)
    elif failed:
        # A run that failed only while the fix was sought has not been tried here.
        tried = {each.job.run.id for each in failures.fixable(request.failed) if each.job.run}
        replayed = [each for each in failed if each.job.run and each.job.run.id in tried]
        changes |= reruns.after_solving(bot, reply.marker, request.target, replayed, result)
    # Saying that a job cannot be replayed is all that there is to do.
    is_unfinished = result.exit_code == ExitCode.NOT_DONE and (result.stopped or not result.unreplayable)
    return _FinalReply(text, changes, is_complete=not is_unfinished)


def _failed_jobs(bot: Bot, request: JobRequest) -> list[JobFailure]:
    """As they are now. This job reads no log: it lacks the model's key, and so could not redact it."""
    status = failures.ci_status(bot.forge, request.target.head, bot.forge.run(request.ci_run))
    known = {each.job.id: each for each in request.failed}
    late = Triage(kind="unknown", reason="Failed while the fix was being sought.")
    return [known.get(job.id) or JobFailure(job, late) for job in status.failed] or request.failed


def _read_result(files: Artifact[JobRequest]) -> tuple[SolveResult, float | None]:
    """The solve job's result, and what it cost, where that is known."""
    work = files.request.work
    if not work:
        return SolveResult(), 0
    try:
        solved = artifact.read(files.result_file, SolveResult, "The solve job's result")
    except Ob1Error as error:
        return SolveResult(error=str(error)), None
    if not solved:
        return SolveResult(error=_NO_RESULT), None
    return solved, solved.usage.most_usd + solved.lost_shards * work.usd_each


def _settled(
    marker: ReplyMarker, files: Artifact[JobRequest], solved: SolveResult, cost: float | None
) -> ReplyMarker:
    """The marker's changes that put the cost in place of the budget. If it is unknown, the budget counts."""
    usd, budget = marker.usd, marker.request_budgets[files.name]
    if cost is not None:
        # The solve job may claim any number.
        usd += (cost if 0 < cost < math.inf else 0) - budget
    changes = ReplyMarker(
        request_budgets={**marker.request_budgets, files.name: 0}, usd=round(max(usd, 0), 4)
    )
    # A run that called no model does not count as an automatic attempt.
    if files.request.key == CI_KEY and budget and cost == 0 and not solved.usage.calls:
        changes |= ReplyMarker(attempts=max(0, marker.attempts - 1))
        if marker.tried == files.request.target.head:
            changes |= ReplyMarker(tried="")
    return changes


def _fail_waiting_replies(log: Progress, why: str) -> bool:
    """End the replies that wait for this run, whose requests are altered or lost. Whether there were any.

    Such a request cannot say where its reply is, so the run's event is asked. Its budget stays counted.
    """
    event, project = read_event()
    found = False
    for forge, place in _places(event, project):
        for own in Conversation(forge, place).marked(ReplyMarker):
            if _waits_for_this_job(own.marker, event):
                text = joined(sections.headline("This run did not finish"), escape.inline(why[:1000]))
                amend(forge, own, text, ReplyMarker(state="failed"))
                log.note(f"Said so in {own.comment.url}.")
                found = True
    return found


def _waits_for_this_job(marker: ReplyMarker, event: Event) -> bool:
    if not marker.job_request or marker.state != "running" or marker.run != own_run():
        return False
    # In GitLab's own pipeline, the jobs for commands and for failures share one run.
    return isinstance(event, Scheduled) or (marker.key == CI_KEY) == isinstance(event, RunEnded)


def _places(event: Event, project: int | None) -> Iterator[tuple[Forge, Place]]:
    if isinstance(event, Scheduled):
        since = datetime.now(timezone.utc) - LOOK_BACK
        for served in connect.served_projects():
            tested = (_place_of(served, run) for run in served.latest_runs(since))
            yield from ((served, place) for place in {*served.active_places(since), *tested})
    elif isinstance(event, Commented | ManualJobStarted | RunEnded):
        forge = connect.github() if on_github() else connect.served_project(project)
        yield forge, _place_of(forge, forge.run(event.id)) if isinstance(event, RunEnded) else event.place


def _place_of(forge: Forge, run: CiRun) -> Place:
    pull = forge.pull_of(run)
    return pull.place if pull else branch_issue.current_place(forge, run.branch, run.sha)
