"""The second half of a review: merges findings by cause, and has them checked, the most severe first."""

from collections.abc import Mapping, Sequence
from functools import partial

from ob1bot.core.errors import BudgetError, ModelError
from ob1bot.core.text import counted
from ob1bot.models.budget import metered
from ob1bot.models.protocol import Agent
from ob1bot.review.chunks import paths_of
from ob1bot.review.claims import Group, corrected, merged
from ob1bot.review.evidence import evidence_size
from ob1bot.review.finder import Finder
from ob1bot.review.notebooks import in_file
from ob1bot.review.result import MAX_REPORTED, SEVERITIES, Finding, Severity
from ob1bot.review.run import ReviewRun
from ob1bot.review.schedule import PlannedCall
from ob1bot.review.source import SourceFiles
from ob1bot.review.store import DismissedFindings
from ob1bot.review.suspicions import Suspicion, grouped, in_order, urgency

MAX_REFUTED = 48
_MAX_REASON = 2000


class Refuter:
    def __init__(
        self, run: ReviewRun, finder: Finder, dismissed_ids: set[str], reported: Mapping[str, Severity]
    ) -> None:
        self._run = run
        self._reported = reported
        self._finder = finder
        self._real_files = SourceFiles(run.selection.change.files)
        self._dismissals = DismissedFindings(
            {*dismissed_ids, *reported}, run.selection.change, self._real_files
        )
        self._checks_left = MAX_REFUTED
        self._minor: list[Suspicion] = []
        self._split_off: list[Suspicion] = []
        self._upheld: list[Finding] = []
        self._refuted: list[Finding] = []
        self._unchecked: list[Finding] = []

    async def check(self, findings: list[Finding], agents: Sequence[Agent]) -> None:
        """Checks what is severe or well rated. The rest waits for `check_minor`."""
        main = []
        for suspicion in await self._by_cause(findings):
            if suspicion.severity == "high" or suspicion.reviewers >= self._run.effort.least_reviewers:
                main.append(suspicion)
            else:
                self._minor.append(suspicion)
        await self._check_all(main, agents)

    async def check_minor(self, agents: Sequence[Agent]) -> None:
        """A rating never decides the verdict: a suspicion is left only beside a finding as severe as it."""
        for severity in SEVERITIES:
            minor = [one for one in self._minor if one.severity == severity]
            if self._is_outweighed(severity):
                self._leave_unchecked(minor, "other findings matter more")
            else:
                await self._check_all(minor, agents)

    def has_open_suspicion(self) -> bool:
        """One that was left out, and is no more severe than a finding, cannot change the verdict."""
        return any(one.checked_by or not self._is_outweighed(one.severity) for one in self._unchecked)

    def _is_outweighed(self, severity: Severity) -> bool:
        """By a new finding, or by one that was reported before and has been raised again."""
        raised_again = (self._reported[key] for key in self._run.result.dismissed if key in self._reported)
        standing = [*(finding.severity for finding in self._upheld), *raised_again]
        return any(SEVERITIES.index(one) <= SEVERITIES.index(severity) for one in standing)

    def _leave_unchecked(self, suspicions: Sequence[Suspicion], reason: str) -> None:
        self._unchecked += [one.as_finding().model_copy(update={"reason": reason}) for one in suspicions]

    async def _check_all(self, suspicions: list[Suspicion], agents: Sequence[Agent]) -> None:
        taken, left_out = suspicions[: self._checks_left], suspicions[self._checks_left :]
        self._checks_left -= len(taken)
        self._leave_unchecked(left_out, f"only the {MAX_REFUTED} most severe suspicions are checked")
        if not taken:
            return
        self._run.progress.step(f"Trying to refute {counted(len(taken), 'suspected bug')}")
        async with self._run.queue(self._work(suspicion, agents) for suspicion in taken) as queue:
            await queue.finish()
        self._run.count_tokens(queue.tokens_by_step())
        split_off, self._split_off = self._split_off, []
        await self._check_all(in_order(split_off), agents)

    def report(self) -> None:
        def reported(findings: list[Finding]) -> list[Finding]:
            return list(map(self._in_file, sorted(findings, key=urgency)))

        # Two causes may lie on one line.
        upheld = reported(merged(sorted(self._upheld, key=lambda finding: finding.scenario)))
        result = self._run.result
        result.findings, result.more = upheld[:MAX_REPORTED], upheld[MAX_REPORTED:]
        result.dismissed.sort()
        result.refuted, result.unchecked = reported(self._refuted), reported(self._unchecked)

    async def _by_cause(self, findings: list[Finding]) -> list[Suspicion]:
        """What is dismissed, or was upheld in an earlier round, is not checked again."""
        earlier = sorted(self._upheld, key=urgency)
        known = [*earlier, *filter(self._is_dismissed, findings)]
        listed = [*earlier, *findings]
        if len(known) == len(listed):
            return []
        return grouped(listed, await self._groups(listed), known)

    async def _groups(self, findings: list[Finding]) -> list[Group]:
        role = self._run.effort.merger
        if not role or len(findings) < 2:
            return []
        with metered() as usage:
            try:
                return await self._run.reviewer.group(self._finder.agent, role, findings, self._finder.chunks)
            except (ModelError, BudgetError):
                # Each is then checked by itself, so nothing is lost.
                return []
            finally:
                self._run.count_tokens({"merge": usage.tokens})

    def _is_dismissed(self, finding: Finding) -> bool:
        """The result lists the ID of one that is."""
        dismissed_id = self._dismissals.dismissed_id(self._in_file(finding))
        if dismissed_id and dismissed_id not in self._run.result.dismissed:
            self._run.result.dismissed.append(dismissed_id)
        return bool(dismissed_id)

    def _work(self, suspicion: Suspicion, agents: Sequence[Agent]) -> PlannedCall:
        # The ID picks the model, so that a rerun finds the cached answer.
        agent = agents[int(suspicion.statements[0].id, 16) % len(agents)]
        estimate = partial(
            self._run.estimator.conversation, agent, self._run.effort.refuter, evidence_size(agent)
        )
        return PlannedCall("refute", estimate, partial(self._refute, suspicion, agent))

    async def _refute(self, suspicion: Suspicion, agent: Agent) -> None:
        reviewer, finding = self._run.reviewer, suspicion.as_finding()
        cited = (place.path for place in finding.related)
        paths = {finding.path, *cited, *paths_of(self._finder.part_of[finding.id])}
        chunks = [chunk for chunk in self._finder.chunks if chunk.path in paths]
        try:
            answer = await reviewer.refute(agent, self._run.effort.refuter, suspicion, chunks)
        except (ModelError, BudgetError) as error:
            failure = {"checked_by": agent.name, "reason": str(error)}
            self._unchecked.append(finding.model_copy(update=failure))
            return
        judged, other = suspicion.split(answer.separate)
        if other:
            self._split_off.append(other)
        verdict = {"checked_by": agent.name, "reason": answer.reason.strip()[:_MAX_REASON]}
        finding = judged.as_finding().model_copy(update=verdict)
        if answer.verdict == "refuted":
            self._refuted.append(finding)
            return
        if answer.finding:
            finding = corrected(finding, answer.finding, reviewer.sources, paths_of(chunks))
        if not self._is_dismissed(finding):
            self._upheld.append(finding)

    def _in_file(self, finding: Finding) -> Finding:
        return in_file(finding, self._run.selection.notebooks, self._real_files)
