"""Whether the CI files start the bot."""

import shutil

import pytest

from ob1bot.config.settings import BotSettings
from ob1bot.doctor.forge import examine_ci, examine_forge
from ob1bot.init.github import WORKFLOW as OURS
from ob1bot.init.gitlab_include import INCLUDED
from tests.support.ci_files import PIPELINE, WORKFLOW, workflow
from tests.support.forges.fixtures import github
from tests.support.tools import CHECKOUT

__all__ = ["github"]

RELEASED = CHECKOUT / "tests/init/released"
INCLUDE = f"include: {INCLUDED}\n"
FOR_CHANGES = "workflow: {rules: [{if: $CI_MERGE_REQUEST_IID}, {if: $CI_COMMIT_BRANCH}]}\n"
TEST = "test: {script: make}\n"
PRIVATE = {"image": "quay.test/ci", "credentials": {"username": "ci", "password": "${{ secrets.QUAY }}"}}


@pytest.fixture
def set_up(repo, ob1):
    def run(part, **job):
        repo.write({WORKFLOW: workflow("make", **job)} if part == "github" else {PIPELINE: TEST})
        assert ob1("init", part, "--source", "acme/ob1bot@v1").code == 0
        assert examined(repo)[0] == ["ok"]

    return run


def examined(repo, **settings):
    items = examine_ci(repo.root, BotSettings(**settings))
    return [item.status for item in items], " ".join(item.summary for item in items)


def replace(repo, file, old, new):
    assert old in repo.read(file)
    repo.write({file: repo.read(file).replace(old, new)})


@pytest.mark.parametrize(
    ("pipeline", "status", "words"),
    [
        (FOR_CHANGES + TEST, "failed", "does not include"),
        (f"# {INCLUDE}{FOR_CHANGES}{TEST}", "failed", "does not include"),
        (f"{INCLUDE}# merge_request_event\n{TEST}", "failed", "No merge request gets a pipeline"),
        (INCLUDE + FOR_CHANGES + "test: {script: x, only: [branches]}", "failed", "No merge request gets"),
        (INCLUDE + FOR_CHANGES + TEST + "ship: {script: x, only: [tags]}", "warning", "never run: ship"),
        (f"include: [{INCLUDED}, {{project: a/b, file: c.yml}}]\n{TEST}", "warning", "is not known here"),
        (f"{INCLUDE}test: [", "failed", "not valid YAML"),
    ],
)
def test_a_gitlab_pipeline_that_does_not_start_the_bot(repo, set_up, pipeline, status, words):
    set_up("gitlab")
    repo.write({PIPELINE: pipeline})
    statuses, said = examined(repo)
    assert (statuses, words in said) == ([status], True)


@pytest.mark.parametrize("file", [INCLUDED, ".gitlab/ob1bot-jobs.yml"])
def test_a_missing_file_of_ours(repo, set_up, file):
    set_up("gitlab")
    (repo.root / file).unlink()
    statuses, said = examined(repo)
    assert (statuses, "missing" in said) == (["failed"], True)


@pytest.mark.parametrize("part", ["github", "gitlab", "gitlab-bot"])
def test_a_source_that_no_runner_can_fetch_is_said_by_both_commands(repo, ob1, model, part):
    model.script = lambda call: "ready"
    said = ob1("init", part, "--source", "file:///home/me/ob1bot@v1").out
    assert "cannot run yet" in said and "file:///home/me/ob1bot" in said
    outcome = ob1("doctor", "--format=json")
    failed = [item["summary"] for item in outcome.json["items"] if item["status"] == "failed"]
    assert (outcome.code, ["cannot fetch ob1bot" in summary for summary in failed]) == (1, [True])


@pytest.mark.parametrize(
    ("file", "old", "new", "status", "words"),
    [
        (WORKFLOW, "name: CI", "name: Tests", "failed", "fail: Tests. It waits for CI"),
        (OURS, "  issue_comment:\n    types: [created]\n", "", "failed", "no command is answered"),
        (OURS, "synchronize, ", "", "failed", "no push is reviewed"),
        (
            OURS,
            "pull-requests: write\n    outputs",
            "pull-requests: read\n    outputs",
            "failed",
            "route job",
        ),
        (OURS, "stage: publish", "stage: route", "failed", "has no publish job"),
        (OURS, "permissions: {}", "permissions: {", "failed", "not valid YAML"),
    ],
)
def test_a_workflow_that_does_not_start_the_bot(repo, set_up, file, old, new, status, words):
    set_up("github")
    replace(repo, file, old, new)
    statuses, said = examined(repo)
    assert (statuses, words in said) == ([status], True)


def test_a_workflow_that_was_added_or_needs_a_login_since(repo, set_up):
    set_up("github")
    repo.write(
        {".github/workflows/cpp.yml": workflow("make", container=PRIVATE).replace("name: CI", "name: C++")}
    )
    statuses, said = examined(repo)
    assert (statuses, "fail: C++." in said, "logins" in said) == (["warning"] * 2, True, True)
    replace(repo, OURS, "      - CI\n", "      - CI\n      - C\\+\\+\n")
    assert "C++" not in examined(repo)[1]


def test_what_the_settings_turn_off_is_not_missed(repo, set_up):
    set_up("github")
    replace(repo, WORKFLOW, "name: CI", "name: Tests")
    assert examined(repo, auto_fix="off")[0] == ["ok"]


def test_the_release_s_files_and_our_own_do_not_fail(repo):
    repo.write({WORKFLOW: workflow("make"), PIPELINE: INCLUDE + FOR_CHANGES + TEST, INCLUDED: ""})
    for name, path in (("workflow", OURS), ("include", INCLUDED), ("component", ".gitlab/ob1bot-jobs.yml")):
        shutil.copy(RELEASED / f"{name}.yml", repo.root / path)
    assert set(examined(repo)[0]) == {"ok", "warning"}
    assert [item.status for item in examine_ci(CHECKOUT, BotSettings())] == ["ok", "ok"]


def test_github_is_asked_for_the_workflow_and_its_secrets(repo, set_up, github, monkeypatch):
    def failures():
        return " ".join(item.summary for item in examine_forge(repo.root) if item.status == "failed")

    set_up("github", container=PRIVATE)
    repo.git("remote", "add", "origin", github.clone_url)
    monkeypatch.setenv("GITHUB_SERVER_URL", github.origin)
    monkeypatch.setenv("GITHUB_API_URL", github.api_url)
    monkeypatch.setenv("GITHUB_TOKEN", github.tokens["write"])
    said = failures()
    assert f"does not have {OURS}" in said and "holds a model's key" in said and "secret QUAY" in said
    github.workflow_states["ob1bot.yml"] = "active"
    github.named["secrets"] = [*(f"OTHER_{number}" for number in range(100)), "QUAY"]
    github.named["organization-secrets"] = ["OPENAI_API_KEY"]
    assert failures() == ""
    github.named["organization-secrets"] = None
    assert failures() == ""
    github.workflow_states["ob1bot.yml"] = "disabled_manually"
    assert "is disabled" in failures()
    assert not github.writes
