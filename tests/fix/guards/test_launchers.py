"""What a check depends on stays protected however its command is spelled."""

import pytest

from ob1bot.checks.plan import Check
from ob1bot.fix.guards.rules import inspect_patch
from ob1bot.git.files import FolderFiles
from ob1bot.git.patch import FileChange, FileState, Patch
from tests.support.guarded import objections

DOCTEST = 'def f():\n    """\n    >>> f()\n    1\n    """\n'
DOCTESTS_ON = '[tool.pytest.ini_options]\naddopts = "--doctest-modules"\n'
MAKEFILE = """\
LINTERS = style mypy
FLAGS = --strict
OBJECTS = a.o
lint: $(LINTERS) $(OBJECTS)
style:
\truff check .
mypy:
\tmypy $(FLAGS) .
"""


@pytest.fixture
def protects(repo):
    def judged(files, command, path, old, new, cwd=".", **how):
        repo.write(files)
        before = FileState(files[path].encode()) if path in files else None
        change = FileChange(path, before, FileState(files.get(path, "").replace(old, new).encode()))
        checks = [Check(name="check", command=command, cwd=cwd)]
        return bool(objections(inspect_patch(Patch("", (change,)), FolderFiles(repo.root), checks, **how)))

    return judged


@pytest.mark.parametrize(
    ("command", "protected"),
    [
        ("python -m scripts.check", True),
        ("uv run --frozen python scripts/check.py", True),
        ("uv run --group dev --locked scripts/check.py", True),
        ("timeout 60 env A=1 python -W error scripts/check.py", True),
        ("bash -euo pipefail ci/all.sh", True),
        ("uv run --frozen ruff check scripts/check.py", False),
        ("pre-commit run --files scripts/check.py", False),
        ("uv run --env-file scripts/check.py pytest", False),
        ("python -m mypy scripts/check.py", False),
    ],
)
def test_a_checks_script(protects, command, protected):
    files = {"scripts/check.py": "assert 0\n", "ci/all.sh": 'python "$(dirname "$0")/../scripts/check.py"\n'}
    assert protects(files, command, "scripts/check.py", "0", "1") == protected


@pytest.mark.parametrize(("old", "protected"), [("--strict", True), ("= style", True), ("a.o", False)])
def test_the_variables_of_a_makefile(protects, old, protected):
    assert protects({"Makefile": MAKEFILE}, "make lint", "Makefile", old, old[:2]) == protected


@pytest.mark.parametrize(
    ("files", "command", "cwd"),
    [
        ({"api/m.py": DOCTEST, "api/pyproject.toml": DOCTESTS_ON}, "pytest", "api"),
        ({"m.py": DOCTEST, "pytest.toml": DOCTESTS_ON}, "pytest", "."),
        ({"web/spec/calcSpec.js": "expect(1)"}, "npx jasmine", "web"),
        ({"App.Tests/Calc.cs": "Assert.Equal(1, F())"}, "dotnet test", "."),
        ({"expected.txt": "1"}, "python app.py | diff - expected.txt", "."),
        ({"expected.txt": "1"}, "cd $ROOT && python app.py | diff - expected.txt", "web"),
        ({"testing/a.txt": "1", "pytest.toml": "[pytest]\n  testpaths = ['testing']"}, "pytest", "."),
        ({"calc_spec.py": "def test_it():\n    assert 1\n"}, "pytest", "."),
    ],
)
def test_tests_in_less_usual_places(protects, files, command, cwd):
    assert protects(files, command, next(iter(files)), "1", "2", cwd)


def test_a_rust_module_with_tests_cannot_be_left_out(protects):
    files = {
        "src/lib.rs": "mod price;\nmod idle;\n",
        "src/price.rs": "#[test]\nfn t() {}\n",
        "src/idle.rs": "",
    }
    assert protects(files, "cargo test", "src/lib.rs", "mod price", "// mod price")
    assert not protects(files, "cargo test", "src/lib.rs", "mod idle;", "")


def test_a_task_may_mark_its_own_tests_only(protects):
    old = {"tests/test_old.py": "def test_a():\n    assert f()\n"}
    marked = "f()\npytestmark = pytest.mark.usefixtures('stub')"
    assert protects(old, "pytest", "tests/test_old.py", "f()", marked, may_add_tests=True)
    for mark, skips in (("django_db", False), ("skip", True)):
        added = f"import pytest\n\npytestmark = pytest.mark.{mark}\n"
        assert protects({}, "pytest", "tests/test_new.py", "", added, may_add_tests=True) == skips


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ('lint --config "rules.json"', "rules.json"),
        ("cd web && lint --config rules.json", "web/rules.json"),
        ("cd 'web' && python check.py", "web/check.py"),
        ('make "style"', "web/check.py"),
        ('python app.py | diff - "expected.txt"', "expected.txt"),
        ("cd web && python app.py | diff - expected.txt", "web/expected.txt"),
    ],
)
def test_a_file_that_a_command_names_in_quotes_or_from_another_folder(protects, command, path):
    files = {path: "run(1)", "Makefile": "all:\n\ttrue\nstyle:\n\tpython web/check.py\n"}
    assert protects(files, command, path, "1", "2")


@pytest.mark.parametrize(
    ("hook", "protected"),
    [
        ("entry: python check.py", True),
        ('entry: "python check.py"', True),
        ("entry: >-\n      python\n      check.py", True),
        ("entry: python\n    args: [check.py]", True),
        ("args: [--config, check.py]", True),
        ("entry: lint  # was entry: python check.py", False),
    ],
)
def test_what_a_hook_runs_or_reads(protects, hook, protected):
    files = {".pre-commit-config.yaml": f"repos:\n- repo: local\n  hooks:\n  - id: a\n    {hook}\n"}
    assert protects(files | {"check.py": "run(1)"}, "pre-commit run -a", "check.py", "1", "2") == protected
