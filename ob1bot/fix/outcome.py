"""Turns the state of a run into its result."""

from collections import Counter

from ob1bot.checks.results import CheckRun, Results, failure_report
from ob1bot.fix.candidate import Candidate
from ob1bot.fix.reproduce.baseline import NothingToFix
from ob1bot.fix.result import Attempt, CheckReport, FixResult, Status
from ob1bot.fix.run import FixRun, Winner
from ob1bot.fix.subject import commit_subject
from ob1bot.fix.verify.compare import size
from ob1bot.models.prompts import cut
from ob1bot.workspace.apply import fingerprint

_FAILURE_CHARS = 4000
_EXPLANATION_CHARS = 3000
_REASON_CHARS = 1000


def halted(run: FixRun, halt: NothingToFix) -> FixResult:
    result = _result(run, halt.status, halt.reason, None)
    if run.unreproduced:
        last = run.candidates[-1]
        result.reason += " The model wrote no patch from the log that may be used."
        result.explanation = last.explanation
        result.stopped = str(last.error) if last.error else None
    return result


def concluded(run: FixRun) -> FixResult:
    if run.winner:
        return _fixed(run, run.winner)
    best = _nearest_miss(run.candidates)
    status: Status = "needs-human" if run.objection else "failing"
    result = _result(run, status, _why_failing(run, best), best)
    if best:
        result.stage = best.stage
        result.attempt = Attempt(id=best.id, patch=best.patch.text)
    elif run.candidates:
        result.stage = run.candidates[-1].stage
    result.explanation = cut(run.objection or "", _EXPLANATION_CHARS)
    result.stopped = run.stopped
    return result


def _nearest_miss(candidates: list[Candidate]) -> Candidate | None:
    """Only a full run can rank one failure above another. A merge that scores no lower stands."""

    def rank(each: Candidate) -> tuple[float, bool, int]:
        return each.score if each.full_run else 0, each.stage == "merge", -size(each.patch)

    # The fixers pass and still do not win where there is a task, which they make no attempt at.
    attempts = (each for each in candidates if not (each.stage == "fixers" and each.passed))
    return max((each for each in attempts if each.grade and not each.rejected), key=rank, default=None)


def _fixed(run: FixRun, winner: Winner) -> FixResult:
    candidate = winner.candidate
    result = _result(run, "needs-human" if candidate.judgement else "fixed", winner.evidence, candidate)
    result.judgement = _judgement(run, candidate)
    result.not_run = bool(candidate.not_run)
    result.stage = candidate.stage
    result.winner = candidate.id
    result.chosen_by = winner.chosen_by
    result.verified = winner.verified
    result.patch = candidate.patch.text
    result.files = {each.path: fingerprint(each.before) for each in candidate.patch.changes}
    result.explanation = cut(candidate.explanation, _EXPLANATION_CHARS)
    result.flags = [*winner.flags, *result.flags]
    result.test_edits = candidate.verdict.test_edits
    result.test_flags = candidate.verdict.test_flags
    revises = run.request.revises
    result.is_revision = candidate.is_revision if revises else None
    # "Use the helper instead" does not say what the commit is for.
    task = revises.asked if revises and result.is_revision and run.request.task else ""
    result.subject = commit_subject(candidate, run.failed, task or run.request.task, run.history.subjects)
    result.revert = run.change.is_undone_by(candidate.patch)
    return result


def _judgement(run: FixRun, candidate: Candidate) -> list[str]:
    # Asked for its reason, a model may give that and not make its edits again.
    reason = candidate.objection or run.objection
    if not candidate.judgement or not reason:
        return candidate.judgement
    return [*candidate.judgement, f"The model's reason: {cut(reason, _REASON_CHARS)}"]


def _why_failing(run: FixRun, best: Candidate | None) -> str:
    if run.objection:
        return "The model holds that the source is right and the check is wrong, and has no patch to offer."
    if run.stopped:
        return f"The run stopped before a fix was verified. {run.stopped}"
    if not run.may_spend:
        return "The base fails too, so no model was called." if run.base_fails else "No model was called."
    return "No candidate passes the checks." if best else "No candidate gave a patch that may be used."


def _result(run: FixRun, status: Status, reason: str, shown: Candidate | None) -> FixResult:
    baseline = run.grader.baseline
    return FixResult(
        status=status,
        reason=reason,
        tier=run.tier,
        sandbox=run.project.level,
        flags=[*run.flags, *run.project.warnings],
        failure="" if baseline.passed else failure_report(baseline, _FAILURE_CHARS),
        failed=run.failed.names,
        checks=_check_reports([*baseline.runs, *run.grader.other_runs], shown.results if shown else None),
        left_out=run.grader.left_out,
        blame=run.blame,
        candidates=[each.report() for each in run.candidates],
        findings=run.findings,
        usage=run.models.usage(),
    )


def _check_reports(before: list[CheckRun], after: Results | None) -> list[CheckReport]:
    patched = {run.check.name: run for run in after.runs if not run.idle} if after else {}
    reports = []
    for run in before:
        check = run.check
        report = CheckReport(
            name=check.name, command=check.command, before=_summary(run), passed_before=run.passed
        )
        if later := patched.get(check.name):
            report.after = _summary(later)
            report.passed_after = later.passed
        reports.append(report)
    return reports


def _summary(run: CheckRun) -> str:
    if run.idle:
        return "no file to check"
    if run.cannot_run or run.timed_out:
        return "cannot run" if run.cannot_run else "timed out"
    counts = Counter((run.tests or {}).values())
    tests = ", ".join(
        f"{counts[kind]} {kind}" for kind in ("failed", "error", "passed", "skipped") if counts[kind]
    )
    verdict = "pass" if run.passed else "FAIL"
    scope = " of those that had failed" if run.narrowed else ""
    return f"{verdict} ({tests}{scope})" if tests else verdict
