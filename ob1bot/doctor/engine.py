"""Examines each area in turn. A fault in one does not hide the others."""

import asyncio
from collections.abc import Awaitable, Sequence
from pathlib import Path

from ob1bot.config.base import Limits
from ob1bot.config.load import settings_sources
from ob1bot.config.places import SETTINGS_FILE
from ob1bot.config.settings import BotSettings, Settings
from ob1bot.core import platform
from ob1bot.core.errors import GitError, Ob1Error, UsageError
from ob1bot.core.extras import MissingExtraError
from ob1bot.core.progress import Progress
from ob1bot.core.result import Usage
from ob1bot.doctor.checks import examine_checks, examine_jobs, examine_sandbox
from ob1bot.doctor.forge import examine_ci, examine_forge
from ob1bot.doctor.hook import examine_hook
from ob1bot.doctor.models import examine_models
from ob1bot.doctor.report import Area, Diagnosis, Item, found
from ob1bot.git.repository import top_level
from ob1bot.init.survey import survey
from ob1bot.models.registry import open_models
from ob1bot.workspace.settings import load_settings

_MISNAMED = ("ob1bot.toml", ".ob1bot.toml.txt", ".ob1.toml", ".ob1bot.yml", ".ob1bot.yaml", ".ob1bot.json")
_MODEL_S = 60
_LIMITS = Limits(calls=100, tokens=200_000, usd=0.25, seconds=300)


async def diagnose(folder: Path, specs: Sequence[str], progress: Progress) -> Diagnosis:
    try:
        repository = top_level(folder)
    except GitError as error:
        return Diagnosis(status="failed", items=[found("git", "failed", str(error))])
    root = repository or folder
    items, usage, bot = [], Usage(), BotSettings()
    try:
        settings = load_settings(root)
    except UsageError as error:
        items.append(found("settings", "failed", str(error)))
        # Under other settings than the user's, an answer would say little.
        waiting: tuple[Area, ...] = ("model", "sandbox", "checks")
        items += [found(area, "skipped", "This depends on the settings.") for area in waiting]
    else:
        items += _examine_settings(root)
        bot = settings.bot
        progress.step("Asking the model")
        quick = settings.model_copy(update={"call_timeout": min(settings.call_timeout, _MODEL_S)})
        async with open_models("fix", quick, root, progress, specs, limits=_LIMITS) as models:
            items += await _or_failure("model", examine_models(models, settings, specs))
            usage = models.usage()
        progress.step("Trying the sandbox and the checks")
        items += await _examine_project(root, settings)
    if repository:
        progress.step("Looking at the hook, the CI files and the forge")
        items += await _or_failure("hook", asyncio.to_thread(examine_hook, root))
        items += await _or_failure("ci", asyncio.to_thread(examine_ci, root, bot))
        items += await _or_failure("forge", asyncio.to_thread(examine_forge, root))
    else:
        outside: tuple[Area, ...] = ("hook", "forge")
        items += [found(area, "skipped", "This is not a git work tree.") for area in outside]
    failed = any(item.status == "failed" for item in items)
    return Diagnosis(status="failed" if failed else "ok", items=items, usage=usage)


def _examine_settings(root: Path) -> list[Item]:
    if not (sources := settings_sources(root)):
        if misnamed := [name for name in _MISNAMED if (root / name).is_file()]:
            remedy = f"Put the settings in {SETTINGS_FILE}."
            return [
                found("settings", "warning", f"{misnamed[0]} is not read, so the defaults apply.", remedy)
            ]
        return [found("settings", "ok", "There is no settings file, so the defaults apply.")]
    used, *ignored = sources
    items = [found("settings", "ok", f"{used} is valid.")]
    for name in ignored:
        items.append(found("settings", "warning", f"{name} is ignored.", f"Move its keys into {used}."))
    return items


async def _examine_project(root: Path, settings: Settings) -> list[Item]:
    if platform.WINDOWS:
        areas: tuple[Area, ...] = ("sandbox", "checks")
        return [found(area, "skipped", "Only `ob1bot fix` needs this, which runs in WSL.") for area in areas]
    sandbox = await _or_failure("sandbox", examine_sandbox(settings))
    if sandbox[0].status == "failed":
        return [*sandbox, found("checks", "skipped", "This depends on the sandbox.")]
    ci = survey(root)
    has_jobs = bool(ci.replayed) and not settings.checks
    checks = await _or_failure("checks", examine_checks(root, settings, has_jobs=has_jobs))
    return sandbox + examine_jobs(ci, settings) + checks


async def _or_failure(area: Area, examining: Awaitable[list[Item]]) -> list[Item]:
    try:
        return await examining
    except MissingExtraError as error:
        return [found(area, "skipped", str(error))]
    except Ob1Error as error:
        return [found(area, "failed", str(error))]
