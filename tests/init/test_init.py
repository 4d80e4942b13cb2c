"""`ob1bot init`."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from ob1bot.ci.job import Container, Job, Step
from ob1bot.ci.read.github_expressions import value_of
from ob1bot.init.draft import DraftInput
from ob1bot.init.gitlab import own_pipeline_draft
from ob1bot.init.source import PLACEHOLDER
from ob1bot.workspace.settings import load_settings
from tests.support.ci_files import PIPELINE, WORKFLOW, workflow
from tests.support.tools import need

OURS = ".github/workflows/ob1bot.yml"
INCLUDED = ".gitlab/ob1bot.yml"
GITLAB_CI = """\
test:
  image: {name: "node:22", entrypoint: [""]}
  variables: {POSTGRES_USER: shop}
  tags: [docker]
  services: [{name: "postgres:16", alias: db, variables: {POSTGRES_DB: shop}}]
  script: [apt-get install -y libpq-dev, npm ci, npm test]
"""


@pytest.fixture
def init(ob1, repo):
    def run(*arguments):
        outcome = ob1("init", *arguments, "--format", "json")
        assert outcome.code == 0, outcome.err
        return outcome.json

    return run


def statuses(result):
    return {file["path"]: file["status"] for file in result["files"]}


def advice(result):
    return " ".join(result["next_steps"])


def solve_job(repo):
    return yaml.safe_load(repo.read(OURS))["jobs"]["solve"]


def watched(repo):
    # YAML 1.1 reads the key `on` as true.
    return yaml.safe_load(repo.read(OURS))[True]["workflow_run"]["workflows"]


@pytest.mark.parametrize(
    ("remote", "files", "expected"),
    [
        ("https://me:token@github.com/acme/shop.git", {PIPELINE: GITLAB_CI}, OURS),
        ("git@GitLab.example.invalid:acme/team/shop.git", {WORKFLOW: workflow("pytest")}, INCLUDED),
        ("ssh://git@code.example.invalid:2222/acme/github-tools", {PIPELINE: GITLAB_CI}, INCLUDED),
        (None, {WORKFLOW: workflow("pytest")}, OURS),
    ],
)
def test_the_forge_is_found_by_the_remote_and_then_by_the_files(repo, init, remote, files, expected):
    repo.write(files)
    if remote:
        repo.git("remote", "add", "origin", remote)
    assert statuses(init()).keys() & {OURS, INCLUDED} == {expected}


def test_with_no_forge_only_the_settings_are_written(repo, init):
    result = init()
    assert statuses(result) == {".ob1bot.toml": "written"}
    assert "No forge was found" in advice(result)
    assert load_settings(repo.root).checks == []


def test_jobs_are_listed_whatever_their_commands_are_called_and_nothing_is_copied(repo, init):
    steps = (
        {"uses": "actions/setup-python@v5", "with": {"python-version": "3.10"}},
        {"uses": "acme/mystery@v1"},
        {"run": "./upload", "env": {"KEY": "${{ secrets.KEY }}"}},
        *("sudo apt-get install -y libpq-dev", "script/cibuild"),
    )
    matrix = {"strategy": {"matrix": {"os": ["windows-2025", "ubuntu-22.04"]}}, "runs-on": "${{ matrix.os }}"}
    repo.write(
        {
            WORKFLOW: workflow(*steps, services={"db": {"image": "postgres:16"}}, **matrix),
            ".github/workflows/mac.yml": workflow("make", **{"runs-on": "macos-15"}),
            ".github/workflows/broken.yml": "jobs: [",
        }
    )
    result = init()
    assert result["jobs"] == [
        {"name": "test (ubuntu-22.04)", "file": WORKFLOW, "status": "not-run", "notes": []}
    ]
    assert result["checks"] == ["./upload", *steps[3:]]
    notes = " | ".join(f"{note['file']}: {note['reason']}" for note in result["untranslated"])
    assert "uses a secret" in notes
    for expected in (
        "acme/mystery",
        "runs on windows-2025",
        "mac.yml: it runs on macos-15",
        "not valid YAML",
    ):
        assert expected in notes
    settings = load_settings(repo.root)
    assert (settings.checks, settings.setup, settings.services) == ([], [], [])
    assert not [word for word in ("postgres", "libpq", "setup-python", "22.04") if word in repo.read(OURS)]


def test_the_watched_workflows_are_those_for_changes_and_their_names_are_no_patterns(repo, init):
    named = workflow("./everything").replace("name: CI", "name: C++ [Linux]")
    nightly = workflow("make test").replace("pull_request", "schedule")
    repo.write({WORKFLOW: named, ".github/workflows/nightly.yml": nightly})
    assert "C++ [Linux]" in advice(init())
    assert watched(repo) == [r"C\+\+ \[Linux\]"]


def test_asked_to_it_runs_each_job_and_says_what_passed(repo, init, model):
    need("bwrap")
    jobs = {"green": "[[ -f a.py ]] && cat a.py >left-behind", "red": "exit 1", "odd": "no-such-tool"}
    repo.commit(
        {"a.py": "", **{f".github/workflows/{name}.yml": workflow(run) for name, run in jobs.items()}}
    )
    assert "--run" in advice(init("settings"))
    before = repo.snapshot()
    result = init("settings", "--run")
    outcomes = {Path(job["file"]).stem: job["status"] for job in result["jobs"]}
    assert outcomes == {"green": "passed", "red": "failed", "odd": "cannot-run"}
    assert (repo.snapshot(), model.calls) == (before, [])


def test_without_a_sandbox_it_runs_nothing(repo, init, tmp_path):
    repo.commit({WORKFLOW: workflow(f"touch {tmp_path}/ran"), ".ob1bot.toml": 'sandbox.level = "off"\n'})
    assert init("settings", "--run")["jobs"][0]["status"] == "not-run"
    assert not (tmp_path / "ran").exists()


def test_checks_that_an_earlier_init_wrote_are_pointed_out(repo, init):
    repo.write({WORKFLOW: workflow("pytest"), ".ob1bot.toml": 'checks = ["pytest"]\n'})
    assert "Delete `checks` and `setup`" in advice(init())


def test_the_gitlab_solver_gets_what_no_earlier_job_can_choose(repo, init):
    repo.write({PIPELINE: GITLAB_CI})
    result = init("--source", "https://code.example.invalid/tools/ci/ob1bot.git@v1")
    included = yaml.safe_load(repo.read(INCLUDED))
    assert included["include"][0]["inputs"] == {
        "repository": "https://code.example.invalid/tools/ci/ob1bot.git",
        "ref": "v1",
    }
    solver = included[".ob1bot-solver"]
    variables = {"POSTGRES_USER": "shop", "POSTGRES_DB": "shop"}
    assert solver == {
        "image": {"name": "$OB1_IMAGE", "entrypoint": [""]},
        "services": [{"name": "$OB1_IMAGE_DB", "alias": "db", "variables": variables}],
        "tags": ["docker"],
        "variables": {"OB1_IMAGE": "node:22", "OB1_IMAGE_DB": "postgres:16"},
    }
    assert included[".ob1bot"] == {"tags": ["docker"]}
    assert "OWNER" not in advice(result)


@pytest.mark.parametrize(("other", "expected"), [("{name: b, entrypoint: [/run]}", ["/run"]), ("b", [""])])
def test_an_entrypoint_is_kept_unless_another_image_would_lack_it(repo, init, other, expected):
    first = "{name: a, entrypoint: [/run]}"
    repo.write({PIPELINE: f"a: {{script: x, image: {first}}}\nb: {{script: x, image: {other}}}\n"})
    init()
    assert yaml.safe_load(repo.read(INCLUDED))[".ob1bot-solver"]["image"]["entrypoint"] == expected


def private(image, password="${{ secrets.PASSWORD }}"):
    return {"image": image, "credentials": {"username": "${{ vars.USER }}", "password": password}}


@pytest.mark.parametrize(
    ("registry", "password"), [("quay.test", "secret"), ("", "none"), ("a.test", "none")]
)
def test_a_login_goes_only_to_its_own_registry(repo, init, registry, password):
    services = {"db": private("quay.test/db"), "cache": {"image": "redis"}}
    repo.write({WORKFLOW: workflow("make", container=private("quay.test/ci"), services=services)})
    init()
    job = solve_job(repo)
    outputs = {"registry": registry, "services": json.dumps([{"registry": registry}])}
    context = {"needs": {"route": {"outputs": outputs}}, "secrets": {"PASSWORD": "secret"}}
    assert value_of(job["container"]["credentials"]["password"], context) == password
    # A public service must get no login at all.
    assert job["services"]["service-0"]["credentials"].endswith("toJSON(secrets.PASSWORD)) || '{}') }}")
    assert "OB1_REGISTRIES: quay.test" in repo.read(OURS)
    assert job["permissions"]["packages"] == "read"


def test_a_password_that_is_written_out_is_not_copied(repo, init):
    repo.write({WORKFLOW: workflow("make", container=private("quay.test/ci", "hunter2"))})
    result = init()
    assert "hunter2" not in repo.read(OURS) + str(result)
    assert [note["what"] for note in result["untranslated"]] == ["the credentials of quay.test/ci"]


@pytest.mark.parametrize(
    ("host", "labels"),
    [("github.example.invalid", ["self-hosted", "big"]), ("github.com", "ubuntu-latest")],
)
def test_on_enterprise_server_the_jobs_ask_for_the_project_s_runners(repo, init, host, labels):
    repo.git("remote", "add", "origin", f"git@{host}:acme/shop.git")
    repo.write({WORKFLOW: workflow("make", **{"runs-on": ["self-hosted", "big"]})})
    init()
    jobs = yaml.safe_load(repo.read(OURS))["jobs"]
    assert jobs["route"]["runs-on"] == jobs["publish"]["runs-on"] == labels
    assert json.dumps(labels) in jobs["solve"]["runs-on"]


def test_a_bot_project_serves_the_remote_s_project_and_holds_no_login(repo, init):
    repo.git("remote", "add", "origin", "https://me:hunter2@gitlab.example.invalid/acme/team/shop.git")
    init("gitlab-bot")
    text = repo.read("ob1bot-project/.gitlab-ci.yml")
    assert yaml.safe_load(text)["include"][0]["inputs"]["projects"] == "acme/team/shop"
    assert "hunter2" not in text
    assert not (repo.root / PIPELINE).exists()


AWKWARD = (
    "\n",
    "\r",
    "\x85",
    "\u2028",
    "  ",
    "- ",
    ": ",
    "#",
    "'",
    '"',
    "\\",
    "...",
    "---",
    "%action%",
    "1e3",
    "no",
)
texts = st.lists(st.sampled_from((*AWKWARD, "a", "é", "${{", "$[[")), min_size=1, max_size=5).map("".join)


@given(texts)
def test_text_from_a_ci_file_stays_that_text_or_is_reported(text):
    service = Container(name="db", image=text, env={text: text})
    job = Job("gitlab", PIPELINE, "test", "test", runner=[text], services=[service])
    job.steps = lambda places: iter([Step("test", "make")])
    draft = own_pipeline_draft(DraftInput(Path.cwd(), [job], PLACEHOLDER, 2))
    solver = yaml.safe_load(draft.files[INCLUDED])[".ob1bot-solver"]
    if "${{" in text or "$[[" in text:
        assert (list(solver), len(draft.untranslated)) == (["image", "variables"], 2)
        return
    assert (solver["tags"], solver["variables"]["OB1_IMAGE_DB"]) == ([text], text)
    assert solver["services"][0]["variables"] == {text: text}


def test_nothing_is_overwritten_and_a_second_run_changes_nothing(repo, init):
    repo.write({".ob1bot.toml": "# Mine.\n", OURS: "name: mine\n"})
    first = statuses(init("github", "gitlab", "hook"))
    assert (first[".ob1bot.toml"], first[OURS], first[INCLUDED]) == ("kept", "kept", "written")
    assert (repo.read(".ob1bot.toml"), repo.read(OURS)) == ("# Mine.\n", "name: mine\n")
    before = repo.snapshot()
    second = init("github", "gitlab", "hook")
    assert repo.snapshot() == before
    assert statuses(second)[INCLUDED] == "same"
    assert "under `include:`" not in advice(second)
    assert f"Nothing from this run reached {OURS}. " in advice(second)


@pytest.mark.parametrize(
    "start",
    ["[tool.ob1bot.review]\n", '[tool."ob1bot".review]\n', "[tool]\nob1bot.review.", "tool.ob1bot.review."],
)
def test_settings_in_pyproject_are_not_shadowed(repo, init, start):
    repo.write({"pyproject.toml": f'{start}fail_on = "high"\n'})
    assert statuses(init("settings")) == {"pyproject.toml": "kept"}
    assert load_settings(repo.root).review.fail_on == "high"


def test_nothing_is_written_through_a_link(repo, ob1, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (repo.root / ".github").symlink_to(outside)
    (repo.root / ".ob1bot.toml").symlink_to(outside / "settings")
    outcome = ob1("init", "github")
    assert (outcome.code, ".github is a link" in outcome.err) == (2, True)
    assert "Kept your .ob1bot.toml" in ob1("init", "settings").out
    assert not list(outside.iterdir())


def test_the_hook_is_run_by_git_also_when_written_from_a_linked_work_tree(repo, ob1, tmp_path):
    repo.commit()
    repo.git("worktree", "add", "--quiet", tmp_path / "linked")
    assert ob1("-C", tmp_path / "linked", "init", "hook").code == 0
    env = os.environ | {"PATH": "/usr/bin:/bin"}
    done = subprocess.run(
        ["git", "commit", "--allow-empty", "-m", "x"], env=env, capture_output=True, text=True
    )
    assert "ob1bot is not on PATH" in done.stderr


@pytest.mark.parametrize("manager", ["lefthook", "hooksPath", "own"])
def test_hooks_that_are_managed_otherwise_get_advice(repo, init, manager):
    if manager == "hooksPath":
        repo.git("config", "core.hooksPath", ".husky")
    else:
        repo.write({".git/hooks/pre-commit" if manager == "own" else "lefthook.yml": "# Mine.\n"})
    result = init("hook")
    assert statuses(result).get(".git/hooks/pre-commit") == ("kept" if manager == "own" else None)
    assert "`ob1bot review --hook commit`" in advice(result)
    assert ("lefthook.yml" in advice(result)) == (manager == "lefthook")


@pytest.mark.parametrize(
    "url", ["https://me:hunter2@github.com/acme/ob1bot.git", "ssh://git@github.com/acme/ob1bot"]
)
def test_a_copy_installed_from_git_pins_its_own_commit(repo, init, tmp_path, monkeypatch, url):
    record = {"url": url, "vcs_info": {"vcs": "git", "commit_id": "c0ffee" * 6}}
    (installed := tmp_path / "site/ob1bot-1.dist-info").mkdir(parents=True)
    (installed / "direct_url.json").write_text(json.dumps(record))
    monkeypatch.syspath_prepend(installed.parent)
    init("github", "gitlab")
    assert solve_job(repo)["steps"][-1]["uses"] == f"acme/ob1bot@{'c0ffee' * 6}"
    assert "repository: https://github.com/acme/ob1bot" in repo.read(INCLUDED)


def test_text_and_markdown_say_the_same_and_escape_ci_text(repo, ob1):
    repo.write({WORKFLOW: workflow({"name": "\x1b[2J@all <b>", "uses": "acme/mystery@v1"}, "pytest")})
    text = ob1("init").out
    (repo.root / ".ob1bot.toml").unlink()
    markdown = ob1("init", "--format", "markdown").out
    assert "Wrote .ob1bot.toml" in text
    assert "Wrote `.ob1bot.toml`" in markdown
    assert "`test: @all <b>`" in markdown
    assert all("Replace OWNER/ob1bot" in out and "\x1b" not in out for out in (text, markdown))


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ([], "either forge"),
        (["gitlab", "gitlab-bot"], "Choose one"),
        (["jenkins"], "gitlab-bot"),
        (["github", "--shards", "17"], "--shards"),
        (["github", "--source", "acme/ob1bot"], "--source"),
        (["github", "--source", "acme/ob1bot@v1\nrun: x"], "--source"),
        (["github", "--source", "https://me:hunter2@example.invalid/acme/ob1bot@v1"], "without a login"),
    ],
)
def test_wrong_usage_writes_nothing(repo, ob1, arguments, named):
    repo.write({WORKFLOW: workflow("pytest"), PIPELINE: GITLAB_CI})
    before = repo.snapshot()
    outcome = ob1("init", *arguments)
    assert (outcome.code, named in outcome.err) == (2, True)
    assert repo.snapshot() == before


def test_outside_git_it_says_so(ob1):
    outcome = ob1("init")
    assert (outcome.code, "git repository" in outcome.err) == (2, True)
