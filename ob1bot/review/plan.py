"""Plans a review's spending from its diff, before the first call."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ob1bot.ecosystems import is_test_file
from ob1bot.models.prices import Spent
from ob1bot.models.protocol import Agent, Reasoning
from ob1bot.models.specs import CHARS_PER_TOKEN
from ob1bot.review.chunks import Part, length_of
from ob1bot.review.passes import PASSES, Effort, Role
from ob1bot.review.source import is_prose

if TYPE_CHECKING:
    from ob1bot.models.registry import Models

# The finder may take this much of the budget. The rest is kept for refutation.
FINDER_SHARE = 0.7
COMBINED = "combined"
# What a conversation is expected to take. The budget itself counts only what is really spent.
_OUTPUT_TOKENS_A_CALL: dict[Reasoning, int] = {"low": 1_200, "medium": 1_500, "high": 3_000}
_INSTRUCTION_TOKENS = 2_500
_LOOKED_UP_TOKENS = 8_000
_USUAL_TOOL_TURNS = 3
_TOKENS_A_SECOND = 60
# Below this many characters of context, all the questions would crowd out the code.
_SMALL_CONTEXT = 30_000


@dataclass(frozen=True)
class Cost:
    """The fields are named as a budget's limits are."""

    usd: float = 0
    tokens: float = 0
    calls: float = 0
    # Of the run's time, which conversations that run side by side share.
    seconds: float = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(**{name: amount + getattr(other, name) for name, amount in vars(self).items()})

    def __sub__(self, other: "Cost") -> "Cost":
        return self + other * -1

    def __mul__(self, factor: float) -> "Cost":
        return Cost(**{name: amount * factor for name, amount in vars(self).items()})

    def exceeds(self, limit: "Cost") -> str | None:
        """The name of the first limit that this passes."""
        return next((name for name, amount in vars(self).items() if amount > getattr(limit, name)), None)


def unspent(models: "Models") -> Cost:
    usd, tokens, calls = models.unspent("usd"), models.unspent("tokens"), models.unspent("calls")
    return Cost(usd, tokens, calls, models.seconds_left())


@dataclass(frozen=True)
class Estimator:
    models: "Models"
    concurrency: int

    def conversation(self, agent: Agent, role: Role, chars: int) -> Cost:
        """The expected cost of one question about so many characters of code."""
        calls = 1 + min(role.tool_turns, _USUAL_TOOL_TURNS)
        prompt = _INSTRUCTION_TOKENS + chars // CHARS_PER_TOKEN
        written = calls * _OUTPUT_TOKENS_A_CALL[role.reasoning]
        # Each turn sends the conversation again, which a provider reads from its cache.
        new = prompt + _LOOKED_UP_TOKENS
        repeated = (calls - 1) * (prompt + _LOOKED_UP_TOKENS // 2)
        spent = Spent(new + repeated, written, cache_read_tokens=repeated, cache_write_tokens=new)
        usd = self.models.cost(agent.name, spent) or 0
        return Cost(usd, new + repeated + written, calls, written / _TOKENS_A_SECOND / self.concurrency)

    def reading_once(self, agent: Agent, role: Role, parts: Sequence[Part]) -> Cost:
        return sum((self.conversation(agent, role, length_of(part)) for part in parts), Cost())


@dataclass(frozen=True)
class ReadingPlan:
    """One conversation of the finder: a part of the diff, and the passes whose questions it asks."""

    part: Part
    passes: tuple[str, ...]
    # Its place in the plan. The pieces of one that had to be cut add their own.
    position: tuple[int, ...]
    # The most characters that the part was cut to.
    size: int
    role: Role

    @property
    def step(self) -> str:
        return self.passes[0] if len(self.passes) == 1 else COMBINED


def plan_readings(
    parts: Sequence[Part], size: int, finder: Agent, effort: Effort, estimator: Estimator
) -> list[ReadingPlan]:
    """Every part is read once. What the finder's share leaves pays for separate passes, in order."""
    spare = Cost()
    if effort.separate_passes:
        spare = unspent(estimator.models) * FINDER_SHARE - estimator.reading_once(
            finder, effort.finder, parts
        )
    readings: list[ReadingPlan] = []
    for part in parts:
        passes = passes_for(finder)
        groups = [passes]
        if effort.separate_passes:
            extra = estimator.reading_once(finder, effort.finder, [part]) * (len(passes) - 1)
            if not extra.exceeds(spare):
                groups = [(one,) for one in passes]
                spare -= extra
        for group in groups:
            readings.append(ReadingPlan(part, group, (len(readings),), size, effort.finder))
    return readings


def passes_for(finder: Agent) -> tuple[str, ...]:
    return PASSES[:1] if finder.max_chars < _SMALL_CONTEXT else PASSES


def risk(part: Part) -> float:
    """Code counts more than tests, and tests more than prose. Editing what worked counts more than adding."""
    return sum(_weight(chunk.path) * (chunk.added + 2 * chunk.removed) for chunk in part)


def _weight(path: str) -> float:
    if is_prose(path):
        return 0.05
    return 0.25 if is_test_file(path) else 1
