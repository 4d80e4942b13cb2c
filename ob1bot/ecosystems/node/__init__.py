"""JavaScript and TypeScript: npm, pnpm and Yarn, their test runners, ESLint and Prettier."""

import json
import os
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from pathlib import Path
from posixpath import join, normpath
from typing import Any

from ob1bot.ecosystems.base import facts
from ob1bot.ecosystems.base.manifests import (
    CHECK_NAME,
    JSON,
    braced_blocks,
    json_lock_versions,
    versions_matching,
)
from ob1bot.ecosystems.base.project import ActionUse, CommandPlace, ProjectTree, ReadText
from ob1bot.ecosystems.base.versions import NUMBER, PULLED, semver

SCRIPT_ENDINGS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
_CHECK_SCRIPTS = ("lint", "format:check", "typecheck", "type-check", "check-types", "build", "test")
_CHECK_KEYS = r"(jest|mocha|ava|vitest|nyc|c8|tap|xo|eslintConfig|eslintIgnore|prettier|wireit|nx)\b"
_IN_EVERY_PACKAGE = {"-r", "--recursive", "--workspaces", "--workspace", "-w", "--filter", "workspaces"}
# Tools that their makers publish on npm, and the package of each.
_PACKAGES = {"pnpm": "pnpm", "yarn": "yarn", "bun": "bun", "deno": "deno", "biome": "@biomejs/biome"}
# A task cache would replay an old result instead of running the candidate's code.
_NO_TASK_CACHES = {"TURBO_FORCE": "true", "NX_SKIP_NX_CACHE": "true", "NX_DAEMON": "false"}
_LOAD_PROBE = r"""
export NODE_OPTIONS="--require \"$ob1_probes/node/preload.cjs\"${NODE_OPTIONS:+ $NODE_OPTIONS}"
"""
_SHIM = r"""
if [ "$name" = node ]; then
    # Package managers are Node programs, and the scripts that they run need the shims too.
    PATH=$path_with_shims
    case $NODE_OPTIONS in
    *"$probes"*) ;;
    *) export NODE_OPTIONS="--require \"$probes/node/preload.cjs\" $NODE_OPTIONS" ;;
    esac
    # After a script's name, options are the script's.
    case "$* " in "--test "* | -*" --test "*) tests=1 ;; *) tests= ;; esac
    if [ -n "$tests" ] && "$real" --help | grep -q test-reporter-destination; then
        case "$NODE_OPTIONS $*" in
        *--test-reporter-destination*) ;;
        *--test-reporter*) set -- --test-reporter-destination=stdout "$@" ;;
        *) set -- --test-reporter=spec --test-reporter-destination=stdout "$@" ;;
        esac
        export OB1_INSIDE_RUNNER=node-test
        set -- --test-reporter="$probes/node/reporter.cjs" --test-reporter-destination=stdout "$@"
    fi
fi
"""
_COREPACK = """\
#!/bin/sh
# corepack would put its commands beside Node, where a step cannot write. Not every build of Node has one.
real=$(dirname "$(command -v node)")/corepack
if [ ! -x "$real" ]; then
    real=$HOME/.local/bin/corepack
    [ -x "$real" ] || npm install --global 'corepack@*' >&2 || exit
fi
[ "$1" != enable ] || set -- "$@" --install-directory "$HOME/.local/bin"
exec "$real" "$@"
"""
_YARN = """\
#!/bin/sh
# GitHub's runners and Node's images come with Yarn 1.
npm install --global yarn@1 >&2 && exec "$HOME/.local/bin/yarn" "$@"
"""


def _detect_linters(tree: ProjectTree) -> list[str]:
    return [command for command in _detect(tree) if not command.endswith(" test")]


def _detect_tests(tree: ProjectTree) -> list[str]:
    return [command for command in _detect(tree) if command.endswith(" test")]


def _detect(tree: ProjectTree) -> list[str]:
    if not tree.has("package.json"):
        return []
    try:
        package: dict[str, Any] = dict(json.loads(tree.text("package.json")))
        scripts = {name: str(script) for name, script in package.get("scripts", {}).items()}
    except (ValueError, TypeError, AttributeError):
        # The runner says what is wrong with the file, and that is the failure to fix.
        return ["npm test"]
    manager = _package_manager(tree, package)
    names = [name for name in _CHECK_SCRIPTS if name in scripts and _is_check(name, scripts[name], tree)]
    commands = [f"{manager} test" if name == "test" else f"{manager} run {name}" for name in names]
    if "test" not in names and tree.has("pnpm-workspace.yaml"):
        commands.append("pnpm -r test")
    elif "test" not in names and "workspaces" in package and manager == "npm":
        commands.append("npm --workspaces --if-present test")
    return commands


def _package_manager(tree: ProjectTree, package: dict[str, Any]) -> str:
    named = str(package.get("packageManager", "")).partition("@")[0]
    if named in ("npm", "pnpm", "yarn"):
        return named
    if tree.has("pnpm-lock.yaml", "pnpm-workspace.yaml"):
        return "pnpm"
    return "yarn" if tree.has("yarn.lock") else "npm"


def _is_check(name: str, script: str, tree: ProjectTree) -> bool:
    if name == "build":
        return tree.runs(r"\b(npm|pnpm|yarn) (run )?build\b")
    return not re.search(r"no test specified|--watch(All)?(\s|$)|--(fix|write)(\s|$)", script)


def _called_scripts(
    command: str, folder: str, read: ReadText, paths: Callable[[], Sequence[str]]
) -> Iterator[facts.Script]:
    if not re.search(r"\b(npm|pnpm|yarn|run-[sp]|npm-run-all)\b", command):
        return
    words = set(re.split(r"[\s;&|\"']+", command))
    manifests = [normpath(join(folder, "package.json"))]
    if words & _IN_EVERY_PACKAGE:
        manifests += [path for path in paths() if path.endswith("/package.json")]
    for path in manifests:
        try:
            scripts = dict(json.loads(read(path))["scripts"])
        except (ValueError, KeyError, TypeError):
            continue
        for name, script in scripts.items():
            if words & {name, _main_script(name), name.partition(":")[0] + ":*"}:
                yield facts.Script(path, name, str(script))


def _main_script(name: str) -> str:
    """`pretest` and `posttest` run with `test`."""
    return re.sub("^(pre|post)", "", name)


def _package_checks(source: str, used: Set[str]) -> dict[str, Any]:
    parts = JSON.matching(source, _CHECK_KEYS)
    for key, command in JSON.values(source):
        table, _, name = key.partition(".")
        if table == "scripts" and ({name, _main_script(name)} & used or re.fullmatch(CHECK_NAME, name)):
            parts[f"`{key}`"] = command
    return parts


def _vite_checks(source: str, _: Set[str]) -> dict[str, Any]:
    return {"the test settings": braced_blocks(r"\btest\s*:\s*\{", source)}


def _mocha_failures(lines: list[str]) -> dict[int, str]:
    """After its total, Mocha puts each suite on a line of its own, and ends a test's title with a colon."""
    total = re.compile(r"\s*\d+ failing$")
    start = next((index for index, line in enumerate(lines) if total.match(line)), len(lines))
    found = {}
    for index in range(start, len(lines)):
        if item := re.match(r"\s*\d+\)(?: |$)(.*)", lines[index]):
            parts = [item[1], *lines[index + 1 : index + 8]]
            ends = [count for count, part in enumerate(parts, 1) if part.endswith(":")]
            if ends and (title := " ".join(map(str.strip, parts[: ends[0]])).strip()[:-1]):
                found[index] = title[-400:]
    return found


def _setup_scripts(tool: str, action: ActionUse) -> list[str]:
    version = action.version_of(tool) or _pinned_manager(tool, action.read) or "latest"
    scripts = [shlex.join(["npm", "install", "--global", f"{_PACKAGES[tool]}@{version}"])]
    if tool == "pnpm" and action.inputs.get("run_install", "false") not in ("false", "", "null"):
        scripts.append("pnpm install")
    return scripts


def _pinned_manager(tool: str, read: ReadText) -> str:
    try:
        name, _, version = json.loads(read("package.json"))["packageManager"].partition("@")
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return ""
    found = re.match(r"\d+(\.\d+)*", version)
    return found[0] if found and name == tool else ""


def _installed_source(project: Path, name: str) -> list[tuple[Path, str]]:
    package = "/".join(name.split("/")[: 2 if name.startswith("@") else 1])
    return [(project / "node_modules", package)]


def _activate(place: CommandPlace) -> tuple[list[Path], dict[str, str]]:
    uses_pnpm = any((place.tree / folder / "pnpm-lock.yaml").exists() for folder in place.folders)
    # pnpm 10 reads this spelling, of which npm would warn in every output.
    variables = {"npm_config_verify_deps_before_run": "false"} if uses_pnpm else {}
    return [folder / "node_modules/.bin" for folder in place.folders], variables


def _nvm_folders(_: Mapping[str, Path]) -> list[Path]:
    return [Path(os.environ.get("NVM_DIR") or Path.home() / ".nvm", "versions/node")]


ECOSYSTEM = facts.Ecosystem(
    checks=facts.CheckFacts(
        detect_linters=(_detect_linters,),
        detect_tests=(_detect_tests,),
        test_words=("jest|vitest|mocha",),
        type_words=("tsc",),
        lint_words=("prettier|biome",),
        also_builds=(r"\btsc\b(?!.*--noEmit)",),
        interpreters=("node|tsx|ts-node",),
        command_prefixes=("npx",),
        called_scripts=(_called_scripts,),
        fixers=(
            facts.Fixer(
                "eslint --fix",
                called="eslint",
                command="eslint --fix",
                flags="--no-eslintrc",
                valued="--config|-c",
                endings=(*SCRIPT_ENDINGS, ".vue", ".svelte"),
            ),
            facts.Fixer(
                "prettier",
                called="prettier",
                command="prettier --write --ignore-unknown",
                flags="--no-semi|--single-quote|--use-tabs",
                valued="--config|--ignore-path|--tab-width|--print-width|--trailing-comma",
            ),
        ),
        launchers=("(?:pnpm|npm) exec |npx |yarn ",),
        tool_folders=("node_modules/.bin",),
    ),
    runners=facts.RunnerFacts(
        files={"node": Path(__file__).with_name("probes")},
        before_command=(_LOAD_PROBE,),
        shimmed=("node",),
        in_shim=(_SHIM,),
        variables=_NO_TASK_CACHES,
    ),
    files=facts.FileFacts(
        source_endings=SCRIPT_ENDINGS,
        free_form_endings=SCRIPT_ENDINGS,
        json_with_comments=("tsconfig*.json", "jsconfig*.json", ".eslintrc.json"),
        directives=("/[/*]+ *@(?:ts-|jsx)",),
        generated_names=(r"\.min\.(?:js|css)|\.(?:js|css)\.map",),
        test_names=(
            r"test\.[cm]?[jt]s|test-.*\.[cm]?js|.*_(test|spec)\.[cm]?[jt]s",
            r".*[.-](test|test-d)\.[cm]?[jt]sx?|.*\.(spec|cy)\.[cm]?[jt]sx?",
        ),
        test_folders=("__(tests|mocks|snapshots|fixtures)__|cypress",),
        settings_names=(
            r"(jest|vitest|karma|playwright|cypress|ava)\.(config|conf|setup|workspace)\..*|setupTests\..*",
            r"(eslint|prettier|stylelint)\.config\..*|biome\.jsonc?|\.oxlintrc\.json",
            r"\.(eslint|prettier|mocha|nyc|c8|stylelint)(rc|ignore)(\..*)?",
            r"[tj]sconfig(\..*)?\.json|turbo\.json|nx\.json|\.npmrc|\.yarnrc(\.yml)?|\.pnpmfile\.cjs",
        ),
        auto_loaded=("__mocks__/[^/]+",),
        caches=(".eslintcache", ".turbo", ".nx"),
        installed_folders=("node_modules",),
        written_inside={"node_modules": (".cache", ".vite", ".vite-temp", ".vitest", ".tmp")},
        task_caches=(".cache/turbo", ".cache/nx"),
        never_edited=("node_modules",),
        install_endings=(
            ".node",
            "/node_modules",
            "/.pnp.cjs",
            "/.pnp.loader.mjs",
            "/.yarn/cache",
            "/.yarn/unplugged",
            "/.yarn/releases",
        ),
        vendor_records={
            "node_modules": (".package-lock.json", ".yarn-integrity", "{package}/package.json"),
            ".yarn": ("../.yarnrc.yml",),
        },
        output_folders=dict.fromkeys(("build", "dist", "coverage"), ("package.json",)),
        output_endings=(".tsbuildinfo", ".nyc_output"),
    ),
    dependencies=facts.DependencyFacts(
        manifests=(
            facts.Manifest(
                ("package.json",),
                dependencies=JSON.dependencies,
                entries=JSON.entries,
                install_code=JSON.install_code,
                needs_install=True,
                lock_commands={
                    "package-lock.json": "npm install --package-lock-only --ignore-scripts --no-audit",
                    "pnpm-lock.yaml": "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts",
                },
            ),
            facts.Manifest(("pnpm-workspace.yaml",)),
        ),
        lock_files=(
            "package-lock.json",
            "npm-shrinkwrap.json",
            "pnpm-lock.yaml",
            "yarn.lock",
            "bun.lock",
            "bun.lockb",
            "deno.lock",
        ),
        version_lists=(
            facts.VersionList(r"package\.json", JSON.versions, semver),
            facts.VersionList(r"(package-lock|npm-shrinkwrap)\.json", json_lock_versions, semver),
            facts.VersionList(
                r"yarn\.lock", versions_matching(r'(?m)^"?(@?[^@\s"]+)@.*\n\s+version:? "?([^"\s]+)'), semver
            ),
            facts.VersionList(
                r"pnpm-lock\.yaml", versions_matching(r"(?m)^  '?/?(@?[^@\s']+)@(\d[^\s:'(]*)"), semver
            ),
        ),
        toolchain_files=(".nvmrc", ".node-version"),
        installed_source=(_installed_source,),
    ),
    guards=facts.GuardFacts(
        check_tools=("eslint|prettier|tsc|jest|vitest|mocha",),
        preparing_commands=("npm ci",),
        task_files={"(?:(?:npx|pnpm|yarn) )?nx": r"project\.json"},
        check_settings={r"package\.json": _package_checks, r"vite\.config\.\w+": _vite_checks},
        shared_settings=("package.json",),
        commands_in={"package.json": JSON.commands},
        leaves_tests_out=(r"--(?:passWithNoTests|testPathIgnorePatterns|test-skip-pattern)(?![\w-])",),
        overlooks_failures=(r"noCheck\W+[tT]rue",),
        skips=(
            r"\b(?:it|test|describe|suite|t|this)\.(?:skip|only|todo|failing|fails)",
            r"\b[xf](?:it|describe)\(|\bxtest\(|\b(?:skip|only|todo): *true",
        ),
        skip_tokens=(
            r"(?:it|test|describe|suite|context|t|this|ctx) \. (?:skip\w*|only|todo|fail(?:ing|s))",
            r"""[xf](?:it|describe|test|context) (?:\(|["']\S*)|(?:skip|only|todo) : (?:true|"\S*)""",
        ),
        test_directives=("@(jest|vitest)-",),
        suppressions=(
            "eslint-disable|@ts-(?:ignore|nocheck|expect-error)",
            "(?:prettier|biome)-ignore|(?:istanbul|c8|v8) ignore",
        ),
        file_suppressions=("^// ?@ts-nocheck", r"^/\* ?eslint-disable ?\*/(?![^\0]*eslint-enable)"),
        detects_tests=(r"JEST_WORKER_ID|env\.VITEST|NODE_TEST_CONTEXT|NODE_ENV ?[!=]==? ?[\"']test[\"']",),
        runner_internals=(
            r"\bassert(?:(?:/strict)?[\"']\))?\.\w+\s*=(?!=)|\bexpect\.extend\(",
            r"\b(?:globalThis|global)\.(?:expect|it|test|describe)\s*=(?!=)",
        ),
        exit_functions=(r"process\.exit",),
        hard_exits=(r"\breallyExit\(",),
    ),
    logs=facts.LogFacts(
        failed_tests=(
            r"● (?!Console$|Test suite failed|Validation |Deprecation )(.+)",  # Jest
            r"FAIL +(?:\|?[\w-]+\|? +)?(\S+\.[cm]?[jt]sx? > .+)",  # Vitest
            r"[✕✖×] (?!\d+ (?:problem|error|test)|failing tests)(.+?) \(?[\d.]+ ?ms\)?$",  # Jest, node --test
            r"\(fail\) (.+?)(?: \(?\[?[\d.]+ ?m?s\]?\)?)?$",  # Bun
            r"\d+\) (\[[\w -]+\] › .+?)[ ─]*$",  # Playwright
        ),
        find_failed_tests=(_mocha_failures,),
        end_of_tests=("Test Suites:",),
        test_file_endings=("[cm]?[jt]sx?",),
        library_frames=(r"node_modules/|\bnode:\w",),
        unformatted=(r"\[warn\] {path}$", "{path} format ━"),  # Prettier, Biome
        finding_places=(r": line \d+, col \d+, \w+ - ",),  # ESLint's compact format
        lint_rules=(r"^(lint/[\w/]+)", r" \[(?:Error|Warning)/([a-z@][\w@/-]+)\]$"),  # Biome, ESLint
        warning_prefixes=("npm ",),
        check_steps=(r"prettier|\btsc\b",),
        errors=(r"\W{0,3}npm (?:ERR!|error)", r"\[warn\] \S+$"),
        boilerplate=(
            "ELIFECYCLE|complete log of this run",
            r"^npm (?:ERR!|error)(?:$| (?:code|errno|path|command|workspace|location|Lifecycle)\b)",
        ),
        unresolvable=("ERESOLVE|ETARGET",),
        stale_lock=("OUTDATED_LOCKFILE",),
        offline=("enotcached|err_pnpm_no_offline|can't make a request in offline mode",),
        network_errors=("npm (?:err!|error) code e50[0234]|trouble with your network connection",),
        missing_programs=(
            r'npx canceled due to missing packages[^\n]*?\["([^"]+)"',
            r'ERR_PNPM_\w+\s+Command "([^"]+)" not found',
        ),
        failed_scripts=("ENOENT|ELIFECYCLE|ERR_PNPM",),
    ),
    sandbox=facts.SandboxFacts(
        variables={
            **_NO_TASK_CACHES,
            "npm_config_update_notifier": "false",
            "pnpm_config_verify_deps_before_run": "false",
        },
        passed_variables=("NODE_PATH|NODENV_VERSION",),
        certificate_variables=("NODE_EXTRA_CA_CERTS|NPM_CONFIG_CAFILE",),
        index_variables=(
            "(P?NPM_CONFIG|COREPACK_NPM|YARN)_REGISTRY|YARN_NPM_REGISTRY_SERVER",
            "COREPACK_INTEGRITY_KEYS|NPM_CONFIG_BEFORE",
        ),
        version_managers={"NODENV_ROOT": ".nodenv", "VOLTA_HOME": ".volta"},
        private_files=("npmrc",),
        tools=(".cache/node/corepack/*/*/*",),
        packages=(
            ".cache/ms-playwright",
            ".local/share/pnpm/.tools",
            ".local/share/pnpm/store/*/links",
            ".yarn/berry/cache",
        ),
        setup_only=(".npm",),
        moved_by={".local/share/pnpm": "PNPM_HOME"},
        index_settings={".npmrc": ()},
        index_keys=(r"(@[\w.-]+:)?registry|cafile",),
    ),
    copies=facts.CopyFacts(
        activate=(_activate,),
        holds_paths=(r"node_modules/\.[^/]+\.(json|yaml)",),
        not_on_runner=("NODE_PATH",),
        offline_variables={
            "npm_config_offline": "true",
            "pnpm_config_offline": "true",
            "YARN_ENABLE_OFFLINE_MODE": "1",
            "COREPACK_ENABLE_NETWORK": "0",
        },
    ),
    ci=facts.CiFacts(
        runtimes={
            "node": facts.Runtime(
                "node --version",
                in_log=(
                    rf"^node: v{NUMBER}$",
                    rf"hostedtoolcache/node/{NUMBER}/",
                    rf"(?:Now using node|^Node\.js) v{NUMBER}",
                    rf"{PULLED}node:{NUMBER}",
                ),
                log_words=("node", "Node.js"),
                other_names=("nodejs",),
                conda_package="nodejs",
                release_parts=1,
                install_folders=_nvm_folders,
                # The corepack that an earlier step enabled may be too new for this Node.
                after_switch="case $(readlink ~/.local/bin/pnpm) in *corepack*) corepack enable ;; esac",
            )
        },
        actions={
            "bahmutov/npm-install": facts.ActionCommand(
                "{install-command=if [ -f yarn.lock ]; then yarn --frozen-lockfile; "
                "else npm ci || npm install; fi}"
            )
        },
        setup_scripts=dict.fromkeys(_PACKAGES, _setup_scripts),
        no_cache_inputs={
            "actions/setup-node": {"package-manager-cache": "false"},
            "oven-sh/setup-bun": {"no-cache": "true"},
        },
        before_caches=(r"actions/setup-node@v[1-4](\..*)?",),
        installing_inputs=("run_install",),
        setup_folders=("node_modules/.bin",),
        replacements={"corepack": _COREPACK},
        fallbacks={"yarn": _YARN},
        # For root, Yarn would otherwise keep its cache outside the home folder.
        variables={"npm_config_prefix": "{home}/.local", "XDG_CACHE_HOME": "{home}/.cache"},
    ),
)
