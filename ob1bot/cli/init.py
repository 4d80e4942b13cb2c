"""`ob1bot init`."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ob1bot.cli.common import echo_json, format_option, is_interactive, say
from ob1bot.cli.main import debug_option
from ob1bot.cli.progress import shown_progress
from ob1bot.config.settings import MAX_CANDIDATES
from ob1bot.core import platform
from ob1bot.core.errors import ExitCode, UsageError
from ob1bot.core.variables import variable
from ob1bot.git.repository import top_level
from ob1bot.init.report import InitResult, init_markdown, init_plain
from ob1bot.init.source import installed_source, parse_source
from ob1bot.init.write import chosen_parts, initialise

if TYPE_CHECKING:
    from ob1bot.init.gitlab_setup import ForgeSetup

_PARTS = click.Choice(["github", "gitlab", "gitlab-bot", "hook", "settings"], case_sensitive=False)


@click.command()
@click.argument("parts", metavar="[PART]...", nargs=-1, type=_PARTS)
@click.option(
    "--source",
    metavar="ADDRESS@REF",
    help="Where jobs install ob1bot from. By default, the git address and commit of this copy.",
)
@click.option(
    "--shards",
    metavar="N",
    type=click.IntRange(1, MAX_CANDIDATES),
    default=1,
    help="Spread Fusion's candidates over N jobs.",
)
@click.option(
    "--run/--no-run",
    default=None,
    help="Run each job once in the sandbox, and say what passed. By default, a terminal is asked.",
)
@click.option(
    "--yes",
    is_flag=True,
    help="On GitLab, create what the bot needs there, with GITLAB_TOKEN. By default, a terminal is asked.",
)
@click.option(
    "--bot-project",
    metavar="GROUP/NAME",
    help="The project that gitlab-bot creates or completes. By default, this one's path and -ob1bot.",
)
@format_option()
@debug_option
@click.pass_context
def command(
    ctx: click.Context,
    parts: tuple[str, ...],
    source: str | None,
    shards: int,
    run: bool | None,
    yes: bool,
    bot_project: str | None,
    form: str,
) -> None:
    """Write the settings and the CI files for this repository. Nothing of yours is replaced.

    It says which of your CI jobs will be replayed when they fail, and which cannot be.
    Without a PART, the forge is found from the remote and the files.

    \b
    PART is any of:
      github      a GitHub Actions workflow
      gitlab      jobs for the project's own GitLab pipeline
      gitlab-bot  the files of a separate GitLab bot project
      hook        a git hook that reviews each commit
      settings    nothing but .ob1bot.toml, which every PART writes
    """
    if run:
        platform.refuse_on_windows("`ob1bot init --run`")
    if not (root := top_level(Path.cwd())):
        raise UsageError(
            "`ob1bot init` works in a git repository. Run `git init` first, or name one with -C."
        )
    chosen = chosen_parts(root, parts)
    if bot_project and ("gitlab-bot" not in chosen or "/" not in bot_project.strip("/")):
        raise UsageError("--bot-project takes a path such as GROUP/NAME, and goes with gitlab-bot.")
    on_gitlab = bool({"gitlab", "gitlab-bot"} & set(chosen))
    setup = _forge_setup(root, yes, bot_project, form) if on_gitlab else None
    install_from = installed_source() if source is None else parse_source(source)
    result = initialise(root, chosen, install_from, shards, setup)
    can_run = result.jobs and not platform.WINDOWS
    if can_run and (_is_wanted(result, form) if run is None else run):
        _try_jobs(root, result)
    elif can_run:
        result.next_steps.insert(
            0, "Repeat this command with --run to see whether these jobs pass here. It calls no model."
        )
    if form == "json":
        echo_json(result)
    else:
        click.echo(init_markdown(result) if form == "markdown" else init_plain(result))
    if any(change.status == "failed" for change in result.forge):
        ctx.exit(ExitCode.NOT_DONE)


def _forge_setup(root: Path, yes: bool, bot_project: str | None, form: str) -> "ForgeSetup | None":
    if not yes and not (form == "text" and is_interactive() and variable("GITLAB_TOKEN")):
        return None
    from ob1bot.init.gitlab_setup import ForgeSetup, gitlab_project

    def confirm(planned: list[str]) -> bool:
        if not yes:
            say("\n- ".join([f"GitLab lacks these for {project}:", *planned]))
        return yes or click.confirm("Create them now?", err=True)

    try:
        project = gitlab_project(root)
    except UsageError:
        if yes:
            raise
        return None
    return ForgeSetup(project, confirm, bot_project and bot_project.strip("/"))


def _is_wanted(result: InitResult, form: str) -> bool:
    if form != "text" or not is_interactive():
        return False
    say("\n".join(f"{job.file}: {job.name}" for job in result.jobs))
    return click.confirm("Run these jobs now? They run in the sandbox, and no model is called.", err=True)


def _try_jobs(root: Path, result: InitResult) -> None:
    from ob1bot.init.trial import try_jobs

    with shown_progress() as progress:
        asyncio.run(try_jobs(root, result.jobs, progress))
