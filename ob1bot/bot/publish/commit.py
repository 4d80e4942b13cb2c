"""Makes the commit of an approved patch, and adds it to a branch."""

import re
from dataclasses import replace

from ob1bot.bot import gate
from ob1bot.bot.context import Bot
from ob1bot.bot.proposal import GateError, PatchProposal, Target
from ob1bot.bot.publish import comments
from ob1bot.core.errors import GitError
from ob1bot.core.text import joined
from ob1bot.forge.commits import NewCommit
from ob1bot.forge.errors import RuleError
from ob1bot.forge.values import Place
from ob1bot.git.authorship import recent_sign_offs
from ob1bot.git.trees import file_at
from ob1bot.render.escape import printable

_RECENT_COMMITS = 20
# What is left is enough for `fix(cart): why` and for `test_cart.py::test_total`.
_UNSAFE_IN_SUBJECT = re.compile(r"(?i)[^\w./,'`():!-]|!(?!:)|(?<=\bGH)-|:(?=//)")
# GitHub does not tell an App's token beforehand whether it has this right.
_NO_WORKFLOW_RIGHT = re.compile("refusing to allow .* to create or update workflow")


class CommitRefusedError(GateError):
    pass


def subject_of(proposal: PatchProposal) -> str:
    return _plain(proposal.title)[:100].strip(" /") or f"Apply proposal {proposal.id}"


def _plain(text: str) -> str:
    """A model's words, a title or a test's name could mention somebody, close an issue or skip CI."""
    return " ".join(_UNSAFE_IN_SUBJECT.sub(" ", printable(text)).split())


def new_commit(bot: Bot, proposal: PatchProposal, patch: str, place: Place, approver: str) -> NewCommit:
    """`place` is where it was proposed."""
    # A later fix of the same failure finds this commit by these names.
    failed = f"Failed: {_plain(', '.join(proposal.failed))}" if proposal.failed else ""
    trailers = f"Proposal: {proposal.id}\n{gate.trailer(place)}\nApproved-by: {approver}\n"
    message = joined(subject_of(proposal), failed, trailers)
    return NewCommit(bot.clone.root, bot.clone.commit_patch(proposal.target.head, patch, message), message)


def push(bot: Bot, proposal: PatchProposal, commit: NewCommit, branch: str, expected: str | None) -> str:
    """The branch's tip afterwards: the new commit, or the same change from a run that got there first."""
    forge, root = bot.forge, bot.clone.root
    commit = replace(commit, sign_off=needs_sign_off(bot, proposal.target))
    if (tip := forge.remote.tip(root, branch)) == expected:
        try:
            return forge.committer.add(commit, branch, is_new=not expected)
        except RuleError as error:
            if _NO_WORKFLOW_RIGHT.search(error.reason):
                raise GateError(comments.NO_WORKFLOW_PUSH) from error
            if (tip := forge.remote.tip(root, branch)) == expected:
                reason = error.reason.rstrip(".")
                raise CommitRefusedError(f"{forge.name} refused the commit: {reason}") from error
        except GitError:
            if (tip := forge.remote.tip(root, branch)) == expected:
                raise
    if tip and bot.clone.is_same_change(tip, commit.draft):
        return tip
    if expected:
        raise gate.moved(proposal, tip)
    raise GateError(f"the branch `{branch}` exists and holds something else. Delete it first")


def needs_sign_off(bot: Bot, target: Target) -> bool:
    """A check for it in CI, such as the DCO app, is no rule of the forge's. The project's habit shows it."""
    forge, clone = bot.forge, bot.clone
    branches = dict.fromkeys([target.branch, forge.repository.default_branch])
    if any(map(forge.committer.requires_sign_off, branches)):
        return True
    if file_at(clone.root, clone.default, ".github/dco.yml") is not None:
        return True
    clone.fetch_first_parents(target.head, _RECENT_COMMITS)
    recent = recent_sign_offs(clone.root, target.head, _RECENT_COMMITS)
    # Dependabot and its like sign off everywhere.
    by_people = [is_signed_off for author, is_signed_off in recent if not author.endswith("[bot]")]
    return sum(by_people) > len(by_people) / 2
