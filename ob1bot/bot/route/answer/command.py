"""Has a model read the comment, then answers it, withdraws a finding or starts a command."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from ob1bot.bot import gate, lessons
from ob1bot.bot.commands import Command
from ob1bot.bot.conversation import amend
from ob1bot.bot.findings import finding_in, read_history
from ob1bot.bot.markers import BotComment, FindingMarker, Marker, ReplyMarker
from ob1bot.bot.route.addressing import MOST_ANSWERS, answers_left
from ob1bot.bot.route.answer.model import Answer, Question, ask, described, quoted_line
from ob1bot.bot.route.context import CommandContext
from ob1bot.bot.route.dispatch import run_command
from ob1bot.bot.route.handlers import ANSWER, ANSWER_USD
from ob1bot.bot.route.review.dismiss import record_dismissal
from ob1bot.core.errors import ExitCode
from ob1bot.core.text import joined
from ob1bot.forge.values import PullRequest
from ob1bot.git.files import TreeFiles
from ob1bot.git.sources import range_change
from ob1bot.render import escape
from ob1bot.review.selection import select

if TYPE_CHECKING:
    from ob1bot.models.registry import Models

_MOST_TEXT_CHARS = 3000
_NOT_WITHDRAWN = (
    "*The finding stays open, since this answer does not name it and a line of the code that refutes it. "
    "`/dismiss REASON` closes it.*"
)
_LAST_ANSWER = f"*That makes {MOST_ANSWERS} answers here, which is the limit. Commands still work.*"


def answer(context: CommandContext) -> ExitCode | None:
    limits = context.allowance("review", ANSWER_USD)
    question = _question(context)

    async def work(models: "Models") -> Answer:
        return await ask(await models.active(), question)

    said = context.bot.with_models("review", work, context.reply, limits, context.reply)
    if said.action in ("answer", "withdraw"):
        _post(context, question, said)
    elif said.action == "apply":
        context.reply.finish(_how_to_apply(context))
    elif said.action == "none":
        _leave_unanswered(context)
    else:
        return _start(context, _command(context, question, said))
    return None


def _question(context: CommandContext) -> Question:
    bot, conversation, comment = context.bot, context.conversation, context.comment
    clone, topic, thread = bot.clone, conversation.topic, context.reply.thread
    written = thread.comments if thread else conversation.comments
    default = TreeFiles(clone.root, clone.default)
    question = Question(
        comment=comment,
        earlier=[one for one in written if one.id < comment.id],
        me=bot.forge.me,
        topic=topic,
        findings=_open_findings(context),
        place=(context.thread.path, context.thread.line) if context.thread else None,
        guidance=default,
        shared_guidance=bot.settings.shared_guidance,
        files=default,
    )
    if not isinstance(topic, PullRequest):
        return question
    if topic.state != "open" and not clone.remote.tip(clone.root, topic.target):
        # Without its target branch there is no change to show, only the code.
        is_there = clone.fetch_commit(topic.head)
        return replace(question, files=TreeFiles(clone.root, topic.head)) if is_there else question
    _, tip = clone.fetch_pull(topic)
    whole = range_change(clone.root, tip, topic.head, guidance=clone.default)
    selection = select(whole, bot.settings.review.exclude)
    return replace(question, files=selection.shown.files, change=selection.shown, changed=selection.files)


def _open_findings(context: CommandContext) -> list[FindingMarker]:
    """In a finding's thread only that one, and in anybody else's thread none."""
    history = read_history(context.conversation)
    if context.thread:
        here = finding_in(context.thread, context.bot.forge.me)
        # Whoever disputes a finding often resolves its thread at once, so that does not close it here.
        is_open = here and not here.marker.fixed_in and here.marker.id not in history.dismissed_by_command
        return [here.marker] if here and is_open else []
    return [*(one.marker for one in history.open), *history.open_without_thread]


def _post(context: CommandContext, question: Question, said: Answer) -> None:
    text = escape.paragraphs((said.text or "")[:_MOST_TEXT_CHARS])
    is_last = answers_left(context.conversation, context.comment) <= 1
    ending = _LAST_ANSWER if is_last else ""
    if said.action == "answer" or not question.findings:
        code = escape.fenced(said.code[:_MOST_TEXT_CHARS]) if said.code else ""
        context.reply.finish(joined(text, code, ending))
        return
    finding = question.findings[0] if context.thread else _named_finding(question, said)
    evidence = quoted_line(said.evidence, question.files)
    if not (finding and evidence):
        context.reply.finish(joined(text, _NOT_WITHDRAWN, ending))
        return
    where = escape.code(f"{evidence[0]}:{evidence[1]}")
    withdrawn = f"**Withdrawn:** {escape.code(finding.id)}, on the evidence of {where}."
    lesson = lessons.line_for(finding, said.lesson) if said.lesson else ""
    record_dismissal(context, finding, joined(text, ending, withdrawn), lesson, withdrawn=True)


def _how_to_apply(context: CommandContext) -> str:
    waiting = [one for one in gate.proposals(context.conversation) if one.is_open]
    never = "I push only on an explicit `/apply`, and never merge or approve."
    if not waiting:
        return f"{never} No proposal is open here; `/fix` makes one."
    latest = waiting[-1]
    return f"{never} For [the latest proposal]({latest.comment.url}), write `/apply {latest.proposal.id}`."


def _leave_unanswered(context: CommandContext) -> None:
    """Take the reply back. An earlier comment keeps its cost, and that the model has read this one."""
    reply, conversation = context.reply, context.conversation
    # No other run is likely to write one of these meanwhile, and none of them shows a proposal.
    keepers: list[BotComment[Marker]] = [*conversation.marked(FindingMarker)]
    for own in conversation.marked(ReplyMarker):
        if own.marker.command == ANSWER and own.marker.state == "done" and not own.marker.proposal:
            keepers.append(own)
    if not keepers:
        reply.finish("Noted.")
        return
    keeper = max(keepers, key=lambda own: (own.comment.thread == context.comment.thread, own.comment.id))
    reply.settle()
    marker = keeper.marker
    changes = Marker(
        usd=round(marker.usd + reply.marker.usd, 4), unanswered=[*marker.unanswered, context.comment.id]
    )
    amend(context.bot.forge, keeper, keeper.text, changes)
    reply.remove()
    context.bot.log.note("The comment needs no answer.")


def _command(context: CommandContext, question: Question, said: Answer) -> Command:
    """An instruction is the person's own words, never the model's."""
    words = re.sub(r"\A\s*@\S+", "", context.comment.body).strip()
    if said.action == "decide":
        return Command("decide", words)
    if said.action != "fix":
        return Command("fix" if said.action == "fix_checks" else "review")
    # In a thread, `/fix` reads the finding itself. Quoted, nothing in it can be taken for a flag.
    if not context.thread and (finding := _named_finding(question, said)):
        words += f"\n\n> A review found: {' '.join(described(finding).split())}"
    return Command("fix", words)


def _named_finding(question: Question, said: Answer) -> FindingMarker | None:
    return next((one for one in question.findings if one.id == (said.finding or "").strip()), None)


def _start(context: CommandContext, command: Command) -> ExitCode | None:
    context.reply.settle()
    context.reply.title = f"`/{command.name}`"
    context.reply.marker |= ReplyMarker(command=command.name)
    # Written and read again, so that the command's allowance starts from the real cost.
    context.reply.hold(0)
    return run_command(replace(context, command=command))
