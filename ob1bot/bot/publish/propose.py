"""Turns the solve job's result into a proposal, or into the reason why there is none."""

import unicodedata

from ob1bot.bot import failures, gate
from ob1bot.bot.context import Bot
from ob1bot.bot.conversation import Conversation
from ob1bot.bot.failures import JobFailure
from ob1bot.bot.job_request import JobRequest
from ob1bot.bot.markers import ReplyMarker
from ob1bot.bot.proposal import (
    GateError,
    Leeway,
    PatchProposal,
    encode,
    proposal_id,
    task_hash,
    why_unshowable,
)
from ob1bot.bot.publish import comments, revisions
from ob1bot.bot.publish.guards import GuardedPatch, apply_guards
from ob1bot.bot.work import SolveResult
from ob1bot.core.redact import MASK
from ob1bot.core.text import capitalized, joined, listed
from ob1bot.fix.result import FixResult
from ob1bot.forge.values import PullRequest
from ob1bot.render import fix

# For the warnings and the footer, and for what later edits add.
_SPARE_CHARS = 8000
_MOST_CAUTIONS, _MOST_ITEMS = 12, 8


def outcome(
    bot: Bot,
    conversation: Conversation,
    request: JobRequest,
    solved: SolveResult,
    failed: list[JobFailure],
    marker: ReplyMarker,
) -> tuple[str, PatchProposal | None]:
    request = request.for_base() if solved.for_base else request
    result, target = solved.fix, request.target
    assert result
    has_patch = result.patch or solved.withheld
    if result.status != "fixed" and not (result.status == "needs-human" and has_patch):
        return comments.unfixed(bot.forge, request, result, failed), None
    try:
        if why := solved.withheld or why_unshowable(result.patch or "\n"):
            raise GateError(why)
        proposal = _proposal(bot, request, result, failed)
        jobs = failures.jobs_section(failed, beside_patch=True)
        if pull := _pull_that_holds_it(bot, conversation, request, result):
            return comments.awaiting_merge(bot.forge, proposal, jobs, pull), None
        proposal = revisions.linked(bot, conversation, request, result, proposal)
        text = comments.proposed(bot.forge, proposal, result, jobs, bot.current_head(target))
        gate.check_fit(bot, proposal, text, marker, _SPARE_CHARS)
    except GateError as error:
        return comments.withheld(target, failed, str(error)), None
    return joined(text, comments.details(result)), proposal


def _pull_that_holds_it(
    bot: Bot, conversation: Conversation, request: JobRequest, result: FixResult
) -> PullRequest | None:
    """The open pull request of the earlier patch, if that has been approved already and still works."""
    if result.winner != "earlier":
        return None
    approved = gate.approved_fix(bot, conversation, request.target.branch)
    return approved.pull if approved and approved.patch == request.fix.earlier_patch else None


def _proposal(bot: Bot, request: JobRequest, result: FixResult, failed: list[JobFailure]) -> PatchProposal:
    fix_request, head, patch = request.fix, request.target.head, result.patch or ""
    if not result.not_run and any(one.failed_after for one in result.checks):
        raise GateError("a check fails with it")
    leeway = Leeway(allow_test_edits=fix_request.allow_test_edits, may_add_tests=fix_request.allows_new_tests)
    guarded = apply_guards(bot, head, patch, leeway, result.checks, fix_request.replay)
    judgement = _judgement(result, guarded)
    verified = is_verified(result) and not judgement
    return PatchProposal(
        id=proposal_id(request.repository, head, patch),
        target=request.target,
        encoded=encode(patch),
        task=task_hash(fix_request.task),
        asked=fix_request.instruction[: revisions.MOST_ASKED_CHARS],
        title=result.subject[:200] or request.subject or _plain_title(guarded.patch.paths, fix_request.task),
        leeway=leeway,
        verified=verified,
        # The solve job's reason would call it verified.
        reason="" if result.verified and not verified else result.reason[:500],
        provenance=fix.provenance(result)[:500],
        cautions=_cautions(bot, result, guarded),
        checks=result.checks,
        judgement=_first_of(judgement, 1200),
        not_run=result.not_run,
        left_out=left_out(result),
        failed=[name[:200] for name in result.failed[:_MOST_ITEMS]],
        failed_jobs=[each.job.name for each in failed][:_MOST_ITEMS] or fix_request.jobs[:_MOST_ITEMS],
    )


def is_verified(result: FixResult) -> bool:
    """The solve job's word counts only beside a check that ran with the patch."""
    was_run = not result.not_run and result.tier != "syntax" and any(check.after for check in result.checks)
    return result.verified and was_run


def left_out(result: FixResult) -> list[str]:
    return _first_of([f"{each.name[:120]}: {each.reason}" for each in result.left_out], 300)


def _plain_title(paths: list[str], task: str) -> str:
    files = listed(paths, 1)
    return f"Fix {files}" if task else f"Fix the failing checks in {files}"


def _judgement(result: FixResult, guarded: GuardedPatch) -> list[str]:
    """Our own reasons come first. The solve job can add to them, and never take one away."""
    reasons = list(dict.fromkeys([*guarded.verdict.judgement, *result.judgement]))
    is_unexplained = result.status == "needs-human" and not (reasons or result.not_run)
    return [result.reason] if is_unexplained else reasons


def _first_of(items: list[str], most_chars: int) -> list[str]:
    """The last one stays too, as that is where a model's reason is."""
    hidden = len(items) - _MOST_ITEMS - 1
    kept = [*items[:_MOST_ITEMS], f"({hidden} more)", items[-1]] if hidden > 1 else items
    return [item[:most_chars] for item in kept]


def _cautions(bot: Bot, result: FixResult, guarded: GuardedPatch) -> list[str]:
    # The line on tests is our own finding, whatever the solve job says, and speaks for their flags.
    on_tests = guarded.verdict.test_flags | result.test_flags
    flags = [flag for flag in dict.fromkeys([*guarded.verdict.flags, *result.flags]) if flag not in on_tests]
    if unseen := _invisible_additions(guarded.patch.text):
        flags.insert(0, f"Its added lines hold invisible characters: {', '.join(unseen)}.")
    if guarded.patch.text != result.patch:
        flags.append(f"Where it shows {MASK}, the file holds a secret. `/apply` keeps the real value.")
    changes_workflow = any(path.startswith(".github/workflows/") for path in guarded.patch.paths)
    if changes_workflow and comments.has_default_token(bot.forge):
        flags.insert(0, f"{comments.NO_WORKFLOW_PUSH}.")
    own = {"test_edits": guarded.verdict.test_edits, "test_flags": {}, "flags": flags}
    cautions = fix.cautions(result.model_copy(update=own))
    hidden = [f"There are {len(cautions) - _MOST_CAUTIONS} more notes."] if cautions[_MOST_CAUTIONS:] else []
    return [capitalized(text[:600]) for text in cautions[:_MOST_CAUTIONS]] + hidden


def _invisible_additions(patch: str) -> list[str]:
    added = set("".join(line for line in patch.split("\n") if line.startswith("+")))
    return [f"U+{ord(char):04X}" for char in sorted(added) if unicodedata.category(char) == "Cf"]
