"""`/review`, and when a pull request is reviewed automatically.

With `--prove`, route reviews, solve tries to reproduce each open finding, and publish marks them.
"""

import contextlib
import re

from ob1bot.bot.commands import take_flag
from ob1bot.bot.conversation import Conversation
from ob1bot.bot.findings import FindingThread, ReviewHistory, read_history
from ob1bot.bot.markers import FindingMarker, ReviewState
from ob1bot.bot.proposal import code_blocks, is_fix_branch
from ob1bot.bot.reply import explained
from ob1bot.bot.route.context import CommandContext, RouteBot, pull_target
from ob1bot.bot.route.options import take_budget, take_commit, take_models
from ob1bot.bot.route.review.run import Review
from ob1bot.bot.route.review.tracking import as_finding, located
from ob1bot.bot.route.send import proof_work, send_request
from ob1bot.config.settings import BotSettings
from ob1bot.core.errors import ExitCode, ForgeError, UsageError
from ob1bot.core.text import counted
from ob1bot.forge.errors import tolerating
from ob1bot.forge.values import CiRun, PullRequest
from ob1bot.git.change import Change
from ob1bot.git.sources import range_change
from ob1bot.review.result import Finding

_MOST_FINDINGS = 20


def review(context: CommandContext) -> ExitCode:
    usd, text = take_budget(context.command.text)
    specs, text = take_models(text, context.bot.settings)
    _refuse_other_flags(text)
    conversation = context.conversation
    work = Review(context.bot, conversation, context.pull(), read_history(conversation), context.reply)
    return work.run(context.allowance("review", usd), specs)


def review_fork(bot: RouteBot, run: CiRun) -> ExitCode:
    """On GitHub, a fork's own event has neither a model key nor a write token. A run's end has both."""
    if run.fork_owner and bot.settings.bot.review_forks and (pull := bot.forge.pull_of(run)):
        return review_automatically(bot, pull, run.sha)
    return ExitCode.DONE


def review_automatically(bot: RouteBot, pull: PullRequest, head: str | None) -> ExitCode:
    """`head` is the commit that the event is about, if that is known."""
    if head not in (None, pull.head):
        bot.log.note("Not reviewed: a newer push has overtaken this run.")
        return ExitCode.DONE
    if reason := skip_reason(pull, bot.settings.bot):
        bot.log.note(f"Not reviewed: {reason}. A maintainer can ask with /review.")
        return ExitCode.DONE
    conversation = Conversation(bot.forge, pull.place)
    history: ReviewHistory | None = None
    with tolerating(401, 403):
        history = read_history(conversation)
    if history and (history.state.head, history.state.target) == (pull.head, pull.target):
        bot.log.note(f"Nothing to do: {pull.head[:7]} has been reviewed.")
        return ExitCode.DONE
    work = Review(bot, conversation, pull, history)
    try:
        return work.run(work.hold())
    except (Exception, KeyboardInterrupt) as error:
        with contextlib.suppress(ForgeError):
            work.say_not_reviewed(explained(error))
        raise


def skip_reason(pull: PullRequest, settings: BotSettings) -> str | None:
    patterns = (re.escape(pattern).replace(r"\*", ".*") for pattern in settings.skip_authors)
    reasons = {
        f"it is {pull.state}": pull.state != "open",
        "bot.auto_review is off": not settings.auto_review,
        "it is a draft": pull.draft and not settings.review_drafts,
        "it comes from a fork": pull.from_fork and not settings.review_forks,
        f"it has the label {settings.skip_label}": pull.has_label(settings.skip_label),
        "its author is in bot.skip_authors": any(re.fullmatch(p, pull.author.login, re.I) for p in patterns),
        "it is the bot's own fix": is_fix_branch(pull.branch) and not pull.from_fork,
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


class _ReviewBeforeProofs(Review):
    """A review that leaves the command's comment at work, for the proofs to finish."""

    def report(self, headline: str, review: str, state: ReviewState) -> None:
        assert self.reply
        # The summary keeps the account of what the review cost.
        self.account.usage = self.reply.usage
        self.write_summary(review, state)
        self.reply.usage = None
        self.reply.hold(0)


def review_and_prove(context: CommandContext) -> ExitCode:
    bot, conversation, reply, pull = context.bot, context.conversation, context.reply, context.pull()
    usd, text = take_budget(take_flag(context.command.text, "prove")[1])
    models, text = take_models(text, bot.settings)
    _refuse_other_flags(take_commit(context, pull_target(pull), text))
    spent = conversation.spent_usd - reply.held
    work = _ReviewBeforeProofs(bot, conversation, pull, read_history(conversation), reply)
    code = work.run(context.allowance("review", usd), models)
    if reply.marker.state == "done":
        return code
    conversation.forget()
    history = read_history(conversation)
    change = range_change(bot.clone.root, bot.clone.fetch_pull(pull)[1], pull.head)
    summary = f"[The review]({history.summary.comment.url})" if history.summary else "The review"
    if not (findings := _open_findings(history, change)[:_MOST_FINDINGS]):
        has = "has" if code == ExitCode.DONE else "is incomplete, and has"
        reply.finish(f"{summary} {has} no open finding to reproduce.")
        return code
    left = usd and max(usd - (conversation.spent_usd - spent), 0.001)
    proofs = proof_work(bot, pull_target(pull), findings, bot.allowance(conversation, left), models)
    status = f"{summary} is posted. Reproducing {counted(len(findings), 'finding')} in the sandbox."
    send_request(bot, reply, pull_target(pull), proofs, status)
    return code


def _refuse_other_flags(rest: str) -> None:
    if flag := re.search(r"(?<!\S)--[a-z][\w-]*", rest, re.IGNORECASE):
        raise UsageError(f"`/review` takes --prove, --model and --budget, but not {flag[0][:40]}.")


def _open_findings(history: ReviewHistory, change: Change) -> list[Finding]:
    findings = [_from_thread(one, change) for one in history.open]
    return findings + [_from_marker(marker, change) for marker in history.open_without_thread]


def _from_marker(marker: FindingMarker, change: Change) -> Finding:
    return as_finding(located(marker, change) or marker)


def _from_thread(posted: FindingThread, change: Change) -> Finding:
    """Where the base lacks the code, the thread's suggestion is the control."""
    finding, text = _from_marker(posted.marker, change), posted.text_without_proof
    # An older marker has no scenario. The model then gets all that the thread shows.
    finding.scenario = finding.scenario or text
    suggestion = next((block for block in code_blocks(text) if block.info.startswith("suggestion")), None)
    last = posted.thread.line or 0
    if suggestion and finding.line == posted.marker.line <= last:
        finding.suggestion, finding.end_line = suggestion.content.removesuffix("\n"), last
    return finding
