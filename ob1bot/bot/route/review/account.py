"""The cost of automatic reviews, which the summary's marker keeps.

A review's whole budget is entered before its first call, so that a job that is killed still counts.
"""

import secrets
from dataclasses import dataclass, field

from ob1bot.bot.conversation import Conversation
from ob1bot.bot.findings import find_summary
from ob1bot.bot.history import with_history
from ob1bot.bot.markers import BotComment, ReplyMarker, ReviewState, SummaryMarker, marked_body
from ob1bot.core.result import Usage
from ob1bot.forge.errors import tolerating
from ob1bot.forge.values import Comment

# An older hold stays in the sum. Its run is long dead, so nothing would release it.
_MOST_HOLDS = 5


@dataclass
class Account:
    conversation: Conversation
    usage: Usage | None = None
    # Whether the marker has had this run's budget, and whether it has the real cost.
    has_entry: bool = False
    settled: bool = False
    _name: str = field(default_factory=lambda: secrets.token_hex(4))

    @property
    def held(self) -> float:
        summary = find_summary(self.conversation)
        return summary.marker.holds.get(self._name, 0) if summary else 0

    def hold(self, usd: float, markdown: str) -> None:
        """Enter the budget. `markdown` is shown if there is no summary yet."""
        self._enter(usd, markdown)
        self.has_entry = True
        # Other runs may have entered theirs, or posted a first summary too.
        self.conversation.forget(threads=False)
        if self.conversation.delete(duplicate_summaries(self.conversation)) and not self.held:
            self._enter(usd, markdown)
            self.conversation.forget(threads=False)

    def settled_marker(self, summary: BotComment[SummaryMarker] | None) -> SummaryMarker:
        """The summary's marker, with the real cost in place of what was held."""
        marker = with_history(summary.marker, at=0) if summary else SummaryMarker()
        holds = dict(marker.holds)
        usage = self.usage if self.usage and not self.settled else Usage()
        usd = marker.usd - holds.pop(self._name, 0) + usage.most_usd
        seconds = round(marker.seconds + usage.seconds, 1)
        return self._with_month(
            marker | SummaryMarker(usd=round(max(usd, 0), 4), seconds=seconds, holds=holds)
        )

    def _with_month(self, marker: SummaryMarker) -> SummaryMarker:
        month = self.conversation.month
        return marker | SummaryMarker(month=month) if month else marker

    def _enter(self, usd: float, markdown: str) -> None:
        forge, summary = self.conversation.forge, find_summary(self.conversation)
        earlier = summary.marker.holds if summary else {}
        holds = dict([*earlier.items(), (self._name, round(usd, 4))][-_MOST_HOLDS:])
        if summary:
            marker = summary.marker | SummaryMarker(usd=round(summary.marker.usd + usd, 4), holds=holds)
            with tolerating(404):
                forge.edit(summary.comment, marked_body(self._with_month(marker), summary.text))
                return
        marker = SummaryMarker(review=ReviewState()) | SummaryMarker(usd=round(usd, 4), holds=holds)
        forge.post(self.conversation.place, marked_body(self._with_month(marker), markdown))


def duplicate_summaries(conversation: Conversation) -> list[Comment]:
    """Those that runs posted at the same time as the first. An answer to `/review` is never one."""
    first = find_summary(conversation)
    summaries = [own for own in conversation.marked(SummaryMarker) if not isinstance(own.marker, ReplyMarker)]
    return [own.comment for own in summaries if own != first]
