"""`ob1bot decide`."""

import asyncio
import os
import shlex
import shutil
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from ob1bot.cli.common import echo_json, echo_styled, format_option, model_option, project_root, say
from ob1bot.cli.main import debug_option
from ob1bot.cli.progress import run_engine, shown_progress
from ob1bot.config.settings import MAX_DEBATERS, MAX_ROUNDS
from ob1bot.core.errors import UsageError
from ob1bot.core.redact import holds_credentials
from ob1bot.decide.request import FOLLOW_UPS, DecideRequest, follow_up_kind
from ob1bot.decide.result import DecideResult
from ob1bot.git.attributes import filtered_in_work_tree
from ob1bot.git.files import FILTERED
from ob1bot.git.repository import top_level
from ob1bot.render.common import spending

MAX_CONTEXT_BYTES = 1 << 20
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_NEW_FILE = click.Path(dir_okay=False, path_type=Path)
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command("decide")
@click.argument("words", metavar="TEXT", nargs=-1)
@click.option("--option", "options", metavar="TEXT", multiple=True, help="A choice. Repeat it for each.")
@click.option("--criteria", metavar="TEXT", default="", help="What a good outcome is judged by.")
@click.option("--context", metavar="FILE", type=_FILE, multiple=True, help="Background for the debaters.")
@click.option("--write-in", is_flag=True, help="Let debaters propose other options.")
@click.option("--allow-none", is_flag=True, help="Let debaters refuse every option.")
@click.option("--rounds", metavar="N", type=int, help=f"The round limit, 1 to {MAX_ROUNDS}. Default: 4.")
@click.option("--debaters", metavar="N", type=int, help=f"The panel's size, 2 to {MAX_DEBATERS}. Default: 3.")
@click.option(
    "--personality",
    "personalities",
    metavar="NAME",
    multiple=True,
    help="A personality that must be on the panel.",
)
@click.option("--profile", metavar="NAME", help="A panel from the settings.")
@click.option("--follow-up", metavar="KIND", help=f"A document to add: {', '.join(FOLLOW_UPS)}.")
@click.option("--out", metavar="FILE", type=_NEW_FILE, help="Save the follow-up in this new file.")
@click.option("--dry-run", is_flag=True, help="Show the brief, the panel and the cost, and stop.")
@click.option("--replay", metavar="DIR", type=_FOLDER, help="Recompute a saved debate, without a model.")
@click.option("--seed", metavar="N", type=int, help="Fix the order in which debaters see the options.")
@model_option
@format_option()
@debug_option
@click.pass_context
def command(
    ctx: click.Context,
    /,
    words: Sequence[str],
    context: Sequence[Path],
    replay: Path | None,
    out: Path | None,
    form: str,
    **flags: Any,
) -> None:
    """Have a panel of models debate a question, and report the decision with its dissent.

    Give the options as flags or in TEXT. Without any, each debater proposes a solution.
    """
    text = " ".join(words)
    if replay and (context or any(flags[name] for name in flags.keys() - {"models", "follow_up"})):
        raise UsageError(
            "--replay recomputes a saved debate as it was, so it takes no flag but --format, "
            "and --follow-up or --out to add a document."
        )
    if out and out.exists():
        raise UsageError(f"--out {out} exists. Name a new file.")
    if out and not replay:
        flags["follow_up"] = flags["follow_up"] or "adr"
    if not replay and not text.strip():
        raise UsageError('The question is empty. Say what is to be decided: ob1bot decide "Tabs or spaces?"')
    if replay:
        result = _replay(replay, flags["follow_up"], bool(out), flags["models"])
    else:
        result = _debate(text, "\n\n".join(map(_context_text, context)), flags)
    _show(result, form)
    is_record = result.brief and result.brief.follow_up == "adr" and (flags["follow_up"] or not replay)
    if result.follow_up and (out or is_record):
        from ob1bot.cli.decide_file import save_document

        say(f"Saved in {save_document(result.follow_up, project_root(), out)}")
    elif result.outcome and (folder := replay or (result.record and project_root() / result.record)):
        _show_next_step(result, folder)
    ctx.exit(result.exit_code)


def _show_next_step(result: DecideResult, folder: Path) -> None:
    failed = result.brief.follow_up if result.brief and not result.follow_up else None
    what = f"try the {failed} again" if failed else "add a decision record to the repository"
    command = shlex.join(
        ["ob1bot", "decide", "--replay", os.path.relpath(folder), "--follow-up", failed or "adr"]
    )
    say(f"To {what}, without another debate: {command}")


def _replay(folder: Path, asked: str | None, must_have_one: bool, specs: Sequence[str]) -> DecideResult:
    """A model is called only for a follow-up that the saved debate lacks."""
    from ob1bot.decide import engine

    with shown_progress() as progress:
        result = asyncio.run(engine.replay(folder, progress))
    if not (asked or must_have_one):
        return result
    if not (result.outcome and result.brief):
        raise UsageError("This debate reached no decision, so there is nothing to follow up.")
    kind = follow_up_kind(asked or result.brief.follow_up or "adr")
    if not (result.follow_up and result.brief.follow_up == kind):
        from ob1bot.render.decide import report_markdown, rounds_markdown
        from ob1bot.workspace.settings import load_settings

        root, report = project_root(), f"{report_markdown(result)}\n\n{rounds_markdown(result)}"
        add_follow_up = partial(engine.add_follow_up, folder, kind, report)
        result = run_engine("decide", load_settings(root), root, specs, add_follow_up)
    return result


def _debate(words: str, background: str, flags: dict[str, Any]) -> DecideResult:
    from ob1bot.decide.engine import decide
    from ob1bot.git.files import WorkingFiles
    from ob1bot.workspace.settings import load_settings

    # Outside git there is no telling which files are private, so debaters read none.
    top = top_level(Path.cwd())
    root = top or Path.cwd()
    files = WorkingFiles(top) if top else None
    request = DecideRequest(words=words, background=background, files=files, **flags)
    settings = load_settings(root)
    return run_engine("decide", settings, root, request.models, partial(decide, request, root, settings))


def _context_text(path: Path) -> str:
    real = path.resolve()
    if holds_credentials(path.as_posix()) or holds_credentials(real.as_posix()):
        raise UsageError(f"--context {path}: a file of this name holds credentials, so no model may see it.")
    root = top_level(real.parent) if real.is_file() else None
    if root and filtered_in_work_tree(root, [real.relative_to(root).as_posix()]):
        raise UsageError(f"--context {path} is {FILTERED}, so no model may see it.")
    with path.open("rb") as file:
        content = file.read(MAX_CONTEXT_BYTES + 1)
    if len(content) > MAX_CONTEXT_BYTES:
        raise UsageError(f"--context {path} is over the limit of {MAX_CONTEXT_BYTES >> 20} MiB.")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise UsageError(f"--context {path} is not UTF-8 text (line {line}). Save it as UTF-8.") from error
    if "\0" in text:
        raise UsageError(f"--context {path} is not UTF-8 text (it holds NUL bytes). Save it as UTF-8.")
    return f"From {path.name}:\n\n{text.strip()}"


def _show(result: DecideResult, form: str) -> None:
    if form == "json":
        echo_json(result)
    elif form == "markdown":
        from ob1bot.render.decide import report_markdown

        click.echo(report_markdown(result))
    else:
        from ob1bot.render.decide_terminal import report_terminal

        columns = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
        echo_styled(report_terminal(result, columns).removesuffix("\n"))
    if result.question:
        click.echo("Run the command again, with your answer in --criteria.", err=True)
    if result.record:
        say(f"Prompts and answers: {result.record}")
    say(spending(result.usage))
