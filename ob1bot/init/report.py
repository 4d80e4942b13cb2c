"""What `ob1bot init` did, and how a terminal or Markdown shows it."""

from collections.abc import Callable
from typing import Literal

from ob1bot.core.redact import redact
from ob1bot.core.result import Result, Value
from ob1bot.render import escape

_MOST_NOTES = 20
_STATUS = {
    "written": "Wrote {}",
    "edited": "Added ob1bot to {}",
    "same": "{} is up to date",
    "kept": "Kept your {} as it is",
}
_ON_THE_FORGE = {"created": "Created", "kept": "Kept", "failed": "COULD NOT create"}
_OUTCOME = {"not-run": "", "passed": ": passed", "failed": ": FAILED", "cannot-run": ": could not run here"}


class File(Value):
    path: str
    # A file that was there already is `same` as the one that would be written, or is `kept` as it is.
    status: Literal["written", "edited", "same", "kept"]


class Untranslated(Value):
    file: str
    what: str
    reason: str


def untranslated(file: str, what: str, reason: str) -> Untranslated:
    """Secrets are masked first, since one that is cut short would not be found."""
    return Untranslated(file=file, what=redact(" ".join(what.split()))[:120], reason=redact(reason)[:300])


class ForgeChange(Value):
    what: str
    status: Literal["created", "kept", "failed"]
    reason: str = ""


class ReplayedJob(Value):
    name: str
    file: str
    status: Literal["not-run", "passed", "failed", "cannot-run"] = "not-run"
    # What its run showed, beyond the status.
    notes: list[str] = []


class InitResult(Result):
    files: list[File] = []
    forge: list[ForgeChange] = []
    # The CI jobs that will be replayed when they fail, and their commands.
    jobs: list[ReplayedJob] = []
    checks: list[str] = []
    # The files, jobs and steps that cannot be.
    untranslated: list[Untranslated] = []
    next_steps: list[str] = []


def init_plain(result: InitResult) -> str:
    sections = _sections(result, str, lambda command: " ".join(command.split())[:200])
    return escape.terminal("\n\n".join("\n  ".join([f"{heading}:", *lines]) for heading, lines in sections))


def init_markdown(result: InitResult) -> str:
    sections = _sections(result, escape.inline, escape.code)
    return "\n\n".join("\n".join([f"### {heading}", "", *lines]) for heading, lines in sections)


def _sections(
    result: InitResult, words: Callable[[str], str], code: Callable[[str], str]
) -> list[tuple[str, list[str]]]:
    notes = [f"- {code(note.file)}, {code(note.what)}: {words(note.reason)}" for note in result.untranslated]
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"- and {len(notes) - _MOST_NOTES} more"]
    sections = {
        "Files": [f"- {_STATUS[file.status].format(code(file.path))}" for file in result.files],
        "On GitLab": [
            f"- {_ON_THE_FORGE[one.status]} {words(f'{one.what}. {one.reason}'.strip())}"
            for one in result.forge
        ],
        "Jobs that are replayed when they fail": [f"- {_job(job, words, code)}" for job in result.jobs],
        "What cannot be replayed": notes,
        "Next": [f"{number}. {words(step)}" for number, step in enumerate(result.next_steps, 1)],
    }
    return [(heading, lines) for heading, lines in sections.items() if lines]


def _job(job: ReplayedJob, words: Callable[[str], str], code: Callable[[str], str]) -> str:
    notes = f". {words(' '.join(job.notes))}" if job.notes else ""
    return f"{code(job.file)}, {code(job.name)}{_OUTCOME[job.status]}{notes}"
