"""`/dismiss`, with or without a reason, and `/dismiss --undo`."""

import re

from ob1bot.bot import gate, lessons
from ob1bot.bot.commands import take_flag
from ob1bot.bot.context import Bot
from ob1bot.bot.dismissals import read_dismissals
from ob1bot.bot.findings import ReviewHistory, finding_in, read_history
from ob1bot.bot.markers import FindingMarker, ReplyMarker
from ob1bot.bot.messages import read_message
from ob1bot.bot.proposal import GateError
from ob1bot.bot.route.context import CommandContext
from ob1bot.bot.route.documents import DocumentProposal, propose_documents
from ob1bot.core.errors import Ob1Error, UsageError
from ob1bot.core.text import joined
from ob1bot.render import escape
from ob1bot.review.source import ID_LENGTH

_ID = re.compile(rf"[`'\"“‘]?\b([0-9a-f]{{{ID_LENGTH}}})\b[`'\"”’]?", re.IGNORECASE)
_MAX_LESSON_CHARS = 1000


def dismiss(context: CommandContext) -> None:
    # A reply by mail quotes the finding below the command.
    undo, text = take_flag(read_message(context.command.text).text, "undo")
    history = read_history(context.conversation)
    here = finding_in(context.thread, context.bot.forge.me) if context.thread else None
    named = list(_ID.finditer(text))
    if undo or re.fullmatch(rf"undo\W*({_ID.pattern})?\W*", text, re.IGNORECASE):
        if not (named or here):
            raise UsageError("Write `/dismiss --undo` in a finding's thread, or `/dismiss --undo ID`.")
        _undo(context, history, here.marker.id if here and not named else named[0][1].lower())
        return
    known = {one.id: one for one in (*history.state.without_thread, *(one.marker for one in history.threads))}
    # In a thread, an ID further on is a part of the reason.
    match = next((one for one in named if one[1].lower() in known and not (here and one.start())), None)
    if match:
        finding, reason = known[match[1].lower()], text[: match.start()] + text[match.end() :]
    elif here:
        finding, reason = here.marker, text
    else:
        raise UsageError(
            "Write `/dismiss` in a finding's thread, or `/dismiss ID` with the ID that it shows."
        )
    reason = reason.strip().lstrip(",.:;-–— ")
    lesson = lessons.line_for(finding, reason) if re.search(r"\w", reason) else ""
    record_dismissal(context, finding, f"Dismissed {escape.code(finding.id)}.", lesson)


def record_dismissal(
    context: CommandContext, finding: FindingMarker, markdown: str, lesson: str, *, withdrawn: bool = False
) -> None:
    """Finish the reply with `markdown` and the proposal of the lesson, if any, and resolve the thread."""
    changes = ReplyMarker(dismissed=finding.id)
    if withdrawn:
        changes |= ReplyMarker(withdrawn=True)
    proposed = ""
    if lesson:
        try:
            made = _propose_lesson(context.bot, lesson)
            _close_lessons(context, finding.id, "Replaced by a later dismissal")
            proposed, changes = made.markdown, changes | ReplyMarker(proposal=made.proposal)
        except Ob1Error as error:
            # The dismissal holds without it.
            proposed = escape.inline(f"No line for `REVIEW.md` is proposed: {str(error)[:500].rstrip('.')}.")
    holds = f"It will not be raised in this repository again; `/dismiss --undo {finding.id}` takes that back."
    threads = [
        one.thread for one in read_history(context.conversation).threads if one.marker.id == finding.id
    ]
    context.reply.finish(joined(f"{markdown} {holds}", proposed), changes)
    for thread in threads:
        if not thread.resolved:
            context.bot.forge.resolve(thread)


def _propose_lesson(bot: Bot, line: str) -> DocumentProposal:
    if len(line) > _MAX_LESSON_CHARS:
        raise GateError(f"it would be longer than the limit of {_MAX_LESSON_CHARS:,} characters")
    files = lessons.file_with(bot.clone, bot.clone.default, line)
    (name,) = files
    effect = "Once it is merged, reviews read it as guidance, which helps them to avoid similar findings."
    return propose_documents(bot, files, f"Add a dismissed finding to {name}", f"A line for `{name}`", effect)


def _undo(context: CommandContext, history: ReviewHistory, finding_id: str) -> None:
    forge, name = context.bot.forge, escape.code(finding_id)
    if finding_id in context.bot.settings.review.dismissed:
        raise UsageError(f"`{finding_id}` is listed in `review.dismissed`. Remove it from the settings.")
    if (
        finding_id not in history.dismissed
        and finding_id not in read_dismissals(context.conversation).dismissed
    ):
        raise UsageError(f"`{finding_id}` is not dismissed.")
    text = f"{name} is no longer dismissed. `/review` looks for it again."
    for one in history.threads:
        is_closed = one.marker.id == finding_id and one.thread.resolved and not one.marker.fixed_in
        if is_closed and not forge.resolve(one.thread, resolved=False):
            text += f" The bot may not reopen [its thread]({one.comment.url}), so do that first."
    _close_lessons(context, finding_id, "Closed, since the dismissal was taken back")
    context.reply.finish(text, ReplyMarker(restored=finding_id))


def _close_lessons(context: CommandContext, finding_id: str, headline: str) -> None:
    """Left open, a reason that no longer holds could be what a bare `/apply` takes."""
    for posted in gate.proposals(context.conversation):
        if posted.is_open and posted.marker.dismissed == finding_id:
            gate.close(context.bot, posted, "rejected", headline)
