"""Starts a fix from CI jobs that failed: replays them, and takes their steps for the checks."""

import time
from dataclasses import dataclass, field
from pathlib import Path

from ob1bot.checks.excerpt import excerpt
from ob1bot.checks.logs.compare import same_failure, share_a_test
from ob1bot.checks.logs.triage import Triage, triage_text
from ob1bot.checks.results import CheckRun, Results
from ob1bot.checks.run import MAX_OUTPUT_CHARACTERS, run_checks
from ob1bot.ci.job import FailedJob, Job
from ob1bot.ci.read.find import NoSuchJobError, all_jobs, find_job, find_step, other_legs, tests_first
from ob1bot.ci.replay.steps import Replayed, readable_output, replay
from ob1bot.config.settings import Settings
from ob1bot.core.progress import Progress
from ob1bot.ecosystems import ALL, one_of
from ob1bot.fix.grading import Grader
from ob1bot.fix.reproduce.baseline import NothingToFix, fails_a_logged_test, outage_in
from ob1bot.fix.reproduce.change import ChangeUnderTest
from ob1bot.fix.request import FixRequest
from ob1bot.fix.result import LeftOut, Status
from ob1bot.workspace.jobs.copies import JobProject

# Each job has a set-up of its own, and every patch runs in all of them.
MAX_FAILED_JOBS = 3
MAX_GUARD_JOBS = 3
_OUTPUT_CHARS = 1500
START_GUARDS_WITHIN_S = 60
_INSTALL_FAILED = one_of(*ALL.logs.unresolvable, *ALL.logs.unbuildable)
JobToReplay = tuple[Job, FailedJob]


def jobs_to_replay(
    root: Path, request: FixRequest, settings: Settings, progress: Progress
) -> list[JobToReplay]:
    """There are none where flags or settings name the checks."""
    if request.checks or request.file_check or settings.checks or request.revision:
        return []
    found = []
    for failed in request.replay:
        try:
            job = find_job(root, failed)
        except NoSuchJobError as error:
            progress.warn(f"{failed.name} cannot be replayed. {error.problem}")
            continue
        found.append((job, failed.model_copy(update={"step": _step_of(job, failed)})))
    return found


def _step_of(job: Job, failed: FailedJob) -> str | None:
    """The forge also names steps of its own, such as "Set up job"."""
    try:
        return find_step(job, failed.step) if failed.step and not job.why_not else None
    except NoSuchJobError:
        return None


@dataclass
class Replays:
    project: JobProject
    jobs: list[JobToReplay]
    request: FixRequest
    settings: Settings
    progress: Progress
    left_out: list[LeftOut] = field(default_factory=list)

    async def start(self, change: ChangeUnderTest) -> tuple[Grader, NothingToFix | None]:
        baseline, halt = await self.baseline()
        checks = [run.check for run in baseline.runs]
        changed = change.paths if self.request.base else []
        grader = Grader(
            self.project, self.request, checks, baseline, changed, change.base_files, self.left_out
        )
        grader.more_checks = None if halt else self.other_jobs
        return grader, halt

    async def baseline(self) -> tuple[Results, NothingToFix | None]:
        """The checks of the failed jobs without any patch, or why there is no failure to work on."""
        runs: list[CheckRun] = []
        halts: list[tuple[Job, NothingToFix]] = []
        passed: list[Replayed] = []
        for job, failed in self._worth_replaying():
            if job.why_not:
                halts.append((job, self._unreplayable(job, job.why_not)))
                continue
            done = await self._replay(job, failed, guard=False)
            if not done.failure and not done.why_not and not done.gap and done.checks:
                passed.append(done)
            elif isinstance(outcome := await self._reproduced(done), NothingToFix):
                halts.append((job, outcome))
            else:
                runs += outcome
        for done in passed:
            if runs or self.request.task or self.request.from_log:
                runs += await self._passing(done)
            else:
                # With nothing to fix, the run that was just made says all.
                runs += [CheckRun(check=check, passed=True) for check in done.checks]
        self.project.keep_jobs([run.check.job for run in runs])
        goes_on = any(not run.passed for run in runs) or (bool(runs) and bool(self.request.task))
        first_halt = None
        if halts and not goes_on:
            _, first_halt = halts.pop(0)
        for job, halt in halts:
            self._leave_out(job.name, halt.reason)
        return Results(runs=runs), first_halt

    def _worth_replaying(self) -> list[JobToReplay]:
        """Legs of one matrix that fail in the same step mostly have one cause."""
        chosen: dict[tuple[str, str, str | None], JobToReplay] = {}
        for job, failed in sorted(self.jobs, key=lambda found: bool(found[0].why_not)):
            key = (job.file, job.key, failed.step)
            same = chosen.get(key)
            if same and not job.why_not:
                self._leave_out(
                    job.name, f"it failed in the same step as {same[0].name}, which stands for it"
                )
            elif same or len(chosen) == MAX_FAILED_JOBS:
                self._leave_out(
                    job.name, job.why_not or f"at most {MAX_FAILED_JOBS} failed jobs are replayed"
                )
            else:
                chosen[key] = job, failed
        return list(chosen.values())

    async def _replay(self, job: Job, failed: FailedJob, *, guard: bool) -> Replayed:
        self.progress.note(f"Replaying {job.name} from {job.file}")
        done = await replay(self.project, job, failed, self.settings, self.progress, guard=guard)
        for name, reason in done.left_out.items():
            self._leave_out(f"{job.name}: {name}", reason)
        return done

    async def _reproduced(self, done: Replayed) -> list[CheckRun] | NothingToFix:
        """The failure must show without the network too, since that is how a patch is run."""
        if done.why_not or not done.failure:
            return self._unreplayable(done.job, done.why_not or done.gap or "it has no step to run")
        online_output = readable_output(done.failure)
        online = triage_text(online_output)
        first, *later = await self._run(done)
        if tests := _need_the_network(first, online):
            done.checks[0] = first.check.model_copy(update={"without": tests})
            first, *later = await self._run(done)
            for test in sorted(set(tests) - set(first.tests or ())):
                self._leave_out(test, "it needs the network, and a patch gets none")
        if first.passed:
            reason = (
                f"`{first.check.name}` failed, then passed on the same code. No patch can be shown to fix it."
            )
            return NothingToFix("flaky", reason, flaky_tests=online.failed_tests)
        if why := _not_the_failure(done, online, first):
            return self._unreplayable(done.job, why)
        if _INSTALL_FAILED.search(online_output) and not online.failed_tests:
            # A failed install leaves no packages to keep, so only the run with the network shows it.
            first.output = excerpt(online_output, MAX_OUTPUT_CHARACTERS)
        elif not await self._fails_alike(first, online):
            why = f"`{first.check.name}` needs the network for more than packages, or cannot run twice"
            self.progress.note(f"Without the network it prints:\n{excerpt(first.output, _OUTPUT_CHARS)}")
            return self._unreplayable(done.job, why)
        return [first, *self._only_passing(later)]

    async def _fails_alike(self, offline: CheckRun, online: Triage) -> bool:
        """Where our probes make the output look like an outage, `offline` gets the output without them."""
        if fails_a_logged_test(offline, online):
            return True
        looks_like_outage = outage_in(Results(runs=[offline]))
        if not looks_like_outage and same_failure(online, offline.output, offline.failed_tests):
            return True
        # Our probes can change what a runner prints, and the run with the network had none.
        check = offline.check
        async with self.project.copy_for(check.job) as copy:
            ran = await copy.run(check.line or check.command, cwd=check.cwd, env=check.env)
        output = readable_output(ran)
        if looks_like_outage:
            if ran.ok or triage_text(output).kind == "infrastructure":
                return False
            offline.output = excerpt(output, MAX_OUTPUT_CHARACTERS)
        return same_failure(online, output, [])

    async def _run(self, done: Replayed) -> list[CheckRun]:
        self.progress.step(f"Running the checks of {done.job.name} without the network")
        async with self.project.copy_for(done.checks[0].job) as copy:
            return (await run_checks(copy, done.checks)).runs

    async def _passing(self, done: Replayed) -> list[CheckRun]:
        return self._only_passing(await self._run(done)) if done.checks else []

    def _only_passing(self, runs: list[CheckRun]) -> list[CheckRun]:
        for run in runs:
            if not run.passed:
                self._leave_out(run.check.name, "it fails here without the network, also without any patch")
        return [run for run in runs if run.passed]

    async def other_jobs(self) -> list[CheckRun]:
        """The project's other checks that pass here. A patch must not break them."""
        replayed = {(job.file, job.key) for job, _ in self.jobs}
        run_of = self.jobs[0][1].model_copy(update={"step": None, "toolchains": {}, "packages": {}})
        forge = self.jobs[0][0].forge
        others = [
            job
            for job in all_jobs(self.project.root, run_of)
            if job.checks_changes and job.forge == forge and (job.file, job.key) not in replayed
        ]
        runs: list[CheckRun] = []
        started = time.monotonic()
        for job in [*tests_first(others), *self._other_shards(run_of)]:
            taken = len({run.check.job for run in runs})
            if not (job.why_not or job.has_commands):
                continue
            if job.why_not or self.project.level == "none":
                self._leave_out(job.name, job.why_not or "there is no sandbox to run it in")
            elif taken == MAX_GUARD_JOBS or time.monotonic() - started > START_GUARDS_WITHIN_S:
                self._leave_out(job.name, "the time for other jobs was used up")
            else:
                runs += await self._passing(await self._replay(job, run_of, guard=True))
        return runs

    def _other_shards(self, run_of: FailedJob) -> list[Job]:
        """A patch for one leg of a matrix can break another. Those that are not run are named."""
        failed = {job.name for job, _ in self.jobs}
        found: list[Job] = []
        for leg in {(job.file, job.key): job for job, _ in reversed(self.jobs)}.values():
            shards, others = other_legs(self.project.root, leg, run_of)
            found += [job for job in shards if job.name not in failed]
            if skipped := [job for job in others if job.name not in failed]:
                name = skipped[0].name if len(skipped) == 1 else f"{len(skipped)} other legs of {leg.key}"
                self._leave_out(name, f"{leg.name} stands for the other systems and versions")
        return found

    def _unreplayable(self, job: Job, why: str) -> NothingToFix:
        status: Status = "not-reproduced" if self.request.log or job.why_not else "cannot-run"
        reason = f"{job.name} cannot be replayed here: {why.rstrip('.')}."
        return NothingToFix(status, reason, unreplayable=why)

    def _leave_out(self, name: str, reason: str) -> None:
        self.left_out.append(LeftOut(name=name, reason=reason))


def _need_the_network(offline: CheckRun, online: Triage) -> list[str]:
    """The tests that fail on the network here, and did not fail with it."""
    return [
        failure.test
        for failure in offline.failures
        if not _is_among(failure.test, online.failed_tests)
        and triage_text(failure.message).kind == "infrastructure"
    ]


def _is_among(test: str, logged: list[str]) -> bool:
    """Here each row of a test's table counts on its own."""
    row = test.partition("[")[2]
    return share_a_test([name for name in logged if name.partition("[")[2] == row], [test])


def _not_the_failure(done: Replayed, online: Triage, offline: CheckRun) -> str | None:
    """Why this failure is the replay's own, and so nothing to show a model."""
    if offline.cannot_run or online.kind == "infrastructure":
        return done.gap or offline.cannot_run or online.reason
    reached_the_code = offline.only_findings or "passed" in (offline.tests or {}).values()
    if reached_the_code:
        return None
    return done.gap or (None if offline.real_failed_tests else done.other_image)
