"""The approval gate: finds posted proposals, checks what must hold before a push, and closes them."""

from dataclasses import dataclass
from typing import Literal

from ob1bot.bot import failures, sections
from ob1bot.bot.context import Bot
from ob1bot.bot.conversation import Conversation, amend
from ob1bot.bot.job_request import Approval
from ob1bot.bot.markers import BotComment, ReplyMarker, marked_body
from ob1bot.bot.proposal import (
    GateError,
    PatchProposal,
    Target,
    decode,
    fix_branches,
    intact_patch,
    named_patch,
    task_hash,
)
from ob1bot.forge.errors import tolerating
from ob1bot.forge.outgoing import outgoing
from ob1bot.forge.values import Place, PullRequest
from ob1bot.render import escape

TRAILER = "Proposed-on"
# Each costs two requests.
_MOST_APPROVED = 3


@dataclass(frozen=True)
class PostedProposal(BotComment[ReplyMarker]):
    proposal: PatchProposal

    @property
    def is_replaced(self) -> bool:
        """Whether its comment has gone on to a failure at a later head, and so no longer shows it."""
        return bool(self.marker.head) and self.marker.head != self.proposal.target.shown_on.head

    @property
    def is_open(self) -> bool:
        return self.proposal.state == "open" and not self.is_replaced


@dataclass(frozen=True)
class ApprovedFix:
    patch: str
    pull: PullRequest


def proposals(conversation: Conversation) -> list[PostedProposal]:
    """Oldest first. One that a person copied, marker and all, is not among them."""
    return [
        PostedProposal(own.comment, own.marker, own.marker.proposal)
        for own in conversation.marked(ReplyMarker)
        if own.marker.proposal
    ]


def earlier_patch(conversation: Conversation, head: str, task: str = "") -> str | None:
    """That of the last open proposal for the same task whose head has moved."""
    still_open = [one for one in proposals(conversation) if one.proposal.state == "open"]
    still_open = [one for one in still_open if not one.proposal.document]
    fitting = [
        one for one in still_open if one.proposal.task == task_hash(task) and one.proposal.target.head != head
    ]
    if not fitting:
        return None
    last = max(fitting, key=lambda one: one.comment.updated)
    return decode(last.proposal.encoded) or None


def approved_fix(bot: Bot, conversation: Conversation, branch: str) -> ApprovedFix | None:
    """A fix for this branch's failing CI that was applied, and whose pull request is still open."""
    applied = [one.proposal for one in proposals(conversation) if one.proposal.state == "applied"]
    fixes = [one for one in applied if one.target.branch == branch and not (one.task or one.document)]
    for proposal in reversed(fixes[-_MOST_APPROVED:]):
        for pull in fix_pulls(bot, proposal.id):
            if pull.state == "open":
                return ApprovedFix(decode(proposal.encoded), pull)
    return None


def fix_pulls(bot: Bot, proposal_id: str) -> list[PullRequest]:
    """Those that were opened for the proposal, in any state."""
    return [pull for branch in fix_branches(proposal_id) for pull in bot.forge.pulls_from(branch)]


def find(bot: Bot, conversation: Conversation, approval: Approval) -> PostedProposal:
    if approval.commit:
        conversation = Conversation(bot.forge, Place("commit", approval.commit))
    elif approval.issue:
        conversation = Conversation(bot.forge, Place("issue", approval.issue))
    if found := matching(bot, conversation, approval.id):
        return found[-1]
    raise not_found(approval.id)


def matching(bot: Bot, conversation: Conversation, prefix: str) -> list[PostedProposal]:
    """Those with an ID that starts so, oldest first. One that was superseded yields to any other."""
    repository = bot.forge.repository.path
    found = [
        one
        for one in proposals(conversation)
        if any(name.startswith(prefix) for name in one.proposal.ids(repository))
    ]
    names = {name for one in found if not one.proposal.superseded_by for name in one.proposal.ids(repository)}
    return [one for one in found if not (one.proposal.superseded_by and one.proposal.id in names)]


def not_found(name: str) -> GateError:
    return GateError(f"there is no proposal `{name}` here. A later one may have replaced it")


def failed_jobs(bot: Bot, posted: PostedProposal) -> list[failures.JobFailure]:
    """Those of the head on which it was proposed, which is where a patch might fix them."""
    run = None
    if posted.marker.ci_run and not posted.is_replaced:
        # GitLab does not list a pipeline for merged results under the head.
        with tolerating(404):
            run = bot.forge.run(posted.marker.ci_run)
    status = failures.ci_status(bot.forge, posted.proposal.target.shown_on.head, run)
    return failures.fixable(failures.read_logs(bot.forge, status.failed))


def approved_patch(bot: Bot, posted: PostedProposal, approval: Approval) -> str:
    """The patch that the approver was shown. Whether the head has moved is for the push to check."""
    proposal, forge = posted.proposal, bot.forge
    target = proposal.target
    if proposal.superseded_by:
        raise GateError(f"this proposal was superseded by `{proposal.superseded_by[:16]}`")
    if proposal.state == "rejected":
        raise GateError("this proposal was rejected")
    if not posted.is_replaced:
        patch = intact_patch(forge.repository.path, proposal, posted.text)
    elif approval.was_shown:
        # CI failed at the new head while the patch was being verified there.
        patch = named_patch(forge.repository.path, proposal)
    else:
        raise GateError(
            f"the head has moved from {target.shown_on.head[:7]} to {posted.marker.head[:7]}, where CI "
            "failed too, and the comment no longer shows this patch. Approve what it proposes there"
        )
    if not patch:
        raise GateError("the comment was edited, and no longer shows the patch that this ID names")
    _check_target(bot, posted, approval)
    if approval.here and (target.from_fork or not target.pull):
        raise GateError(f"`--here` works only for a {forge.pull_noun} from a branch of this repository")
    if approval.here and target.branch == forge.repository.default_branch:
        raise GateError("`--here` never commits to the default branch")
    return patch


def check_fit(
    bot: Bot, proposal: PatchProposal, markdown: str, marker: ReplyMarker, spare_chars: int
) -> None:
    """What `/apply` will ask of the comment must hold for the comment as it would be posted."""
    forge, body = bot.forge, marked_body(marker | ReplyMarker(proposal=proposal), markdown)
    if len(body) + spare_chars > forge.body_limit:
        raise GateError("it is too large to show in a comment")
    if not intact_patch(forge.repository.path, proposal, outgoing(body, forge.body_limit)):
        raise GateError("a comment cannot show it unaltered")


def moved(proposal: PatchProposal, now: str | None) -> GateError:
    if not now:
        return GateError("its branch is gone")
    if proposal.state == "applied":
        return GateError("it was applied earlier, and the head has moved on since")
    return GateError(
        f"the head has moved from {proposal.target.head[:7]} to {now[:7]} in the meantime. "
        "Approve it again to have the patch verified there"
    )


def refusal(error: GateError) -> str:
    return escape.inline(f"Not applied: {error}.")


def close(
    bot: Bot,
    posted: PostedProposal,
    state: Literal["applied", "rejected"],
    headline: str,
    commit: str | None = None,
    *,
    superseded_by: str = "",
) -> None:
    """Mark every comment that holds the proposal, as it is now: another run may have taken one over."""
    for one in proposals(Conversation(bot.forge, posted.comment.place)):
        if one.proposal.id == posted.proposal.id and one.proposal.state == "open":
            is_shown = intact_patch(bot.forge.repository.path, one.proposal, one.text)
            text = _closed(one.text, headline) if is_shown else one.text
            changes = {"state": state, "commit": commit, "superseded_by": superseded_by}
            closed = one.proposal.model_copy(update=changes)
            amend(bot.forge, one, text, ReplyMarker(proposal=closed))


def _closed(markdown: str, headline: str) -> str:
    """A proposal's comment with a new headline, and without its commands."""
    return sections.with_headline(sections.replaced(markdown, "commands", ""), headline)


def _check_target(bot: Bot, posted: PostedProposal, approval: Approval) -> None:
    """The ID does not cover the branch, so the forge is asked for it."""
    target, place, forge = posted.proposal.target, posted.comment.place, bot.forge
    if posted.proposal.document:
        allowed = target == Target(head=target.head, branch=forge.repository.default_branch)
    elif place.kind != "pull":
        branches = (forge.repository.default_branch, approval.branch)
        allowed = target.pull is None and not target.from_fork and target.branch in branches
    elif (pull := forge.pull(int(place.id))).state != "open":
        raise GateError(f"this {forge.pull_noun} is {pull.state}")
    elif target.seen_on:
        allowed = (target.pull, target.branch, target.from_fork) == (None, pull.target, False)
    else:
        allowed = (target.pull, target.branch, target.from_fork) == (pull.number, pull.branch, pull.from_fork)
    if not allowed:
        raise GateError("the comment was edited, and names another branch")


def trailer(place: Place) -> str:
    """The line of a fix's commit message that leads back to its proposal."""
    return f"{TRAILER}: {place.kind} {place.id}"
