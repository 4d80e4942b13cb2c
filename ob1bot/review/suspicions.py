"""Gathers the findings that share a cause, so that each cause is checked and reported once."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from ob1bot.review.claims import MAX_RELATED, Group
from ob1bot.review.result import SEVERITIES, Finding, Location, Severity

# A refuter must read every statement of a suspicion, so a larger group is split.
_MAX_STATEMENTS = 8


@dataclass(frozen=True)
class Suspicion:
    """One cause, as each finder stated it. The refuter sees them all, and can undo a wrong merge."""

    # The clearest first.
    statements: Sequence[Finding]
    # Findings that seem to have this cause too, and that the author has dismissed or will see anyway.
    known: Sequence[Finding]
    # How many of 100 reviewers would raise it.
    reviewers: int

    @property
    def severity(self) -> Severity:
        return min((one.severity for one in self.statements), key=SEVERITIES.index)

    def as_finding(self) -> Finding:
        first, *others = self.statements
        places = [Location(path=one.path, line=one.line, quote=one.quote) for one in others]
        places += [place for one in self.statements for place in one.related]
        related = {place.place: place for place in places if place.place != first.place}
        shared = {
            "severity": self.severity,
            "passes": list(dict.fromkeys(name for one in self.statements for name in one.passes)),
            "related": list(related.values())[:MAX_RELATED],
        }
        return first.model_copy(update=shared)

    def split(self, numbers: Collection[int]) -> tuple["Suspicion", "Suspicion | None"]:
        """This without the statements of these numbers, and those. The first always stays."""
        first, *others = self.statements
        further = range(2, len(self.statements) + 1)
        if any(number not in further for number in numbers):
            # Which were left out of the verdict is not known, so none may count as checked.
            numbers = further
        kept = [one for number, one in enumerate(others, 2) if number not in numbers]
        rest = [one for number, one in enumerate(others, 2) if number in numbers]
        return replace(self, statements=[first, *kept]), replace(self, statements=rest) if rest else None


def grouped(
    findings: Sequence[Finding], groups: Iterable[Group], known: Sequence[Finding] = ()
) -> list[Suspicion]:
    """Each finding that is not `known` is stated in exactly one suspicion, whatever `groups` holds."""
    left = dict(enumerate(findings, 1))
    suspicions = []
    for group in (*groups, *(Group(findings=[number]) for number in left)):
        members = [left.pop(number) for number in group.findings if number in left]
        seen = [member for member in members if member in known][:_MAX_STATEMENTS]
        new = [member for member in members if member not in known]
        for start in range(0, len(new), _MAX_STATEMENTS):
            suspicions.append(Suspicion(new[start : start + _MAX_STATEMENTS], seen, group.reviewers))
    return in_order(suspicions)


def in_order(suspicions: Iterable[Suspicion]) -> list[Suspicion]:
    """The most severe first, and among those the best rated."""
    return sorted(
        suspicions,
        key=lambda one: (SEVERITIES.index(one.severity), -one.reviewers, urgency(one.as_finding())),
    )


def urgency(finding: Finding) -> tuple[int, int, str, int]:
    """A sort key: the most severe first, and among those what more passes have raised."""
    return SEVERITIES.index(finding.severity), -len(finding.passes), finding.path, finding.line
