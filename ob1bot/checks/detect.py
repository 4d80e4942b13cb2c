"""Finds the commands that a project really uses to check itself. Nothing is run."""

import json
import re
import shlex
import tomllib
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from ob1bot.checks.scripts import MAKEFILES

_MOST_BYTES = 1 << 20
_MOST_TEST_FILES = 50
_CI_FILES = (".github/workflows/*.y*ml", ".gitlab-ci.yml", ".circleci/config.yml", ".ci/run")
_AUTOMATION = (*_CI_FILES, *MAKEFILES, "justfile", "tox.ini", "noxfile.py")
_TEST_FILES = ("test*.py", "*_test.py", "test*/**/test*.py", "test*/**/*_test.py", "[!.]*/tests/test*.py")
_TEST_FILES_IN_PACKAGES = ("[!.]*/test_*.py", "src/**/test_*.py")
_NODE_SCRIPTS = ("lint", "format:check", "typecheck", "type-check", "check-types", "build", "test")
_SAMPLES = {"fixtures", "data", "testdata", "examples", "samples", "docs"}
_INSTALLS = re.compile(
    r"^\s*#.*|^[ -]*name:.*|\b(pip3?|pipx|uv tool|uv pip|rustup component) (install|add)\b.*", re.M
)


class _Tree:
    def __init__(self, root: Path) -> None:
        self.root = root

    def has(self, *names: str) -> bool:
        return any((self.root / name).exists() for name in names)

    def text(self, *patterns: str) -> str:
        return "\n".join(_read(path) for pattern in patterns for path in sorted(self.root.glob(pattern)))

    @cached_property
    def automation(self) -> str:
        """What CI and the task runners do, without comments, titles and installs."""
        return _INSTALLS.sub("", self.text(*_AUTOMATION))

    def runs(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.automation))

    def configures(self, tool: str) -> bool:
        section = rf"^\s*\[(tool[.:])?{tool}[\].]"
        return bool(re.search(section, self.text("pyproject.toml", "setup.cfg", "tox.ini"), re.M))


def detect_commands(root: Path) -> list[str]:
    """Quick checks come first, and tests last."""
    tree = _Tree(root)
    others = [*_pre_commit(tree), *_python_linters(tree), *_compiled_linters(tree)]
    tests = [*_python_tests(tree), *_compiled_tests(tree)]
    for command in _node(tree):
        (tests if command.endswith(" test") else others).append(command)
    has_target = re.search(r"^test\s*:(?!=)", tree.text(*MAKEFILES), re.M)
    ci = _INSTALLS.sub("", tree.text(*_CI_FILES))
    if has_target and (not tests or re.search(r"\bmake test\b", ci)):
        tests = ["make test", *(command for command in tests if _is_run_directly(command, ci))]
    return others + tests


def _is_run_directly(command: str, ci: str) -> bool:
    if python_runner := re.search(r"pytest|unittest|manage\.py test", command):
        return bool(re.search(rf"(?<!\S){python_runner[0]}(?!\S)", ci))
    return bool(re.search(rf"{re.escape(command.split()[0])}(?: [\w-]+)* test\b", ci))


def _read(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(_MOST_BYTES)


def _python_prefix(tree: _Tree) -> str:
    if tree.has("uv.lock"):
        return "uv run "
    return "poetry run " if tree.has("poetry.lock") and not tree.has(".venv") else ""


def _pre_commit(tree: _Tree) -> list[str]:
    # Most hooks are downloaded, so having a configuration does not yet make them a check.
    sources = re.findall(r"^[\s-]*repo:\s*[\"']?([^\s\"']+)", tree.text(".pre-commit-config.yaml"), re.M)
    used = tree.runs(r"pre-commit(/action| run)") or set(sources) <= {"local", "meta"}
    return ["pre-commit run --all-files"] if sources and used else []


def _python_linters(tree: _Tree) -> list[str]:
    commands = []
    has_ruff = tree.has("ruff.toml", ".ruff.toml") or tree.configures("ruff")
    formats = tree.runs(r"\bruff format\b")
    lints = re.search(r"\b(lint|select|ignore)\b", tree.text("ruff.toml", ".ruff.toml"))
    only_formats = formats and not lints and not tree.configures(r"ruff\.lint")
    if tree.runs(r"\bruff check\b|/ruff-action") or (has_ruff and not only_formats):
        commands.append("ruff check .")
    if tree.runs(r"\bruff format\b.*--(check|diff)"):
        commands.append("ruff format --check .")
    if tree.runs(r"\bblack\b.*--check|psf/black@"):
        commands.append("black --check .")
    if tree.runs(r"\bisort\b.*(--check|-c\b)"):
        commands.append("isort --check-only .")
    return [_python_prefix(tree) + command for command in (*commands, *_mypy(tree))]


def _mypy(tree: _Tree) -> list[str]:
    for arguments in re.findall(r"(?:^\t@?|run:? |-m |- |/bin/)mypy( [\w ./=-]+)$", tree.automation, re.M):
        return [f"mypy {arguments.strip()}"]
    if not (tree.has("mypy.ini", ".mypy.ini") or tree.configures("mypy")):
        return []
    try:
        table = tomllib.loads(tree.text("pyproject.toml"))["tool"]["mypy"]
    except (ValueError, KeyError, TypeError):
        table = re.findall(r"^(\w+)\s*=", tree.text("mypy.ini", ".mypy.ini"), re.M)
    if any(key in table for key in ("files", "packages", "modules")):
        return ["mypy"]
    return ["mypy src" if tree.has("src") else "mypy ."]


def _python_tests(tree: _Tree) -> list[str]:
    prefix = _python_prefix(tree)
    python = "python" if prefix or tree.has(".venv", "venv") else "python3"
    pytest = [f"{prefix}{python} -m pytest"]
    if tree.has("pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py") or tree.configures("pytest"):
        return pytest
    found = (path for pattern in (*_TEST_FILES, *_TEST_FILES_IN_PACKAGES) for path in tree.root.glob(pattern))
    sources = {path: _read(path) for path in islice(found, _MOST_TEST_FILES)}
    tests = {path: text for path, text in sources.items() if re.search(r"\bdef test", text)}
    if not tests:
        return []
    if tree.has("manage.py") and "pytest" not in tree.automation:
        return [f"{prefix}{python} manage.py test"]
    declared = tree.text("pyproject.toml", "setup.py", "setup.cfg", "*requirements*.txt") + tree.automation
    plain = all(
        "TestCase" in text and not re.search(r"^(async )?def test|pytest", text, re.M)
        for text in tests.values()
    )
    if "pytest" in declared or not plain:
        return pytest
    own = [path for path in tests if _SAMPLES.isdisjoint(path.relative_to(tree.root).parts)]
    starts = sorted({_discovery_start(tree, path) for path in own or tests})
    options = ("" if start == "." else f" discover -s {shlex.quote(start)}" for start in starts)
    return [f"{prefix}{python} -m unittest{each}" for each in options]


def _discovery_start(tree: _Tree, test: Path) -> str:
    """unittest descends only into packages."""
    folders = test.relative_to(tree.root).parents
    return next((str(folder) for folder in folders if not tree.has(f"{folder}/__init__.py")), ".")


def _node(tree: _Tree) -> list[str]:
    if not tree.has("package.json"):
        return []
    try:
        package: dict[str, Any] = dict(json.loads(tree.text("package.json")))
        scripts = {name: str(script) for name, script in package.get("scripts", {}).items()}
    except (ValueError, TypeError, AttributeError):
        # The runner says what is wrong with the file, and that is the failure to mend.
        return ["npm test"]
    manager = str(package.get("packageManager", "")).partition("@")[0]
    if manager not in ("npm", "pnpm", "yarn"):
        is_pnpm = tree.has("pnpm-lock.yaml", "pnpm-workspace.yaml")
        manager = "pnpm" if is_pnpm else "yarn" if tree.has("yarn.lock") else "npm"
    names = [name for name in _NODE_SCRIPTS if name in scripts and _is_check(name, scripts[name], tree)]
    commands = [f"{manager} test" if name == "test" else f"{manager} run {name}" for name in names]
    if "test" not in names and tree.has("pnpm-workspace.yaml"):
        commands.append("pnpm -r test")
    elif "test" not in names and "workspaces" in package and manager == "npm":
        commands.append("npm --workspaces --if-present test")
    return commands


def _is_check(name: str, script: str, tree: _Tree) -> bool:
    if name == "build":
        return tree.runs(r"\b(npm|pnpm|yarn) (run )?build\b")
    return not re.search(r"no test specified|--watch(All)?(\s|$)|--(fix|write)(\s|$)", script)


def _compiled_linters(tree: _Tree) -> list[str]:
    commands = []
    if tree.has("Cargo.toml"):
        if tree.runs(r"cargo (\+\S+ )?fmt\b.*--check"):
            commands.append("cargo fmt --all -- --check")
        commands += re.findall(r"cargo clippy(?![^\n]*--fix)[\w ,:=-]*$", tree.automation, re.M)[:1]
    if tree.has("go.mod"):
        if tree.runs(r"\bgofmt( -s)? -[ld]"):
            commands.append("! gofmt -l . | grep .")
        if tree.runs(r"\bgo vet\b"):
            commands.append("go vet ./...")
    return commands


def _compiled_tests(tree: _Tree) -> list[str]:
    commands = []
    if tree.has("Cargo.toml"):
        commands.append("cargo test --workspace" if "[workspace" in tree.text("Cargo.toml") else "cargo test")
    if tree.has("go.mod"):
        commands.append("go test ./...")
    if tree.has("pom.xml"):
        commands.append("./mvnw -B test" if tree.has("mvnw") else "mvn -B test")
    elif tree.has("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"):
        commands.append("./gradlew test" if tree.has("gradlew") else "gradle test")
    return commands
