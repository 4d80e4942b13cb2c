"""Patches that are not proposed or not applied, and what the comment says then."""

import pytest

from ob1bot.bot import gate
from ob1bot.bot.job_request import Approval, JobRequest
from ob1bot.bot.markers import ReplyMarker
from ob1bot.bot.masking import masked, unmasked
from ob1bot.bot.proposal import (
    MAX_PATCH_BYTES,
    GateError,
    Leeway,
    PatchProposal,
    Target,
    decode,
    encode,
    patch_block,
    proposal_id,
    why_unshowable,
)
from ob1bot.bot.publish import comments, guards, main, proofs
from ob1bot.bot.publish.suggestions import suggest
from ob1bot.bot.route.context import branch_target, pull_target
from ob1bot.bot.sections import read
from ob1bot.bot.work import SolveResult, Work
from ob1bot.core.errors import UsageError
from ob1bot.fix.request import FixRequest
from ob1bot.fix.result import Blame, FixResult
from ob1bot.git.patch import FileState
from ob1bot.review.result import Finding, Proof
from tests.support.bot_fixes import BREAK, PATCH, id_in, last_comment, only_github, patch_for, text_of
from tests.support.bot_parts import bot_said, conversation_on
from tests.support.fixing import FIXED
from tests.support.forges.server import Response

TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
BRANCH = Target(head="a" * 40, branch="feature")
APPROVAL = Approval(id="0" * 16, approver="maintainer")


def proposal_for(target, **fields):
    name = proposal_id("acme/shop", target.head, PATCH)
    evidence = {"verified": True, "reason": "", "provenance": ""}
    return PatchProposal(
        id=name, target=target, encoded=encode(PATCH), title="Fix", leeway=Leeway(), **evidence, **fields
    )


def request_for(target, **fields):
    work = Work(base=None, default=target.head, shallow=[], usd=1, **fields)
    place = {"repository": "acme/shop", "place_kind": "pull", "place_id": 1, "key": "ci", "title": "Fix"}
    return JobRequest(run="1", target=target, work=work, **place)


def result(status, **fields):
    return FixResult(status=status, reason="So.", tier="tests", sandbox="bubblewrap", **fields)


def posted_on(github, bot, pull, **data):
    proposal = proposal_for(pull_target(bot.forge.pull(pull.number)))
    bot_said(github, pull, text=patch_block(PATCH), proposal=proposal.model_dump(), **data)
    return gate.proposals(conversation_on(bot, pull))[-1]


@pytest.mark.parametrize("encoded", ["a", "AAAA", "é"])
def test_a_damaged_encoding_is_no_patch(encoded):
    assert decode(encoded) == ""


@pytest.mark.parametrize(
    ("more", "why"),
    [("+" * MAX_PATCH_BYTES, "too large"), ("GIT binary patch", "binary"), (f"+{TOKEN}", "a secret")],
    ids=["large", "binary", "secret"],
)
def test_what_a_comment_cannot_show(more, why):
    assert why in why_unshowable(f"{PATCH}{more}\n")


def test_a_patch_that_does_not_apply_is_neither_masked_nor_given_a_secret():
    read = {"a.py": FileState(f'key = "{TOKEN}"\n'.encode())}.get
    stale = patch_for("a.py", 'other = "[redacted]"\n', 'other = "[redacted]"  # New\n')
    assert masked(stale, read) == unmasked(stale, read) == stale
    damaged = stale.replace("@@ -1,1 +1,1 @@", "@@ -1,9 +1,9 @@")
    assert unmasked(damaged, read) == damaged


def test_a_file_that_cannot_be_read_leaves_the_patch_masked():
    def read(path):
        raise UsageError("It is a submodule.")

    patch = patch_for("a.py", 'key = "[redacted]"\n', "key = None\n")
    assert unmasked(patch, read) == patch


def test_why_the_head_is_not_the_proposal_s():
    assert str(gate.moved(proposal_for(BRANCH), None)) == "its branch is gone"
    assert "it was applied earlier" in str(gate.moved(proposal_for(BRANCH, state="applied"), "b" * 40))


def test_a_proposal_whose_comment_has_gone_on_to_another_head_is_not_applied(github, bot):
    posted = posted_on(github, bot, github.open_pull(BREAK), head="b" * 40)
    with pytest.raises(GateError, match=r"the head has moved from \w{7} to bbbbbbb"):
        gate.approved_patch(bot, posted, APPROVAL)


def test_here_never_commits_to_the_default_branch(github, bot):
    github.commit({"old": ""}, "release")
    posted = posted_on(github, bot, github.open_pull(BREAK, "main", target="release"))
    assert gate.approved_patch(bot, posted, APPROVAL) == PATCH
    with pytest.raises(GateError, match="never commits to the default branch"):
        gate.approved_patch(bot, posted, APPROVAL.model_copy(update={"here": True}))


def test_a_patch_is_not_proposed_below_another_code_block(bot):
    proposal = proposal_for(BRANCH)
    gate.check_fit(bot, proposal, patch_block(PATCH), ReplyMarker(), 0)
    with pytest.raises(GateError, match="cannot show it unaltered"):
        gate.check_fit(bot, proposal, f"```\nharmless\n```\n\n{patch_block(PATCH)}", ReplyMarker(), 0)


def test_a_branch_commit_or_repository_that_is_not_there(bot):
    with pytest.raises(UsageError, match="There is no branch `gone`"):
        branch_target(bot, "gone")
    with pytest.raises(GateError, match="no longer has the commit aaaaaaa"):
        guards.apply_guards(bot, BRANCH.head, PATCH, Leeway(), [])
    with pytest.raises(UsageError, match="acme/other, which this job does not serve"):
        main._forge("acme/other")


def test_no_command_is_offered_for_a_branch_that_is_gone(bot):
    text = comments.proposed(bot.forge, proposal_for(BRANCH), result("fixed", patch=PATCH), "", None)
    assert "the branch is gone, so this cannot be applied" in text and "/apply" not in text


def test_a_broken_base_is_named_with_the_way_to_ask_from_a_branch(bot):
    job_request = request_for(BRANCH, request=FixRequest(spend="unless-base-fails"))
    failing = result("failing", blame=Blame(base="b" * 40, base_fails=True))
    text = comments.unfixed(bot.forge, job_request, failing, [])
    assert read(text, "headline") == "## CI fails at aaaaaaa, and on its base too"
    assert "To have a fix tried anyway, open a pull request and write `/fix` there." in text


def test_the_proof_of_a_finding_without_a_thread_is_in_the_answer(github, bot):
    pull = github.open_pull(BREAK)
    finding = Finding(id="abc", path="shop.py", line=1, severity="high", summary="Off.", scenario="Low.")
    job_request = request_for(pull_target(bot.forge.pull(pull.number)), findings=[finding])
    answer = SolveResult(proofs={"abc": Proof(reproduced=False, reason="it passes on the change.")})
    text = proofs.post_proofs(bot, conversation_on(bot, pull), job_request, answer)
    assert "0 of 1 finding" in text and "`shop.py:1`" in text and "it passes on the change" in text
    assert not github.writes


def test_refused_suggestions_are_not_reported_as_posted(github, bot):
    github.commit({"shop.py": FIXED})
    pull = github.open_pull(BREAK, fork=True)
    proposal = proposal_for(pull_target(bot.forge.pull(pull.number)))
    patch = guards.apply_guards(bot, pull.head, PATCH, Leeway(), []).patch
    github.fail("POST", "/reviews$", Response(422, {"message": "Line could not be resolved"}), times=3)
    assert "refused some of the suggestions" in suggest(bot, conversation_on(bot, pull), proposal, patch)
    assert not pull.threads


@only_github
def test_a_refused_push_leaves_the_proposal_open(forge, pull, proposal, says):
    forge.bare.git("config", "--add", "receive.hideRefs", "refs/heads/ob1bot")
    # Git pushes only what the API will not make.
    forge.fail("POST", "/git/trees$", Response(422, {"message": "Invalid tree info"}))
    assert says(pull, f"/apply {id_in(proposal)}").publish().codes["publish"] == 3
    assert last_comment(forge, pull).startswith("Not applied: GitHub refused")
    assert "deny updating a hidden ref" in last_comment(forge, pull)
    assert forge.pulls == [pull] and "awaits approval" in text_of(proposal)


@only_github
def test_a_fix_is_no_longer_called_verified_once_the_guards_want_judgement(
    forge, pull, proposal, says, monkeypatch
):
    def stricter(*args, inspect=guards.inspect_patch, **more):
        return inspect(*args, **more).model_copy(update={"judgement": ["It breaks a new rule."]})

    assert "A verified fix" in text_of(proposal)
    monkeypatch.setattr(guards, "inspect_patch", stricter)
    says(pull, f"/apply {id_in(proposal)}").publish()
    assert "Opened" in last_comment(forge, pull)
    body = forge.pulls[1].body
    assert "It breaks a new rule" in body and "an unverified patch" in body
