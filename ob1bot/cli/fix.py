"""`ob1bot fix`."""

import asyncio
import shutil
import tempfile
import typing
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import click

from ob1bot.checks.logs.triage import triage_log
from ob1bot.ci.job import Job, Places
from ob1bot.ci.read.find import find_job, find_step
from ob1bot.ci.read.versions import installed_versions
from ob1bot.cli.common import format_option, is_interactive, model_option, project_root, say
from ob1bot.cli.gate import check_out, digest_of, finish, yes_option
from ob1bot.cli.main import debug_option
from ob1bot.cli.progress import run_engine
from ob1bot.config.settings import MAX_CANDIDATES, Settings
from ob1bot.core import platform
from ob1bot.core.errors import SandboxError, UsageError
from ob1bot.fix.engine import fix
from ob1bot.fix.proposal import CheckedBy
from ob1bot.fix.request import MAX_TASK_CHARS, FixRequest, Mode
from ob1bot.init.survey import local_job
from ob1bot.sandbox.run import probe_level
from ob1bot.workspace.settings import load_settings


@click.command("fix")
@click.argument("words", metavar="[TASK]", nargs=-1)
@click.option("--job", metavar="NAME", help="Replay this CI job, named as the forge shows it or by its key.")
@click.option("--step", metavar="NAME", help="The step of --job that failed. By default, the first to fail.")
@click.option("--check", "checks", metavar="CMD", multiple=True, help="A check to pass. May be repeated.")
@click.option("--file-check", metavar="CMD", help="A check for each changed file, named in $OB1_FILE.")
@click.option("--log", type=click.File("rb"), metavar="FILE", help="A CI log that shows the failure.")
@click.option("--from-log", is_flag=True, help="If --log's failure does not show here, patch it unrun.")
@click.option("--base", metavar="REF", help="Find which hunks since REF break the check.")
@click.option(
    "--mode",
    type=click.Choice(typing.get_args(Mode), case_sensitive=False),
    default="auto",
    help="auto is Solo, then Fusion if that fails.",
)
@click.option(
    "-n", "candidates", type=click.IntRange(1, MAX_CANDIDATES), metavar="N", help="Fusion's candidates."
)
@click.option("--allow-test-edits", is_flag=True, help="Let the patch change tests. Each edit is flagged.")
@click.option("--plan", is_flag=True, help="Show the patch and change nothing. Never escalates.")
@yes_option
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Save the proposal for `apply`.")
@click.option("--seed", type=int, metavar="N", help="Repeat a run's random choices.")
@model_option
@format_option()
@debug_option
@click.pass_context
def command(
    ctx: click.Context,
    /,
    words: tuple[str, ...],
    job: str | None,
    step: str | None,
    log: BinaryIO | None,
    plan: bool,
    yes: bool,
    out: Path | None,
    models: tuple[str, ...],
    form: str,
    **asked: Any,
) -> None:
    """Turn a failing check into a patch that was seen to pass.

    With a TASK in plain words, it goes ahead even if the checks pass. Models work in private
    copies; your files change only once you accept the patch.
    """
    platform.refuse_on_windows("`ob1bot fix`")
    task = " ".join(words).strip()
    if len(task) > MAX_TASK_CHARS:
        raise UsageError(f"TASK is longer than the limit of {MAX_TASK_CHARS:,} characters.")
    if asked["from_log"] and not log:
        raise UsageError("--from-log needs the log. Give it with --log FILE.")
    if plan and yes:
        raise UsageError("--plan changes nothing and --yes applies the patch. Give one of them.")
    root = project_root()
    if out:
        check_out(out, root)
    settings = load_settings(root)
    if plan:
        settings = settings.model_copy(update={"escalation": False})
    request = FixRequest(task=task, **asked)
    if step is not None and job is None:
        raise UsageError("--step names a step of a job. Give the job with --job NAME.")
    if job is not None:
        request = with_job(request, root, settings, job, step, log, yes=yes)
    elif log:
        request.log = triage_log(log)
    tree = digest_of(root)
    result = run_engine("fix", settings, root, models, partial(fix, root, request, settings))
    ctx.exit(finish(result, root, tree, CheckedBy.of(request), form=form, yes=yes, plan=plan, out=out))


def with_job(
    request: FixRequest,
    root: Path,
    settings: Settings,
    name: str,
    step: str | None,
    log: BinaryIO | None,
    *,
    yes: bool,
) -> FixRequest:
    if request.checks or request.file_check:
        raise UsageError("--job takes the checks from a CI job. Give it without --check and --file-check.")
    failed = local_job(root, name, step=step)
    request = request.model_copy(update={"jobs": [name], "replay": [failed]})
    if log:
        # It is read twice, and may be a pipe.
        with tempfile.TemporaryFile() as kept:
            shutil.copyfileobj(log, kept)
            kept.seek(0)
            request.log = triage_log(kept)
            kept.seek(0)
            versions = installed_versions(kept)
        failed.toolchains, failed.packages = versions.toolchains, versions.packages
    if settings.checks:
        click.echo("The settings name `checks`, so those are run. Remove them to replay the job.", err=True)
        return request
    job = find_job(root, failed)
    failed.file = job.file
    if not job.why_not:
        failed.step = find_step(job, step) if step is not None else None
        if asyncio.run(probe_level(settings)) == "none":
            _ask_first(job, yes)
    return request


def _ask_first(job: Job, yes: bool) -> None:
    lines = [f"There is no sandbox here, so the steps of {job.name} could change any of your files:"]
    for step in job.steps(Places()):
        if step.script:
            lines += [f"  {step.name}", *(f"      {line}" for line in step.script.strip().splitlines())]
    say("\n".join(lines))
    if not yes and not (is_interactive() and click.confirm("Run them?", err=True)):
        raise SandboxError("No step was run. Answer yes on a terminal, or give --yes.")
