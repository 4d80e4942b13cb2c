"""Finds a set of parts that together cause a failure, with none to spare."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Culprits:
    parts: list[int]
    smallest: bool
    runs: int


async def find_culprits(
    count: int, fails: Callable[[list[int]], Awaitable[bool]], most_runs: int
) -> Culprits:
    """Given that all `count` parts together fail and none of them passes.

    Each culprit costs one binary search, for the shortest prefix that fails beside the culprits
    known so far, and one run to see whether those are enough.
    """
    known: list[int] = []
    # Invariant: the first `failing` parts fail beside the known ones, and the first `passing` do not.
    passing, failing, runs = 0, count, 0
    while failing:
        if failing - passing == 1:
            known.insert(0, passing)
            failing, passing = passing, -1
            continue
        if runs == most_runs:
            return Culprits([*range(failing), *known], smallest=False, runs=runs)
        middle = 0 if passing < 0 else (passing + failing) // 2
        runs += 1
        if await fails([*range(middle), *known]):
            failing = middle
        else:
            passing = middle
    return Culprits(known, smallest=True, runs=runs)
