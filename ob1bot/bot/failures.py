"""Which CI jobs failed on a commit, and what their logs say. Calls no model."""

import tempfile
from dataclasses import dataclass, field, replace

from ob1bot.bot import sections
from ob1bot.bot.markers import ReplyMarker
from ob1bot.checks.logs.triage import Triage, triage_log
from ob1bot.ci.read.versions import Versions, installed_versions
from ob1bot.config.settings import BotSettings
from ob1bot.core.errors import Ob1Error
from ob1bot.core.text import listed
from ob1bot.forge.protocol import Forge
from ob1bot.forge.values import CiJob, CiRun, PullRequest
from ob1bot.render import escape
from ob1bot.render.common import folded

MOST_LOGS = 20
_MOST_CAUSES, _MOST_EXCERPTS = 8, 3
# What starts a run for a commit. Any other, such as a schedule or Dependabot, only happens to run on one.
_TEST_SOURCES = (
    "push",
    "pull_request",
    "pull_request_target",
    "workflow_dispatch",
    "merge_request_event",
    "external_pull_request_event",
    "parent_pipeline",
    "external",
    "web",
    "api",
)
_TIMEOUTS = ("timed_out", "job_execution_timeout")
# GitLab's words for a job that never got to run its script.
_OUTAGES = (
    "runner_system_failure",
    "stuck_or_timeout_failure",
    "api_failure",
    "scheduler_failure",
    "runner_unsupported",
    "no_matching_runner",
    "ci_quota_exceeded",
    "data_integrity_failure",
)


@dataclass(frozen=True)
class JobFailure:
    job: CiJob
    log: Triage
    versions: Versions = field(default_factory=Versions)


@dataclass(frozen=True)
class CiStatus:
    """What CI says of one commit so far."""

    failed: list[CiJob]
    green: bool

    @property
    def ids(self) -> list[int]:
        return sorted(job.id for job in self.failed)


def is_test_run(run: CiRun) -> bool:
    return run.source in _TEST_SOURCES and not run.queued and not _is_ours(run.name)


def wants_comment(settings: BotSettings, pull: PullRequest | None) -> bool:
    return settings.auto_fix != "off" and not (pull and pull.has_label(settings.skip_label))


def latest_runs(forge: Forge, sha: str, ended: CiRun | None = None) -> list[CiRun]:
    """The last run of each workflow that tests the commit."""
    runs = [run for run in forge.runs(sha) if is_test_run(run)]
    if ended:
        runs.append(ended)
    runs.sort(key=lambda run: run.id)
    return list({(run.name, run.source): run for run in runs}.values())


def project_jobs(forge: Forge, run: CiRun) -> list[CiJob]:
    """Without the bot's own."""
    return [replace(job, run=run) for job in forge.jobs(run) if not _is_ours(job.name)]


def ci_status(forge: Forge, sha: str, ended: CiRun | None = None) -> CiStatus:
    """`ended` is the run that started this job. On GitLab it may be this job's own, and still running."""
    runs = latest_runs(forge, sha, ended)
    failed, green = [], bool(runs)
    for run in runs:
        jobs = project_jobs(forge, run) if run.outcome in ("failed", "running") else []
        outcomes = [job.outcome for job in jobs]
        failed += [job for job in jobs if job.outcome == "failed"]
        if run.outcome == "cancelled" or (run.outcome == "running" and run != ended):
            green = False
        if run.outcome in ("failed", "running"):
            green &= "passed" in outcomes and {"passed", "other"}.issuperset(outcomes)
    return CiStatus(failed, green)


def read_logs(forge: Forge, jobs: list[CiJob]) -> list[JobFailure]:
    unread = Triage(kind="unknown", reason=f"Only the first {MOST_LOGS} logs were read.")
    return [_read_log(forge, job) if n < MOST_LOGS else JobFailure(job, unread) for n, job in enumerate(jobs)]


def fixable(failures: list[JobFailure]) -> list[JobFailure]:
    """Those that a patch might fix."""
    return [each for each in failures[:MOST_LOGS] if each.log.kind != "infrastructure"]


def combined_log(failures: list[JobFailure]) -> Triage | None:
    """The most telling log, with every job's failed tests and findings: any may be what fails here."""
    logs = [each.log for each in failures]
    if not logs:
        return None
    best = max(logs, key=lambda log: (bool(log.failed_tests), log.kind == "code"))
    tests = dict.fromkeys(test for log in logs for test in log.failed_tests)
    findings = {str(finding): finding for log in logs for finding in log.findings}
    return best.model_copy(update={"failed_tests": list(tests), "findings": list(findings.values())})


def marker_changes(failed: list[CiJob]) -> ReplyMarker:
    """What a marker keeps of the failed jobs."""
    runs = {job.run.id for job in failed if job.run}
    return ReplyMarker(failed_jobs=sorted(job.id for job in failed), failed_runs=sorted(runs))


def jobs_section(failures: list[JobFailure], *, beside_patch: bool = False) -> str:
    return sections.section("jobs", _by_cause(failures, beside_patch))


def with_jobs_section(markdown: str, failures: list[JobFailure], *, beside_patch: bool) -> str:
    return sections.replaced(markdown, "jobs", _by_cause(failures, beside_patch))


def _by_cause(failures: list[JobFailure], beside_patch: bool) -> str:
    """One line for each cause, so that the legs of a matrix share theirs."""
    by_cause: dict[str, list[CiJob]] = {}
    for each in failures:
        by_cause.setdefault(each.log.reason, []).append(each.job)
    causes = list(by_cause.items())
    lines = [f"- {linked(jobs)}: {escape.inline(cause[:300])}" for cause, jobs in causes[:_MOST_CAUSES]]
    if others := [job for _, jobs in causes[_MOST_CAUSES:] for job in jobs]:
        lines.append(f"- {linked(others)}")
    heading = "**Failed jobs**"
    if beside_patch and causes[1:]:
        heading += " (only the checks in the table below were run on the patch)"
    return "\n".join([heading, *lines]) if lines else ""


def excerpts(failures: list[JobFailure]) -> str:
    distinct = list({each.log.reason: each for each in failures if each.log.excerpt}.values())
    shown = [f"{linked([one.job])}\n\n{escape.fenced(one.log.excerpt)}" for one in distinct[:_MOST_EXCERPTS]]
    return folded("From the logs", "\n\n".join(shown)) if shown else ""


def _read_log(forge: Forge, job: CiJob) -> JobFailure:
    if job.reason in _OUTAGES:
        return JobFailure(job, Triage(kind="infrastructure", reason=f"The runner failed ({job.reason})."))
    try:
        with tempfile.TemporaryFile() as file:
            forge.save_log(job, file)
            triage = triage_log(file)
            file.seek(0)
            return JobFailure(job, _with_timeout(job, triage), installed_versions(file))
    except Ob1Error as error:
        unread = Triage(kind="unknown", reason=f"Its log could not be read: {error}")
        return JobFailure(job, _with_timeout(job, unread))


def _with_timeout(job: CiJob, log: Triage) -> Triage:
    """The forge knows this better than the log, which only breaks off."""
    if job.reason not in _TIMEOUTS:
        return log
    step = job.step or log.step
    reason = f"It ran out of time in {step[:80]}." if step else "It ran out of time."
    return log.model_copy(update={"reason": f"{reason} {log.reason}" if log.kind != "unknown" else reason})


def linked(jobs: list[CiJob]) -> str:
    return listed([f"[{escape.inline(job.name[:80])}]({job.url})" for job in jobs])


def _is_ours(name: str) -> bool:
    return name.lower().startswith("ob1bot")
