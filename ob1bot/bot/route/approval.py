"""`/apply` and `/reject`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from ob1bot.bot import branch_issue, gate, lessons, wording
from ob1bot.bot.commands import Command, take_flag, take_values
from ob1bot.bot.context import Bot
from ob1bot.bot.conversation import Conversation
from ob1bot.bot.gate import PostedProposal
from ob1bot.bot.job_request import Approval
from ob1bot.bot.markers import ReplyMarker
from ob1bot.bot.proposal import ID_LENGTH, PREFIX_PATTERN, GateError, Target
from ob1bot.bot.route.context import CommandContext, branch_target
from ob1bot.bot.route.send import fix_work, send_request
from ob1bot.core.errors import UsageError
from ob1bot.core.text import joined
from ob1bot.fix.request import FixRequest
from ob1bot.forge.values import Comment
from ob1bot.render import escape

_QUOTE = "[`'\"“”‘’]?"
_HEAD = re.compile(rf"(?<!\S){_QUOTE}([0-9a-f]{{40}})(?![0-9a-z]){_QUOTE}")
_PREFIX = re.compile(rf"{_QUOTE}({PREFIX_PATTERN})(?![0-9a-z])")
_FLAG = re.compile(r"(?<!\S)(--|[–—]-?)[a-z][\w-]*")
_MOST_CHOICES = 10
_SAME_MOMENT = timedelta(seconds=1)


@dataclass(frozen=True)
class Arguments:
    # The start of an ID. Empty for the one proposal that is open.
    prefix: str = ""
    # A commit in full, which must be the head.
    head: str = ""
    branch: str = ""
    here: bool = False


def apply(context: CommandContext) -> None:
    """The push is left to the publish job, which has no model key."""
    if not (found := _find(context, "Not applied")):
        return
    posted, approval, arguments = found
    try:
        patch = gate.approved_patch(context.bot, posted, approval)
        approval.was_shown = True
        moved = _moved_target(context, posted, patch, arguments)
    except GateError as error:
        context.reply.finish(gate.refusal(error))
        return
    if moved:
        _request_recheck(context, posted, patch, moved, approval)
    else:
        target, status = posted.proposal.target, "Checking the proposal again."
        send_request(context.bot, context.reply, target, None, status, approval=approval)


def reject(context: CommandContext) -> None:
    if not (found := _find(context, "Not rejected")):
        return
    posted, approval, _ = found
    if posted.proposal.state == "applied":
        context.reply.finish("Not rejected: it has been applied. Close or revert that change instead.")
        return
    gate.close(context.bot, posted, "rejected", f"Rejected by {escape.code(approval.approver)}")
    context.reply.finish(f"Rejected proposal `{approval.id}`. It can no longer be applied.")


def read_arguments(command: Command) -> Arguments:
    """Only one line is read: a reply by mail quotes the proposal below it, `--here` and all."""
    text = command.text.partition("\n")[0]
    if command.is_bare and not any(each.match(text.lower()) for each in (_PREFIX, _HEAD, _FLAG)):
        text = ""
    here, text = take_flag(text, "here") if command.name == "apply" else (False, text)
    branches, text = take_values(text, "branch")
    if flag := _FLAG.search(text):
        raise UsageError(f"`/{command.name}` does not take {flag[0][:40]}.")
    head = _HEAD.search(text.lower())
    text = _HEAD.sub("", text.lower()).strip()
    named = _PREFIX.match(text)
    # Other words may name a proposal, or set a condition.
    if not named and re.search(r"\w", text):
        raise GateError("name a proposal by at least the first 4 characters of its ID, or by nothing at all")
    # Copied from the proposal, the name may hold the space that keeps `#1` from being a link.
    branch = branches[0].replace("\N{ZERO WIDTH SPACE}", "") if branches else ""
    return Arguments(named[1] if named else "", head[1] if head else "", branch, here)


def _find(context: CommandContext, refusal: str) -> tuple[PostedProposal, Approval, Arguments] | None:
    """None if the command names no single proposal. It has then been answered with the choices."""
    bot, conversation, branch = context.bot, context.conversation, ""
    default = bot.forge.repository.default_branch
    try:
        arguments = read_arguments(context.command)
        if arguments.branch or (arguments.prefix and not gate.matching(bot, conversation, arguments.prefix)):
            # A branch's proposal can be approved from anywhere, since a comment on a commit starts no job.
            branch = arguments.branch or default
            conversation = branch_issue.last_report(bot, branch_target(bot, branch))
        posted = chosen(bot, conversation, arguments.prefix, context.comment)
    except GateError as error:
        choices = _choices(gate.proposals(context.conversation), context.command.name)
        context.reply.finish(joined(escape.inline(f"{refusal}: {error}."), choices))
        return None
    place, login = conversation.place, context.comment.author.login
    approval = Approval(id=posted.proposal.id, approver=login, here=arguments.here, branch=branch)
    if place.kind == "commit":
        approval.commit = str(place.id)
    elif place.kind == "issue" and branch:
        approval.issue = int(place.id)
    elif place.kind == "issue" and posted.proposal.target.branch != default:
        approval.branch = branch_issue.branch_of(bot.forge, bot.forge.issue(int(place.id))) or ""
    return posted, approval, arguments


def chosen(bot: Bot, conversation: Conversation, prefix: str, command: Comment) -> PostedProposal:
    """The proposal that a command means, when it gives only the start of an ID, or none.

    A whole ID names one patch for good. Anything less means what its writer saw. So it holds only if, by the
    forge's own clock, the comments that it could refer to have not changed since it was written.
    """
    if prefix:
        fitting = gate.matching(bot, conversation, prefix)
        involved = [] if len(prefix) == ID_LENGTH else [one.comment for one in fitting]
    else:
        fitting = [one for one in gate.proposals(conversation) if one.is_open]
        # One that has been closed since may be the one that was meant. A green build drops its proposal.
        markers = conversation.marked(ReplyMarker)
        involved = [own.comment for own in markers if own.marker.proposal or own.marker.green]
        # A reply to a proposal never means another one, which its writer may not have read.
        if here := [one for one in involved if one.shares_thread_with(command)]:
            fitting, involved = [one for one in fitting if one.comment in here], here
            if not fitting:
                raise GateError("no proposal is open in this thread")
    if not fitting:
        raise gate.not_found(prefix) if prefix else GateError("no proposal is open here")
    if len({one.proposal.id for one in fitting}) > 1 and len(prefix) < ID_LENGTH:
        raise GateError(f"several proposals {f'start with `{prefix}`' if prefix else 'are open'}")
    if not all(is_unchanged_since(comment, command, bot.forge.name) for comment in involved):
        if fitting[-1].proposal.state == "applied":
            raise GateError(f"proposal `{fitting[-1].proposal.id}` has been applied already")
        raise GateError("a proposal was posted or changed after your comment, so it may not be what you saw")
    return fitting[-1]


def is_unchanged_since(comment: Comment, command: Comment, forge: str) -> bool:
    """Whether the comment stood as it does now before the command was written."""
    if comment.updated == comment.created:
        # GitHub's times are whole seconds.
        return (comment.created, comment.id) < (command.created, command.id)
    # GitLab saves a note anew when it gets its first reply.
    is_reply = forge == "GitLab" and comment.shares_thread_with(command)
    if is_reply and abs(comment.updated - command.created) <= _SAME_MOMENT:
        return True
    return comment.updated < command.created


def _choices(proposals: Sequence[PostedProposal], command: str) -> str:
    """The open ones, each with the command that names it."""
    choices = list({one.proposal.id: one for one in proposals if one.is_open}.values())[-_MOST_CHOICES:]
    lines = [
        f"- `/{command} {one.proposal.id}` for [{escape.inline(one.proposal.title[:100])}]({one.comment.url})"
        for one in choices
    ]
    return "\n".join(["Open here:", *lines]) if lines else ""


def _moved_target(
    context: CommandContext, posted: PostedProposal, patch: str, arguments: Arguments
) -> Target | None:
    """The new head, if the patch must first be verified there."""
    bot, proposal = context.bot, posted.proposal
    target = proposal.target
    if proposal.state == "applied":
        return None
    if proposal.document:
        if not (lessons.line_in(patch) or bot.clone.patch_at(bot.clone.default, patch)):
            raise GateError(
                f"`{target.branch}` has changed, and this text no longer fits there. For a new proposal, "
                "write `/decide --follow-up adr` again"
            )
        return None
    if not (now := bot.current_head(target)):
        raise gate.moved(proposal, now)
    if arguments.head and arguments.head != now:
        raise GateError(f"the head is {now[:7]} now, not {arguments.head[:7]}")
    # An earlier try may have pushed it, and died before it could say so.
    if now == target.head or bot.clone.is_made_by(now, patch):
        return None
    moved = f"the head has moved from {target.head[:7]} to {now[:7]}"
    if not bot.clone.patch_at(now, patch):
        asking = wording.how_to_ask(bot.forge, target.shown_on.model_copy(update={"head": now}))
        raise GateError(f"{moved}, and the patch no longer applies there. For a new one, {asking}")
    if target.from_fork and bot.settings.sandbox.level == "off":
        raise GateError(f"{moved}, and a fork's code never runs with the sandbox off")
    if target.from_fork and not arguments.head:
        raise GateError(
            f"{moved}. A fork's code runs only when a maintainer names its head commit in full. "
            f"Read the change, then write `/apply {proposal.id} {now}`"
        )
    bot.require_solve_job()
    return target.model_copy(update={"head": now})


def _request_recheck(
    context: CommandContext, posted: PostedProposal, patch: str, target: Target, approval: Approval
) -> None:
    bot, proposal = context.bot, posted.proposal
    request = FixRequest(
        task=(proposal.asked or proposal.title) if proposal.task else "",
        jobs=proposal.failed_jobs,
        from_log=proposal.not_run,
        allow_test_edits=proposal.leeway.allow_test_edits,
        may_add_tests=proposal.leeway.may_add_tests,
        earlier_patch=patch,
        recheck=True,
    )
    work = fix_work(bot, target, request, None, failed=gate.failed_jobs(bot, posted))
    status = f"The head has moved, so the same patch is first checked again at {target.head[:7]}."
    send_request(bot, context.reply, target, work, status, approval=approval)
