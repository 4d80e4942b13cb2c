"""Replays each job once, as a fix would start, and says what passed. Calls no model."""

from pathlib import Path

from ob1bot.ci.job import FailedJob
from ob1bot.config.settings import Settings
from ob1bot.core.errors import Ob1Error
from ob1bot.core.progress import Progress
from ob1bot.fix.engine import run_fix
from ob1bot.fix.request import FixRequest
from ob1bot.fix.result import FixResult
from ob1bot.fix.run import FixRun
from ob1bot.init.report import ReplayedJob
from ob1bot.init.survey import local_job
from ob1bot.models.registry import open_models
from ob1bot.sandbox.run import probe_level
from ob1bot.workspace.settings import load_settings

_NO_SANDBOX = "There is no sandbox here. `ob1bot fix --job NAME --plan` lists a job's steps and asks first."
_MOST_NOTES = 5


async def try_jobs(root: Path, jobs: list[ReplayedJob], progress: Progress) -> None:
    """Fills in each job's status."""
    # `checks` would run in a job's place.
    settings = load_settings(root).model_copy(update={"checks": []})
    has_sandbox = await probe_level(settings) != "none"
    for job in jobs:
        if not has_sandbox:
            job.notes = [_NO_SANDBOX]
            continue
        failed = local_job(root, job.name, file=job.file)
        try:
            _record(job, await _reproduce(root, failed, settings, progress))
        except Ob1Error as error:
            job.status, job.notes = "cannot-run", [str(error)]


async def _reproduce(root: Path, failed: FailedJob, settings: Settings, progress: Progress) -> FixResult:
    async def no_fix(run: FixRun) -> None:
        pass

    async with open_models("fix", settings, root, progress, may_download=False) as models:
        return await run_fix(
            root, FixRequest(replay=[failed], spend="no"), settings, models, progress, no_fix
        )


def _record(job: ReplayedJob, result: FixResult) -> None:
    if result.status == "passing":
        job.status = "passed"
    elif result.status == "failing":
        failed = (check.name for check in result.checks if not check.passed_before)
        job.status, job.notes = "failed", [f"The step that fails is {next(failed, job.name)}."]
    else:
        job.status = "failed" if result.status == "flaky" else "cannot-run"
        job.notes = [result.reason]
    job.notes += [f"Left out {one.name}: {one.reason.rstrip('.')}." for one in result.left_out[:_MOST_NOTES]]
