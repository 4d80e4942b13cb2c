"""What earlier reviews of a pull request found, and what became of it."""

from collections.abc import Iterable
from dataclasses import dataclass

from ob1bot.bot.conversation import Conversation
from ob1bot.bot.markers import BotComment, FindingMarker, ReplyMarker, ReviewState, SummaryMarker, read_marker
from ob1bot.forge.values import Thread


@dataclass(frozen=True)
class FindingThread(BotComment[FindingMarker]):
    """The bot's comment that starts a finding's thread."""

    thread: Thread

    @property
    def has_human_reply(self) -> bool:
        return any(one.author.login != self.comment.author.login for one in self.thread.comments)

    @property
    def proof_divider(self) -> str:
        # The finding's own text was written before its comment had a number, so it cannot hold this line.
        return f"<!-- proof {self.comment.id} -->"

    @property
    def text_without_proof(self) -> str:
        return self.text.partition(self.proof_divider)[0].strip()


@dataclass(frozen=True)
class ReviewHistory:
    summary: BotComment[SummaryMarker] | None
    state: ReviewState
    threads: list[FindingThread]
    # The IDs of findings that a person dismissed, by `/dismiss` or by resolving the thread.
    dismissed: set[str]
    # Those of them that were not only resolved.
    dismissed_by_command: set[str]

    @property
    def open(self) -> list[FindingThread]:
        return [
            one for one in self.threads if one.marker.id not in self.dismissed and not one.marker.fixed_in
        ]

    @property
    def open_without_thread(self) -> list[FindingMarker]:
        return [one for one in self.state.without_thread if one.id not in self.dismissed]


def read_history(conversation: Conversation) -> ReviewHistory:
    summary = find_summary(conversation)
    found = (finding_in(thread, conversation.forge.me) for thread in conversation.threads)
    threads = [one for one in found if one]
    by_command = dismissed_in(own.marker for own in conversation.marked(ReplyMarker))
    resolved = {one.marker.id for one in threads if one.thread.resolved and not one.marker.fixed_in}
    state = summary.marker.review if summary else ReviewState()
    return ReviewHistory(summary, state, threads, by_command | resolved, by_command)


def dismissed_in(replies: Iterable[ReplyMarker]) -> set[str]:
    """The IDs that stay dismissed after these replies, which come oldest first."""
    ids: set[str] = set()
    for marker in replies:
        ids = (ids | {marker.dismissed}) - {marker.restored, ""}
    return ids


def find_summary(conversation: Conversation) -> BotComment[SummaryMarker] | None:
    return next((own for own in conversation.marked(SummaryMarker) if own.marker.has_review), None)


def finding_in(thread: Thread, me: str) -> FindingThread | None:
    """The bot's finding that started this thread."""
    own = read_marker(thread.comments[0], me)
    if own and isinstance(own.marker, FindingMarker):
        return FindingThread(own.comment, own.marker, thread)
    return None
