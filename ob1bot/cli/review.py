"""`ob1bot review`: reads the flags. What is slow to import waits until there is something to review."""

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, get_args

import click

from ob1bot.cli.common import echo_styled, format_option, model_option, say
from ob1bot.cli.hook_exit import STAGES, Hook, ignore_write_errors
from ob1bot.cli.main import debug_option
from ob1bot.config.effort import EffortName
from ob1bot.config.places import may_have_settings, settings_digest
from ob1bot.core import platform
from ob1bot.core.errors import Ob1Error, UsageError
from ob1bot.git.repository import git_folder, index_is_unchanged, top_level

if TYPE_CHECKING:
    from ob1bot.config.settings import Settings


@dataclass(frozen=True)
class ReviewFlags:
    targets: tuple[str, ...]
    staged: bool
    base: str | None
    pull: str | None
    patch: BinaryIO | None
    hook: str | None
    fail_on: str | None
    effort: EffortName | None
    prove: bool
    fix: bool
    checks: tuple[str, ...]
    yes: bool
    dismiss: tuple[str, ...]
    no_cache: bool
    models: tuple[str, ...]
    form: str

    @property
    def sources(self) -> list[str]:
        """Those that choose what to review."""
        given = {
            "--staged": self.staged,
            "--base": self.base is not None,
            "--diff": self.patch,
            "--hook": self.hook,
            "--pr": self.pull is not None,
        }
        return [flag for flag in given if given[flag]]


@click.command()
@click.argument("targets", nargs=-1, metavar="[REVISION] [PATH]...")
@click.option("--staged", is_flag=True, help="Review the index.")
@click.option("--base", metavar="REF", help="Review from the merge base with REF to HEAD.")
@click.option("--pr", "pull", metavar="N", help="Review a pull or merge request, by number or address.")
@click.option(
    "--diff", "patch", metavar="FILE", type=click.File("rb"), help="Review a patch; - reads it from stdin."
)
@click.option(
    "--hook",
    type=click.Choice(STAGES),
    help="Run as that git hook; auto is for the pre-commit framework.",
)
@click.option(
    "--fail-on",
    type=click.Choice(["high", "medium", "low", "never"], case_sensitive=False),
    help="The least severity that exits with 1.  [default: medium]",
)
@click.option(
    "--effort",
    type=click.Choice(get_args(EffortName), case_sensitive=False),
    help="How hard to look.  [default: normal; quick in a hook]",
)
@click.option("--prove", is_flag=True, help="Try to reproduce each finding in the sandbox.")
@click.option("--fix", is_flag=True, help="Propose a repair of the findings that passes the checks.")
@click.option("--check", "checks", metavar="CMD", multiple=True, help="With --fix: a check to pass.")
@click.option("--yes", is_flag=True, help="With --fix: apply the repair without asking.")
@click.option("--dismiss", metavar="ID", multiple=True, help="Never report this finding again in this clone.")
@click.option("--no-cache", is_flag=True, help="Ask the model again, and store nothing.")
@model_option
@format_option("sarif", "codequality", "github")
@debug_option
@click.pass_context
def command(ctx: click.Context, /, **given: Any) -> None:
    """Report the bugs in a diff that survive an attempt to refute them.

    By default it reviews the staged, unstaged and untracked changes, or else the last commit.
    A REVISION such as HEAD~1 or main means the commits since then; a commit's ID means that commit.
    A PATH means the changes there, or all of it if there are none.

    Exit codes: 0 clean, 1 findings, 2 wrong usage, 3 not reviewed in full.
    """
    flags = ReviewFlags(**given)
    if flags.hook:
        ignore_write_errors()
    _check_flags(flags)
    repository = top_level(Path.cwd())
    if not repository and (flags.dismiss or not flags.patch):
        raise UsageError("This is not a git work tree. Run it in one, or give a patch with --diff FILE.")
    root = repository or Path.cwd()
    if flags.dismiss:
        _dismiss(root, flags.dismiss)
        if not (flags.sources or flags.targets or flags.prove or flags.fix or flags.form != "text"):
            return
    if _has_nothing_to_do(root, flags):
        _check_settings(root, flags)
        if not flags.hook:
            verdict = click.style("NONE", fg="green", bold=True)
            echo_styled(f"{verdict}\nNothing to review in the staged changes.")
    elif flags.hook:
        from ob1bot.cli.hook import run_hook

        ctx.exit(run_hook(Hook(flags.hook), root, flags, _settings(root, flags)))
    else:
        from ob1bot.cli.review_run import run_review

        ctx.exit(run_review(root, flags, _settings(root, flags)))


def _check_flags(flags: ReviewFlags) -> None:
    if len(flags.sources) > 1:
        raise UsageError(f"{' and '.join(flags.sources)} each choose what to review. Give one of them.")
    if flags.yes and not flags.fix:
        raise UsageError("--yes applies the repair of --fix. Give both.")
    if flags.fix and flags.hook:
        raise UsageError("--fix cannot be used with --hook: a hook changes no files.")
    if flags.fix and flags.form not in ("text", "markdown", "json"):
        raise UsageError(f"--fix cannot be shown as {flags.form}. Use text, markdown or json.")
    if flags.checks and not flags.fix:
        raise UsageError("--check names a check for the repair of --fix. Give both.")
    if flags.hook and flags.targets:
        raise UsageError("--hook reviews what git is about to commit or push, and takes no path or revision.")
    if flags.prove or flags.fix:
        platform.refuse_on_windows("`ob1bot review --fix`" if flags.fix else "`ob1bot review --prove`")


def _dismiss(root: Path, typed: tuple[str, ...]) -> None:
    from ob1bot.review.store import Store, parse_finding_id

    ids = [parse_finding_id(word) for given in typed for word in given.replace(",", " ").split() or [given]]
    Store(root).dismiss(ids)
    say(
        f"Dismissed {', '.join(ids)} in this clone. For everyone, add it to review.dismissed in the settings."
    )


def _has_nothing_to_do(root: Path, flags: ReviewFlags) -> bool:
    """Git can say so in a fraction of the time that it takes to import the engine."""
    if flags.form != "text" or flags.targets:
        return False
    reads_index = Hook(flags.hook).reads_index if flags.hook else flags.staged
    return reads_index and index_is_unchanged(root)


def _check_settings(root: Path, flags: ReviewFlags) -> None:
    """Reports a mistake in them. Their reader is slow to import, so those that passed are remembered."""
    if not may_have_settings(root):
        return
    passed, digest = git_folder(root) / "ob1bot-valid-settings", settings_digest(root)
    with contextlib.suppress(OSError):
        if passed.read_bytes() == digest:
            return
    # A shared file can change without the digest.
    if not _settings(root, flags).shared_files:
        with contextlib.suppress(OSError):
            passed.write_bytes(digest)


def _settings(root: Path, flags: ReviewFlags) -> "Settings":
    """Without a shared file there is no review: it may choose the model, or keep files from it."""
    from ob1bot.config.shared import SharedFileError
    from ob1bot.workspace.settings import load_settings

    try:
        return load_settings(root, in_hook=bool(flags.hook))
    except SharedFileError as error:
        if not flags.hook:
            raise
        # An outage of the forge is no mistake of the user's, and must not stop a commit as one would.
        raise Ob1Error(str(error)) from error
