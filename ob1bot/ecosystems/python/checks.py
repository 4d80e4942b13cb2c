"""Which checks a Python project uses, and the fixers that go with them."""

import contextlib
import re
import shlex
from collections.abc import Collection
from itertools import islice
from pathlib import Path

from ob1bot.core.compat import tomllib
from ob1bot.ecosystems.base import facts
from ob1bot.ecosystems.base.manifests import ini_sections
from ob1bot.ecosystems.base.project import ProjectTree, read_start

_MOST_TEST_FILES = 50
_TEST_FILES = (
    "test*.py",
    "*_test.py",
    "test*/**/test*.py",
    "test*/**/*_test.py",
    "[!.]*/tests/test*.py",
    "[!.]*/test_*.py",
    "src/**/test_*.py",
)
_SAMPLE_FOLDERS = {"fixtures", "data", "testdata", "examples", "samples", "docs"}
_ENDINGS = (".py", ".pyi", ".ipynb")
_STYLE_OPTIONS = "--config|--line-length|--target-version"


def _configures(tree: ProjectTree, tool: str) -> bool:
    settings = tree.text("pyproject.toml", "setup.cfg", "tox.ini")
    return bool(re.search(rf"(?m)^\s*\[(tool[.:])?{tool}[\].]", settings))


def _launcher(tree: ProjectTree) -> str:
    if tree.has("uv.lock"):
        return "uv run "
    return "poetry run " if tree.has("poetry.lock") and not tree.has(".venv") else ""


def _detect_linters(tree: ProjectTree) -> list[str]:
    commands = []
    has_ruff = tree.has("ruff.toml", ".ruff.toml") or _configures(tree, "ruff")
    lints = re.search(r"\b(lint|select|ignore)\b", tree.text("ruff.toml", ".ruff.toml"))
    only_formats = tree.runs(r"\bruff format\b") and not lints and not _configures(tree, r"ruff\.lint")
    if tree.runs(r"\bruff check\b|/ruff-action") or (has_ruff and not only_formats):
        commands.append("ruff check .")
    if tree.runs(r"\bruff format\b.*--(check|diff)"):
        commands.append("ruff format --check .")
    if tree.runs(r"\bblack\b.*--check|psf/black@"):
        commands.append("black --check .")
    if tree.runs(r"\bisort\b.*(--check|-c\b)"):
        commands.append("isort --check-only .")
    if mypy := _mypy_command(tree):
        commands.append(mypy)
    return [_launcher(tree) + command for command in commands]


def _mypy_command(tree: ProjectTree) -> str | None:
    if call := re.search(r"(?m)(?:^\t@?|run:? |-m |- |/bin/)mypy( [\w ./=-]+)$", tree.automation):
        return f"mypy {call[1].strip()}"
    if not (tree.has("mypy.ini", ".mypy.ini") or _configures(tree, "mypy")):
        return None
    if not {"files", "packages", "modules"}.isdisjoint(_mypy_settings(tree)):
        return "mypy"
    return "mypy src" if tree.has("src") else "mypy ."


def _mypy_settings(tree: ProjectTree) -> Collection[str]:
    """The keys in the first file that has any, in mypy's own order."""
    for name in ("mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg"):
        with contextlib.suppress(ValueError, KeyError, TypeError):
            source = tree.text(name)
            tables = tomllib.loads(source)["tool"] if name.endswith(".toml") else ini_sections(source)
            return list(tables["mypy"])
    return []


def _detect_tests(tree: ProjectTree) -> list[str]:
    launcher = _launcher(tree)
    python = f"{launcher}python" if launcher or tree.has(".venv", "venv") else "python3"
    has_settings = tree.has("pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py")
    if has_settings or _configures(tree, "pytest"):
        return [f"{python} -m pytest"]
    found = (path for glob in _TEST_FILES for path in tree.root.glob(glob))
    sources = {path.relative_to(tree.root): read_start(path) for path in islice(found, _MOST_TEST_FILES)}
    tests = {path: source for path, source in sources.items() if re.search(r"\bdef test", source)}
    if not tests:
        return []
    if tree.has("manage.py") and "pytest" not in tree.automation:
        return [f"{python} manage.py test"]
    declared = tree.text("pyproject.toml", "setup.py", "setup.cfg", "*requirements*.txt") + tree.automation
    if "pytest" in declared or not all(map(_is_plain_unittest, tests.values())):
        return [f"{python} -m pytest"]
    own = [path for path in tests if _SAMPLE_FOLDERS.isdisjoint(path.parts)]
    starts = sorted({_discovery_start(tree, path) for path in own or tests})
    options = ["" if start == "." else f" discover -s {shlex.quote(start)}" for start in starts]
    return [f"{python} -m unittest{each}" for each in options]


def _is_plain_unittest(source: str) -> bool:
    return "TestCase" in source and not re.search(r"(?m)^(async )?def test|pytest", source)


def _discovery_start(tree: ProjectTree, test: Path) -> str:
    """unittest descends only into packages."""
    return next((str(folder) for folder in test.parents if not tree.has(f"{folder}/__init__.py")), ".")


CHECKS = facts.CheckFacts(
    detect_linters=(_detect_linters,),
    detect_tests=(_detect_tests,),
    automation_files=("tox.ini", "noxfile.py"),
    installers=("pip3?|pipx|uv tool|uv pip",),
    runner_calls=(r"pytest|unittest|manage\.py test",),
    test_words=(r"py\.?test|unittest",),
    type_words=("mypy|pyright|pyrefly|ty check",),
    lint_words=("ruff|flake8|black|isort",),
    build_words=("compileall",),
    interpreters=(r"python[\d.]*",),
    run_prefixes=("uv", "poetry", "pdm"),
    fixers=(
        facts.Fixer(
            "ruff --fix",
            called="ruff(?! format)",
            command="ruff check --fix --force-exclude",
            flags="--preview|--isolated",
            valued=f"{_STYLE_OPTIONS}|--(?:extend-)?(?:select|ignore)",
            endings=_ENDINGS,
        ),
        facts.Fixer(
            "isort",
            called="isort",
            command="isort --filter-files",
            flags="--sl",
            valued="--profile|--settings-path|--line-length|-l",
            endings=_ENDINGS,
        ),
        facts.Fixer(
            "ruff format",
            called="ruff format",
            command="ruff format --force-exclude",
            flags="--preview|--isolated",
            valued=_STYLE_OPTIONS,
            endings=_ENDINGS,
        ),
        facts.Fixer(
            "black",
            called="black",
            command="black",
            flags="-S|-C|--skip-[a-z-]+|--preview",
            valued=f"{_STYLE_OPTIONS}|-l|-t",
            endings=_ENDINGS,
        ),
    ),
    launchers=(
        r"(?:uv|poetry|pdm|hatch) run(?: --(?:(?:only-)?group|extra|with|python)[ =]\S+| --[\w-]+)* ",
        "uvx |pipx run |python3? -m ",
    ),
    # tox, nox, hatch and poe.
    echo_prefixes=(r"\S+: commands\[\d+\]\S*>", "nox >", r"cmd \[\d+\] \|", "Poe =>"),
    tool_folders=(".[tn]ox/*/bin",),
)
