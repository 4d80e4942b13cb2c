"""Gives a proposal whose head has moved the evidence from the new head, or refuses it."""

from dataclasses import dataclass

from ob1bot.bot.context import Bot
from ob1bot.bot.proposal import GateError, PatchProposal
from ob1bot.bot.publish.propose import is_verified, left_out
from ob1bot.bot.work import SolveResult
from ob1bot.fix.result import FixResult
from ob1bot.render import fix


@dataclass(frozen=True)
class Recheck:
    head: str
    solved: SolveResult


def rechecked(bot: Bot, proposal: PatchProposal, patch: str, recheck: Recheck) -> PatchProposal:
    """The proposal for the new head, with the new evidence. It never claims more than it did before."""
    solved, result = recheck.solved, recheck.solved.fix
    before, now = proposal.target.head[:7], recheck.head[:7]
    if solved.error or not result:
        why: str | None = f"it could not be checked there. {solved.error}"
    elif solved.withheld:
        why = solved.withheld
    else:
        why = _why_not_passed(proposal, result) or _why_another_patch(bot, recheck.head, patch, result)
    if why or not result:
        raise GateError(f"the head has moved from {before} to {now}, and {str(why)[:1000].rstrip('.')}")
    # The solve job's reason would call it verified.
    reason = "" if result.verified and not proposal.verified else result.reason[:500]
    evidence = {
        "target": proposal.target.model_copy(update={"head": recheck.head}),
        "reason": f"It was proposed for {before}, and checked again at {now}. {reason}".strip(),
        "provenance": fix.provenance(result)[:500],
        "checks": result.checks,
        "left_out": left_out(result),
    }
    return proposal.model_copy(update=evidence)


def _why_not_passed(proposal: PatchProposal, result: FixResult) -> str | None:
    if result.status == "passing":
        return "the checks pass there without the patch, so it has nothing left to fix"
    if not result.not_run and (failed := [one.name for one in result.checks if one.failed_after]):
        return f"the patch no longer passes there: `{failed[0][:200]}` fails with it"
    if not result.patch or result.status not in ("fixed", "needs-human"):
        rejected = next((one.rejected for one in result.candidates if one.rejected), None)
        return f"the patch does not hold there: {rejected or result.reason}"
    if result.not_run and not proposal.not_run:
        return f"the failed check could not be run with the patch there. {result.reason}"
    if result.judgement and not proposal.judgement:
        return f"the patch needs a person's judgement there. {result.judgement[0]}"
    if proposal.verified and not is_verified(result):
        return f"the patch is no longer verified there. {result.reason}"
    return None


def _why_another_patch(bot: Bot, head: str, patch: str, result: FixResult) -> str | None:
    """Tested on a merge, a patch comes back with other line numbers. So what it does is compared."""
    if not bot.clone.fetch_commit(head):
        return "the forge no longer has that commit"
    shown, checked = bot.clone.patch_at(head, patch), bot.clone.patch_at(head, result.patch or "")
    if shown and checked and shown.changes == checked.changes:
        return None
    return "what was checked there is not the patch that was shown"
