"""The route job's last step: leave an order for the later jobs, and the comment waiting for them."""

from collections.abc import Sequence
from typing import Any

from ob1bot.agents.budget import limits_in_force
from ob1bot.bot.context import Bot
from ob1bot.bot.fixing import handover, ledger
from ob1bot.bot.fixing.order import Approval, Order, Work
from ob1bot.bot.fixing.target import Target, fetch
from ob1bot.bot.reply import Reply
from ob1bot.config.base import Limits
from ob1bot.config.settings import MAX_CANDIDATES
from ob1bot.errors import UsageError
from ob1bot.fix.request import FixRequest
from ob1bot.forge.variables import own_run, variable
from ob1bot.review.result import Finding


def fix_work(
    bot: Bot, target: Target, request: FixRequest, limits: Limits | None, models: Sequence[str] = ()
) -> Work:
    """Without `limits`, only what costs no tokens is tried."""
    usd = limits_in_force("fix", bot.settings.fix.budget, limits).usd if limits else 0
    work = _work(bot, target, usd or 0, models)
    # With one seed for a commit, spreading its candidates over runners does not change the winner.
    changes: dict[str, Any] = {"base": work.base, "seed": int(target.head[:7], 16)}
    if not limits:
        changes["spend"] = "no"
    elif request.mode == "auto" and bot.settings.escalation and (shards := _shards()):
        changes |= {"mode": "fusion", "candidates": shards}
    work.request = request.model_copy(update=changes)
    return work


def proof_work(
    bot: Bot, target: Target, findings: list[Finding], limits: Limits, models: Sequence[str]
) -> Work:
    work = _work(bot, target, limits_in_force("review", bot.settings.review.budget, limits).usd or 0, models)
    work.findings = findings
    return work


def send(bot: Bot, reply: Reply, target: Target, task: Work | Approval, markdown: str, **more: Any) -> None:
    """`more` holds further fields of the order."""
    assert reply.comment, "the reply was claimed"
    order = Order(
        run=own_run(),
        repository=bot.forge.repository.path,
        place_kind=reply.comment.place.kind,
        place_id=reply.comment.place.id,
        key=reply.data["key"],
        title=reply.title,
        target=target,
        work=task if isinstance(task, Work) else None,
        approval=task if isinstance(task, Approval) else None,
        **more,
    )
    parcel = handover.pack(order, bot.checkout.root if order.work else None)
    entry = ledger.entered(reply.data, parcel.name, order.work.usd if order.work else 0)
    reply.hand_over(markdown, **entry)
    handover.announce(order)
    bot.log.note(f"Left order {parcel.name[:7]} for the {'solve' if order.work else 'publish'} job.")


def _work(bot: Bot, target: Target, usd: float, models: Sequence[str]) -> Work:
    base, checkout = fetch(bot, target), bot.checkout
    cut = checkout.root / ".git/shallow"
    shallow = cut.read_text().split() if cut.exists() else []
    return Work(base=base, default=checkout.default, shallow=shallow, models=list(models), usd=usd)


def _shards() -> int:
    given = variable("OB1_SHARDS") or "0"
    if given not in map(str, range(MAX_CANDIDATES + 1)):
        raise UsageError(f'OB1_SHARDS must be a number up to {MAX_CANDIDATES}, not "{given[:40]}".')
    return int(given) if int(given) > 1 else 0
