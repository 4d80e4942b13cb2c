"""The comments before a command, as a model gets them. Only people with write access may instruct a fix."""

from collections.abc import Sequence
from dataclasses import dataclass

from ob1bot.bot import sections
from ob1bot.bot.markers import BotComment, FindingMarker, Marker, ReplyMarker, has_marker, read_marker
from ob1bot.bot.route.context import CommandContext
from ob1bot.bot.route.handlers import parse_command
from ob1bot.core.errors import UsageError
from ob1bot.core.text import counted, joined
from ob1bot.decide.text import without_middle
from ob1bot.forge.values import Comment, Issue, Thread
from ob1bot.models.prompts import tagged

# Each costs a request.
_MOST_AUTHORS = 30
_MOST_DECISION_CHARS, _MOST_REQUEST_CHARS = 7000, 4000
_MOST_REPORT_CHARS, _MOST_COMMENT_CHARS = 8000, 20_000
MOST_CONTEXT_CHARS = 12_000
_ONLY_WRITERS = "Only people with write access can instruct the model"


@dataclass(frozen=True)
class _EarlierComments:
    by_writers: list[Comment]
    by_others: list[Comment]


def debate_background(context: CommandContext, topic: Issue) -> str:
    parts = [topic.title, f"{topic.author.login} opened it:\n{topic.body}" if topic.body else ""]
    comments = list(context.conversation.comments)
    if thread := context.thread:
        parts.append(
            f"The last comments are about {thread.path}" + (f", line {thread.line}." if thread.line else ".")
        )
        comments += thread.comments
    parts += [
        _comment_text(context, comment) for comment in comments if comment.created <= context.comment.created
    ]
    return joined(*parts)


def thread_task(context: CommandContext, thread: Thread, instruction: str) -> tuple[str, list[str]]:
    """The task, and a note for the comment if a part of the thread is left out of it."""
    earlier = _earlier_comments(context, thread.comments)
    parts = []
    for comment in thread.comments:
        ours = read_marker(comment, context.bot.forge.me)
        if comment in earlier.by_writers:
            parts.append(_with_author(comment))
        elif ours and _is_finding(ours.marker):
            parts.append(_finding_text(ours))
    if earlier.by_others and not (parts or instruction):
        raise UsageError(
            f"{_ONLY_WRITERS}, and none has said here what to change. "
            f"Write `/{context.command.name}` and the change that you want, or quote the comment below it."
        )
    place = f"{thread.path}, line {thread.line}" if thread.line else thread.path
    task = joined(f"Fix what this review thread says of {place}.", *parts)[:MOST_CONTEXT_CHARS]
    left_out = (
        f"{_ONLY_WRITERS}, so it was not shown {counted(len(earlier.by_others), 'comment')} in this thread."
    )
    return joined(instruction, task), [left_out] if earlier.by_others else []


def task_background(context: CommandContext) -> str:
    """The last decision, and what people with write access have asked for. Nobody else's words count."""
    parts = []
    if decision := last_decision(context):
        replies = context.conversation.marked(ReplyMarker)
        added = [own.text for own in replies if own.marker.follows == decision.comment.id]
        report = without_middle(joined(_report_of(decision), *added[-1:]), _MOST_DECISION_CHARS)
        parts += ["A debate in this thread ended with this decision.", tagged("decision", report)]
    requests = [] if context.thread else _earlier_comments(context, context.conversation.comments).by_writers
    if asked := joined(*map(_with_author, requests)):
        heading = "Maintainers wrote this in the thread, oldest first. Follow what bears on the task."
        parts += [heading, tagged("comments", without_middle(asked, _MOST_REQUEST_CHARS))]
    return joined(*parts)


def last_decision(context: CommandContext) -> BotComment[ReplyMarker] | None:
    """In a review thread, the thread's own comes first."""
    earlier = [
        own
        for own in context.conversation.marked(ReplyMarker)
        if _is_decision(own.marker) and own.comment.created <= context.comment.created
    ]
    on_lines = {thread.id for thread in context.conversation.threads}
    here = [own for own in earlier if context.thread and own.comment.thread == context.thread.id]
    found = here or [own for own in earlier if own.comment.thread not in on_lines]
    return found[-1] if found else None


def _comment_text(context: CommandContext, comment: Comment) -> str:
    """Of the bot's own comments, only findings and what earlier debates asked or decided."""
    own = read_marker(comment, context.bot.forge.me)
    if not own:
        # The command itself counts only if something stands before it.
        is_bare = comment.id == context.comment.id and comment.body.lstrip().startswith(("/", "@ob1bot"))
        return "" if is_bare else f"{comment.author.login} wrote:\n{comment.body[:_MOST_COMMENT_CHARS]}"
    if _is_finding(own.marker):
        return _finding_text(own)
    if _is_decision(own.marker):
        return f"An earlier debate reported:\n{without_middle(_report_of(own), _MOST_REPORT_CHARS)}"
    question = own.marker.question if isinstance(own.marker, ReplyMarker) else None
    return f"The moderator asked: {question}" if question else ""


def _is_finding(marker: Marker) -> bool:
    """Also one whose marker is damaged, since its text still says what was found."""
    return type(marker) in (FindingMarker, Marker)


def _is_decision(marker: Marker) -> bool:
    return isinstance(marker, ReplyMarker) and marker.command == "decide" and bool(marker.outcome)


def _report_of(own: BotComment[Marker]) -> str:
    """A debate's report as it was posted, with its reasons and dissent and without its rounds."""
    return sections.read(own.text, "report") or own.text


def _finding_text(own: BotComment[Marker]) -> str:
    return f"A review found:\n{sections.without_marks(own.text)}"


def _earlier_comments(context: CommandContext, comments: Sequence[Comment]) -> _EarlierComments:
    """Without commands and the bot's own comments."""
    forge, command = context.bot.forge, context.comment
    earlier = [
        comment
        for comment in comments
        if comment.id < command.id
        and comment.author.login != forge.me
        and not has_marker(comment.body)
        and not parse_command(comment.body)
    ]
    others = dict.fromkeys(one.author for one in reversed(earlier) if one.author != command.author)
    asked_about = list(others)[:_MOST_AUTHORS]
    writers = {
        command.author,
        *(user for user in asked_about if forge.can_write(user) and not forge.is_bot(user)),
    }
    return _EarlierComments(
        by_writers=[one for one in earlier if one.author in writers],
        by_others=[one for one in earlier if one.author not in writers],
    )


def _with_author(comment: Comment) -> str:
    return f"{comment.author.login} wrote:\n{comment.body}"
