"""Where a branch's failing CI is reported, if it has no pull request.

The default branch and each protected one get an issue, which is closed when they are green. Any other
branch, or one that cannot have an issue, gets a comment on the commit.
"""

from ob1bot.bot.context import Bot
from ob1bot.bot.conversation import Conversation
from ob1bot.bot.markers import CI_KEY, BranchMarker, marked_body, parse_marker
from ob1bot.bot.proposal import Target
from ob1bot.forge.errors import RefusedError, tolerating
from ob1bot.forge.protocol import Forge
from ob1bot.forge.values import Issue, Place
from ob1bot.render import escape

# The token lacks the permission, or issues are switched off.
_NO_ISSUES = (403, 404, 410)
# A comment on a commit is looked for on this many earlier commits too.
_EARLIER_COMMITS = 5
# Some may be duplicates, which hold no comment.
_CLOSED_LOOKED_AT = 3


def branch_of(forge: Forge, issue: Issue) -> str | None:
    """The branch whose failure the bot opened this issue for."""
    marker = parse_marker(issue) if issue.author.login == forge.me else None
    return marker.branch if isinstance(marker, BranchMarker) else None


def issues(forge: Forge, branch: str | None = None, *, closed: bool = False) -> list[Issue]:
    """Those of one branch or of all, oldest first. Of the closed ones, only the recent."""
    if forge.repository.has_issues:
        with tolerating(*_NO_ISSUES):
            named = [(branch_of(forge, issue), issue) for issue in forge.own_issues(closed=closed)]
            found = [issue for name, issue in named if name and branch in (None, name)]
            return sorted(found, key=lambda issue: issue.number)
    return []


def current_place(forge: Forge, branch: str, head: str) -> Place:
    """The branch's open issue, or else its commit."""
    found = issues(forge, branch)
    return Place("issue", found[0].number) if found else Place("commit", head)


def last_report(bot: Bot, target: Target, conversation: Conversation | None = None) -> Conversation:
    """Where the branch's last comment on failing CI is, if anywhere. `conversation` is its present one."""
    conversation = conversation or Conversation(
        bot.forge, current_place(bot.forge, target.branch, target.head)
    )
    if conversation.reply(CI_KEY):
        return conversation
    for commit in bot.clone.fetch_first_parents(target.head, _EARLIER_COMMITS + 1)[1:]:
        earlier = Conversation(bot.forge, Place("commit", commit))
        own = earlier.reply(CI_KEY)
        if own and own.marker.branch == target.branch:
            return earlier
    return conversation


def for_failure(bot: Bot, on_commit: Conversation, target: Target) -> Conversation:
    """Where to report a failure of a branch that has no open issue."""
    forge, own = bot.forge, on_commit.reply(CI_KEY)
    if not forge.repository.has_issues or (own and own.marker.branch == target.branch):
        return on_commit
    try:
        if target.branch == forge.repository.default_branch or forge.is_protected(target.branch):
            return _closed_for_this_commit(forge, target) or _open(forge, target.branch)
    except RefusedError as error:
        if error.status not in _NO_ISSUES:
            raise
        bot.log.warn(f"No issue could be opened, so the failure is reported on its commit. {error}")
    return on_commit


def close_if_green(bot: Bot, conversation: Conversation, target: Target) -> None:
    """For when all that ran on the head has passed. The comment knows whether that is what had failed."""
    if not _is_green(conversation) or bot.current_head(target) != target.head:
        return
    for issue in issues(bot.forge, target.branch):
        bot.forge.set_issue_open(issue.number, is_open=False)
        bot.log.note(f"Closed {issue.url}.")
    if not _is_green(conversation):
        # A new failure has claimed the comment in the meantime.
        bot.forge.set_issue_open(int(conversation.place.id), is_open=True)


def _is_green(conversation: Conversation) -> bool:
    conversation.forget()
    own = conversation.reply(CI_KEY)
    return not own or own.marker.green


def _closed_for_this_commit(forge: Forge, target: Target) -> Conversation | None:
    """A commit gets one issue and one attempt, however often its failure is seen."""
    for issue in issues(forge, target.branch, closed=True)[-_CLOSED_LOOKED_AT:]:
        conversation = Conversation(forge, Place("issue", issue.number))
        own = conversation.reply(CI_KEY)
        if own and own.marker.head == target.head:
            # One that a person closed stays closed.
            if own.marker.green:
                forge.set_issue_open(issue.number, is_open=True)
            return conversation
    return None


def _open(forge: Forge, branch: str) -> Conversation:
    text = (
        f"CI fails on {escape.code(branch)}. The comment below follows the latest failure, and shows a fix "
        "once there is one. ob1bot closes this issue when what failed has passed."
    )
    ours = forge.open_issue(f"CI fails on {branch}", marked_body(BranchMarker(branch=branch), text))
    # Two workflows that fail together both get here. The first issue counts.
    first, *others = sorted({ours.number, *(issue.number for issue in issues(forge, branch))})
    for number in others:
        forge.set_issue_open(number, is_open=False)
    return Conversation(forge, Place("issue", first))
