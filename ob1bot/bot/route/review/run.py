"""One review of one head, from the fetch to the summary."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ob1bot.bot import sections
from ob1bot.bot.conversation import Conversation, amend
from ob1bot.bot.dismissals import read_dismissals, to_carry
from ob1bot.bot.findings import FindingThread, ReviewHistory, read_history
from ob1bot.bot.history import with_history
from ob1bot.bot.markers import Dismissals, FindingMarker, ReplyMarker, ReviewState, SummaryMarker, marked_body
from ob1bot.bot.reply import Reply, fitted_body, footer
from ob1bot.bot.route.context import RouteBot
from ob1bot.bot.route.review.account import Account, duplicate_summaries
from ob1bot.bot.route.review.intent import stated_intent
from ob1bot.bot.route.review.plan import ReviewPlan, findings_without_thread, plan, with_changed_findings
from ob1bot.bot.route.review.summary import headline, report_in_job, summary_markdown, verdict
from ob1bot.bot.route.review.tracking import as_finding, ids_now, marker_for
from ob1bot.config.base import Limits
from ob1bot.core.errors import ExitCode, ForgeError
from ob1bot.core.result import Usage
from ob1bot.core.text import counted, joined
from ob1bot.forge.errors import RefusedError, tolerating
from ob1bot.forge.values import Anchor, Comment, PullRequest, ReviewComment
from ob1bot.git.change import Change
from ob1bot.git.sources import range_change
from ob1bot.render.escape import printable
from ob1bot.render.review_markdown import finding_markdown
from ob1bot.review import engine
from ob1bot.review.result import Finding, ReviewResult
from ob1bot.review.selection import select

_MOST_WITHOUT_THREAD = 24


@dataclass
class Review:
    bot: RouteBot
    conversation: Conversation
    pull: PullRequest
    # None where the token cannot even read our earlier comments.
    history: ReviewHistory | None
    # The answer to `/review`, which always reads the whole change.
    reply: Reply | None = None

    @cached_property
    def account(self) -> Account:
        """For an automatic review. A reply keeps its own."""
        return Account(self.conversation)

    def run(self, limits: Limits, specs: Sequence[str] = ()) -> ExitCode:
        bot, change = self.bot, self._change()
        progress = self.reply or bot.log
        # What has a thread already is not refuted again, which saves tokens for new findings.
        dismissed, reported = set(), {}
        if self.history:
            dismissed = {*self.history.dismissed, *self._dismissals.dismissed}
            # These are never shown again, so no minor suspicion may wait for them.
            closed = [one.marker for one in self.history.threads if one.marker.id in dismissed]
            dismissed.update(key for marker in closed for key in ids_now(marker, change))
            still_open = (one.marker for one in self.history.open if one.marker.id not in dismissed)
            reported = {marker.id: marker.severity for marker in still_open}
        result = bot.with_models(
            "review",
            lambda models: engine.review(
                change, bot.settings, models, progress, cache=False, dismissed=dismissed, reported=reported
            ),
            progress,
            limits,
            self.reply or self.account,
            specs,
        )
        if change.focus is not None:
            # The one summary speaks for the whole change, not only for this push.
            whole = replace(change, focus=None)
            result.skipped = select(whole, bot.settings.review.exclude).skipped
        now = bot.forge.pull(self.pull.number)
        if now.state != "open":
            why = f"The {bot.forge.pull_noun} was {now.state} meanwhile, so no review is posted."
            bot.log.note(why)
            self._end_unposted(why)
            return ExitCode.DONE
        if now.head != self.pull.head:
            why = f"{now.head[:7]} was pushed while {self.pull.head[:7]} was reviewed, so nothing is posted."
            bot.log.note(why)
            self._end_unposted(f"{why} Write `/review` again for the new head." if self.reply else why)
            return ExitCode.DONE
        if not self._publish(result, change):
            report_in_job(bot, self._with_open_findings(result, change))
            self._end_unposted("The token may not post a review, so the findings are in the job's report.")
        for entry in result.unread[:10]:
            bot.log.warn(f"Could not review {entry.path}: {entry.reason}")
        return ExitCode.NOT_DONE if result.status == "incomplete" else ExitCode.DONE

    def hold(self) -> Limits:
        """An automatic review's limits, which the summary holds against the cap."""
        if not self.history:
            return Limits()
        bot, head = self.bot, self.pull.head[:7]
        usd = bot.budget_usd("review", bot.allowance(self.conversation))
        waiting = f"⏳ Reviewing {head}. If its job has ended, it was cut short: write `/review`."
        try:
            self.account.hold(usd, waiting)
        except RefusedError as error:
            if not error.lacks_rights:
                raise
        return bot.allowance(self.conversation, usd, self.account.held)

    def say_not_reviewed(self, why: str) -> None:
        """Above the last review, which must not pass for one of this head. `why` is Markdown."""
        if not self.history:
            return
        before = self.history.state
        history = self._reread_history()
        summary, state = history.summary, history.state
        text = summary.text if summary else ""
        with tolerating(401, 403):
            if summary and state.head not in ("", before.head):
                # Another run has finished a review meanwhile, so only the account changes.
                self.bot.forge.edit(summary.comment, marked_body(self.account.settled_marker(summary), text))
                return
            notice = f"## {self.pull.head[:7]} was not reviewed\n\n{why}"
            self.write_summary(sections.read(text, "review"), state, notice)

    def report(self, headline: str, review: str, state: ReviewState) -> None:
        """Show a finished review in the summary. The answer to `/review` may become the first."""
        if self.reply and not self.reply.thread and not (self.history and self.history.summary):
            self.reply.finish(sections.section("review", review), ReplyMarker(review=state))
            return
        summary = self.write_summary(review, state)
        if self.reply:
            self.reply.finish(f"{headline}. See [the summary]({summary.url}).")

    def write_summary(self, review: str, state: ReviewState, notice: str = "") -> Comment:
        """Edit the summary, or post the first."""
        forge, markdown = self.bot.forge, joined(notice, sections.section("review", review))
        summary = self.history.summary if self.history else None
        marker = with_history(self.account.settled_marker(summary) | SummaryMarker(review=state))
        ending = footer(self.account.usage or (self.reply and self.reply.usage) or Usage())
        body = fitted_body(forge, marker, markdown, ending)
        comment = forge.edit(summary.comment, body) if summary else forge.post(self.pull.place, body)
        self.account.settled = True
        return comment

    def _end_unposted(self, why: str) -> None:
        """The comment that was at work stays, since it records the cost."""
        if self.reply:
            self.reply.finish(why)
        elif self.account.has_entry:
            self.say_not_reviewed(why)

    @cached_property
    def _dismissals(self) -> Dismissals:
        """Those of the whole repository."""
        try:
            return read_dismissals(self.conversation)
        except ForgeError as error:
            self.bot.log.warn(f"A finding that was dismissed elsewhere may be raised again. {error}")
            return self.history.state.dismissals if self.history else Dismissals()

    def _reread_history(self) -> ReviewHistory:
        """Another run may have posted, or a person resolved, while the models worked."""
        self.conversation.forget()
        self.conversation.delete(duplicate_summaries(self.conversation))
        self.history = read_history(self.conversation)
        return self.history

    def _change(self) -> Change:
        clone, pull = self.bot.clone, self.pull
        base, tip = clone.fetch_pull(pull)
        self.pull = replace(pull, diff_refs=pull.diff_refs or (base, tip))
        earlier = self.history.state if self.history and not self.reply else ReviewState()
        can_resume = earlier.target == pull.target and clone.fetch_commit(earlier.since)
        since = earlier.since if can_resume else None
        change = range_change(clone.root, tip, pull.head, guidance=clone.default, since=since)
        change = with_changed_findings(change, self.history) if self.history else change
        intent = stated_intent(self.bot.forge, pull, change.intent)
        whole = f"this {self.bot.forge.pull_noun}"
        return replace(change, intent=intent, title=whole if change.focus is None else change.title)

    def _with_open_findings(self, result: ReviewResult, change: Change) -> ReviewResult:
        """A report in the job stands alone, so it must also hold what earlier reviews have posted."""
        if not self.history:
            return result
        planned = plan(result, change, self.history, self._dismissals.dismissed)
        known = {finding.id for finding in result.upheld}
        markers = [marker for marker, _ in (*planned.standing, *planned.returned) if marker.id not in known]
        if not markers:
            return result
        findings = [*result.findings, *map(as_finding, markers)]
        status = "findings" if result.status == "clean" else result.status
        dismissed = [key for key in result.dismissed if all(key != marker.id for marker in markers)]
        return result.model_copy(update={"status": status, "findings": findings, "dismissed": dismissed})

    def _publish(self, result: ReviewResult, change: Change) -> bool:
        """False if the token cannot write."""
        if not self.history:
            return False
        history = self._reread_history()
        try:
            planned = self._post(result, change, history)
            # Two deliveries of one push can also post at the very same time. A command has its claim.
            may_clash = not self.reply and (planned.inline or not history.summary)
            if may_clash and _remove_duplicates(self.conversation):
                self.history = read_history(self.conversation)
                planned = self._post(result, change, self.history)
        except RefusedError as error:
            if error.lacks_rights:
                return False
            raise
        self.bot.log.note(f"Reviewed {self.pull.head[:7]}: {verdict(result, planned)}.")
        return True

    def _post(self, result: ReviewResult, change: Change, history: ReviewHistory) -> ReviewPlan:
        planned = plan(result, change, history, self._dismissals.dismissed)
        self._post_findings(planned, change)
        for posted in planned.fixed:
            self._close(posted)
        for marker, posted in list(planned.returned):
            if not self._reopen(marker, posted):
                planned.returned.remove((marker, posted))
                planned.standing.append((marker, ""))
        markdown = summary_markdown(result, planned, self.pull.head, change.title)
        state = self._new_state(result, planned, change, history.state)
        self.report(headline(result, planned, self.pull.head), markdown, state)
        return planned

    def _post_findings(self, planned: ReviewPlan, change: Change) -> None:
        comments = {self._comment(*placed, change): placed for placed in planned.inline}
        body = f"ob1bot: {counted(len(comments), 'new finding')} in {self.pull.head[:7]}."
        for refused in self.bot.forge.post_review(self.pull, body, list(comments)):
            planned.inline.remove(comments[refused])
            planned.outside.append(comments[refused][0])

    def _comment(self, finding: Finding, anchor: Anchor, change: Change) -> ReviewComment:
        language = self.bot.forge.suggestion_language(anchor)
        markdown = finding_markdown(finding, inline=True, suggestion_fence=language)
        suggestion = finding.suggestion or ""
        if suggestion != printable(suggestion) or not self.bot.forge.fits(markdown):
            # One click would commit the altered text.
            markdown = finding_markdown(finding, inline=True)
        return ReviewComment(anchor, marked_body(marker_for(finding, change), markdown))

    def _close(self, posted: FindingThread) -> None:
        """Marking it first means that a thread which a person reopens is left open."""
        head = self.pull.head
        note = f"*Looks fixed in {head[:7]}: the code changed, and the review did not find it again.*"
        fixed = posted.marker.model_copy(update={"fixed_in": head})
        amend(self.bot.forge, posted, joined(sections.section("fixed", note), posted.text), fixed)
        if not posted.has_human_reply:
            self.bot.forge.resolve(posted.thread)

    def _reopen(self, marker: FindingMarker, posted: FindingThread) -> bool:
        """The marker changes last, because a resolved thread that is not marked as fixed is a dismissal."""
        if posted.thread.resolved and not self.bot.forge.resolve(posted.thread, resolved=False):
            return False
        without_note = sections.replaced(posted.text, "fixed", "")
        with tolerating(404):
            self.bot.forge.edit(posted.comment, marked_body(marker, without_note))
            return True
        return False

    def _new_state(
        self, result: ReviewResult, planned: ReviewPlan, change: Change, earlier: ReviewState
    ) -> ReviewState:
        """What was left unread or unreported is read again after the next push."""
        complete, pull = result.status != "incomplete", self.pull
        without_thread = findings_without_thread(planned, change)
        if len(without_thread) > _MOST_WITHOUT_THREAD:
            since = ""
        elif complete and not result.more and not result.unchecked:
            since = pull.head
        else:
            since = earlier.since if earlier.target == pull.target and not self.reply else ""
        return ReviewState(
            head=pull.head if complete else "",
            since=since,
            target=pull.target,
            without_thread=without_thread[:_MOST_WITHOUT_THREAD],
            dismissals=to_carry(self._dismissals),
        )


def _remove_duplicates(conversation: Conversation) -> bool:
    """Delete all but the first summary and the first thread of each finding. Whether there were any."""
    conversation.forget()
    duplicates = duplicate_summaries(conversation)
    seen = set()
    for one in sorted(read_history(conversation).threads, key=lambda one: one.comment.id):
        if one.marker.id in seen and len(one.thread.comments) == 1:
            duplicates.append(one.comment)
        seen.add(one.marker.id)
    return conversation.delete(duplicates)
