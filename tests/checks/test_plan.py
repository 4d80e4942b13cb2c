import json

import pytest

from ob1bot.checks.detect import detect_commands
from ob1bot.checks.plan import Check, involved, kind_of, plan_checks
from ob1bot.config.settings import Settings
from ob1bot.core.errors import UsageError
from tests.support.checks import Trial

PYTEST = {"tests/test_a.py": "def test_a(): pass\n"}
UNITTEST = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n"
CI = ".github/workflows/ci.yml"


def package(manager=None, **scripts):
    return {"package.json": json.dumps({"scripts": scripts, "packageManager": manager})}


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        (PYTEST, ["python3 -m pytest"]),
        (PYTEST | {"uv.lock": "", "ruff.toml": ""}, ["uv run ruff check .", "uv run python -m pytest"]),
        (PYTEST | {"poetry.lock": ""}, ["poetry run python -m pytest"]),
        ({"test_a.py": UNITTEST}, ["python3 -m unittest"]),
        ({"tests/test_a.py": UNITTEST}, ["python3 -m unittest discover -s tests"]),
        ({"tests/test_a.py": UNITTEST, "requirements-dev.txt": "pytest"}, ["python3 -m pytest"]),
        ({"pyproject.toml": '\ufeff[tool.mypy]\r\nfiles = ["a"]\r\n'}, ["mypy"]),
        ({"setup.cfg": "[mypy]\nfiles = a\n"}, ["mypy"]),
        ({"mypy.ini": "[mypy]\n", "pyproject.toml": "[tool.mypy]\nfiles = ['a']"}, ["mypy ."]),
        ({"mypy.ini": "[mypy]\n", "src/a.py": ""}, ["mypy src"]),
        (
            {CI: "- run: mypy --strict pkg\n- run: ruff format --check"},
            ["ruff format --check .", "mypy --strict pkg"],
        ),
        ({CI: "- run: pip install ruff mypy\n# - run: ruff check"}, [""]),
        ({".pre-commit-config.yaml": "repos:\n- repo: ../hooks\n"}, [""]),
        (
            {".pre-commit-config.yaml": "repos:\n- repo: ../hooks\n", CI: "run: pre-commit run -a"},
            ["pre-commit run --all-files"],
        ),
        (package(test="jest", lint="eslint .", start="node ."), ["npm run lint", "npm test"]),
        (package("pnpm@9", test="vitest run", lint="eslint --fix ."), ["pnpm test"]),
        (package(test="mocha") | {"yarn.lock": ""}, ["yarn test"]),
        (package(test='echo "Error: no test specified" && exit 1'), [""]),
        (package() | {"pnpm-workspace.yaml": ""}, ["pnpm -r test"]),
        ({"package.json": "{"}, ["npm test"]),
        (
            {"Cargo.toml": "[workspace]", CI: "run: cargo clippy -- -D warnings"},
            ["cargo clippy -- -D warnings", "cargo test --workspace"],
        ),
        ({"go.mod": ""}, ["go test ./..."]),
        ({".pre-commit-config.yaml": "repos: [{repo: local}]"}, ["pre-commit run --all-files"]),
        ({".pre-commit-config.yaml": "repos:\n- repo: local\n- {repo: ../hooks}"}, [""]),
        ({".pre-commit-config.yaml": "repos: ["}, ["pre-commit run --all-files"]),
        ({"pom.xml": ""}, ["mvn -B test"]),
        ({"build.gradle.kts": "", "gradlew": ""}, ["./gradlew test"]),
        ({"Makefile": "test: all\n\t./a\n"}, ["make test"]),
        (PYTEST | {"Makefile": "test:\n\tpytest\n", CI: "run: make test"}, ["make test"]),
    ],
)
def test_detects_only_what_the_project_uses(repo, files, commands):
    repo.write(files)
    assert [check.command for check in plan_checks(repo.root, Settings()).checks] == commands


@pytest.mark.parametrize(
    ("settings", "flags", "tier"),
    [
        (["ruff check", "pytest"], {}, "checks"),
        (["ruff check"], {"commands": ["./ci.sh"]}, "tests"),
        (["pytest"], {"file_check": "sh -n $OB1_FILE"}, "command"),
        ([], {}, "syntax"),
    ],
)
def test_tiers(repo, settings, flags, tier):
    assert plan_checks(repo.root, Settings(checks=settings), **flags).tier == tier


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("ruff check tests", "lint"),
        ("ruff check . && pytest", "tests"),
        ('test -z "$(gofmt -l .)"', "lint"),
        ("npm run typecheck", "types"),
        ("go build ./...", "build"),
        ("cd build/ && ctest", "tests"),
        ("make lint check", "tests"),
        ("mypy test", "types"),
    ],
)
def test_kinds(command, kind):
    assert kind_of(command) == kind


@pytest.mark.parametrize(
    ("jobs", "picked"),
    [
        (["test (3.12, ubuntu)"], ["a"]),
        (["test: [3.12]"], ["a"]),
        (["ci / test (3.12)", "lint-js"], ["a", "b"]),
        (["test 2/3"], ["a"]),
        (["test-docs"], ["c"]),
        ([], ["a", "b", "c"]),
    ],
)
def test_failed_jobs_pick_their_checks(repo, jobs, picked):
    settings = Settings(checks=[{"run": "a", "jobs": "test"}, {"run": "b", "jobs": "lint-*"}, "c"])
    assert [check.name for check in plan_checks(repo.root, settings, jobs=jobs).checks] == picked


def test_paths_say_which_checks_a_change_involves():
    patterns = {"any": [], "a": ["./packages/a"], "b": ["packages/b/**"], "js": ["*.js"], "root": ["."]}
    checks = [Check(name=name, command="x", paths=paths) for name, paths in patterns.items()]
    assert [it.name for it in involved(checks, ["packages/a/src/x.js"])] == ["any", "a", "js", "root"]


def test_names_are_unique_and_bad_checks_are_refused(repo):
    assert [it.name for it in plan_checks(repo.root, Settings(), commands=["a", "a"]).checks] == ["a", "a #2"]
    with pytest.raises(UsageError, match="empty"):
        plan_checks(repo.root, Settings(), commands=[" "])
    for pattern in ("!", "[z-a]"):
        with pytest.raises(UsageError, match="`paths`"):
            plan_checks(repo.root, Settings(checks=[{"run": "a", "paths": [pattern]}]))
    with pytest.raises(UsageError, match="'gone'"):
        plan_checks(repo.root, Settings(checks=[{"run": "a", "cwd": "gone"}]))


def test_a_check_runs_in_its_folder(repo):
    trial = Trial(repo, {"api/test_a.py": "def test_a(): pass"}, checks=[{"run": "pytest", "cwd": "api"}])
    assert trial.start.tests == {"test_a.py::test_a": "passed"}


def test_the_syntax_tier_parses_the_changed_files(repo):
    candidates = [{"a.py": "x = 1", "b.yml": "a: !ref b"}, {"a.py": "x ="}, {"b.json": "{"}, {"c.toml": "="}]
    assert [run.passed for run in Trial(repo, {"old.py": "("}, candidates=candidates).runs] == [True] + [
        False
    ] * 3


def test_the_file_check_sees_each_changed_file(repo):
    candidates = [{"a b.sh": "true", "gone.sh": None}, {"a.sh": "true", "b.sh": "if"}]
    good, bad = Trial(repo, {"gone.sh": ""}, candidates=candidates, file_check='sh -n "$OB1_FILE"').runs
    assert (good.passed, bad.passed) == (True, False)
    assert bad.output.startswith("OB1_FILE=b.sh")


def test_no_suite_is_left_out(repo):
    test = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): pass\n"
    repo.write({"tests/unit/test_a.py": test, "tests/slow/test_b.py": test, "tests/data/test_c.py": test})
    assert [command.split()[-1] for command in detect_commands(repo.root)] == ["tests/slow", "tests/unit"]
    repo.write({"Makefile": "test:\n\tpython -m unittest\n", "package.json": '{"scripts": {"test": "jest"}}'})
    repo.write({".github/workflows/ci.yml": "- name: Run unittest\n  run: make test\n- run: npm test\n"})
    assert detect_commands(repo.root) == ["make test", "npm test"]
