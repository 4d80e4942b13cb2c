"""`fix --job`: real steps in the real sandbox, with no settings file."""

import json

import pytest

from ob1bot.init.survey import local_job
from tests.support.fixing import BUGGY, FIXED, TESTS, first_prompts, turns
from tests.support.package_index import add_wheel, serving
from tests.support.sandboxes import ALL_LEVELS, level_fixture, put_on_path, script

pytestmark = pytest.mark.slow

level = level_fixture(ALL_LEVELS)
CI = ".github/workflows/ci.yml"
PYTEST = {"name": "Test", "run": "python -m pytest -q -p no:cacheprovider"}
GREP = {"name": "Check", "run": "if grep -n -- '- 1' shop.py; then exit 1; fi"}


@pytest.fixture(autouse=True)
def index(monkeypatch, tmp_path):
    with serving(tmp_path / "index") as (address, asked):
        monkeypatch.setenv("PIP_INDEX_URL", address)
        yield tmp_path / "index", address, asked


def workflow(*steps, runner="ubuntu-latest", **other_jobs):
    jobs = {"build": steps, **other_jobs}
    listed = {name: {"runs-on": runner, "steps": list(own)} for name, own in jobs.items()}
    return {CI: json.dumps({"on": "pull_request", "jobs": listed}), "shop.py": BUGGY}


def fix(ob1, *more):
    return ob1("fix", "--job", "build", "--mode", "solo", "--format", "json", *more).json


def left_out(result):
    return {each["name"]: each["reason"] for each in result["left_out"]}


def test_the_failed_step_is_the_check_and_sees_what_earlier_steps_passed_on(repo, ob1, model, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "canary-secret-4711")
    prepare = """
        sudo apt-get install -y libfoo
        mkdir -p ~/tools; printf 'echo found' >~/tools/mytool; chmod +x ~/tools/mytool
        echo ~/tools >>"$GITHUB_PATH"; echo WORD=said >>"$GITHUB_ENV"; echo out=put >>"$GITHUB_OUTPUT"
    """
    as_on_the_runner = "[[ $(mytool)${WORD}${{ steps.it.outputs.out }}$DEPLOY_TOKEN == foundsaidput ]]\n"
    files = workflow(
        {"id": "it", "run": prepare},
        {"name": "Anything", "run": as_on_the_runner + PYTEST["run"]},
        {"name": "Red already", "run": "exit 4"},
        {"name": "Guard", "run": "grep -q 'def count' shop.py"},
        {"name": "Publish", "run": "publish", "env": {"KEY": "${{ secrets.KEY }}"}},
    )
    repo.commit(files | {"test_shop.py": TESTS})
    model.script = turns({"shop.py": FIXED})

    result = fix(ob1)

    assert (result["status"], result["verified"]) == ("fixed", True), result
    assert [check["name"] for check in result["checks"]] == ["build: Anything", "build: Guard"]
    assert result["checks"][0]["before"] == "FAIL (1 failed, 1 passed)"
    assert list(left_out(result)) == [
        "build: Red already",
        "build: Publish",
        "build: apt-get install -y libfoo",
    ]
    assert repo.git("status", "--porcelain") == ""


def test_a_patch_for_one_shard_must_not_break_another(repo, ob1, model):
    matrix = {"shard": ["one", "two"], "os": ["ubuntu-latest", "windows-latest"]}
    job = {"strategy": {"matrix": matrix}, "runs-on": "${{ matrix.os }}"}
    job["steps"] = [{"name": "Check", "run": "sh check-${{ matrix.shard }}.sh"}]
    checks = {"check-one.sh": GREP["run"], "check-two.sh": "grep -q 'def count' shop.py"}
    repo.commit({CI: json.dumps({"on": "pull_request", "jobs": {"build": job}}), "shop.py": BUGGY, **checks})
    command = ("fix", "--job=build (one, ubuntu-latest)", "--mode=solo", "--format=json")

    model.script = turns({"shop.py": FIXED.replace("def count", "def size")})
    assert not ob1(*command).json["verified"]

    model.script = turns({"shop.py": FIXED})
    result = ob1(*command).json
    assert (result["verified"], list(left_out(result))) == (True, ["2 other legs of build"]), result
    assert "build (two, ubuntu-latest): Check" in [check["name"] for check in result["checks"]]


def test_a_build_in_the_set_up_is_made_again_from_the_patch(repo, ob1, model, level):
    build = {"run": "mkdir -p ~/built && cp shop.py ~/built/ && echo BUILT=$HOME/built >>$GITHUB_ENV"}
    check = {"name": "Check", "run": "if grep -n -- '- 1' $BUILT/shop.py; then exit 1; fi"}
    repo.commit(workflow(build, check) | {".ob1bot.toml": f'sandbox.level = "{level}"'})
    model.script = turns({"shop.py": FIXED})
    result = fix(ob1, "--step", "Check", "--yes")
    assert (result["status"], result["verified"], repo.read("shop.py")) == ("fixed", True, FIXED), result


def test_a_check_that_installs_works_and_a_patch_gets_no_network(repo, ob1, model, index):
    folder, address, asked = index
    add_wheel(folder, "judge", "1.0", "import shop\nassert shop.total([1, 2]) == 3")
    add_wheel(folder, "later", "1.0", "")
    step = """
        pip install -q --target $TMPDIR/t judge
        PYTHONPATH=$TMPDIR/t python -m judge && pip install -q --target $TMPDIR/u later
    """
    repo.commit(workflow({"run": step}))
    calls_home = f"""
import contextlib, urllib.request
with contextlib.suppress(OSError):
    urllib.request.urlopen("{address}from-the-patch")
"""
    model.script = turns({"shop.py": FIXED + calls_home})
    result = fix(ob1)
    assert result["status"] == "fixed", result
    assert "/judge/" in asked
    assert "/from-the-patch" not in asked


def test_the_logs_versions_are_installed_and_a_new_pin_is_tried(repo, ob1, model, index, tmp_path):
    for version, source in {"1.0": "", "2.0": "raise ValueError('api is gone')", "3.0": ""}.items():
        add_wheel(index[0], "lib", version, source)
    steps = {"run": "pip install -q -r requirements.txt"}, {"name": "Import", "run": "python -c 'import lib'"}
    repo.commit(workflow(*steps) | {"requirements.txt": "lib\n"})
    (log := tmp_path / "job.log").write_text("Successfully installed lib-2.0\nValueError: api is gone\n")
    model.script = turns({"requirements.txt": "lib<2\n"})
    result = fix(ob1, "--log", log)
    assert (result["status"], result["not_run"]) == ("needs-human", False), result
    assert [(check["before"], check["after"]) for check in result["checks"]] == [("FAIL", "pass")]


def test_an_install_that_fails_is_the_check(repo, ob1, model, index):
    add_wheel(index[0], "lib", "1.0", "")
    repo.commit(workflow({"run": "pip install -q -r requirements.txt"}) | {"requirements.txt": "lib==0.9\n"})
    model.script = turns({"requirements.txt": "lib==1.0\n"})
    result = fix(ob1)
    assert "(from versions: 1.0)" in result["failure"]
    assert (result["status"], result["checks"][0]["after"]) == ("needs-human", "pass"), result


def test_a_step_that_makes_an_environment_can_run_again(repo, ob1, model):
    repo.commit(workflow({"run": f"uv venv --quiet .nox/lint\n{GREP['run']}"}))
    model.script = turns({"shop.py": FIXED})
    assert fix(ob1)["status"] == "fixed"


def test_a_patch_that_breaks_another_job_is_not_a_fix(repo, ob1, model):
    other = {"name": "Count", "run": "python -c 'import shop; assert shop.count([1]) == 1'"}
    repo.commit(workflow(GREP, test=[other], docs=[{"name": "Docs", "run": "exit 1"}]))
    model.script = turns({"shop.py": FIXED.replace("len(", "2 * len(")}, {"shop.py": FIXED})
    result = fix(ob1)
    assert [each["passed"] for each in result["candidates"]] == [False, True]
    assert [check["name"] for check in result["checks"]] == ["build: Check", "test: Count"]
    assert list(left_out(result)) == ["docs: Docs"]


def test_the_projects_formatter_needs_no_model(repo, ob1, model):
    repo.commit(workflow({"run": "make quality"}) | {"Makefile": "quality:\n\truff format --check .\n"})
    repo.commit({"shop.py": FIXED.replace("sum(prices)", "sum( prices )")})
    result = fix(ob1, "--yes")
    assert (result["stage"], result["verified"], repo.read("shop.py"), model.calls) == (
        "fixers",
        True,
        FIXED,
        [],
    )


@pytest.mark.parametrize(
    ("files", "status", "words"),
    [
        (workflow({"run": "true"}), "passing", "passes"),
        (workflow(GREP, runner="macos-14"), "not-reproduced", "it runs on macos-14"),
        (workflow({"run": "true"}, {"uses": "someone/lint@v1"}), "cannot-run", "someone/lint"),
        (workflow({"run": "no-such-installer"}, {"run": "python -c 'import lib'"}), "cannot-run", "no-such-"),
        (
            {".gitlab-ci.yml": "build: {image: own/ci, script: exit 1}"},
            "cannot-run",
            "needs the image own/ci",
        ),
        (workflow({"run": "test -e ~/seen || { touch ~/seen; exit 1; }"}), "flaky", "then passed"),
    ],
)
def test_no_model_is_called_without_a_real_failure(repo, ob1, model, files, status, words):
    repo.commit(files)
    result = fix(ob1)
    assert (result["status"], model.calls) == (status, []), result
    assert words in result["reason"]


def test_a_check_that_needs_a_server_is_not_blamed_on_the_code(repo, ob1, model, index):
    call = f"python -c 'import urllib.request as r; r.urlopen(\"{index[1]}\")'"
    repo.commit(workflow({"run": f"{call}\n{PYTEST['run']}"}) | {"test_shop.py": TESTS})
    result = fix(ob1)
    assert (result["status"], model.calls) == ("cannot-run", []), result
    assert "needs the network" in result["unreplayable"]


def test_a_test_that_needs_the_network_is_named_and_vetoes_nothing(repo, ob1, model, index):
    # It shares its name with the test that fails in CI.
    online = f"def test_total():\n    import urllib.request\n    urllib.request.urlopen('{index[1]}')\n"
    repo.commit(workflow(PYTEST) | {"test_shop.py": TESTS, "test_online.py": online})
    model.script = turns({"shop.py": FIXED})
    result = fix(ob1)
    assert (result["verified"], list(left_out(result))) == (True, ["test_online.py::test_total"]), result


def test_gitlabs_lines_share_a_shell_and_a_toolchain_comes_from_an_installer(
    repo, ob1, model, tmp_path, monkeypatch
):
    node = "#!/bin/sh\\necho v7.1.0\\n"
    script(
        tmp_path / "bin/mise", f'mkdir -p "$3/bin"; printf "{node}" >"$3/bin/node"; chmod +x "$3/bin/node"'
    )
    put_on_path(monkeypatch, tmp_path / "bin")
    pipeline = {
        "image": "node:7-alpine",
        "before_script": ["WORD=$CI_JOB_NAME", "greet() { echo hello; }", "cd app"],
        "script": ['test "$(node --version) $WORD $(greet)" = "v7.1.0 build hello"', GREP["run"]],
    }
    repo.commit({".gitlab-ci.yml": json.dumps({"build": pipeline}), "app/shop.py": BUGGY})
    model.script = turns({"app/shop.py": FIXED})
    result = fix(ob1)
    assert (result["status"], result["checks"][0]["command"]) == ("fixed", GREP["run"]), result
    assert "sum(prices) - 1" in first_prompts(model)[0]


@pytest.mark.parametrize("image", [{}, {"image": "acme/ci"}])
def test_the_ecosystems_scripts_are_on_a_steps_path(repo, ob1, image):
    lines = [
        "command -v corepack | grep ob1bot/first",
        "command -v install-python-tool && test -f ~/.ob1bot/own_python.py",
        f"test {'' if image else '!'} -x ~/.ob1bot/last/nox",
    ]
    repo.commit({".gitlab-ci.yml": json.dumps({"build": {"script": ["\n".join(lines)], **image}})})
    assert fix(ob1)["status"] == "passing"


def test_tags_are_there_only_if_the_job_fetched_them(repo, ob1):
    for depth, tags in ((0, "v1"), (1, "")):
        checkout = {"uses": "actions/checkout@v4", "with": {"fetch-depth": depth}}
        repo.commit(workflow(checkout, {"run": f'test "$(git tag)" = "{tags}"'}))
        repo.git("tag", "--force", "v1")
        assert fix(ob1)["status"] == "passing"


def test_a_gitlab_job_gets_its_rules_variables_and_an_unread_include_is_named(repo, ob1):
    job = {"script": 'test "$MODE" = full', "rules": [{"variables": {"MODE": "full"}}]}
    repo.commit({".gitlab-ci.yml": json.dumps({"include": {"template": "Base.yml"}, "build": job})})
    result = fix(ob1)
    assert result["status"] == "passing"
    assert left_out(result)["build: include Base.yml"] == "it is not in this repository"


def test_without_a_sandbox_the_steps_are_listed_and_not_run(repo, ob1, tmp_path):
    repo.commit(workflow({"run": f"touch {tmp_path}/ran"}) | {".ob1bot.toml": 'sandbox.level = "off"'})
    done = ob1("fix", "--job", "build")
    assert (done.code, (tmp_path / "ran").exists()) == (3, False)
    assert f"touch {tmp_path}/ran" in done.err


def test_checks_and_setup_in_the_settings_win(repo, ob1):
    steps = {"run": "echo job >~/made"}, {"name": "Check", "run": "grep -x settings ~/made"}
    repo.commit(workflow(*steps) | {".ob1bot.toml": 'setup = ["echo settings >~/made"]'})
    assert fix(ob1, "--step", "Check")["status"] == "passing"
    repo.commit({".ob1bot.toml": 'checks = ["true"]'})
    assert [check["command"] for check in fix(ob1)["checks"]] == ["true"]


def test_a_wrong_name_lists_the_right_ones(repo, ob1):
    repo.commit(workflow(GREP))
    for flags, listed in ((("--job", "biuld"), "build"), (("--job", "build", "--step", "x y"), "Check")):
        done = ob1("fix", *flags)
        assert (done.code, done.err.split()[-1]) == (2, listed)


def test_a_check_that_was_copied_from_ci_runs_in_bash(repo, ob1):
    repo.commit({"shop.py": FIXED})
    assert (
        ob1("fix", "--check", "[[ -f shop.py ]] && source /dev/null", "--format", "json").json["status"]
        == "passing"
    )


def test_a_patch_to_a_file_that_the_set_up_writes_is_not_a_fix(repo, ob1, model):
    repo.commit(workflow({"run": "cat source.in >shop.py"}, GREP) | {"source.in": BUGGY})
    model.script = turns({"shop.py": FIXED}, {"source.in": FIXED})
    result = fix(ob1)
    assert [each["passed"] for each in result["candidates"]] == [False, True], result


def test_apply_asks_again_for_each_step_and_download_that_the_fix_had(repo, ob1, model, index, tmp_path):
    add_wheel(index[0], "later", "1.0", "")
    check = {"name": "Check", "run": "python check.py && pip install -q --target $TMPDIR/u later"}
    steps = {"run": "rm unwanted.txt"}, check, {"name": "Guard", "run": "grep -q good other.txt"}
    files = {
        "check.py": "import shop\nassert shop.total([1, 2]) == 3",
        "unwanted.txt": "",
        "other.txt": "good",
    }
    repo.commit(workflow(*steps) | files)
    model.script = turns({"shop.py": FIXED})
    assert fix(ob1, "--out", tmp_path / "fix.json")["verified"]

    repo.write({"other.txt": "bad"})
    done = ob1("apply", tmp_path / "fix.json", "--yes")
    assert "`build: Guard` no longer passes" in done.err
    assert repo.read("shop.py") == BUGGY


def test_a_login_in_the_remotes_address_reaches_no_step(repo):
    repo.commit({"shop.py": FIXED})
    repo.git("config", "remote.origin.url", "https://me:canary@git.example/shop.git")
    assert local_job(repo.root, "test").repository == "shop"
    repo.git("config", "remote.origin.url", "git@git.example:group/team/shop.git")
    assert local_job(repo.root, "test").repository == "group/team/shop"
