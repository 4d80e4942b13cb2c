"""`ob1bot review --hook`: a hook stops a bug, but a fault of ours or of the model does not stop work."""

import asyncio
import contextlib
import sys
import threading
import time
from pathlib import Path

from ob1bot.cli.common import say
from ob1bot.cli.hook_exit import Hook, end_unreviewed
from ob1bot.cli.main import is_interrupt, report_error
from ob1bot.cli.progress import shown_progress
from ob1bot.cli.review import ReviewFlags
from ob1bot.cli.review_run import review_change, show_review
from ob1bot.config.base import Limits
from ob1bot.config.settings import Settings
from ob1bot.core import platform
from ob1bot.core.errors import ExitCode
from ob1bot.core.progress import Progress
from ob1bot.core.text import listed
from ob1bot.git.change import Change
from ob1bot.git.pushes import Push, pre_commit_push, push_without_updates, pushed_changes
from ob1bot.git.sources import range_change, staged_change
from ob1bot.models.registry import open_models
from ob1bot.review.result import Finding, ReviewResult

# Enough to reuse cached answers for a further branch of the same push.
_MIN_SECONDS = 0.01
# Git has written its lines long before Python has started.
_INPUT_WAIT_S = 2


def run_hook(hook: Hook, root: Path, flags: ReviewFlags, settings: Settings) -> ExitCode:
    deadline = time.monotonic() + settings.review.hook_deadline
    results: list[ReviewResult] = []
    try:
        changes, complete = _changes(hook, root)
        for change in changes:
            with shown_progress() as shown:
                countdown = _Countdown(shown, deadline, hook.skip_command)
                results.append(asyncio.run(_review(change, root, flags, settings, countdown)))
            if change.to_review or flags.form != "text":
                show_review(results[-1], flags.form)
    # A library's panic or `sys.exit` is no `Exception`, and must not decide how the hook ends.
    except BaseException as error:
        if is_interrupt(error):
            raise
        report_error(error)
        complete = False
    fail_on = flags.fail_on or settings.review.fail_on
    if blocking := [finding for result in results for finding in result.blocking(fail_on)]:
        say(_stopped_message(hook, blocking))
        return ExitCode.BAD_NEWS
    if complete and all(result.status != "incomplete" for result in results):
        return ExitCode.DONE
    extent = "not reviewed in full" if any(result.reviewed for result in results) else "not reviewed"
    return end_unreviewed(hook, strict=settings.review.hook_strict, extent=extent)


class _Countdown(Progress):
    """Shows each step with the time that is left, and how to skip the review."""

    def __init__(self, shown: Progress, deadline: float, skip_command: str) -> None:
        self._shown = shown
        self._deadline = deadline
        self._skip_command = skip_command
        self._step = "Reviewing"

    def seconds_left(self) -> float:
        return max(_MIN_SECONDS, self._deadline - time.monotonic())

    def step(self, text: str) -> None:
        self._step = text
        self._shown.step(f"{text} ({self.seconds_left():.0f} s left; to skip: {self._skip_command})")

    def note(self, text: str) -> None:
        self._shown.note(text)

    def warn(self, text: str) -> None:
        self._shown.warn(text)

    async def tick(self) -> None:
        # Anywhere but on a terminal, each tick would be another line.
        while platform.is_terminal(sys.stderr):
            await asyncio.sleep(1)
            self.step(self._step)


async def _review(
    change: Change, root: Path, flags: ReviewFlags, settings: Settings, countdown: _Countdown
) -> ReviewResult:
    ticking = asyncio.create_task(countdown.tick())
    limits = Limits(seconds=countdown.seconds_left())
    try:
        async with open_models(
            "review", settings, root, countdown, flags.models, limits=limits, in_hook=True, may_download=False
        ) as models:
            return await review_change(change, root, flags, settings, models, countdown)
    finally:
        ticking.cancel()


def _changes(hook: Hook, root: Path) -> tuple[list[Change], bool]:
    """What to review, and whether that is certainly all."""
    if hook.is_pre_commit_push:
        push = pre_commit_push(root)
    elif hook.given_range:
        return [range_change(root, *hook.given_range)], True
    elif hook.reads_index:
        return [staged_change(root)], True
    elif updates := _standard_input().strip():
        push = Push(pushed_changes(root, updates))
    else:
        push = push_without_updates(root)
    if push.may_include:
        say(
            "warning: the hook was not told what is pushed, so it reads the current branch, and not "
            f"{listed(push.may_include)}. Give it git's lines on standard input; "
            "with lefthook, set `use_stdin: true`."
        )
    return push.changes, not push.may_include


def _standard_input() -> str:
    """Without waiting for ever: a hook runner may leave it open, as a terminal or a pipe."""
    if sys.stdin is None or platform.is_terminal(sys.stdin):
        return ""
    # Python cannot exit while a thread waits in a buffered read.
    stream = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
    received = bytearray()

    def read() -> None:
        with contextlib.suppress(OSError):
            while block := stream.read(1 << 16):
                received.extend(block)

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    reader.join(_INPUT_WAIT_S)
    return platform.decode_name(bytes(received))


def _stopped_message(hook: Hook, blocking: list[Finding]) -> str:
    return (
        f"\nThe {hook.action} was stopped. Fix the code and {hook.action} again, or:\n"
        f"  dismiss a finding:  ob1bot review --dismiss {blocking[0].id}\n"
        f"  skip the review:    {hook.skip_command}"
    )
