"""Runs `ob1bot review`: gets the change that the flags name, has it reviewed, and prints the result."""

import shutil
import sys
from functools import partial
from pathlib import Path
from typing import BinaryIO

import click

from ob1bot.cli.common import echo_json, echo_styled, is_interactive, say
from ob1bot.cli.progress import run_engine
from ob1bot.cli.review import ReviewFlags
from ob1bot.config.settings import Settings
from ob1bot.core import platform
from ob1bot.core.errors import ExitCode, UsageError
from ob1bot.core.progress import Progress
from ob1bot.core.text import counted, listed
from ob1bot.git.change import Change
from ob1bot.git.diff import MAX_DIFF_BYTES
from ob1bot.git.sources import local_change, range_change, staged_change
from ob1bot.git.targets import paths_change, read_targets, revision_change, within
from ob1bot.models.registry import Models
from ob1bot.render.common import spending
from ob1bot.render.review import review_text
from ob1bot.render.review_machine import annotations, code_quality, sarif
from ob1bot.render.review_markdown import review_markdown
from ob1bot.review import engine
from ob1bot.review.result import ReviewResult

_MAX_WIDTH = 110
_FORMATS = {"markdown": review_markdown, "sarif": sarif, "codequality": code_quality, "github": annotations}


def run_review(root: Path, flags: ReviewFlags, settings: Settings) -> ExitCode:
    review = partial(review_change, _chosen_change(root, flags), root, flags, settings)
    result = run_engine("review", settings, root, flags.models, review)
    fix, fail_on = flags.fix, flags.fail_on or settings.review.fail_on
    # With a repair, the JSON is printed once that is known too.
    if not (fix and result.findings and flags.form == "json"):
        show_review(result, flags.form)
    if result.findings and not fix and _on_terminal(flags.form):
        from ob1bot.cli.review_accept import offer_suggestions

        result = offer_suggestions(result, root, stage=flags.staged)
        fix = bool(result.findings) and _wants_repair()
    if fix and result.findings:
        from ob1bot.cli.review_fix import repair

        code = repair(result, root, flags, settings, fail_on)
    else:
        code = result.exit_code(fail_on)
    if code == ExitCode.NOT_DONE and result.status != "incomplete" and result.unchecked:
        say(f"{counted(len(result.unchecked), 'suspicion')} not checked yet. Run the review again.")
    return code


def _chosen_change(root: Path, flags: ReviewFlags) -> Change:
    """At most one source is given. Paths narrow whatever is chosen."""
    targets = read_targets(root, flags.targets)
    if targets.revision and flags.sources:
        raise UsageError(f"{targets.revision} and a flag each choose what to review. Give one of them.")
    if targets.revision:
        change = revision_change(root, targets.revision)
    elif flags.patch:
        change = _patch_change(root, flags.patch)
    elif flags.pull is not None:
        from ob1bot.cli.review_pull import pull_change

        change = pull_change(root, flags.pull)
    elif flags.base is not None:
        change = range_change(root, flags.base)
    elif flags.staged:
        change = staged_change(root)
    else:
        return paths_change(root, targets.paths) if targets.paths else local_change(root)
    return within(change, targets.paths)


def _patch_change(root: Path, patch: BinaryIO) -> Change:
    from ob1bot.git.patch_source import patch_file_change

    name = getattr(patch, "name", "<stdin>")
    return patch_file_change(root, patch.read(MAX_DIFF_BYTES + 1), "the patch" if name == "<stdin>" else name)


async def review_change(
    change: Change, root: Path, flags: ReviewFlags, settings: Settings, models: Models, progress: Progress
) -> ReviewResult:
    if change.partial:
        names = listed(sorted(change.partial), 10)
        progress.warn(f"The patch does not fit the files here, so only its hunks are read for: {names}")
    effort = flags.effort or ("quick" if flags.hook else settings.review.effort)
    # A repair takes away the findings beside which a minor suspicion would be left.
    result = await engine.review(
        change, settings, models, progress, cache=not flags.no_cache, effort=effort, check_all=flags.fix
    )
    if flags.prove:
        from ob1bot.review.prove import prove

        result = await prove(result, change, root, settings, models, progress)
    if change.staged:
        return result.with_staged(await review_change(change.staged, root, flags, settings, models, progress))
    return result


def show_review(result: ReviewResult, form: str) -> None:
    if form == "json":
        echo_json(result)
    elif form == "text":
        echo_styled(review_text(result, min(_MAX_WIDTH, shutil.get_terminal_size((_MAX_WIDTH, 0)).columns)))
    else:
        echo_styled(_FORMATS[form](result))
    if result.usage.calls or result.cached:
        reused = f" · {counted(result.cached, 'answer')} from the cache" if result.cached else ""
        say(spending(result.usage) + reused)


def _on_terminal(form: str) -> bool:
    return form == "text" and is_interactive() and sys.stdout.isatty()


def _wants_repair() -> bool:
    return not platform.WINDOWS and click.confirm(
        "Try to repair this? You will see the patch first.", err=True
    )
