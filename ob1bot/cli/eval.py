"""`ob1bot eval`."""

import asyncio
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from ob1bot.cli.common import echo_json, format_option, model_option, project_root, say
from ob1bot.cli.main import debug_option
from ob1bot.cli.progress import run_engine, shown_progress
from ob1bot.config.base import Limits
from ob1bot.config.settings import MAX_CANDIDATES, Settings
from ob1bot.core.errors import ExitCode, UsageError
from ob1bot.core.progress import Progress
from ob1bot.core.records import write_record
from ob1bot.evals.engine import MAX_SOLO_RUNS, EvalRequest, evaluate
from ob1bot.evals.pulls.cases import read_cases
from ob1bot.evals.pulls.engine import PullEvalRequest, evaluate_pulls
from ob1bot.evals.result import EvalResult
from ob1bot.evals.tasks import MAX_TASKS, folder_tasks, history_tasks
from ob1bot.models.registry import Models
from ob1bot.render.common import spending
from ob1bot.render.evals import eval_chart, eval_report, pull_eval_report
from ob1bot.workspace.settings import load_settings

_MODES = click.Choice(["solo", "fusion", "deep", "auto"], case_sensitive=False)
_A_DAY_S = 86_400
_TASK_FLAGS = {"modes", "reviewer", "trials", "checks", "candidates", "seed"}


@click.command("eval")
@click.option(
    "--suite", type=click.Path(exists=True, file_okay=False, path_type=Path), help="A folder of tasks."
)
@click.option(
    "--history", type=click.IntRange(1, MAX_TASKS), metavar="N", help="Take N tasks from git history."
)
@click.option(
    "--pulls",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Score the reviewer on the pull requests that this file lists.",
)
@click.option("--judge", metavar="SPEC", help="With --pulls: the model that matches findings.")
@click.option(
    "--mode", "modes", type=_MODES, multiple=True, help="May be repeated. Default: fusion and deep."
)
@click.option("--reviewer", is_flag=True, help="Measure the reviewer, and only the modes that are named.")
@click.option("--trials", type=click.IntRange(1, MAX_SOLO_RUNS), default=3, metavar="N", help="Default: 3.")
@click.option("--check", "checks", metavar="CMD", multiple=True, help="As for `fix`.")
@click.option("-n", "candidates", type=click.IntRange(1, MAX_CANDIDATES), metavar="N", help="As for `fix`.")
@click.option(
    "--max-usd", type=click.FloatRange(0.01, 1e6), default=20, metavar="X", help="In all. Default: 20."
)
@click.option("--seed", type=int, default=0, metavar="N", help="Another seed gives other trials.")
@click.option("--fresh", is_flag=True, help="Forget the saved trials instead of going on from them.")
@model_option
@format_option()
@debug_option
@click.pass_context
def command(
    ctx: click.Context,
    /,
    suite: Path | None,
    history: int | None,
    pulls: Path | None,
    judge: str | None,
    modes: tuple[str, ...],
    checks: tuple[str, ...],
    max_usd: float,
    models: tuple[str, ...],
    form: str,
    **asked: Any,
) -> None:
    """Measure the fix modes against repeated Solo runs, or the reviewer against one bare prompt."""
    if sum(source is not None for source in (suite, history, pulls)) != 1:
        raise UsageError("Give one of --suite DIR, --history N and --pulls FILE.")
    _refuse_unused_flags(ctx, _TASK_FLAGS if pulls else {"judge"})
    root = project_root()
    settings = load_settings(root)
    if pulls:
        wanted = PullEvalRequest(read_cases(pulls), max_usd, models, judge, asked["fresh"])
        ctx.exit(_score_pulls(root, wanted, settings, form))
    whole = Limits(usd=max_usd, seconds=_A_DAY_S, calls=10**6, tokens=10**10)
    settings = settings.model_copy(update={"fix": settings.fix.model_copy(update={"budget": whole})})
    tasks = (
        folder_tasks(suite, settings, list(checks)) if suite else history_tasks(root, settings, list(checks))
    )
    default_modes = [] if asked["reviewer"] else ["fusion", "deep"]
    request = EvalRequest(modes=list(modes) or default_modes, tasks=history, **asked)

    async def engine(opened: Models, progress: Progress) -> EvalResult:
        opened.declare("That is for all trials together")
        return await evaluate(root, tasks, request, settings, opened, progress)

    result = run_engine("fix", settings, root, models, engine)
    if form == "json":
        echo_json(result)
    else:
        click.echo(eval_report(result, markdown=form == "markdown"))
    if result.modes:
        say(f"Chart: {write_record(root, 'evals/chart.svg', eval_chart(result))}")
    say(spending(result.usage))
    ctx.exit(ExitCode.NOT_DONE if result.stopped else ExitCode.DONE)


def _refuse_unused_flags(ctx: click.Context, unused: set[str]) -> None:
    for option in ctx.command.params:
        if option.name in unused and ctx.get_parameter_source(option.name) is ParameterSource.COMMANDLINE:
            needs = "--suite or --history" if ctx.params["pulls"] else "--pulls"
            raise UsageError(f"{option.opts[0]} goes with {needs}.")


def _score_pulls(root: Path, request: PullEvalRequest, settings: Settings, form: str) -> ExitCode:
    with shown_progress() as progress:
        result = asyncio.run(evaluate_pulls(root, request, settings, progress))
    if form == "json":
        echo_json(result)
    else:
        click.echo(pull_eval_report(result, markdown=form == "markdown"))
    say(spending(result.usage))
    return ExitCode.NOT_DONE if result.stopped else ExitCode.DONE
