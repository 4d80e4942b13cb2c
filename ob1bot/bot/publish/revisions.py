"""Works out which proposals a new one takes the place of, and closes them once it is posted."""

from ob1bot.bot import gate
from ob1bot.bot.context import Bot
from ob1bot.bot.conversation import Conversation
from ob1bot.bot.gate import PostedProposal
from ob1bot.bot.job_request import JobRequest
from ob1bot.bot.markers import BotComment, ReplyMarker
from ob1bot.bot.proposal import GateError, PatchProposal, paths_in, task_hash
from ob1bot.core.text import joined
from ob1bot.fix.request import FixRequest
from ob1bot.fix.result import FixResult

MOST_ASKED_CHARS = 2000
_MOST_EARLIER_HEADS = 5


def linked(
    bot: Bot, conversation: Conversation, request: JobRequest, result: FixResult, proposal: PatchProposal
) -> PatchProposal:
    """The proposal, with what it takes over from earlier ones."""
    fix, proposal = request.fix, proposal.model_copy()
    same = [one for one in gate.proposals(conversation) if _has_same_patch(one.proposal, proposal)]
    replaced = list(same)
    for earlier in (one.proposal for one in same):
        proposal.asked = proposal.asked or earlier.asked
        # An approval of the earlier one must not get less evidence, or a fork's commit that it did not name.
        if (proposal.verified or not earlier.verified) and not proposal.target.from_fork:
            heads = [*proposal.earlier_heads, *earlier.earlier_heads, earlier.target.head]
            proposal.earlier_heads = list(dict.fromkeys(heads))[-_MOST_EARLIER_HEADS:]
    if fix.revises and _is_revision(bot, fix, result, proposal.target.head):
        replaced += gate.matching(bot, conversation, request.revises)
        proposal.asked = joined(fix.revises.asked[: MOST_ASKED_CHARS // 2], fix.revises.instruction)
        proposal.asked = proposal.asked[:MOST_ASKED_CHARS]
        if result.patch == fix.revises.patch:
            proposal.cautions = ["The model left the earlier patch as it was.", *proposal.cautions]
    elif fix.revises and proposal.target.seen_on:
        raise GateError("it is no revision of the fix for the base. For another task, write `/fix --new`")
    elif fix.revises:
        # Or the next failure would try it as the fix.
        proposal.task = task_hash(fix.instruction)
    names = (one.proposal.id for one in replaced if one.is_open and one.proposal.id != proposal.id)
    proposal.supersedes = list(dict.fromkeys(names))
    return proposal


def supersede(bot: Bot, conversation: Conversation, own: BotComment[ReplyMarker]) -> None:
    """Harmless when repeated."""
    proposal = own.marker.proposal
    if not (proposal and PostedProposal(own.comment, own.marker, proposal).is_open):
        return
    headline = f"Superseded by [proposal {proposal.id}]({own.comment.url})"
    for earlier in gate.proposals(conversation):
        if earlier.is_open and earlier.proposal.id in proposal.supersedes:
            gate.close(bot, earlier, "rejected", headline, superseded_by=proposal.id)


def _has_same_patch(earlier: PatchProposal, new: PatchProposal) -> bool:
    is_same = (earlier.encoded, earlier.target.branch) == (new.encoded, new.target.branch)
    return is_same and earlier.id != new.id and earlier.state != "rejected" and not earlier.document


def _is_revision(bot: Bot, fix: FixRequest, result: FixResult, head: str) -> bool:
    """The model's word, or else what the two patches show. In doubt, both proposals stay open."""
    assert fix.revises and result.patch
    if result.is_revision is not None:
        return result.is_revision
    old, new = bot.clone.patch_at(head, fix.revises.patch), bot.clone.patch_at(head, result.patch)
    if old and new and set(old.changes) < set(new.changes):
        # Any task on a red build needs the fix as well.
        return False
    fixes_the_same = bool(fix.jobs) or not fix.task
    return fixes_the_same or not set(paths_in(fix.revises.patch)).isdisjoint(paths_in(result.patch))
