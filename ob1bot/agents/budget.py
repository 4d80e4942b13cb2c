"""The one place that reserves and counts what a run spends on models."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from ob1bot.agents.prices import Spent, cost, most_cost
from ob1bot.agents.specs import Spec
from ob1bot.config.base import Limits
from ob1bot.errors import BudgetError
from ob1bot.result import Usage

DEFAULTS = {
    "review": {"calls": 300, "tokens": 3_000_000, "usd": 0.5, "seconds": 1800},
    "decide": {"calls": 300, "tokens": 3_000_000, "usd": 1.0, "seconds": 1800},
    "fix": {"calls": 800, "tokens": 15_000_000, "usd": 3.0, "seconds": 7200},
}
# A request that could afford only a shorter answer than this is not worth sending.
_LEAST_OUTPUT = 256


def limits_in_force(job: str, configured: Limits, ceiling: Limits | None) -> Limits:
    chosen = DEFAULTS[job] | configured.model_dump(exclude_none=True)
    lower = ceiling.model_dump(exclude_none=True) if ceiling else {}
    return Limits.model_validate({name: min(most, lower.get(name, most)) for name, most in chosen.items()})


def in_words(name: str, amount: float) -> str:
    if name == "usd":
        return f"${amount:.2f}" if amount >= 0.01 else f"${amount:f}".rstrip("0")
    if name == "seconds":
        # A hook's limit is what is left of its deadline.
        amount = round(amount) if amount >= 10 else round(amount, 2)
        return f"{amount / 60:g} min" if amount % 60 == 0 else f"{amount:g} s"
    return f"{amount:,.0f} {name.removesuffix('s') if amount == 1 else name}"


@dataclass(eq=False)
class Reservation:
    # The longest answer that the request may ask for.
    output_tokens: int
    amounts: dict[str, float]
    # The limit that made it less than was wanted, if one did.
    shortened_by: str
    spent: Spent = Spent()  # noqa: RUF009 (it is frozen)
    # The request went out and nothing came back, so the provider may bill all of it.
    lost: bool = False


class Budget:
    def __init__(self, job: str, limits: Limits, deadline_setting: str = "") -> None:
        """`deadline_setting` names what set the time limit, if the job's budget did not."""
        self._job = job
        self._deadline_setting = deadline_setting
        self._limits: dict[str, float] = limits.model_dump()
        self._started = time.monotonic()
        self._used = {"calls": 0.0, "tokens": 0.0, "usd": 0.0}
        self._in_flight: set[Reservation] = set()
        self._settled = asyncio.Event()
        self._usage = Usage(unpriced=[], models=[])
        self.refused = False

    def describe(self) -> str:
        return ", ".join(in_words(name, most) for name, most in self._limits.items())

    def usage(self) -> Usage:
        return self._usage.model_copy(update={"seconds": time.monotonic() - self._started}, deep=True)

    def seconds_left(self) -> float:
        return max(0.0, self._limits["seconds"] - (time.monotonic() - self._started))

    def left(self, name: str) -> float:
        held = sum(each.amounts[name] for each in self._in_flight)
        return self._limits[name] - self._used[name] - held

    def unspent_usd(self) -> float:
        """At least a cent, so that a reservation of all of it fails once nothing is left."""
        return max(0.01, self._limits["usd"] - self._used["usd"])

    def exhausted(self, name: str) -> BudgetError:
        self.refused = True
        setting = (name == "seconds" and self._deadline_setting) or f"`{name}` under [{self._job}.budget]"
        return BudgetError(
            f"The budget of {in_words(name, self._limits[name])} does not cover another model call. "
            f"To allow more, set {setting} in .ob1bot.toml."
        )

    @asynccontextmanager
    async def reserve(self, spec: Spec, input_tokens: int, output_tokens: int) -> AsyncIterator[Reservation]:
        """Hold the most that one request can take. Set `spent` on the reservation before leaving."""
        reservation = await self._grant(spec, input_tokens, output_tokens)
        try:
            yield reservation
        finally:
            self._in_flight.remove(reservation)
            self._settled.set()
            self._count(spec, reservation)

    async def _grant(self, spec: Spec, input_tokens: int, output_tokens: int) -> Reservation:
        shortened_by = ""
        while self.seconds_left():
            # Nothing tells beforehand how far an agent will go, so it holds all that is left.
            most = (
                self.unspent_usd() if spec.states_its_cost else most_cost(spec, input_tokens, output_tokens)
            )
            usd = most or 0.0
            amounts = {"calls": 1, "tokens": input_tokens + output_tokens, "usd": usd}
            short = [name for name, amount in amounts.items() if amount > self.left(name)]
            if not short:
                self._in_flight.add(reservation := Reservation(output_tokens, amounts, shortened_by))
                return reservation
            if self._in_flight:
                # Requests seldom use all they hold, so there may be enough once one returns.
                self._settled.clear()
                await self._settled.wait()
            elif output_tokens > _LEAST_OUTPUT:
                shortened_by = short[0]
                output_tokens = max(_LEAST_OUTPUT, output_tokens * 3 // 4)
            else:
                raise self.exhausted(short[0])
        raise self.exhausted("seconds")

    def _count(self, spec: Spec, reservation: Reservation) -> None:
        spent, usage = reservation.spent, self._usage
        usd = cost(spec, spent)
        taken = {"calls": 1, "tokens": spent.input_tokens + spent.output_tokens, "usd": usd or 0.0}
        for name, amount in (reservation.amounts if reservation.lost else taken).items():
            self._used[name] += amount
        usage.calls += 1
        usage.input_tokens += spent.input_tokens
        usage.output_tokens += spent.output_tokens
        usage.cost_usd += usd or 0.0
        usage.lost_usd += reservation.amounts["usd"] if reservation.lost else 0.0
        if spec.text not in usage.models:
            usage.models.append(spec.text)
        if usd is None and spec.text not in usage.unpriced:
            usage.unpriced.append(spec.text)
