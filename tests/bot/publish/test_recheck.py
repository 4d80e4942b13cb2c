"""`/apply` on a head that has moved: the same patch is verified again, or nothing is pushed."""

import pytest

from tests.support.bot_fixes import (
    BREAK,
    CHECK_SCRIPT,
    GREEN,
    LOG,
    PATCH,
    Pipeline,
    id_in,
    last_comment,
    only_github,
    only_gitlab,
    patch_for,
    pushes,
    text_of,
)
from tests.support.fixing import BUGGY, FIXED

pytestmark = pytest.mark.slow

HELLO = {"README.md": "Hello\n"}


@only_gitlab
def test_the_same_patch_is_committed_once_on_the_new_head(forge, pull, proposal, says, ci, model):
    name, head = id_in(proposal), forge.push(pull, HELLO)
    body = proposal.body
    run = says(pull, "/apply --here").finish()
    assert run.codes == {"route": 0, "solve": 0, "publish": 0} and not (model.calls or model.audits)
    assert forge.bare.git("rev-parse", "feature^") == head
    assert forge.file("feature", "shop.py") == FIXED.strip()
    assert f"checked again at {head[:7]}" in last_comment(forge, pull)
    # As if the job had died right after its push.
    forge.edit(proposal, body)
    says(pull, f"/apply {name} --here").publish()
    assert "holds this patch already" in last_comment(forge, pull) and len(pushes(forge)) == 1


@only_github
def test_a_patch_that_no_longer_passes_or_applies(forge, pull, proposal, says, model):
    forge.push(pull, {"check.py": CHECK_SCRIPT.replace("== 3", "== 4")})
    says(pull, "/apply").finish()
    assert "`python -S check.py` fails with it" in last_comment(forge, pull)
    forge.push(pull, {"shop.py": "total = None\n"})
    assert not says(pull, "/apply").job_requests and "no longer applies" in last_comment(forge, pull)
    assert not pushes(forge) and not model.calls and "awaits approval" in text_of(proposal)


@only_github
def test_what_the_solve_job_says_must_cover_what_was_approved(forge, pull, proposal, says):
    forge.push(pull, HELLO)
    results = {
        "not the patch that was shown": {"patch": patch_for("shop.py", BUGGY, FIXED + "more = 1\n")},
        "no longer verified": {"patch": PATCH, "verified": False},
        "nothing left to fix": {"status": "passing"},
        "does not hold there": {"status": "failing"},
        "could not be run with the patch there": {"patch": PATCH, "not_run": True},
        "needs a person's judgement there": {"patch": PATCH, "judgement": ["It edits a test."]},
        "left no result": None,
    }
    for why, result in results.items():
        run = says(pull, "/apply")
        (run.forge_result(**result) if result else run).publish()
        assert why in last_comment(forge, pull)
    run = says(pull, "/apply").forge_result(patch=PATCH)
    forge.push(pull, {"more": "x"})
    run.publish()
    assert "Approve it again" in last_comment(forge, pull) and not pushes(forge)


@only_github
def test_an_unverified_patch_stays_so_while_ci_fails_at_the_new_head_too(forge, pull, fails, says):
    fails(pull).forge_result(patch=PATCH, verified=False).publish()
    forge.push(pull, HELLO)
    approved, automatic = says(pull, "/apply"), fails(pull)
    approved.forge_result(patch=PATCH, reason="It is proven.").publish()
    fix = forge.pulls[1]
    assert "an unverified patch" in fix.body and "proven" not in fix.body
    automatic.forge_result(patch=PATCH).publish()
    says(pull, "/apply").publish()
    assert "which is open" in last_comment(forge, pull) and len(pushes(forge)) == 1


@only_github
def test_a_patch_from_the_log_is_only_shown_to_break_nothing(forge, says):
    forge.commit(GREEN)
    pull = forge.open_pull(HELLO)
    forge.add_run(pull, {"test (windows)": LOG})
    from_log = {"status": "needs-human", "verified": False, "not_run": True, "judgement": ["From the log."]}
    says(pull, "/fix").forge_result(
        patch=patch_for("shop.py", FIXED, FIXED + "a = 1\n"), **from_log
    ).publish()
    forge.push(pull, {"more": "x"})
    says(pull, "/apply").finish()
    assert "**Not run:**" in forge.pulls[1].body and "an unverified patch" in forge.pulls[1].body


def test_a_forks_new_head_must_be_named(forge, says, ci):
    forge.commit(GREEN)
    fork = forge.open_pull(BREAK, fork=True, author="stranger")
    old = fork.head
    says(fork, f"/fix {old}").forge_result(patch=PATCH).publish()
    named = forge.say(fork, f"/apply {forge.push(fork, HELLO)}")
    forge.push(fork, {"later": "x"})
    assert not Pipeline(ci, forge.comment_event(named)).job_requests
    assert not says(fork, "/apply").job_requests and fork.head in last_comment(forge, fork)
    says(fork, f"/apply {fork.head}").forge_result(patch=PATCH).publish()
    assert len(fork.threads) == 1 and not pushes(forge)


@only_github
def test_an_approved_patch_is_tried_again_only_while_its_pull_request_is_open(
    forge, pull, proposal, says, fails
):
    says(pull, "/apply").publish()
    for state, earlier in (("open", PATCH), ("closed", None)):
        forge.pulls[1].state = state
        forge.push(pull, {"README.md": state})
        assert fails(pull).job_requests[0]["work"]["request"]["earlier_patch"] == earlier
