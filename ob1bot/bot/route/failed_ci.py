"""When a CI run ends: one comment for all that failed, and an automatic fix where one is allowed."""

from ob1bot.bot import branch_issue, failures, gate, own_pipeline, reruns, sections, wording
from ob1bot.bot.conversation import Conversation, amend
from ob1bot.bot.events import in_own_pipeline
from ob1bot.bot.failures import CiStatus, JobFailure
from ob1bot.bot.markers import CI_KEY, BotComment, ReplyMarker
from ob1bot.bot.proposal import Target, is_fix_branch
from ob1bot.bot.reply import Reply, is_settled
from ob1bot.bot.route import follow_up, merge_queue
from ob1bot.bot.route.context import RouteBot, pull_target
from ob1bot.bot.route.send import fix_work, send_request
from ob1bot.bot.spending import MonthlyLimitError
from ob1bot.config.base import Limits
from ob1bot.core.errors import BudgetError
from ob1bot.core.text import joined
from ob1bot.core.variables import own_run
from ob1bot.fix.request import FixRequest
from ob1bot.forge.values import CiRun, Place, PullRequest


def run_ended(bot: RouteBot, run: CiRun) -> None:
    if run.queued:
        merge_queue.run_ended(bot, run)
        return
    if not failures.is_test_run(run) or run.outcome == "other":
        bot.log.note("No fix: the run was skipped, or tests no commit.")
        return
    pull = bot.forge.pull_of(run)
    if not pull and (run.pull or run.fork_owner or run.merged):
        bot.log.note(f"No fix: the run belongs to no open {bot.forge.pull_noun}.")
        return
    place = pull.place if pull else branch_issue.current_place(bot.forge, run.branch, run.sha)
    target = pull_target(pull) if pull else _shown_at(place, Target(head=run.sha, branch=run.branch))
    conversation = Conversation(bot.forge, place)
    reruns.advance(bot, conversation, target)
    if run.outcome == "cancelled":
        bot.log.note("No fix: the run was cancelled.")
        return
    follow_up.grade_applied_patches(bot, conversation, target.branch, run)
    head = pull.head if pull else bot.current_head(target)
    if head != run.sha:
        bot.log.note("No fix: the run did not test the present head of a branch.")
    elif run.outcome != "passed" or conversation.reply(CI_KEY) or not pull:
        _react(bot, conversation, target, pull, run)


def _shown_at(place: Place, target: Target) -> Target:
    return target.model_copy(update={"issue": int(place.id)}) if place.kind == "issue" else target


def _react(
    bot: RouteBot, conversation: Conversation, target: Target, pull: PullRequest | None, run: CiRun
) -> None:
    settings = bot.settings.bot
    if not failures.wants_comment(settings, pull):
        bot.log.note(f"No fix: bot.auto_fix is off, or the label {settings.skip_label} is set.")
        return
    status = failures.ci_status(bot.forge, run.sha, run)
    if status.failed and conversation.place.kind == "commit":
        conversation = branch_issue.for_failure(bot, conversation, target)
        target = _shown_at(conversation.place, target)
    own = conversation.reply(CI_KEY)
    if status.failed:
        if own and _is_answered(bot, own, target, status):
            bot.log.note(f"No new fix: the failure at {target.head[:7]} has its comment.")
        else:
            _answer(bot, conversation, target, status, run)
        conversation.forget(threads=False)
        own_pipeline.come_back_after(reruns.advance(bot, conversation, target))
    elif status.green:
        last = own or _last_conversation(bot, conversation, target).reply(CI_KEY)
        if last and not last.marker.green:
            follow_up.ci_passed(bot, last, run)
        if target.issue:
            branch_issue.close_if_green(bot, conversation, target)


def _is_answered(bot: RouteBot, own: BotComment[ReplyMarker], target: Target, status: CiStatus) -> bool:
    """Whether this commit has had its answer. Jobs that failed since are added to the comment."""
    marker = own.marker
    if marker.head != target.head or marker.green:
        return False
    if marker.state != "done":
        # Work in progress is left alone unless its run is known to have died.
        return is_settled(own, bot.forge, scheduled=bot.scheduled or marker.state == "running")
    if marker.failed_jobs == status.ids:
        return True
    has_patch = bool(marker.proposal and marker.proposal.target.shown_on == target)
    if marker.tried != target.head and not has_patch:
        return False
    failed = failures.read_logs(bot.forge, status.failed)
    changes = failures.marker_changes(status.failed) | reruns.after_outages(bot, marker, failed)
    amend(bot.forge, own, failures.with_jobs_section(own.text, failed, beside_patch=has_patch), changes)
    return True


def _answer(bot: RouteBot, conversation: Conversation, target: Target, status: CiStatus, run: CiRun) -> None:
    last_place = _last_conversation(bot, conversation, target)
    last, head = last_place.reply(CI_KEY), target.head
    # On a branch, a green run starts the count anew.
    attempts = last.marker.attempts if last and (target.pull or not last.marker.green) else 0
    reply = Reply(conversation, bot.log, CI_KEY, f"the fix for {head[:7]}")
    changes = ReplyMarker(ci_run=run.id, green=False, job_request=None, attempts=attempts)
    changes |= failures.marker_changes(status.failed)
    if reply.marker.head != head:
        changes |= ReplyMarker(tries=1, head=head, branch=target.branch, reruns=[])
    if not reply.claim(changes):
        return
    with reply:
        failed = failures.read_logs(bot.forge, status.failed)
        reply.marker |= reruns.after_outages(bot, reply.marker, failed)
        if why := _why_only_diagnosed(bot, target, failed):
            headline = sections.headline(f"CI fails at {head[:7]}")
            reply.finish(joined(headline, failures.jobs_section(failed), why, failures.excerpts(failed)))
        elif _is_taken_over(conversation):
            bot.log.note("No new fix: another run has taken the comment over.")
        else:
            _request_fix(bot, conversation, reply, target, failed, _patch_to_retry(bot, last_place, target))
    if last and last_place is not conversation and not last.marker.green and reply.comment:
        amend(bot.forge, last, f"**Obsolete:** see [the failure at {head[:7]}]({reply.comment.url}).")


def _patch_to_retry(bot: RouteBot, conversation: Conversation, target: Target) -> str | None:
    """CI goes on failing until an approved fix is merged, which is no reason to pay for another."""
    if patch := gate.earlier_patch(conversation, target.head):
        return patch
    approved = gate.approved_fix(bot, conversation, target.branch)
    return approved.patch if approved else None


def _is_taken_over(conversation: Conversation) -> bool:
    """Two workflows that fail together both claim the comment. Only the later claim may spend."""
    conversation.forget(threads=False)
    now = conversation.reply(CI_KEY)
    return bool(now and now.marker.run != own_run())


def _why_only_diagnosed(bot: RouteBot, target: Target, failed: list[JobFailure]) -> str | None:
    if not failures.fixable(failed):
        step = " Run CI again." if bot.settings.bot.auto_fix == "diagnose" else ""
        return f"This looks like an outage and not a fault in the code, so no fix was tried.{step}"
    if target.from_fork:
        return (
            "A fork's code runs only when a maintainer names the commit. "
            f"Read the change, then {wording.how_to_ask(bot.forge, target)} to have a fix tried."
        )
    if is_fix_branch(target.branch):
        return "This branch holds one of the bot's own fixes, so no further fix was tried."
    if bot.settings.bot.auto_fix == "diagnose":
        return f"To have a fix tried, {wording.how_to_ask(bot.forge, target)}."
    return None


def _request_fix(
    bot: RouteBot,
    conversation: Conversation,
    reply: Reply,
    target: Target,
    failed: list[JobFailure],
    earlier_patch: str | None,
) -> None:
    fixable = failures.fixable(failed)
    is_default = not target.pull and target.branch == bot.forge.repository.default_branch
    fix = FixRequest(
        log=failures.combined_log(fixable),
        job_logs=[each.log for each in fixable],
        jobs=[each.job.name for each in fixable],
        mode="solo" if bot.settings.bot.auto_fix == "solo" else "auto",
        earlier_patch=earlier_patch,
        # The default branch has no base that somebody else should fix.
        spend="yes" if is_default else "unless-base-fails",
    )
    limits, why_no_model = _limits(bot, conversation, reply.marker, target)
    work = fix_work(bot, target, fix, limits, failed=fixable)
    if work.base_target and _was_tried(bot, work.base_target):
        work.base_target = None
    if limits:
        reply.marker |= ReplyMarker(tried=target.head, attempts=reply.marker.attempts + 1)
    status = joined(failures.jobs_section(failed), "Reproducing the failure, then looking for a fix.")
    send_request(bot, reply, target, work, status, failed=failed, why_no_model=why_no_model)
    if in_own_pipeline():
        own_pipeline.retry(bot.forge, bot.log, own_pipeline.AFTER_ROUTE)


def _was_tried(bot: RouteBot, base: Target) -> bool:
    """Once a broken base has had its own attempt, the changes that are bound for it do not each pay again."""
    place = branch_issue.current_place(bot.forge, base.branch, base.head)
    own = Conversation(bot.forge, place).reply(CI_KEY)
    return bool(own and own.marker.tried == base.head)


def _limits(
    bot: RouteBot, conversation: Conversation, marker: ReplyMarker, target: Target
) -> tuple[Limits | None, str]:
    """What may be spent, or why nothing may."""
    most, cap = bot.settings.bot.max_auto_fixes, bot.settings.bot.max_usd
    anyway = f"To have a fix tried anyway, {wording.how_to_ask(bot.forge, target)}."
    if marker.tried == target.head:
        return None, f"This commit has had its one automatic attempt. {anyway}"
    if marker.attempts >= most:
        return None, f"The automatic attempts are used up (`bot.max_auto_fixes` is {most}). {anyway}"
    try:
        return bot.allowance(conversation), ""
    except MonthlyLimitError as error:
        return None, f"No fix was tried. {error}"
    except BudgetError:
        return None, f"No fix was tried: the spending cap is reached (`bot.max_usd` is {cap:g})."


def _last_conversation(bot: RouteBot, conversation: Conversation, target: Target) -> Conversation:
    """Where the last comment on failing CI is, if there is one."""
    return conversation if target.pull else branch_issue.last_report(bot, target, conversation)
