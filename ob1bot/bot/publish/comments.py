"""The text of a proposal, of its pull request, and of the comment that says why there is none."""

from ob1bot.bot import failures, sections
from ob1bot.bot.events import in_own_pipeline
from ob1bot.bot.failures import JobFailure
from ob1bot.bot.job_request import JobRequest
from ob1bot.bot.proposal import PatchProposal, Target, patch_block
from ob1bot.bot.wording import NEXT_STEP, how_to_ask, how_to_ask_from_log, how_to_name
from ob1bot.core.text import joined
from ob1bot.fix.result import Blame, FixResult
from ob1bot.forge.protocol import Forge
from ob1bot.forge.values import ACTIONS_LOGIN, PullRequest
from ob1bot.render import escape, fix
from ob1bot.render.common import bullets, folded, table

REOPEN = "close and reopen {} pull request, or approve its waiting runs"
NO_WORKFLOW_PUSH = (
    "the bot's token cannot push workflow files. Save the patch and `git apply` it, "
    "or give the bot the token of a GitHub App with the permission `workflows: write`"
)
_NOT_RUN = "The failed check was not run with this patch. Only the project's own CI can grade it."
_HEADLINES = {
    "failing": "FAILING: no fix was found for {}",
    "passing": "Nothing to fix at {}",
    "flaky": "The failure at {} is flaky",
    "not-reproduced": "The failure at {} was not reproduced",
    "needs-human": "The failure at {} needs a person",
    "cannot-run": "The checks cannot run at {}",
}


def proposed(
    forge: Forge, proposal: PatchProposal, result: FixResult, failed_jobs: str, now: str | None
) -> str:
    """All that an approver must see. `now` is the branch's present head."""
    assert result.patch
    return joined(
        sections.headline(_headline(proposal)),
        _for_base(proposal),
        _caveats(proposal),
        _cautions(proposal.cautions),
        _supersedes(proposal),
        failed_jobs,
        _cause(result.blame),
        _model_explanation(result),
        patch_block(result.patch),
        _evidence(proposal),
        sections.section("commands", NEXT_STEP + _next_step(forge, proposal, now)),
    )


def awaiting_merge(forge: Forge, proposal: PatchProposal, failed_jobs: str, pull: PullRequest) -> str:
    """For a failure whose patch needs no second approval."""
    link, asking = link_to(forge, pull), how_to_ask(forge, proposal.target)
    return joined(
        sections.headline(
            f"CI fails at {proposal.target.head[:7]}, and the approved patch is not merged yet"
        ),
        _caveats(proposal),
        failed_jobs,
        _evidence(proposal),
        f"{NEXT_STEP}it is in {link}, so merge that. For another patch, {asking}.",
    )


def link_to(forge: Forge, pull: PullRequest) -> str:
    return f"[{forge.pull_noun} {pull.number}]({pull.url})"


def _cause(blame: Blame | None) -> str:
    if not blame:
        return ""
    places = ", ".join(escape.code(f"{hunk.path}:{hunk.line}") for hunk in blame.hunks[:20])
    if blame.base_fails or blame.rest_fails or not blame.smallest or not places:
        return f"{escape.inline(fix.blame_sentence(blame))} {places}".strip()
    edits = f"edits at {places} together break" if blame.hunks[1:] else f"edit at {places} breaks"
    return f"**Cause:** the {edits} the check. The base does not fail in this way."


def _model_explanation(result: FixResult) -> str:
    """Unlike the rest of the comment, a model's words rest on no run."""
    words = escape.paragraphs(result.explanation[:3100])
    if not words or result.stage == "fixers":
        return words
    return "\n".join(f"> {line}".rstrip() for line in ("*The model says:*", *words.split("\n")))


def details(result: FixResult) -> str:
    """What may be cut off where a comment is too long."""
    hunks = fix.blamed_hunks(result.blame) if result.blame else []
    # A lone winner is named with the evidence.
    rows = fix.candidate_rows(result) if result.candidates[1:] or not result.winner else []
    folds = {
        "What failed": escape.fenced(result.failure) if result.failure else "",
        "What broke it": joined(*hunks),
        "The review of this patch": bullets(fix.finding_lines(result)),
        "Candidates": table(fix.CANDIDATE_HEADINGS, rows) if rows else "",
        "The nearest attempt (FAILING, not a fix)": patch_block(result.attempt.patch)
        if result.attempt
        else "",
    }
    return joined(*(folded(title, body) for title, body in folds.items() if body))


def pull_body(forge: Forge, proposal: PatchProposal, approver: str, source_url: str) -> str:
    target = proposal.target
    background = "where it came from" if proposal.document else "the diagnosis"
    return joined(
        _caveats(proposal),
        _cautions(proposal.cautions),
        f"{escape.code(approver)} approved {_kind(proposal).lower()} for {escape.code(target.branch)} at "
        f"{target.head[:7]}. [Proposal {proposal.id}]({source_url}) shows {background}.",
        _evidence(proposal),
        no_ci_notice(forge, REOPEN.format("this")),
    )


def has_default_token(forge: Forge) -> bool:
    return forge.me == ACTIONS_LOGIN


def no_ci_notice(forge: Forge, remedy: str) -> str:
    if not has_default_token(forge):
        return ""
    return (
        f"A push by the default Actions token starts no CI. To run it, {remedy}. "
        "With a GitHub App's token, it starts by itself."
    )


def _kind(proposal: PatchProposal) -> str:
    if proposal.document:
        return "This text"
    return "A verified fix" if proposal.verified else "An unverified patch"


def _headline(proposal: PatchProposal) -> str:
    waiting = f"for {proposal.target.head[:7]} awaits approval"
    if proposal.not_run:
        return f"A patch {waiting}, and was not run"
    if proposal.judgement:
        return f"A patch {waiting}, and needs your judgement"
    return f"{_kind(proposal)} {waiting}"


def _for_base(proposal: PatchProposal) -> str:
    branch = escape.code(proposal.target.branch)
    return f"**It is for {branch}**, which fails in the same way." if proposal.target.seen_on else ""


def _caveats(proposal: PatchProposal) -> str:
    not_run = f"**Not run:** {_NOT_RUN}" if proposal.not_run else ""
    return joined(not_run, _titled("Why a person must judge it", proposal.judgement))


def _titled(title: str, items: list[str]) -> str:
    return f"**{title}:**\n{bullets(items)}" if items else ""


def _evidence(proposal: PatchProposal) -> str:
    rows = fix.check_rows(proposal.checks)
    return joined(
        table(fix.CHECK_HEADINGS, rows) if rows else "",
        _titled("Left out", proposal.left_out),
        escape.inline(f"{proposal.reason} {proposal.provenance}"),
    )


def _cautions(cautions: list[str]) -> str:
    return "\n".join(f"- ⚠️ **{escape.inline(caution)}**" for caution in cautions)


def _next_step(forge: Forge, proposal: PatchProposal, now: str | None) -> str:
    if not now:
        return "the branch is gone, so this cannot be applied."
    commands = _commands(forge, proposal)
    if now == proposal.target.head:
        return commands
    how = f"`/apply {now}`" if proposal.target.from_fork else "`/apply`"
    return f"{commands} The head has moved to {now[:7]}, so {how} first checks the patch again there."


def _commands(forge: Forge, proposal: PatchProposal) -> str:
    target, noun, name = proposal.target, forge.pull_noun, proposal.id
    shown_on = target.shown_on
    if not (shown_on.pull or shown_on.issue) or (shown_on.issue and in_own_pipeline()):
        # A comment where this one stands would start no job.
        is_default = shown_on.branch == forge.repository.default_branch
        which = name if is_default else f"{name} --branch {shown_on.branch}"
        where = f"a {noun}" if in_own_pipeline() else f"an issue or a {noun}"
        return (
            f"on {where}, {escape.code(f'/apply {which}')} opens a {noun} with it, "
            f"and {escape.code(f'/reject {which}')} closes it."
        )
    if target.from_fork:
        applying = (
            "the bot cannot push to a fork. Its author can save the patch and `git apply` it, "
            "or `/apply` posts it as suggestions"
        )
    elif target.pull:
        applying = f"`/apply` opens a {noun} with it, `/apply --here` commits it to this branch"
    else:
        applying = f"`/apply` opens a {noun} with it against {escape.code(target.branch)}"
    fix_command = f"/fix {target.head}" if target.from_fork else "/fix"
    revising = f" `{fix_command}` with an instruction revises it."
    then = " Then start the job `ob1bot-commands`." if in_own_pipeline() else ""
    return f"{applying}, and `/reject` closes it.{revising}{then} {how_to_name(name)}"


def _supersedes(proposal: PatchProposal) -> str:
    names = ", ".join(map(escape.code, proposal.supersedes))
    return f"It supersedes proposal {names}." if names else ""


def unfixed(forge: Forge, request: JobRequest, result: FixResult, failed: list[JobFailure]) -> str:
    headline, reason, step = _explained(forge, request, result)
    rows = [row[:2] for row in fix.check_rows(result.checks)]
    differs_from_ci = result.unreplayable or result.status in ("not-reproduced", "cannot-run")
    return joined(
        sections.headline(headline.format(request.target.head[:7])),
        failures.jobs_section(failed),
        _cause(result.blame),
        reason,
        *fix.caveat_sections(result),
        _model_explanation(result),
        table(("Check", "In the bot's job"), rows) if rows else "",
        escape.inline(fix.provenance(result)),
        step and NEXT_STEP + step,
        failures.excerpts(failed) if differs_from_ci else "",
        details(result),
    )


def withheld(target: Target, failed: list[JobFailure], why: str) -> str:
    reason = escape.inline(f"A patch was written, but is not proposed: {why[:1000]}.")
    headline = sections.headline(f"No fix is proposed for {target.head[:7]}")
    return joined(headline, failures.jobs_section(failed), reason)


def _explained(forge: Forge, request: JobRequest, result: FixResult) -> tuple[str, str, str]:
    """The headline, the reason and the next step. The engine's own advice is for the command line."""
    fix_request, target = request.fix, request.target
    headline, reason = _HEADLINES[result.status], escape.paragraphs(result.reason[:2000])
    if result.unreplayable and not fix_request.from_log:
        step = how_to_ask_from_log(forge, target)
        return "The failure at {} cannot be replayed", "No model was called.", step
    if result.status == "needs-human":
        step = f"if you agree, {how_to_ask(forge, target, '/fix --allow-test-edits')}."
        return headline, "The model holds that the test is wrong, and not the code.", step
    if result.status == "cannot-run" and result.tier == "syntax":
        return headline, "No checks were found.", "list them under `checks` in the default branch's settings."
    if result.status != "failing" or result.stopped:
        return headline, reason, ""
    if fix_request.spend != "yes" and result.blame and result.blame.base_fails:
        step = f"fix the base first. To have a fix tried anyway, {how_to_ask(forge, target)}."
        return "CI fails at {}, and on its base too", "", step
    if request.why_no_model:
        return "CI fails at {}", escape.inline(request.why_no_model), ""
    longer = f"to search longer, {how_to_ask(forge, target, '/deep')}."
    return headline, reason, "" if fix_request.mode == "deep" else longer
