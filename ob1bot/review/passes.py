"""The questions that a review asks of a diff, and how hard it tries at each level of effort."""

from dataclasses import dataclass

from ob1bot.config.effort import EffortName
from ob1bot.models.protocol import Reasoning

# The questions of each are in `prompts/find-NAME.md`. A model with a small context is asked only the first.
# Passes of their own for the stated intent, for tests, or with no questions found next to nothing
# that these two missed.
PASSES = ("lines", "contracts")


@dataclass(frozen=True)
class Role:
    """The limits of one conversation."""

    reasoning: Reasoning
    output_tokens: int
    # With none, the prompt carries related code instead.
    tool_turns: int


@dataclass(frozen=True)
class Effort:
    finder: Role
    refuter: Role
    # None leaves it to the finder to report each cause once, and only the main ones.
    merger: Role | None
    # A suspicion that fewer of 100 reviewers would raise is checked only if it could change the verdict.
    least_reviewers: int
    # Whether each pass gets a conversation of its own, if the budget allows. That adds mostly minor
    # suspicions, so it pays only where all are checked.
    separate_passes: bool


_MERGER = Role("medium", 12_000, tool_turns=0)
EFFORTS: dict[EffortName, Effort] = {
    # Two answers in a row are all that a thinking model can give within a hook's deadline.
    "quick": Effort(
        finder=Role("low", 8_000, tool_turns=0),
        refuter=Role("low", 4_000, tool_turns=0),
        merger=None,
        least_reviewers=0,
        separate_passes=False,
    ),
    "normal": Effort(
        finder=Role("medium", 16_000, tool_turns=2),
        refuter=Role("medium", 8_000, tool_turns=2),
        merger=_MERGER,
        least_reviewers=30,
        separate_passes=False,
    ),
    "thorough": Effort(
        finder=Role("high", 24_000, tool_turns=6),
        refuter=Role("high", 16_000, tool_turns=6),
        merger=_MERGER,
        least_reviewers=0,
        separate_passes=True,
    ),
}
