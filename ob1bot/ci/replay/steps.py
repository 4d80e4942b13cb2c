"""Replays one job. The steps before the failed one are its set-up, and those after it guard the fix."""

import os
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from ob1bot.checks.excerpt import plain
from ob1bot.checks.logs.triage import triage_text
from ob1bot.checks.missing import what_is_missing
from ob1bot.checks.plan import Check, kind_of
from ob1bot.ci.job import FailedJob, Job, Places, Step
from ob1bot.ci.replay import machine, toolchains
from ob1bot.ci.replay.runner import Runner
from ob1bot.config.settings import Settings
from ob1bot.core.progress import Progress
from ob1bot.core.redact import redact
from ob1bot.ecosystems import ALL, is_dependency_file
from ob1bot.sandbox.process import Ran, in_thread
from ob1bot.workspace.jobs.copies import JobProject
from ob1bot.workspace.jobs.recorder import Recorded

# For what only guards a fix. CI may never have reached such a step, and it may hang.
GUARD_SECONDS = 120
_LAST_LINES = 60
_NOT_CODE = ("", ".md", ".rst", ".txt", ".toml", ".cfg", ".ini", ".json", ".yml", ".yaml")


@dataclass
class Replayed:
    job: Job
    # The failed step comes first, if there is one.
    checks: list[Check] = field(default_factory=list)
    # The failed step's run, with the network.
    failure: Ran | None = None
    # Why a step or a part of the job was not replayed, by its name.
    left_out: dict[str, str] = field(default_factory=dict)
    # The first step that had to run and could not, with the reason. What follows it may fail for that.
    gap: str | None = None
    # A lesser gap: the steps ran outside an image whose contents are not known.
    other_image: str | None = None
    # Why the step that was asked for cannot be run here.
    why_not: str | None = None


async def replay(
    project: JobProject, job: Job, failed: FailedJob, settings: Settings, progress: Progress, *, guard: bool
) -> Replayed:
    """With `guard`, no failure is looked for. Afterwards `project` can make copies for the job's checks."""
    scripts = "\n".join(step.script for step in job.steps(Places()))
    recorder = await project.recorder(
        tags=job.checkout.tags or "git fetch" in scripts, shallow="--unshallow" in scripts
    )
    home = recorder.layout.home
    await in_thread(machine.set_up, home, project.root, failed.packages, has_image=bool(job.container))
    runner = Runner(recorder, job.forge, settings.env, pinned=bool(failed.packages))
    replaying = _Replay(runner, job, failed, settings, progress, guard)
    await replaying.set_up_machine(scripts)
    for step in job.steps(runner.places):
        await replaying.run_step(step)
        if replaying.result.why_not or (guard and replaying.result.gap):
            break
    setup, checks = replaying.split_steps()
    if checks and not replaying.result.why_not:
        project.jobs[_id(job)] = await recorder.keep(
            [done.recorded for done in setup], [done.recorded for done in checks]
        )
        replaying.result.checks = _checks(job, checks)
    for command in dict.fromkeys(runner.skipped):
        replaying.result.left_out[redact(command[:200])] = (
            "it would change this machine, or did not work here"
        )
    return replaying.result


@dataclass(frozen=True)
class _FinishedStep:
    step: Step
    recorded: Recorded


class _Replay:
    """Runs a job's steps in order, and keeps track of which one failed and which were left out."""

    def __init__(
        self, runner: Runner, job: Job, failed: FailedJob, settings: Settings, progress: Progress, guard: bool
    ) -> None:
        self.result = Replayed(job, left_out=dict(job.left_out))
        self._runner = runner
        self._failed = failed
        self._settings = settings
        self._progress = progress
        self._guard = guard
        self._started = time.monotonic()
        self._done: list[_FinishedStep] = []
        # The index in `_done` of the step that failed, or that was asked for.
        self._target: int | None = None
        self._own_setup = list(settings.setup)

    async def set_up_machine(self, scripts: str) -> None:
        job = self.result.job
        await toolchains.provide_system_python(self._runner)
        toolchains.offer_versions(self._runner, scripts)
        if job.container:
            step = Step(f"image {job.container.image}", toolchain=toolchains.of_image(job.container))
            await self._provide(step)
            self._runner.env |= step.exported
            if not (os.environ.get("GITHUB_ACTIONS") or os.environ.get("GITLAB_CI")):
                self.result.left_out.setdefault(step.name, "the steps ran on this machine instead")
                self.result.other_image = None if step.toolchain else f"it needs the {step.name}"
        for service in job.services:
            if not set(service.addresses) & set(self._settings.services):
                where = " or ".join(service.addresses) or "its address"
                self.result.left_out[f"service {service.name}"] = f"start it, and list {where} in `services`"

    async def run_step(self, step: Step) -> None:
        is_asked = step.name == self._failed.step and not self.result.failure
        is_later = self._target is not None and not is_asked
        if step.why_not and is_asked:
            self.result.why_not = f'its step "{step.name}" cannot be run here: {step.why_not}'
        elif step.why_not:
            self._leave_out(step, step.why_not, needed=not is_later and not self._guard)
        elif step.toolchain:
            await self._provide(step)
        elif step.uses_secret and (is_later or self._guard):
            self._leave_out(step, "it uses a secret", needed=False)
        elif step.installs or is_later or not await self._replaced_by_settings(step, is_asked):
            await self._run(step, is_asked, is_later)

    async def _provide(self, step: Step) -> None:
        if wanted := step.toolchain:
            self._progress.step(f"Setting up {wanted.name} {wanted.version}".strip())
            logged = self._failed.toolchains.get(wanted.name, "")
            if difference := await toolchains.provide(self._runner, wanted, step, logged):
                self.result.left_out[step.name] = difference

    async def _replaced_by_settings(self, step: Step, is_asked: bool) -> bool:
        """`setup` in the settings wins over the job's own."""
        if self._own_setup:
            project = self._runner.places.project
            self._runner.path[:0] = [f"{project}/{folder}" for folder in ALL.ci.setup_folders]
        while self._own_setup:
            command = self._own_setup.pop(0)
            own_step = Step(command, command, env=step.env, installs=True)
            await self._run(own_step, is_asked=False, is_later=False)
        return bool(self._settings.setup and self._failed.step and not is_asked)

    async def _run(self, step: Step, is_asked: bool, is_later: bool) -> None:
        self._progress.step(f"Running {self.result.job.name}: {step.name}")
        done = await self._runner.run(step, self._timeout(is_later))
        may_be_target = not (step.installs or is_later or self._guard)
        if done.ran.ok or self._failed.step:
            is_target = is_asked and may_be_target
        else:
            is_target = may_be_target and not step.may_fail and not _environment_cause(step, done.ran)
        if is_target:
            self._target = len(self._done)
            self.result.failure = None if done.ran.ok else done.ran
        if is_target or done.ran.ok:
            self._done.append(_FinishedStep(step, done))
        else:
            self._leave_out(step, _why_failed(step, done.ran), needed=not is_later)

    def _timeout(self, is_later: bool) -> float | None:
        if self._guard:
            return max(1, GUARD_SECONDS - (time.monotonic() - self._started))
        return min(GUARD_SECONDS, self._settings.check_timeout) if is_later else None

    def _leave_out(self, step: Step, reason: str, *, needed: bool) -> None:
        self.result.left_out.setdefault(step.name, reason)
        if needed and not step.may_fail and not self.result.gap:
            self.result.gap = f'the step "{step.name}" was not replayed: {reason}'

    def split_steps(self) -> tuple[list[_FinishedStep], list[_FinishedStep]]:
        """Into set-up and checks."""
        first = self._first_check() if self._target is None else self._target
        later = [done for done in self._done[first + 1 :] if not (done.step.installs or done.step.may_fail)]
        return self._done[:first], self._done[first : first + 1] + later

    def _first_check(self) -> int:
        """Where nothing failed, the checks begin with the first step that reads code."""
        own = [index for index, done in enumerate(self._done) if not done.step.installs]
        for index in own:
            if any(map(_is_code, self._done[index].recorded.reads)):
                return index
        return own[-1] if own and not self._guard else len(self._done)


def _is_code(path: str) -> bool:
    return PurePosixPath(path).suffix not in _NOT_CODE and not is_dependency_file(path)


def _environment_cause(step: Step, ran: Ran) -> str | None:
    """What this machine lacks, if that is why the step failed."""
    output = readable_output(ran)
    seen = triage_text(output)
    if missing := what_is_missing(step.script, ran.exit_code, output, tests_failed=bool(seen.failed_tests)):
        return missing
    if seen.kind == "infrastructure":
        return seen.reason.rstrip(".")
    if not seen.failed_tests and "Read-only file system" in output:
        return "it writes outside the project"
    return "it uses a secret" if step.uses_secret and seen.kind != "code" else None


def _why_failed(step: Step, ran: Ran) -> str:
    if ran.timed_out:
        return f"it did not end within {ran.seconds:.0f} s"
    ending = readable_output(ran).strip().splitlines()[-_LAST_LINES:]
    errors = [line.strip() for line in ending if "error" in line.lower()]
    detail = " ".join(errors[:3] or ending[-1:])
    return _environment_cause(step, ran) or f"it fails here without any patch: {detail[:300]}".rstrip(": ")


def _id(job: Job) -> str:
    return f"{job.file}: {job.name}"


def _checks(job: Job, steps: list[_FinishedStep]) -> list[Check]:
    seen: Counter[str] = Counter()
    checks = []
    for done in steps:
        step, command = done.step, done.recorded.command
        name = f"{job.name}: {step.name}"
        seen[name] += 1
        checks.append(
            Check(
                name=name + (f" #{seen[name]}" if seen[name] > 1 else ""),
                command=step.script.strip(),
                kind=kind_of(step.script),
                cwd=command.cwd,
                job=_id(job),
                line=command.line,
                env=command.env,
            )
        )
    return checks


def readable_output(ran: Ran) -> str:
    return redact(plain(ran.output))
