"""One attempt at a fix, and all that is known of it."""

import re
from dataclasses import dataclass, field

from ob1bot.checks.results import Results
from ob1bot.checks.score import Grade
from ob1bot.errors import Ob1Error
from ob1bot.fix.result import CandidateReport, Stage
from ob1bot.repo.patch import Patch

_OBJECTION = re.compile(r"^[ \t*`>-]*TEST_IS_WRONG[*`]*:[*`]*\s*(\S.*)", re.MULTILINE | re.DOTALL)


@dataclass(eq=False)
class Candidate:
    id: str
    stage: Stage
    # The candidate whose files this one started from.
    parent: "Candidate | None" = None
    model: str | None = None
    patch: Patch = field(default_factory=Patch)
    words: str = ""
    # Written by a model that could not read or run anything.
    blind: bool = False
    # What ended the model's turn early. Edits made before that are still graded.
    error: Ob1Error | None = None
    rejected: str | None = None
    flags: list[str] = field(default_factory=list)
    test_edits: list[str] = field(default_factory=list)
    results: Results | None = None
    grade: Grade | None = None

    @property
    def score(self) -> float:
        return self.grade.score if self.grade and not self.rejected else 0

    @property
    def passed(self) -> bool:
        return bool(self.grade and self.grade.passed and not self.rejected)

    @property
    def unanswered(self) -> bool:
        """The model's turn broke off, and left nothing to grade."""
        return bool(self.error and self.rejected)

    @property
    def full_run(self) -> bool:
        return bool(self.results and self.results.full)

    @property
    def promising(self) -> bool:
        """Nothing that has been run on it fails."""
        grade = self.grade
        return bool(grade and not (self.rejected or grade.still_failing or grade.newly_failing))

    @property
    def objection(self) -> str | None:
        """Why the model thinks that the test is what is wrong, if it does."""
        said = _OBJECTION.search(self.words)
        return said[1].strip() if said else None

    def report(self) -> CandidateReport:
        return CandidateReport(
            id=self.id,
            parent=self.parent.id if self.parent else None,
            model=self.model,
            score=self.score,
            passed=self.passed,
            rejected=self.rejected,
            full_run=self.full_run,
            graded=self.grade is not None,
        )

    def standing(self) -> str:
        if self.rejected:
            return f"rejected: {self.rejected}"
        if not self.grade:
            return "checking" if self.patch else "working"
        if self.passed:
            return "passes"
        return "mends what failed" if self.promising and not self.full_run else f"score {self.score:.2f}"
