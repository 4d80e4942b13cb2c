"""The little that is known of languages with no ecosystem here, and tools that serve several languages."""

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile
from typing import Any

from ob1bot.ecosystems.base import facts
from ob1bot.ecosystems.base.manifests import JSON, code_besides
from ob1bot.ecosystems.base.project import CheckedProject, ProjectTree

_HOOK_SETTINGS = ".pre-commit-config.yaml"
_HOOK_RESULT = r"\.\.\.(?:Failed|Passed|(?:\(no files to check\))?Skipped)$"
_HOOK_ID = "- hook id: "


def _hook_repositories(source: str) -> list[dict[str, Any]] | None:
    """None for a broken file."""
    import yaml

    try:
        return [dict(repository) for repository in (yaml.safe_load(source) or {}).get("repos", ())]
    except (yaml.YAMLError, ValueError, TypeError, AttributeError, RecursionError):
        return None


def _detect_hooks(tree: ProjectTree) -> list[str]:
    repositories = _hook_repositories(tree.text(_HOOK_SETTINGS))
    if repositories == []:
        return []
    # Most hooks are downloaded, so having a configuration does not yet make them a check.
    # Of a broken one pre-commit says what is wrong, and that is the failure to fix.
    downloads = any(each.get("repo") not in ("local", "meta") for each in repositories or ())
    return ["pre-commit run --all-files"] if not downloads or tree.runs(r"pre-commit(/action| run)") else []


def _hook_commands(project: CheckedProject) -> Iterator[str]:
    if "pre-commit" not in project.commands:
        return
    for repository in _hook_repositories(project.read(_HOOK_SETTINGS)) or ():
        for hook in _listed(repository.get("hooks")):
            if isinstance(hook, dict):
                words = [hook.get("entry", hook.get("id")), *_listed(hook.get("args"))]
                yield " ".join(word for word in words if isinstance(word, str))


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _failed_hooks(lines: list[str]) -> Iterator[tuple[str, list[str]]]:
    result = re.compile(_HOOK_RESULT)
    ends = [place for place, line in enumerate(lines) if result.search(line)]
    for start, end in pairwise([*ends, len(lines)]):
        output = list(takewhile(lambda line: line != "All changes made by hooks:", lines[start + 1 : end]))
        if lines[start].endswith("Failed") and output and output[0].startswith(_HOOK_ID):
            yield output[0].removeprefix(_HOOK_ID), output


def _pre_commit_fixer(program: str) -> facts.Fixer:
    return facts.Fixer(
        "pre-commit",
        called=f"{program} run",
        command=f"{program} run",
        flags=r"(?<=run )[a-z][\w-]*",
        valued="--config|-c|--hook-stage",
        # Hooks change only what they fail on, and need not name it.
        instead_of_files=("--all-files",),
        only_after="files were modified by this hook",
    )


ECOSYSTEM = facts.Ecosystem(
    checks=facts.CheckFacts(
        detect_hooks=(_detect_hooks,),
        automation_files=("justfile",),
        lint_words=("pre[-_]commit",),
        interpreters=("perl",),
        fixers=(_pre_commit_fixer("pre-commit"), _pre_commit_fixer("pre_commit")),
    ),
    files=facts.FileFacts(
        unguarded_endings=(".php", ".cs", ".c", ".cc", ".cpp", ".h", ".swift", ".sh"),
        json_with_comments=(".vscode/*.json", "*devcontainer.json"),
        generated_names=(r"\.pb\.(?:cc|h)|\.g\.dart|\.snap",),
        test_names=(
            r"test_.*\.(sh|c|cc|cpp)|.*_(test|spec)\.(c|cc|cpp|exs|dart|sh)",
            r".*\.(snap|snap\.new|golden|feature|bats)|.*\.approved\.\w+",
        ),
        test_folders=(r"(.*\.)?Tests",),
        settings_names=(
            r"\.pre-commit-config\.ya?ml|\.editorconfig|\.?codecov\.ya?ml",
            r"\.shellcheckrc|\.yamllint.*|\.markdownlint.*|\.clang-(format|tidy)",
            r"(phpunit|phpcs|psalm)\.xml(\.dist)?|phpstan.*\.neon(\.dist)?",
        ),
        installed_marks=("CACHEDIR.TAG",),
        install_endings=(".so", ".dylib"),
        vendor_marks=("composer/installed.json",),
        vendor_records={"vendor": ("composer/installed.json",)},
        output_folders={"build": ("CMakeLists.txt",)},
        output_endings=(".o",),
    ),
    dependencies=facts.DependencyFacts(
        manifests=(
            facts.Manifest(("composer.json",), install_code=JSON.install_code),
            facts.Manifest(("mix.exs",), install_code=code_besides(r"\{:\w+,")),
            facts.Manifest(("*.csproj",)),
        ),
        lock_files=("composer.lock", "mix.lock", "packages.lock.json"),
        toolchain_files=(".tool-versions",),
    ),
    guards=facts.GuardFacts(
        check_tools=("shellcheck",),
        hook_runners=("pre-commit",),
        hook_commands=(_hook_commands,),
        task_files={
            "just": r"\.?[jJ]ustfile|.*\.just",
            "task": r"[tT]askfile(\.dist)?\.ya?ml",
            "mise": r"\.?mise\.toml",
        },
        leaves_tests_out=(r"\bSKIP\s*[=:]\s*\S",),  # pre-commit
        skip_tokens=("markTestSkipped|GTEST_SKIP|Skip =",),
        test_directives=(r"@(test|dataProvider|group|requires)\b",),  # PHPUnit
        suppressions=("shellcheck disable",),
    ),
    logs=facts.LogFacts(
        failed_tests=(
            r"not ok \d+ (?:- )?(?!.*# (?:TODO|SKIP))(.+)",  # TAP
            r"\d+\) ([\w\\]+::\w+)",  # PHPUnit
            r"\d+\) ((?:doc)?test .+ \([\w.]+\))$",  # ExUnit
            r"Failed ([\w.]+(?:\(.*\))?) \[[^\]]*s\]$",  # dotnet test
            r"\[  FAILED  \] ([\w/]+\.[\w/]+)",  # GoogleTest
            r"\d+ - (\S+) \((?:Failed|SEGFAULT|Timeout|Subprocess aborted)\)",  # CTest
            r"Test Case '(.+)' failed",  # XCTest
        ),
        test_headings=(r"\d+\) (.+)",),
        find_failed_hooks=(_failed_hooks,),
        check_steps=(r"\bpre-commit\b",),
        errors=("CMake Error",),
        missing_programs=(r"^Executable `([^`]+)` not found",),  # pre-commit
    ),
    sandbox=facts.SandboxFacts(
        passed_variables=(
            r"ASDF_\w+_VERSION",
            "PKG_CONFIG_PATH|CC|CXX|SDKROOT|DEVELOPER_DIR",
        ),
        version_managers={
            "ASDF_DATA_DIR": ".asdf",
            "MISE_DATA_DIR": ".local/share/mise",
        },
        prefix_variables=("DOTNET_ROOT",),
        prefix_marks=("Cellar",),  # Homebrew
        tools=(".tool-versions",),
        packages=(".nuget/packages", ".cache/pre-commit/repo*"),
        copied=(".cache/pre-commit/db.db",),
        moved_by={".cache/pre-commit": "PRE_COMMIT_HOME"},
    ),
    copies=facts.CopyFacts(holds_paths=(r"CMakeCache\.txt|Makefile|[^/]+\.(make|cmake|ninja)",)),
    ci=facts.CiFacts(
        actions={
            "ramsey/composer-install": facts.ActionCommand("composer install {composer-options=}"),
            "nick-fields/retry": facts.ActionCommand("{command=}"),
            "coactions/setup-xvfb": facts.ActionCommand("{run=}"),
        },
        no_cache_inputs={
            "jdx/mise-action": {"cache": "false"},
            "mlugg/setup-zig": {"use-cache": "false"},
        },
    ),
)
