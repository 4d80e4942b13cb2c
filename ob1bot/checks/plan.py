"""Which checks decide whether a project is correct, and how far their verdict can be trusted."""

import re
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal, cast

from pathspec import GitIgnoreSpec

from ob1bot.checks.detect import detect_commands
from ob1bot.config.settings import CheckSettings, Settings
from ob1bot.core.errors import UsageError
from ob1bot.core.result import Value
from ob1bot.ecosystems import ALL, one_of

Kind = Literal["tests", "lint", "types", "build", "file", "syntax"]
Tier = Literal["checks", "tests", "command", "syntax"]

_WORDS: dict[Kind, tuple[str, ...]] = {
    "tests": ("test", *ALL.checks.test_words),
    "types": ("type-?check|check[-:]types|run types", *ALL.checks.type_words),
    "lint": (r"\w*lint\w*|\w*fmt|format", *ALL.checks.lint_words),
    "build": ("build|compile|generate|codegen", *ALL.checks.build_words),
}
_KIND_WORD = one_of(*(rf"(?<![\w-])(?P<{kind}>{'|'.join(words)})(?![\w/])" for kind, words in _WORDS.items()))
_BUILDS_FIRST = re.compile(rf"\b(build|compile|{'|'.join(ALL.checks.builds_first)})\b")
_ALSO_BUILDS = one_of(*ALL.checks.also_builds)
_NO_CHECK = re.compile(r"^\s*(cd|export|set|echo)\b.*|\btest +(!|-[a-z] )")
_MATRIX_LEG = re.compile(r"( \(.*\)?|: \[.*\]| \d+/\d+)$")


class Check(Value):
    name: str
    command: str
    kind: Kind = "tests"
    cwd: str = "."
    paths: list[str] = []
    jobs: list[str] = []
    # Of a replayed step: its job, the line that starts `command` in the step's shell, and its variables.
    job: str | None = None
    line: str | None = None
    env: dict[str, str] = {}
    # Tests that need the network, for the runner to leave out if it can.
    without: list[str] = []


class CheckPlan(Value):
    checks: list[Check]
    tier: Tier


def plan_checks(
    root: Path,
    settings: Settings,
    *,
    commands: Sequence[str] = (),
    file_check: str | None = None,
    jobs: Sequence[str] = (),
) -> CheckPlan:
    """The flags' checks, else those of the settings (for the failed `jobs`), else the detected ones."""
    if any(command is not None and not command.strip() for command in (*commands, file_check)):
        raise UsageError("The command of --check or --file-check is empty.")
    if commands or file_check:
        entries = [CheckSettings(run=command) for command in commands]
    else:
        entries = settings.checks or [CheckSettings(run=command) for command in detect_commands(root)]
    checks = _for_jobs(_named(entries), jobs)
    for check in checks:
        if not (root / check.cwd).is_dir():
            raise UsageError(f"The check `{check.name}` has cwd = {check.cwd!r}, which is not a folder.")
        try:
            _scope(check)
        except (ValueError, re.error) as error:
            raise UsageError(f"The check `{check.name}` has a bad pattern in `paths`: {error}") from error
    if file_check:
        checks.append(Check(name=f"{file_check} (each file)", command=file_check, kind="file"))
    return plan_of(checks)


def plan_of(checks: list[Check]) -> CheckPlan:
    """With no check at all, a patch must at least parse."""
    checks = checks or [Check(name="syntax", command="", kind="syntax")]
    return CheckPlan(checks=checks, tier=tier_of({check.kind for check in checks}))


def involved(checks: Sequence[Check], changed: Sequence[str]) -> list[Check]:
    return [check for check in checks if not check.paths or any(map(_scope(check).match_file, changed))]


def with_builds(checks: Sequence[Check], wanted: Sequence[Check]) -> list[Check]:
    """`wanted`, and the builds before them. In a fresh copy, a test would find old output or none."""
    last = max((index for index, check in enumerate(checks) if check in wanted), default=0)
    return [
        check for index, check in enumerate(checks) if check in wanted or (index < last and _builds(check))
    ]


def builds_in_setup(settings: Settings, checks: Sequence[Check]) -> list[str]:
    """Warnings about builds that run only once, and so never see a patch."""
    rebuilt = any(_BUILDS_FIRST.search(check.command) for check in checks)
    return [
        f"`{command}` is in `setup`, which runs once, so what it builds never holds a patch. "
        "List it first under `checks`."
        for command in settings.setup
        if not rebuilt and kind_of(command) == "build" and not re.search(r"\b(install|add|sync)\b", command)
    ]


def kind_of(command: str) -> Kind:
    """A guess from the words, which a run overrules. An unknown command may be a runner with no probe."""
    # `make lint check` does two things.
    targets = re.sub(r"\bmake((?: [\w.]+){2,})", lambda make: make[1].replace(" ", ";"), command)
    parts = (_NO_CHECK.sub("", part) for part in re.split(r"&&|\|\||[;\n]", targets))
    words = [_KIND_WORD.search(part) for part in parts if part.strip()]
    kinds = [cast(Kind, word.lastgroup) if word else "tests" for word in words]
    return "tests" if "tests" in kinds or not kinds else kinds[0]


def stands_for(check: Check, job: str) -> bool:
    """Whether the check stands for this CI job, or for the matrix that the job is a leg of."""
    # GitHub names a job of a called workflow "caller / job".
    spellings = {job, job.rpartition(" / ")[2], job.partition(" / ")[0]}
    spellings |= {_MATRIX_LEG.sub("", spelling) for spelling in spellings}
    return any(name == seen or fnmatchcase(seen, name) for name in check.jobs for seen in spellings)


def _builds(check: Check) -> bool:
    return check.kind == "build" or bool(_ALSO_BUILDS.search(check.command))


def _scope(check: Check) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(
        "*" if line in (".", "./") else line.removeprefix("./") for line in check.paths
    )


def _named(entries: Sequence[CheckSettings]) -> list[Check]:
    seen: Counter[str] = Counter()
    checks = []
    for entry in entries:
        folder = "" if entry.cwd == "." else f" (in {entry.cwd})"
        name = entry.name or " ".join(entry.run.split()) + folder
        seen[name] += 1
        if seen[name] > 1:
            name += f" #{seen[name]}"
        scope = entry.model_dump(include={"cwd", "paths", "jobs"})
        checks.append(Check(name=name, command=entry.run, kind=kind_of(entry.run), **scope))
    return checks


def _for_jobs(checks: list[Check], jobs: Sequence[str]) -> list[Check]:
    """A job that no check claims picks the checks that claim no job, or else all."""
    unclaimed = [check for check in checks if not check.jobs] or checks
    picked = [[check for check in checks if stands_for(check, job)] or unclaimed for job in jobs]
    return [check for check in checks if not jobs or any(check in group for group in picked)]


def tier_of(kinds: set[Kind]) -> Tier:
    if kinds == {"syntax"}:
        return "syntax"
    if kinds == {"file"}:
        return "command"
    return "tests" if kinds <= {"tests", "file"} else "checks"
