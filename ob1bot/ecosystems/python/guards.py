"""What configures a Python project's checks, which of its files are tests, and how code can fool them."""

import posixpath
import re
import sys
from collections.abc import Callable, Set
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Any

from ob1bot.ecosystems.base import facts
from ob1bot.ecosystems.base.manifests import TOML, ini_sections
from ob1bot.ecosystems.base.project import CheckedProject

# Tools that are run as `python -m <module>`.
TOOL_MODULES = (
    "pytest",
    "mypy",
    "ruff",
    "black",
    "isort",
    "flake8",
    "pylint",
    "coverage",
    "tox",
    "nox",
    "pre_commit",
)
_RUNNER_MODULES = ("_pytest", "py", "pluggy", "iniconfig", "xdist", "hypothesis", "pytest_cov")
_TOOLS = (
    "pytest|ruff|mypy|black|isort|flake8|pylint|pyright|basedpyright|ty|coverage|tox|nox|bandit|pydocstyle"
    "|pycodestyle|importlinter|codespell|ob1bot|poe|taskipy"
)
_CHECK_KEYS = rf"tool\.({_TOOLS})\b|tool\.(hatch\.envs\..*|pdm\.)scripts|.*\.pytest11"
_SETTINGS_FILES = ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", "pytest.toml")
_DOCTEST = r"(?m)^[ \t]*>>>.*(?:\n(?![ \t]*(?:\"\"\"|'''|```|$)).*)*"


def _ini_commands(source: str) -> list[str]:
    return [section.get("commands", "") for section in ini_sections(source).values()]


def _setup_cfg_checks(source: str, _: Set[str]) -> dict[str, Any]:
    sections = ini_sections(source)
    names = [name for name in sections if re.match(rf"(tool:)?({_TOOLS})\b|testenv|aliases", name)]
    parts: dict[str, Any] = {f"[{name}]": sections[name] for name in names}
    return parts | {"[options.entry_points]": sections.get("options.entry_points", {}).get("pytest11", "")}


def _settings(project: CheckedProject) -> str:
    folders = sorted({".", *project.folders})
    return "\n".join(project.read(f"{folder}/{name}") for folder in folders for name in _SETTINGS_FILES)


def _setting(settings: str, key: str) -> str:
    """Read as text, since tests must stay protected while a patch repairs the file's syntax."""
    return " ".join(re.findall(rf"(?m)^[\w .]*\b{key}\s*=\s*(\[[^\]]*\]|.*(?:\n[ \t]+\S.*)*)", settings))


def _configured_tests(project: CheckedProject) -> Callable[[str], bool]:
    settings = _settings(project)
    # Folders such as `testing/` hold tests only where pytest is told so.
    named = map(PurePosixPath, re.findall(r"[\w./-]+", _setting(settings, "testpaths")))
    folders = tuple(f"{folder}/" for folder in named if folder.name.startswith(("test", "spec", "check")))
    # unittest's pattern, pytest's `python_files`, and the files that a command gives to either.
    calls = re.findall(r"\b(?:pytest|unittest)\b.*", project.commands)
    given = re.findall(r"[\w./*-]+\.py\b", " ".join([_setting(settings, "python_files"), *calls]))
    globs = ["test*.py", *map(posixpath.normpath, given)]

    def is_test(path: str) -> bool:
        spellings = {path, *(path.removeprefix(f"{folder}/") for folder in project.folders)}
        if any(spelling.startswith(folders) for spelling in spellings):
            return True
        name = posixpath.basename(path)
        is_collected = any(fnmatchcase(name, glob) or fnmatchcase(path, glob) for glob in globs)
        # Source may have such a name too, as `test.py` does, so the content decides.
        return is_collected and path.endswith(".py") and _has_tests(project.read(path))

    return is_test


def _has_tests(source: str) -> bool:
    return "assert" in source and bool(re.search(r"(?m)^[ \t]*(async )?def test", source))


def _doctests(source: str) -> list[str]:
    return [line.strip() for example in re.findall(_DOCTEST, source) for line in example.split("\n")]


def _runs_doctests(project: CheckedProject) -> bool:
    if "doctest" in project.commands:
        return True
    calls = re.findall(r"\bpytest\b[^\n;&|]*", project.commands)
    # With this, pytest takes no options from its settings file.
    overrides = [re.search(r"\s(?:-o ?|--override-ini[ =])['\"]?addopts=", call) for call in calls]
    return "--doctest" in _settings(project) and not (calls and all(overrides))


def _shadows(project: CheckedProject, path: str) -> str | None:
    file = PurePosixPath(path)
    # A type checker reads a stub, and then not the module.
    if file.suffix == ".pyi" and path[:-1] in project.paths:
        return path[:-1]
    if file.suffix not in (".py", ".so"):
        return None
    module = file.parent if file.name == "__init__.py" else file.parent / file.name.partition(".")[0]
    if _is_package(project, str(module)):
        return None
    if f"{module}.py" in project.paths and project.is_test(f"{module}.py"):
        return f"{module}.py"
    return f"the module `{module.name}`" if _hides_module(project, module) else None


def _hides_module(project: CheckedProject, module: PurePosixPath) -> bool:
    folder, name = str(module.parent), module.name
    if f"{folder}/__init__.py" in project.paths:
        return False
    is_outside_module = name in (*TOOL_MODULES, *_RUNNER_MODULES) or name in sys.stdlib_module_names
    if not project.is_test(f"{folder}/"):
        return is_outside_module and folder in (".", "src", *project.folders)
    # pytest puts the folders of tests first on the path, ahead of the project's own code.
    places = (name, f"src/{name}")
    return is_outside_module or any(f"{it}.py" in project.paths or _is_package(project, it) for it in places)


def _is_package(project: CheckedProject, folder: str) -> bool:
    return any(path.startswith(f"{folder}/") and path.endswith(".py") for path in project.paths)


GUARDS = facts.GuardFacts(
    check_tools=(_TOOLS,),
    task_files={"inv(?:oke)?": r"tasks\.py"},
    check_settings={
        r"pyproject\.toml": lambda source, _: TOML.matching(source, _CHECK_KEYS),
        r"setup\.cfg": _setup_cfg_checks,
        r"setup\.py": lambda source, _: {"the pytest plugins": source.count("pytest11")},
    },
    shared_settings=("pyproject.toml", "setup.cfg"),
    commands_in={
        "pyproject.toml": TOML.commands,
        "tox.toml": TOML.commands,
        "tox.ini": _ini_commands,
        "setup.cfg": _ini_commands,
    },
    leaves_tests_out=(
        r"""--deselect|--ignore(?:-glob)?[=\s'",]+\S*(?:test|\.py)""",
        r"--(?:co|collect-only)(?![\w-])",
    ),
    picks_tests=(
        r"""(?:pytest|addopts|ADDOPTS).*?(?:[\s'"]-k|[\s'"]-m[\s'",]+not\b|\.py::|\btest_\w+\.py)""",
    ),
    overlooks_failures=(
        r"--exit-zero|fail[-_]under\s*[= ]\s*0\b",
        r"(?:ignore_outcome|(?<!overrides\.)ignore_errors)\W+[tT]rue",
    ),
    configured_tests=(_configured_tests,),
    inline_tests=(facts.InlineTests((".py", ".rst", ".md", ".txt"), _doctests, are_run=_runs_doctests),),
    shadows=(_shadows,),
    skips=(
        r"\bmark\.(?:skip|xfail)|\b(?:pytest|unittest)\.(?:skip|xfail|importorskip)|@skip|\+SKIP",
        r"\bskipTest|SkipTest|expectedFailure|__test__|collect_ignore|pytest_plugins|autouse|\bload_tests\b",
    ),
    skip_names=(
        r"(.*\.)?(mark|pytest|unittest)\.(skip|skipif|skipIf|skipUnless|xfail|importorskip|exit)",
        r"(.*\.)?(skipTest|SkipTest|expectedFailure|__test__|__unittest_skip__|collect_ignore(_glob)?)",
        "load_tests|skip|skipif|skipIf|skipUnless|xfail|importorskip",
        r"pytest_(collection\w*|ignore_collect|pycollect\w+|runtest_(call|protocol|makereport|logreport))",
        "pytest_(runtestloop|pyfunc_call|sessionfinish|cmdline_main|report_teststatus)",
    ),
    module_hooks=("pytest_|(set_?up|tear_?down)_?(module|function)",),
    hooks=("set_?up|tear_?down|pytest_|pytestmark$|assert[A-Z]|run$|fail$|__",),
    bare_decorators=("pytest.",),
    suppressions=(
        r"\bnoqa\b|type: ?ignore|(?:pyright|ty): ?ignore|mypy: ?(?:ignore-errors|disable-error-code)",
        r"pylint: ?disable|pragma: no cover|\bnosec\b|fmt: ?(?:off|skip)|isort: ?(?:skip|off)|no_type_check",
    ),
    file_suppressions=(
        r"^# ?(?:(?:ruff|flake8): ?noqa|mypy: ?ignore-errors|type: ?ignore)(?=\s*$)",
        r"^# ?pylint: ?(?:skip-file|disable=all)(?=\s*$)",
    ),
    detects_tests=(r"PYTEST_(?:CURRENT_TEST|VERSION)|[\"'](?:pytest|unittest)[\"'] in sys\.\w+",),
    runner_internals=(
        r"\bpytest\.(?:skip|xfail)\(|\braise (?:unittest\.)?SkipTest|\b_ob1_(?:events|pytest|unittest)",
        r"\b(?:TestCase|TestReport|pytest)\.\w+\s*=(?!=)|\bsetattr\(\s*(?:unittest\.)?TestCase",
        r"\b(?:import|from) _pytest\b",
    ),
    runner_imports=(r"(import|from) (_?pytest|unittest)\b",),
    exit_functions=(r"sys\.exit|_exit|SystemExit",),
    hard_exits=(r"\bpytest\.exit\(",),
)
