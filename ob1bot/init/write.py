"""Drafts the parts that were asked for, writes the files that are not there yet, and sets up the forge."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ob1bot.ci.read.needs import commands
from ob1bot.config.load import settings_sources
from ob1bot.config.places import SETTINGS_FILE, SHARED_TABLE
from ob1bot.core.atomic import write_atomic
from ob1bot.core.errors import Ob1Error, UsageError
from ob1bot.core.redact import redact
from ob1bot.init.draft import Draft, DraftInput
from ob1bot.init.github import github_draft
from ob1bot.init.gitlab import BOT_FOLDER, bot_project_draft, own_pipeline_draft
from ob1bot.init.hook import PreCommitDraft, hook_draft
from ob1bot.init.report import File, InitResult, ReplayedJob
from ob1bot.init.source import PLACEHOLDER, InstallSource
from ob1bot.init.survey import detect_forge, survey
from ob1bot.workspace.settings import load_settings

if TYPE_CHECKING:
    from ob1bot.init.gitlab_setup import ForgeSetup

_SETTINGS = """\
# A failed CI job is replayed from its CI file, so no commands are needed here.
# With `checks`, those run in its place, after the commands in `setup`.
version = 1
"""
_NO_FORGE = "No forge was found. For more than the settings, run `ob1bot init` with github, gitlab or hook."


def chosen_parts(root: Path, parts: Sequence[str]) -> list[str]:
    """Without any, that of the forge that is found."""
    if {"gitlab", "gitlab-bot"} <= set(parts):
        raise UsageError("gitlab and gitlab-bot are two ways to the same jobs. Choose one.")
    if not parts and (forge := detect_forge(root)):
        return [forge]
    return list(dict.fromkeys(parts))


def initialise(
    root: Path, parts: Sequence[str], source: InstallSource, shards: int, setup: "ForgeSetup | None" = None
) -> InitResult:
    """The settings are always written. Without `setup`, the forge is not asked."""
    found = survey(root)
    project = DraftInput(root, found.jobs, source, shards)
    by_part = {part: _PARTS[part](project) for part in parts if part != "settings"}
    drafts = list(by_part.values())

    checks = (redact(command.strip()) for job in found.replayed for command in commands(job))
    result = InitResult(
        files=_write_all(root, drafts),
        jobs=[ReplayedJob(name=job.name, file=job.file) for job in found.replayed],
        checks=list(dict.fromkeys(checks)),
        untranslated=found.left_out,
    )
    lacks_source = source == PLACEHOLDER and any(draft.names_source for draft in drafts)
    result.next_steps = _common_steps(root, result, lacks_source=lacks_source)
    for part, draft in by_part.items():
        if isinstance(draft, PreCommitDraft):
            result.files += draft.install(root)
        result.untranslated += draft.untranslated
        changes = setup.run(root, part, draft) if setup and draft.forge_steps else []
        result.forge += changes
        result.next_steps += draft.next_steps
        if not changes or any(change.status == "failed" for change in changes):
            result.next_steps += draft.forge_steps
        elif part == "gitlab-bot":
            result.next_steps.append(f"Delete {BOT_FOLDER}/: the bot project has its own files.")
        result.next_steps += filter(None, [draft.last_step])
    if not parts:
        result.next_steps.append(_NO_FORGE)
    result.next_steps.append("Run `ob1bot doctor` to see what works here.")
    return result


def _write_all(root: Path, drafts: list[Draft]) -> list[File]:
    files, texts = [], {}
    # A settings file would silently take the table's place.
    if settings_sources(root) == [SHARED_TABLE]:
        files.append(File(path="pyproject.toml", status="kept"))
    else:
        texts[SETTINGS_FILE] = _SETTINGS
    for draft in drafts:
        texts |= draft.files
    for path in texts:
        _check_path(root, path)
    files += [_write(root, path, text) for path, text in texts.items()]
    # Last, so that the user's pipeline never includes a file that could not be written.
    for path, text in (edit for draft in drafts for edit in draft.edits.items()):
        _save(root, path, text)
        files.append(File(path=path, status="edited"))
    return files


def _common_steps(root: Path, result: InitResult, *, lacks_source: bool) -> list[str]:
    steps = []
    if result.jobs and _names_checks(root):
        steps.append(
            "Your settings name `checks`, which run in place of a failed job. "
            "Delete `checks` and `setup` to have the job itself replayed."
        )
    if lacks_source:
        steps.append(
            "Replace OWNER/ob1bot and REF in the CI files with ob1bot's address and a commit of it. "
            "This copy does not know where it came from; --source tells it."
        )
    kept_ci_files = [
        file.path for file in result.files if file.status == "kept" and file.path.endswith((".yml", ".yaml"))
    ]
    if kept_ci_files:
        steps.append(
            f"Nothing from this run reached {', '.join(kept_ci_files)}. "
            "For a new version, move yours away and run `ob1bot init` again."
        )
    return steps


def _names_checks(root: Path) -> bool:
    with contextlib.suppress(UsageError):
        return bool(load_settings(root).checks)
    return False


def _check_path(root: Path, path: str) -> None:
    for folder in Path(path).parents[:-1]:
        if (root / folder).is_symlink() or (root / folder).is_file():
            raise UsageError(f"{path} cannot be written: {folder} is a link or a file. Nothing was changed.")


def _write(root: Path, path: str, text: str) -> File:
    target, content = root / path, text.encode()
    if os.path.lexists(target):
        same = target.is_file() and target.read_bytes().replace(b"\r\n", b"\n") == content
        return File(path=path, status="same" if same else "kept")
    _save(root, path, text)
    return File(path=path, status="written")


def _save(root: Path, path: str, text: str) -> None:
    target = root / path
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(target, text.encode(), 0o777 if text.startswith("#!") else 0o666)
    except OSError as error:
        raise Ob1Error(f"{path} was not written: {error.strerror}.") from error


_PARTS = {
    "github": github_draft,
    "gitlab": own_pipeline_draft,
    "gitlab-bot": bot_project_draft,
    "hook": hook_draft,
}
