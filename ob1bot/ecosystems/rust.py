"""Rust: Cargo, rustup, rustfmt and Clippy."""

import os
import posixpath
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from ob1bot.ecosystems.base import facts
from ob1bot.ecosystems.base.manifests import TOML, toml_lock_versions
from ob1bot.ecosystems.base.project import ActionUse, ProjectTree
from ob1bot.ecosystems.base.report import Outcome, Report
from ob1bot.ecosystems.base.versions import NUMBER, PULLED, semver

_OUTCOMES: dict[str, Outcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_TARGET = r"(?m)^ +(?:Running (?:unittests )?(\S+) \(.*?([\w-]+)-[0-9a-f]{16}\)|Doc-tests (\S+))$"
_RESULT = r"\btest (\S+(?: - .{0,300}?\(line \d+\))?)(?: - [a-z ]+)? \.\.\. (ok|FAILED|ignored)?"
_TOKEN = r"""(?s)//[^\n]*|/\*.*?\*/|b?r(#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.[^']{0,8}|[^'\\])'|\w+|\S"""
_TEST_ATTRIBUTE = r"#!?\[((\w+::)*(test|rstest|test_case|quickcheck)\b|cfg\((all\((.*,)?)?test\b)"
_CHECK_KEYS = (
    r"(workspace\.)?(lints|default-members|exclude)|test\b|package\.autotests|profile\.test"
    r"|profile\..*\.(debug-assertions|overflow-checks)|(lib|bin)\.(test|doctest|harness)$"
)
_SHIM = """
case "$name $* " in
"cargo test "* | "cargo +"*" test "*)
    case " $* " in *" --no-run "* | *" --list "* | *" --message-format"*) exec "$real" "$@" ;; esac
    more=--no-fail-fast
    for argument; do
        shift
        case $argument in
        -q | --quiet | --no-fail-fast) ;; # A quiet run prints dots for names.
        test) set -- "$@" test $more && more= ;;
        *) set -- "$@" "$argument" ;;
        esac
    done
    export CARGO_TERM_QUIET=false
    recorded cargo cat "$real" "$@"
    ;;
esac
"""
_RUSTUP = """\
#!/bin/sh
# Where a toolchain cannot be had, the job goes on with the one that is here, and that is reported.
real=$(PATH=$(echo "$PATH" | sed "s|${0%/*}:||g") command -v rustup) || real=false
case $1 in
toolchain | install | update | default | override | component | target | self | set)
    "$real" "$@" || echo "rustup $*" >>"${OB1_SKIPPED:-/dev/null}"
    ;;
*) exec "$real" "$@" ;;
esac
"""


def _detect_linters(tree: ProjectTree) -> list[str]:
    if not tree.has("Cargo.toml"):
        return []
    formats = ["cargo fmt --all -- --check"] if tree.runs(r"cargo (\+\S+ )?fmt\b.*--check") else []
    return formats + re.findall(r"(?m)cargo clippy(?![^\n]*--fix)[\w ,:=-]*$", tree.automation)[:1]


def _detect_tests(tree: ProjectTree) -> list[str]:
    if not tree.has("Cargo.toml"):
        return []
    return ["cargo test --workspace" if "[workspace" in tree.text("Cargo.toml") else "cargo test"]


def _read_report(text: str, report: Report) -> None:
    """The output of `cargo test`. The stable toolchain has no other report."""
    parts = re.split(_TARGET, text)
    for start in range(1, len(parts), 4):
        source, binary, documented, output = parts[start : start + 4]
        # A target with a harness of its own has nothing that we can read.
        if re.search(r"(?m)^running \d+ tests?$", output):
            _read_target(f"{documented} doctest " if documented else f"{binary} {source} ", output, report)


def _read_target(prefix: str, output: str, report: Report) -> None:
    ended = bool(re.search(r"(?m)^test result: \w+\. \d+ passed", output))
    report.unfinished |= not ended
    lists = re.findall(r"(?m)^failures:\n((?:    .+\n)+)\ntest result", output)
    failed = {line.strip() for line in lists[-1].splitlines()} if lists else set()
    results, *sections = re.split(r"(?m)^---- (.+) stdout ----\n", output)
    captured = dict(zip(sections[::2], sections[1::2], strict=True))
    for name, status in re.findall(_RESULT, results):
        # A doctest is named by its line, which any edit above it moves.
        test = prefix + re.sub(r" ?\(line \d+\)", "", name)
        if not status and not ended:
            report.interrupted.append(test)
            continue
        # Without capturing, a test's own output stands between its name and its status.
        outcome = "failed" if name in failed else _OUTCOMES.get(status, "passed")
        detail = captured.get(name, "").partition("\nfailures:\n")[0].partition("note: run with `RUST")[0]
        message = re.split(r"panicked at .*\n", detail)[-1].partition("stack backtrace:")[0]
        report.add(test, outcome, message, detail)


def _tokens(source: str) -> list[str]:
    return [match[0] for match in re.finditer(_TOKEN, source) if not match[0].startswith(("//", "/*"))]


def _test_items(source: str) -> list[str]:
    tokens = _tokens(source)
    kept: list[str] = []
    position = 0
    while position < len(tokens):
        start, is_test = position, False
        # All of an item's attributes belong to it: one of them may switch the test off.
        while tokens[position : position + 1] == ["#"]:
            end = _end(tokens, position, ("]",))
            is_test |= bool(re.match(_TEST_ATTRIBUTE, "".join(tokens[position:end])))
            position = end
        if is_test:
            whole_file = tokens[start + 1] == "!"
            position = len(tokens) if whole_file else _end(tokens, position, ("}", ";"))
            kept += tokens[start:position]
        position = max(position, start + 1)
    return kept


def _end(tokens: list[str], start: int, closers: tuple[str, ...]) -> int:
    depth = 0
    for position in range(start, len(tokens)):
        depth += (tokens[position] in ("(", "[", "{")) - (tokens[position] in (")", "]", "}"))
        if depth < 0 or (depth == 0 and tokens[position] in closers):
            return position + 1
    return len(tokens)


def _examples(source: str) -> list[str]:
    documentation = "\n".join(re.findall(r"(?m)^[ \t]*//[/!](.*)", source))
    lines = []
    for kind, code in re.findall(r"(?s)```([^\n]*)\n(.*?)```", documentation):
        if re.fullmatch(r"((rust|should_panic|no_run|compile_fail|edition\d+)[, ]*)*", kind.strip()):
            lines += [line.strip() for line in (kind, *code.split("\n"))]
    return lines


def _tests_are_intact(old: list[str], new: list[str]) -> bool:
    """Each old function is still there token for token, with nothing new in front of it."""
    before, after = " ".join(old), " ".join(new)
    condition = r"\bcfg(_attr)? \( (?!test \))"
    if len(re.findall(condition, before)) != len(re.findall(condition, after)):
        return False
    opening = r"^.*?\bmod \w+ \{ (use [^;]*(; |$))*"
    return all(re.sub(opening, "", piece) in after for piece in re.split(r"(?<=\}) ", before))


def _modules(path: str, source: str) -> dict[str, list[str]]:
    parents = (path.removesuffix(".rs"), posixpath.dirname(path))
    return {
        name: [posixpath.join(parent, name) + ending for parent in parents for ending in (".rs", "/mod.rs")]
        for name in re.findall(r"(?<!\S)mod (\w+) ;", " ".join(_tokens(source)))
    }


def _installed_source(project: Path, name: str) -> Iterator[tuple[Path, str]]:
    """The registry's folder serves all projects, so only the crates that this one locks are looked up."""
    locked = re.findall(
        r'name = "([\w-]+)"\s+version = "([\w.+-]+)"', ProjectTree(project).text("Cargo.lock")
    )
    for crate, version in reversed(locked):
        if crate.replace("-", "_") == name.replace("-", "_"):
            home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo").resolve()
            yield from ((index, f"{crate}-{version}") for index in sorted(home.glob("registry/src/*")))


def _channel_of(action: ActionUse) -> str:
    # dtolnay/rust-toolchain takes the toolchain from the action's own reference.
    named = action.reference if re.fullmatch(r"stable|beta|nightly|1\.[\d.]+", action.reference) else ""
    return action.inputs.get("toolchain") or named


def _select_channel(channel: str) -> str:
    quoted = shlex.quote(channel)
    install = f"rustup toolchain install {quoted} --no-self-update --profile minimal -c clippy -c rustfmt"
    have = f"RUSTUP_AUTO_INSTALL=0 rustup run {quoted} rustc --version"
    return f"{have} || {{ {install}; {have}; }} && rustup default {quoted}"


def _link_toolchains(home: Path, managers: Mapping[str, Path]) -> None:
    """A job's steps use the user's toolchains, and install others beside them."""
    if "RUSTUP_HOME" not in managers:
        return
    users, own = managers["RUSTUP_HOME"], home / ".rustup"
    (own / "toolchains").mkdir(parents=True)
    for toolchain in users.glob("toolchains/*"):
        (own / "toolchains" / toolchain.name).symlink_to(toolchain)
    if (users / "settings.toml").is_file():
        shutil.copyfile(users / "settings.toml", own / "settings.toml")


ECOSYSTEM = facts.Ecosystem(
    checks=facts.CheckFacts(
        detect_linters=(_detect_linters,),
        detect_tests=(_detect_tests,),
        installers=("rustup component",),
        test_words=("nextest",),
        lint_words=("clippy",),
        build_words=("cargo check",),
        builds_first=("cargo",),
        fixers=(
            facts.Fixer(
                "cargo fmt",
                called="cargo fmt",
                command="cargo fmt",
                flags="--all",
                valued="--manifest-path|--package|-p",
                endings=(".rs",),
                # rustfmt follows `mod` lines whatever files it is given, and changes only those that fail.
                instead_of_files=(),
            ),
        ),
    ),
    runners=facts.RunnerFacts(shimmed=("cargo",), in_shim=(_SHIM,), readers={".cargo": _read_report}),
    files=facts.FileFacts(
        source_endings=(".rs",),
        free_form_endings=(".rs",),
        test_names=(r"tests\.rs|.*_(tests?|spec)\.rs",),
        settings_names=(r"\.?(rustfmt|clippy)\.toml|nextest\.toml",),
        settings_folders=(".cargo",),
        installed_marks=(".rustc_info.json",),
        build_stamps=("*/.fingerprint/*/dep-*", "*/*/.fingerprint/*/dep-*"),
        vendor_records={"vendor": ("{package}/.cargo-checksum.json",)},
        output_folders={"target": ("Cargo.toml",)},
    ),
    dependencies=facts.DependencyFacts(
        manifests=(
            facts.Manifest(
                ("Cargo.toml",),
                dependencies=TOML.dependencies,
                entries=TOML.entries,
                install_code=TOML.install_code,
                lock_commands={"Cargo.lock": "cargo update --workspace"},
            ),
        ),
        lock_files=("Cargo.lock",),
        version_lists=(
            facts.VersionList(r"Cargo\.toml", TOML.versions, semver),
            facts.VersionList(r"Cargo\.lock", toml_lock_versions, semver),
        ),
        toolchain_files=("rust-toolchain", "rust-toolchain.toml"),
        installed_source=(_installed_source,),
    ),
    guards=facts.GuardFacts(
        check_tools=("clippy",),
        check_settings={r"Cargo\.toml": lambda source, _: TOML.matching(source, _CHECK_KEYS)},
        leaves_tests_out=(r"--no-run(?![\w-])", r"(?<![\w-])(?:auto|doc)?tests?\s*=\s*[fF]alse"),
        inline_tests=(
            facts.InlineTests(
                (".rs",), _examples, _test_items, are_intact=_tests_are_intact, modules=_modules
            ),
        ),
        skips=(r"#\[ignore",),
        skip_tokens=(r"# !? ?\[ (?:ignore|should_panic|cfg \( (?!test \))\w+)",),
        suppressions=(r"#!?\[(?:allow|expect)\(|rustfmt::skip",),
        file_suppressions=(r"^#!\[allow\((?:warnings|clippy::all)\)\]",),
        detects_tests=(r"cfg!\(test\)|cfg\(not\(test\)\)",),
        exit_functions=("process::exit",),
    ),
    logs=facts.LogFacts(
        failed_tests=(
            r"test (.+?) \.\.\. FAILED",
            r"(?:TRY \d+ )?(?:FAIL|SIGSEGV|SIGABRT|TIMEOUT) \[ *[\d.]+s\] (?:\([^)]*\) )?\S+ (\S+)",
        ),
        test_headings=(r"---- (.+) stdout ----$",),
        end_of_tests=("failures:|test result:",),
        test_file_endings=("rs",),
        library_frames=(r"/rustc/|\.cargo/registry/",),
        unformatted=(r"Diff in {path}(?::\d+| at line \d+):$",),
        rule_links=(r"rust-clippy/\S+#(\w+)",),
        check_steps=("clippy",),
        defects=("^(?:error: (?:could not compile|aborting due)|Diff in )",),
        unresolvable=("failed to select a version",),
        offline=(r"you're using offline mode|but --offline was specified|in the offline mode \(--offline",),
        missing_programs=(
            r"^error: no such (?:sub)?command: `([^`]+)`",
            r"^error: '([\w-]+)' is not installed for the toolchain",
        ),
        missing_compilers=(r"^error: linker `([^`]+)` not found",),
    ),
    sandbox=facts.SandboxFacts(
        offline_variables={"CARGO_NET_OFFLINE": "true"},
        passed_variables=("RUSTUP_TOOLCHAIN",),
        index_variables=(r"CARGO_REGISTRIES_\w+_INDEX|CARGO_HTTP_PROXY|RUSTUP_DIST_SERVER",),
        version_managers={"RUSTUP_HOME": ".rustup"},
        private_files=("credentials.toml",),
        packages=(".cargo/registry", ".cargo/git/db", ".cargo/git/checkouts"),
        moved_by={".cargo": "CARGO_HOME"},
        # Cargo names its cache after the index, so checks need this file too.
        index_settings={".cargo/config.toml": ()},
        index_keys=("registry|replace-with|protocol|index|default|directory|cainfo",),
    ),
    copies=facts.CopyFacts(not_on_runner=("RUSTUP_TOOLCHAIN",)),
    ci=facts.CiFacts(
        runtimes={
            "rust": facts.Runtime(
                "rustc --version",
                in_log=(
                    rf"^rustc {NUMBER} \(",
                    rf" (?:installed|updated|unchanged) - rustc {NUMBER} \(",
                    rf"{PULLED}rust:{NUMBER}",
                ),
                log_words=("rustc",),
                manager=facts.ChannelManager(_channel_of, _select_channel),
            )
        },
        actions={
            "actions-rs/cargo": facts.ActionCommand("cargo {command=} {args=}"),
            "clechasseur/rs-cargo": facts.ActionCommand("cargo {command=} {args=}"),
            "actions-rs/clippy-check": facts.ActionCommand("cargo clippy {args=}"),
            "actions-rust-lang/rustfmt": facts.ActionCommand("cargo fmt --all --check"),
        },
        installed_by={"actions-rs/toolchain": "rust", "actions-rust-lang/setup-rust-toolchain": "rust"},
        no_cache_inputs={"actions-rust-lang/setup-rust-toolchain": {"cache": "false"}},
        variables={"RUSTUP_HOME": "{home}/.rustup"},
        program_folders=(".cargo/bin",),
        replacements={"rustup": _RUSTUP},
        prepare_home=(_link_toolchains,),
    ),
)
