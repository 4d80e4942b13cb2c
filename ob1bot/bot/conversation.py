"""The comments on one pull request, issue or commit, read once and on demand."""

from collections.abc import Sequence
from functools import cached_property
from typing import TypeVar

from ob1bot.bot.history import with_history
from ob1bot.bot.markers import BotComment, Marker, MonthSum, ReplyMarker, marked_body, read_marker
from ob1bot.forge.errors import tolerating
from ob1bot.forge.protocol import Forge
from ob1bot.forge.values import Comment, Issue, Place, Thread

M = TypeVar("M", bound=Marker)


class Conversation:
    def __init__(self, forge: Forge, place: Place) -> None:
        self.forge = forge
        self.place = place
        # What this run has added up, which the comments that it writes here keep for the next run.
        self.month: MonthSum | None = None

    @cached_property
    def comments(self) -> list[Comment]:
        return self.forge.comments(self.place)

    @cached_property
    def threads(self) -> list[Thread]:
        return self.forge.threads(int(self.place.id)) if self.place.kind == "pull" else []

    @cached_property
    def topic(self) -> Issue:
        """The issue, or the PullRequest, as it was when first read."""
        number = int(self.place.id)
        return self.forge.pull(number) if self.place.kind == "pull" else self.forge.issue(number)

    @property
    def everything(self) -> list[Comment]:
        if not vars(self).keys() & {"comments", "threads"}:
            whole = self.forge.discussion(self.place)
            vars(self).update(comments=whole.comments, threads=whole.threads)
            if whole.topic:
                vars(self).setdefault("topic", whole.topic)
        return [*self.comments, *(comment for thread in self.threads for comment in thread.comments)]

    def forget(self, *, comments: bool = True, threads: bool = True) -> None:
        """Have the next use ask the forge again."""
        if comments:
            vars(self).pop("comments", None)
        if threads:
            vars(self).pop("threads", None)

    def delete(self, comments: Sequence[Comment]) -> bool:
        """Whether there were any."""
        for comment in comments:
            self.forge.delete(comment)
        if comments:
            self.forget(threads=any(comment.thread for comment in comments))
        return bool(comments)

    def find(self, comment_id: int | None) -> Comment | None:
        return next((comment for comment in self.everything if comment.id == comment_id), None)

    def thread_of(self, comment: Comment) -> Thread | None:
        return next((thread for thread in self.threads if thread.id == comment.thread), None)

    def any_thread_of(self, comment: Comment) -> Thread | None:
        """Also a GitLab discussion about no line. To reply to a lone comment could block the merge."""
        same = tuple(one for one in self.comments if one.thread == comment.thread)
        if comment.thread and len(same) > 1:
            return Thread(comment.thread, path="", line=None, resolved=False, comments=same)
        return self.thread_of(comment)

    def marked(self, kind: type[M]) -> list[BotComment[M]]:
        """The bot's own comments with such a marker, those in threads too, oldest first."""
        found = []
        for comment in self.everything:
            own = read_marker(comment, self.forge.me)
            if own and isinstance(own.marker, kind):
                found.append(BotComment(comment, own.marker))
        return sorted(found, key=lambda own: own.comment.created)

    def reply(self, key: str) -> BotComment[ReplyMarker] | None:
        """Of several with this key, the first counts."""
        replies = (own for own in self.marked(ReplyMarker) if own.marker.key == key)
        return min(replies, key=lambda own: own.comment.id, default=None)

    @property
    def spent_usd(self) -> float:
        return sum(own.marker.usd for own in self.marked(Marker))


def amend(forge: Forge, own: BotComment[M], markdown: str, changes: M | None = None) -> None:
    """Edit one of the bot's finished comments. One that was deleted stays deleted."""
    marker = with_history(with_history(own.marker, at=0) | changes) if changes else own.marker
    with tolerating(404):
        forge.edit(own.comment, marked_body(marker, markdown))
