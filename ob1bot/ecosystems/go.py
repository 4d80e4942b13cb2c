"""Go: modules, `go test`, `go vet` and gofmt."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from ob1bot.ecosystems.base import facts
from ob1bot.ecosystems.base.manifests import versions_matching
from ob1bot.ecosystems.base.project import ProjectTree
from ob1bot.ecosystems.base.report import Outcome, Report, json_objects, text_at
from ob1bot.ecosystems.base.versions import NUMBER, PULLED, semver

_BUILDS = ".cache/go-build"
_OUTCOMES: dict[str, Outcome] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_SHIM = r"""
go_text() {
    awk '!/^\{/ { print; next }
        match($0, /"Output":"([^"\\]|\\.)*"/) {
            text = substr($0, RSTART + 10, RLENGTH - 11)
            if (text ~ /^=== /) next
            gsub(/\\\\/, "\001", text); gsub(/\\n/, "\n", text); gsub(/\\t/, "\t", text)
            gsub(/\\"/, "\"", text); gsub(/\\u003c/, "<", text); gsub(/\\u003e/, ">", text)
            gsub(/\\u0026/, "\\&", text); gsub(/\001/, "\\", text)
            printf "%s", text
        }'
}

if [ "$name $1" = "go test" ]; then
    case " $* " in *" -c "* | *" -list"* | *" -bench"* | *" -fuzz"* | *" -C"*) exec "$real" "$@" ;; esac
    shift
    for argument; do
        shift
        case $argument in -failfast | --failfast | -failfast=*) ;; *) set -- "$@" "$argument" ;; esac
    done
    if [ -f "$probes/only.go" ]; then
        set -- -run "$(cat "$probes/only.go")" "$@"
        : >"$probes/reports/go.narrowed"
    fi
    case " $* " in *" -json "*) show="cat" ;; *) show=go_text ;; esac
    recorded go "$show" "$real" test -json -count=1 "$@"
fi
"""


def _detect_linters(tree: ProjectTree) -> list[str]:
    if not tree.has("go.mod"):
        return []
    commands = []
    if tree.runs(r"\bgofmt( -s)? -[ld]"):
        commands.append("! gofmt -l . | grep .")
    if tree.runs(r"\bgo vet\b"):
        commands.append("go vet ./...")
    return commands


def _detect_tests(tree: ProjectTree) -> list[str]:
    return ["go test ./..."] if tree.has("go.mod") else []


def _installed_source(project: Path, name: str) -> Iterator[tuple[Path, str]]:
    """The module cache serves all projects, so only the modules that this one requires are looked up."""
    required = re.findall(r"([\w.~/-]+) (v\d[\w.+-]*)", ProjectTree(project).text("go.mod"))
    for module, version in sorted(required, reverse=True):
        if f"{name}/".startswith(f"{module}/"):
            home = os.environ.get("GOPATH", "").partition(os.pathsep)[0] or Path.home() / "go"
            cache = Path(os.environ.get("GOMODCACHE") or Path(home, "pkg/mod")).resolve()
            # The cache spells a capital letter as `!` and the small one.
            folder = re.sub("[A-Z]", lambda letter: f"!{letter[0].lower()}", f"{module}@{version}")
            yield cache, folder + name.removeprefix(module)


def _select_tests(tests: Sequence[str]) -> dict[str, str]:
    matches = [re.fullmatch(r"\S+ ((?:Test|Example|Fuzz)\w*)(/.*)?", test) for test in tests]
    if not matches or not all(matches):
        return {}
    functions = sorted({match[1] for match in matches if match})
    return {"only.go": f"^({'|'.join(functions)})$"}


def _read_report(text: str, report: Report) -> None:
    """The events of `go test -json`."""
    printed: dict[str, list[str]] = defaultdict(list)
    running: dict[str, None] = {}
    with_failed_tests = set()
    for event in json_objects(text):
        action, test, output = (text_at(event, key) for key in ("Action", "Test", "Output"))
        package = text_at(event, "Package") or text_at(event, "ImportPath").partition(" ")[0]
        name = f"{package} {test}".strip()
        if action.endswith("output") and not output.startswith("=== "):
            printed[name].append(output)
        elif action == "run":
            running[name] = None
        elif action in _OUTCOMES:
            running.pop(name, None)
            lines = printed.pop(name, [])
            detail = "".join(printed[text_at(event, "FailedBuild").partition(" ")[0]] + lines)
            message = "".join(line for line in lines if not line.lstrip().startswith("--- ")) or detail
            if test:
                report.add(name, _OUTCOMES[action], message.partition("\ngoroutine ")[0], detail)
                if action == "fail":
                    with_failed_tests.add(package)
            elif action == "fail" and package not in with_failed_tests:
                report.add(package, "error", detail, detail, stands_for="")
            # A test binary that reaches its end says PASS, and one that panics takes the other tests along.
            report.unfinished |= not test and action == "pass" and not any(map(_is_verdict, lines))
            report.unfinished |= action == "fail" and "panic: " in detail
    report.interrupted += running
    report.unfinished |= bool(running)


def _is_verdict(line: str) -> bool:
    return line.endswith("PASS\n") or "[no tests to run]" in line


ECOSYSTEM = facts.Ecosystem(
    checks=facts.CheckFacts(
        detect_linters=(_detect_linters,),
        detect_tests=(_detect_tests,),
        lint_words=("vet",),
        builds_first=("go",),
        fixers=(facts.Fixer("gofmt", "gofmt", "gofmt -w", flags="-s", valued="-r", endings=(".go",)),),
    ),
    runners=facts.RunnerFacts(
        shimmed=("go",), in_shim=(_SHIM,), select_tests=(_select_tests,), readers={".go": _read_report}
    ),
    files=facts.FileFacts(
        source_endings=(".go",),
        free_form_endings=(".go",),
        directives=(r"//go:|// \+build ",),
        generated_names=(r"\.pb\.go",),
        test_names=(r".*_(test|spec)\.go",),
        settings_names=(r"\.golangci\.\w+",),
        vendor_marks=("modules.txt",),
        vendor_records={"vendor": ("modules.txt",)},
    ),
    dependencies=facts.DependencyFacts(
        manifests=(
            facts.Manifest(("go.mod",), lock_commands={"go.sum": "go mod tidy"}),
            facts.Manifest(("go.work",)),
        ),
        lock_files=("go.sum", "go.work.sum"),
        installed_source=(_installed_source,),
        version_lists=(
            facts.VersionList(
                r"go\.mod", versions_matching(r"([\w.~/-]+?)(?:/v\d+)? (v\d\S*)(?! =>)(?!\S)"), semver
            ),
        ),
    ),
    guards=facts.GuardFacts(
        check_tools=("vet", "golangci-lint"),
        leaves_tests_out=(r"(?<!\S)-skip\b",),
        overlooks_failures=("--issues-exit-code[= ]0",),
        skips=(r"\bTestMain\b|\.Skip(?:f|Now)?\(|go:build",),
        skip_tokens=(r"\. Skip(?:f|Now)? \(|//go:build|//\+build|TestMain",),
        test_directives=(r"^//go:|\+build|\boutput:",),
        suppressions=(r"\bnolint\b",),
        detects_tests=(r"testing\.Testing\(\)",),
        exit_functions=(r"(?:os|syscall)\.Exit",),
    ),
    logs=facts.LogFacts(
        failed_tests=(
            r"--- FAIL: (\S+)",
            r"\[FAIL\] (.+ \[It\] .+)",  # Ginkgo
            r"=== FAIL: \S+ (\S+)",  # gotestsum
        ),
        test_headings=(r"=== (?:RUN|CONT|NAME) +(\S+)", r"--- (?:PASS|SKIP): (\S+)"),
        end_of_tests=(r"FAIL\b|ok\s|PASS\b",),
        test_file_endings=("go",),
        library_frames=(r"/pkg/mod/|/go[\w.-]*/src/(?:runtime|testing|reflect)/",),
        unformatted=(r"(?P<path>[\w./@-]{1,300}\.go)$",),
        finding_prefixes=("vet: ",),
        check_steps=(r"\b(?:tidy|vet)\b",),
        errors=(r"\w+_test\.go:\d+: ",),
        stale_lock=(r"missing go\.sum",),
        offline=("disabled by goproxy=off",),
        missing_compilers=(r'^cgo: C compiler "([^"]+)" not found',),
    ),
    sandbox=facts.SandboxFacts(
        offline_variables={"GOPROXY": "off"},
        passed_variables=("GOTOOLCHAIN|GOFLAGS|CGO_ENABLED",),
        index_variables=("GO(NO)?(PROXY|SUMDB)|GOPRIVATE",),
        prefix_variables=("GOROOT",),
        prefix_marks=("pkg/tool",),
        packages=("go/pkg/mod",),
        overlaid=(_BUILDS,),
        moved_by={"go/pkg/mod": "GOMODCACHE", "go": "GOPATH", _BUILDS: "GOCACHE"},
        index_settings={".config/go/env": ()},
        index_keys=("GOPROXY|GOSUMDB",),
    ),
    # Each copy would compile the standard library again.
    copies=facts.CopyFacts(shared_caches=(_BUILDS,)),
    ci=facts.CiFacts(
        runtimes={
            "go": facts.Runtime(
                "go version",
                in_log=(
                    rf"hostedtoolcache/go/{NUMBER}/",
                    rf"^go version go{NUMBER} ",
                    rf"{PULLED}golang:{NUMBER}",
                ),
                images=("golang",),
                other_names=("golang",),
                root_variables={"GOROOT": "go"},
                # conda-forge's Go names a C compiler of its own, which is a package apart.
                fallback_variables={'command -v "$(go env CC)"': {"CC": "cc", "CXX": "c++"}},
            )
        },
        actions={
            "golangci/golangci-lint-action": facts.ActionCommand(
                "golangci-lint run {args=}", toolchain="golangci-lint"
            ),
            "dominikh/staticcheck-action": facts.ActionCommand("staticcheck ./...", toolchain="staticcheck"),
        },
        no_cache_inputs={"actions/setup-go": {"cache": "false"}},
        program_folders=("go/bin",),
    ),
)
