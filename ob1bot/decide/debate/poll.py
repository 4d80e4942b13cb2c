"""Collects one round's ballots: all debaters at once, with repairs, backups and stand-ins."""

from collections.abc import Sequence
from functools import partial

from ob1bot.core.errors import BudgetError, ModelError
from ob1bot.core.progress import Progress
from ob1bot.decide.debate.ballot import (
    MAX_SUMMARY_CHARS,
    ContradictionError,
    read_ballot,
    repair_form,
    split_answer,
)
from ob1bot.decide.debate.debater import RoundRequests
from ob1bot.decide.debate.prose import choice_in_prose
from ob1bot.decide.record import AnswerSource
from ob1bot.decide.result import Ballot, Debater, Turn, last_ballot, seat_turns
from ob1bot.decide.tally import QUORUM
from ob1bot.decide.text import distinct, shortened, without_middle
from ob1bot.models.protocol import together

_MAX_ARGUMENT_CHARS = 4000


class Poll:
    def __init__(
        self, requests: RoundRequests, seats: Sequence[Debater], answers: AnswerSource, progress: Progress
    ) -> None:
        self._requests = requests
        self._setup = requests.setup
        self._seats = seats
        self._answers = answers
        self._progress = progress
        # Each seat's latest turn, for the live table.
        self._arrived: dict[int, Turn] = {}
        # The budget's message, if it ran out.
        self.stopped: str | None = None

    async def collect(self, backups: list[str]) -> list[Turn]:
        """A turn for each seat. Backups that step in are taken off the list."""
        self._show_votes()
        turns = await together(self._turn(seat, []) for seat in self._seats)
        while backups and not self.stopped and (failed := self._to_replace(turns)):
            retries = [self._retry(turn, backups.pop(0)) for turn in failed[: len(backups)]]
            for turn in await together(retries):
                turns[turn.debater - 1] = turn
        if self._setup.has_current_rules and not self.stopped:
            for turn in await self._stand_ins(turns):
                if turn.ballot:
                    turns[turn.debater - 1] = turn
        return turns

    def _to_replace(self, turns: Sequence[Turn]) -> list[Turn]:
        failed = [turn for turn in turns if not turn.ballot]
        if self._setup.has_current_rules or self._requests.number == 1:
            return failed
        # After round 1, the first release called on backups only to keep a quorum.
        active = len(turns) - len(failed)
        return failed[: max(QUORUM - active, 0)]

    async def _stand_ins(self, turns: Sequence[Turn]) -> list[Turn]:
        """The panel's other models that answered speak for the seats that no backup could fill."""
        seated = {seat.model for seat in self._setup.panel.debaters}
        working = distinct(turn.model for turn in turns if turn.ballot and turn.model in seated)
        retries = []
        for index, turn in enumerate(self._to_replace(turns)):
            untried = [model for model in working if model not in (*turn.replaced, turn.model)]
            if untried:
                retries.append(self._retry(turn, untried[index % len(untried)], stand_in=True))
        return await together(retries)

    async def _retry(self, failed: Turn, model: str, *, stand_in: bool = False) -> Turn:
        seat = self._seats[failed.debater - 1].model_copy(update={"model": model})
        return await self._turn(seat, [*failed.replaced, failed.model], stand_in=stand_in)

    async def _turn(self, debater: Debater, replaced: list[str], *, stand_in: bool = False) -> Turn:
        turn = Turn(debater=debater.number, model=debater.model, replaced=replaced, stand_in=stand_in)
        is_new_backup = replaced and not stand_in
        own = None if is_new_backup else last_ballot(self._requests.earlier, debater.number)
        try:
            turn.ballot = await self._ask(debater, own, turn)
        except BudgetError as error:
            turn.failure = self.stopped = str(error)
        except ModelError as error:
            turn.failure = shortened(str(error), 400)
        except ValueError as error:
            turn.failure = f"no valid ballot, even when asked again: {shortened(str(error), 300)}"
        turn.previous_choice_id = own.choice_id if own else None
        turn.changed = bool(own and turn.ballot and own.choice_id != turn.ballot.choice_id)
        self._arrived[turn.debater] = turn
        self._show_votes()
        return turn

    async def _ask(self, debater: Debater, own: Ballot | None, turn: Turn) -> Ballot:
        """Also notes in `turn` what was argued, and where the ballot was found."""
        requests, offered = self._requests, self._requests.offered
        backup = f"-backup-{len(turn.replaced)}" if turn.replaced else ""
        name = f"round-{requests.number}/debater-{debater.number}{backup}"
        answer = await self._answers.answer(name, debater.model, partial(requests.request, debater, own))
        argument, _ = split_answer(answer)
        turn.argument = without_middle(argument, _MAX_ARGUMENT_CHARS)
        read = partial(read_ballot, offered=offered, consistent=self._setup.has_current_rules)
        try:
            ballot = read(answer)
            turn.read_from = "json"
        except ValueError as fault:
            # Prose cannot settle a ballot that contradicts itself.
            if not isinstance(fault, ContradictionError) and (
                choice := choice_in_prose(turn.argument, offered)
            ):
                ballot = Ballot(choice_id=choice)
                turn.read_from = "prose"
            else:
                again = partial(requests.repair, debater, own, answer, str(fault))
                repaired = await self._answers.answer(
                    f"{name}-repair", debater.model, again, repair_form(offered)
                )
                ballot = read(repaired)
                turn.read_from = "repair"
        ballot.reasoning_summary = ballot.reasoning_summary or shortened(turn.argument, MAX_SUMMARY_CHARS)
        return ballot

    def _show_votes(self) -> None:
        """A row for each debater and a column for each round, this one included."""
        rows = [["Debater", *(f"Round {number}" for number in range(1, self._requests.number + 1))]]
        for seat in self._seats:
            turns = [*seat_turns(self._requests.earlier, seat.number), self._arrived.get(seat.number)]
            rows.append([f"{seat.number} {shortened(seat.personality, 30)}", *map(_vote, turns)])
        self._progress.board(rows)


def _vote(turn: Turn | None) -> str:
    if turn is None:
        return "…"
    if turn.ballot is None:
        return "inactive"
    return f"→ {turn.ballot.choice_id}" if turn.changed else turn.ballot.choice_id
