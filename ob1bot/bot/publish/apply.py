"""Pushes an approved patch and opens its pull request. Every step is harmless when repeated."""

import contextlib

from ob1bot.bot import gate, lessons
from ob1bot.bot.context import Bot
from ob1bot.bot.conversation import Conversation
from ob1bot.bot.gate import PostedProposal
from ob1bot.bot.job_request import Approval
from ob1bot.bot.proposal import GateError, PatchProposal, Target, fix_branches, is_fix_branch
from ob1bot.bot.publish import comments
from ob1bot.bot.publish.commit import CommitRefusedError, new_commit, push, subject_of
from ob1bot.bot.publish.guards import apply_guards
from ob1bot.bot.publish.recheck import Recheck, rechecked
from ob1bot.bot.publish.suggestions import suggest
from ob1bot.core.errors import ExitCode, GitError
from ob1bot.core.text import joined
from ob1bot.forge.values import PullRequest
from ob1bot.git.sources import change_from
from ob1bot.render import escape

_RECENT_PULLS = 100


def apply_proposal(
    bot: Bot, conversation: Conversation, approval: Approval, recheck: Recheck | None = None
) -> tuple[str, ExitCode]:
    """The answer to `/apply`. The gate's no is an answer; the forge's no leaves the job undone."""
    try:
        posted = gate.find(bot, conversation, approval)
        return _apply(bot, conversation, posted, approval, recheck), ExitCode.DONE
    except GateError as error:
        bot.log.note(f"Not applied: {error}.")
        is_by_forge = isinstance(error, CommitRefusedError)
        return gate.refusal(error), ExitCode.NOT_DONE if is_by_forge else ExitCode.DONE


def _apply(
    bot: Bot, conversation: Conversation, posted: PostedProposal, approval: Approval, recheck: Recheck | None
) -> str:
    forge, proposal = bot.forge, posted.proposal
    target = proposal.target
    text = gate.approved_patch(bot, posted, approval)
    approved = f"Approved by {escape.code(approval.approver)}"
    if not target.from_fork and not approval.here and (earlier := _earlier_pulls(bot, proposal)):
        link = comments.link_to(forge, earlier[0])
        gate.close(bot, posted, "applied", f"{approved}: see {link}", earlier[0].head)
        return f"This proposal is in {link}, which is {earlier[0].state}."

    # All lessons go to the same lines, so two pull requests with one each would conflict.
    joins = _open_lessons(bot, target) if proposal.document and lessons.line_in(text) else None
    if proposal.document:
        proposal, text = _document_on_tip(bot, proposal, text, joins.branch if joins else target.branch)
    elif recheck:
        proposal = rechecked(bot, proposal, text, recheck)
    target = proposal.target
    guarded = apply_guards(bot, target.head, text, proposal.leeway, proposal.checks)
    if (judgement := guarded.verdict.judgement) and proposal.verified:
        # The settings or the guards have changed since it was proposed.
        proposal = proposal.model_copy(update={"verified": False, "judgement": judgement, "reason": ""})
    commit = new_commit(bot, proposal, guarded.patch.text, posted.comment.place, approval.approver)
    if (now := bot.current_head(target)) != target.head:
        if not (now and bot.clone.is_made_by(now, text)):
            raise gate.moved(proposal, now)
        gate.close(bot, posted, "applied", f"{approved}: committed as {now[:7]}", now)
        return f"{escape.code(target.branch)} holds this patch already, as {now[:7]}."
    again = (
        f"The head had moved, so the same patch was checked again at {target.head[:7]}." if recheck else ""
    )
    if target.from_fork:
        return joined(suggest(bot, conversation, proposal, guarded.patch), again)
    if joins:
        pushed = push(bot, proposal, commit, target.branch, target.head)
        link = comments.link_to(forge, joins)
        gate.close(bot, posted, "applied", f"{approved}: see {link}", pushed)
        return f"Added it to {link}, which changes the same file."
    if approval.here:
        if target.pull and forge.queue_entry(target.pull):
            raise GateError(f"this {forge.pull_noun} is in the {forge.queue_noun}, which a push would upset")
        pushed = push(bot, proposal, commit, target.branch, target.head)
        gate.close(bot, posted, "applied", f"{approved}: committed as {pushed[:7]}", pushed)
        notice = comments.no_ci_notice(forge, "push another commit, or approve the waiting runs")
        committed = f"Committed {pushed[:7]} to {escape.code(target.branch)}."
        return joined(committed, again, _grading_notice(proposal), notice)
    branch = _free_branch(bot, posted.proposal.id)
    pushed = push(bot, proposal, commit, branch, None)
    body = comments.pull_body(forge, proposal, approval.approver, posted.comment.url)
    pull = forge.open_pull(branch, target.branch, subject_of(proposal), body)
    link = comments.link_to(forge, pull)
    gate.close(bot, posted, "applied", f"{approved}: see {link}", pushed)
    bot.log.note(f"Opened {pull.url}.")
    # The pull request says so too. It is worth repeating only where CI is to grade the patch.
    grading = _grading_notice(proposal)
    notice = grading and comments.no_ci_notice(forge, comments.REOPEN.format("that"))
    return joined(f"Opened {link} against {escape.code(target.branch)}.", again, grading, notice)


def _earlier_pulls(bot: Bot, proposal: PatchProposal) -> list[PullRequest]:
    """Its own, and any open one that the same patch got at an earlier head."""
    ids = proposal.ids(bot.forge.repository.path)
    own, *others = (gate.fix_pulls(bot, name) for name in ids)
    return own or [pull for pulls in others for pull in pulls if pull.state == "open"]


def _open_lessons(bot: Bot, target: Target) -> PullRequest | None:
    """The bot's pull request with earlier lessons and nothing else, if it can still take a commit."""
    forge = bot.forge
    for pull in forge.recent_pulls(_RECENT_PULLS):
        is_ours = is_fix_branch(pull.branch) and not pull.from_fork and pull.author.login == forge.me
        if not (is_ours and pull.state == "open" and pull.target == target.branch):
            continue
        # Its branch may have been deleted a moment ago.
        with contextlib.suppress(GitError):
            base, _ = bot.clone.fetch_pull(pull)
            paths = [file.path for file in change_from(bot.clone.root, base, pull.head).diff.files]
            if lessons.is_guidance(paths) and not forge.queue_entry(pull.number):
                return pull
    return None


def _document_on_tip(bot: Bot, proposal: PatchProposal, patch: str, branch: str) -> tuple[PatchProposal, str]:
    """No evidence ties it to the old tip. A lesson's line goes below those that have come since."""
    tip = bot.forge.remote.tip(bot.clone.root, branch)
    if not (tip and bot.clone.fetch_commit(tip)):
        raise gate.moved(proposal, None)
    if line := lessons.line_in(patch):
        patch = bot.clone.patch_that_writes(tip, lessons.file_with(bot.clone, tip, line)).text
    if not patch:
        raise GateError(f"`{branch}` holds this line already")
    return proposal.model_copy(update={"target": Target(head=tip, branch=branch)}), patch


def _free_branch(bot: Bot, proposal_id: str) -> str:
    """Git cannot hold both `ob1bot` and `ob1bot/…`. Once the other name is taken for that, it stays."""
    usual, other = fix_branches(proposal_id)
    remote, root = bot.forge.remote, bot.clone.root
    return other if remote.tip(root, "ob1bot") or remote.tip(root, other) else usual


def _grading_notice(proposal: PatchProposal) -> str:
    if proposal.verified or proposal.document:
        return ""
    return "Once CI has run on it, the proposal will show the result."
