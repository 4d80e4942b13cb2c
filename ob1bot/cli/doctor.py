"""`ob1bot doctor`"""

import asyncio
import shutil
from pathlib import Path

import click

from ob1bot.cli.common import echo_json, echo_styled, format_option, model_option, say
from ob1bot.cli.main import debug_option
from ob1bot.cli.progress import shown_progress


@click.command()
@model_option
@format_option()
@debug_option
@click.pass_context
def command(ctx: click.Context, models: tuple[str, ...], form: str) -> None:
    """Say what works here, and how to fix what does not.

    It reads the settings, asks each model for one word, lists the CI jobs that it can replay,
    starts each check in the sandbox, looks for the git hook, and checks that the CI files start the bot.
    Given a token, it asks the forge about the bot's rights and secrets. It starts no download.
    Exit codes: 0 nothing failed, 1 something failed, 2 wrong usage or settings.
    """
    from ob1bot.doctor.engine import diagnose
    from ob1bot.doctor.report import doctor_markdown, doctor_text
    from ob1bot.render.common import spending

    with shown_progress() as progress:
        result = asyncio.run(diagnose(Path.cwd(), models, progress))
    if form == "json":
        echo_json(result)
    elif form == "markdown":
        click.echo(doctor_markdown(result))
    else:
        echo_styled(doctor_text(result, shutil.get_terminal_size((110, 0)).columns))
    if result.usage.calls:
        say(spending(result.usage))
    ctx.exit(result.exit_code)
