"""Creates what the bot needs on GitLab. It looks first, replaces nothing, and shows no secret."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from pathlib import Path

from ob1bot.ci.job import CiFileError
from ob1bot.ci.read.documents import Documents
from ob1bot.ci.read.gitlab import PIPELINE
from ob1bot.core.errors import ForgeError, Ob1Error, UsageError
from ob1bot.core.extras import require_bot_extra
from ob1bot.core.redact import redact
from ob1bot.core.variables import variable
from ob1bot.forge import connect
from ob1bot.forge.errors import RefusedError
from ob1bot.forge.gitlab_settings import ProjectSettings, Variable
from ob1bot.init.connection import remote_project
from ob1bot.init.draft import Draft
from ob1bot.init.gitlab import BOT_FOLDER, MODEL_SCOPE, TOKEN_SCOPE
from ob1bot.init.gitlab_include import Inputs, inputs_in
from ob1bot.init.gitlab_variables import TOKEN, bot_token, model_key
from ob1bot.init.report import ForgeChange
from ob1bot.init.source import why_unfetchable
from ob1bot.models.providers import DEFAULT_MODELS, PROVIDERS, parse_spec
from ob1bot.workspace.settings import load_settings

BOT_TOKEN_VARIABLE = "OB1_BOT_TOKEN"
# GitLab allows a year.
_TOKEN_LIFE = timedelta(days=364)
_EVERY_TEN_MINUTES = "*/10 * * * *"
_SHORTEST_MASKED = 8
_ADDRESSES = {provider.url_variable for provider in PROVIDERS.values()}
_NEEDS_RIGHTS = "GITLAB_TOKEN needs the `api` scope and the Maintainer role."


@dataclass(frozen=True)
class ForgeStep:
    """Without `create`, it is there already, or `obstacle` says why it cannot be made."""

    what: str
    create: Callable[[], None] | None = None
    obstacle: str = ""
    # The steps after it are not tried if it fails.
    is_required: bool = False


@dataclass(frozen=True)
class ForgeSetup:
    # The project's path on GitLab.
    project: str
    # Is shown what would be created.
    confirm: Callable[[list[str]], bool]
    bot_project: str | None = None

    def run(self, root: Path, part: str, draft: Draft) -> list[ForgeChange]:
        """Nothing, if the user says no."""
        try:
            project = connect.gitlab(self.project).settings()
            if part == "gitlab":
                steps = _own_pipeline_steps(project, _model(root))
            else:
                # From the disk, since the user may have corrected those of an earlier run.
                files = {
                    name.removeprefix(f"{BOT_FOLDER}/"): (root / name).read_text("utf-8", "replace")
                    for name in draft.files
                }
                steps = _bot_project_steps(project, self.bot_project, files, _model(root))
        except Ob1Error as error:
            return [
                ForgeChange(what=f"anything for {self.project}", status="failed", reason=_explained(error))
            ]
        new = [step.what for step in steps if step.create]
        return _carry_out(steps) if not new or self.confirm(new) else []


def gitlab_project(root: Path) -> str:
    """The clone's project, if GITLAB_TOKEN may be sent to its server."""
    remote = remote_project(root)
    if not remote or remote.forge != "gitlab":
        raise UsageError(
            "This clone's remote is not on the GitLab that CI_API_V4_URL names (by default, GitLab.com). "
            "Set that to https://HOST/api/v4."
        )
    if not remote.has_token:
        raise UsageError("Set GITLAB_TOKEN to a maintainer's token with the `api` scope, to set up GitLab.")
    require_bot_extra()
    return remote.path


def _model(root: Path) -> str | None:
    with contextlib.suppress(UsageError):
        return load_settings(root).model
    return variable("OB1_MODEL") or None


def _own_pipeline_steps(project: ProjectSettings, model: str | None) -> list[ForgeStep]:
    return _variable_steps(project, project, _visible_variables(project), model, protected=False)


def _bot_project_steps(
    project: ProjectSettings, bot_path: str | None, files: dict[str, str], model: str | None
) -> list[ForgeStep]:
    """`files` are the bot project's. Without `bot_path`, a webhook says which it is, or it is a new one."""
    webhooks = project.trigger_webhooks()
    known = (
        one for one in map(project.other, (hook.project for hook in webhooks)) if bot_project_inputs(one)
    )
    name = bot_path or next((one.path for one in known), f"{project.path}-ob1bot")
    bot = project.other(name)
    exists = bot.exists()
    if exists and bot.id == project.id:
        raise UsageError("The bot project must be another one, or each comment would start your own jobs.")
    steps = [ForgeStep(f"the private project {name}", None if exists else bot.create, is_required=True)]
    steps.append(_files_step(project, bot, name, files, bot.file(PIPELINE) if exists else None))
    if steps[-1].obstacle:
        return steps[-1:]

    def step(
        what: str, is_there: Callable[[], bool], create: Callable[[], None], required: bool
    ) -> ForgeStep:
        return ForgeStep(f"{what} in {name}", None if exists and is_there() else create, is_required=required)

    def has_webhook() -> bool:
        return any(hook.project in (str(bot.id), bot.path) for hook in webhooks)

    def add_webhook() -> None:
        project.add_trigger_webhook(bot, bot.trigger_token(f"ob1bot for {project.path}"))

    schedule = partial(bot.add_schedule, "ob1bot", _EVERY_TEN_MINUTES)
    return [
        *steps,
        step("the protection of the default branch", bot.is_protected, bot.protect, True),
        *_variable_steps(project, bot, _visible_variables(bot) if exists else [], model, protected=True),
        step(
            "a schedule for every 10 minutes (hourly on GitLab.com's free plan)",
            bot.has_schedule,
            schedule,
            False,
        ),
        # Otherwise the trigger's token could choose the code that runs with the secrets.
        step("the ban on pipeline variables", bot.forbids_pipeline_variables, partial(_ban, bot), True),
        step(f"a webhook in {project.path}, with its trigger token", has_webhook, add_webhook, False),
    ]


def _carry_out(steps: list[ForgeStep]) -> list[ForgeChange]:
    changes, stopped = [], False
    for step in steps:
        change = ForgeChange(what=step.what, status="failed", reason=step.obstacle)
        if not (step.create or step.obstacle):
            change.status = "kept"
        elif stopped:
            change.reason = "It depends on a step that failed."
        elif step.create:
            try:
                step.create()
                change.status = "created"
            except Ob1Error as error:
                change.reason = _explained(error)
        stopped |= step.is_required and change.status == "failed"
        changes.append(change)
    return changes


def _explained(error: Ob1Error) -> str:
    if not isinstance(error, RefusedError):
        return redact(str(error))
    return redact(f"GitLab says: {error.reason} {_NEEDS_RIGHTS if error.lacks_rights else ''}".strip())


def _visible_variables(project: ProjectSettings) -> list[Variable]:
    return project.variables() + (project.inherited_variables() or [])


def _inputs(content: bytes | None) -> Inputs | None:
    with contextlib.suppress(CiFileError):
        return inputs_in(Documents(Path()).parse(content or b"", PIPELINE)[-1])
    return None


def bot_project_inputs(project: ProjectSettings) -> Inputs | None:
    """None if it is no bot project."""
    inputs = _inputs(project.file(PIPELINE)) if project.exists() else None
    return inputs if inputs and inputs.projects else None


def _files_step(
    project: ProjectSettings, bot: ProjectSettings, name: str, files: dict[str, str], present: bytes | None
) -> ForgeStep:
    what = f"the pipeline files in {name}"
    inputs = _inputs(files[PIPELINE].encode() if present is None else present)
    if not inputs:
        return ForgeStep(what, obstacle=f"Its {PIPELINE} is not ob1bot's. Name another with --bot-project.")
    if why := why_unfetchable(inputs.repository, inputs.ref):
        return ForgeStep(what, obstacle=f"Its jobs could not run: {why}. Correct that, and run this again.")
    if not {project.path, str(project.id)} & set(inputs.projects):
        return ForgeStep(
            what, obstacle=f"Add {project.path} to `projects` in its {PIPELINE}, and run this again."
        )
    create = partial(bot.add_files, files, "Add ob1bot's jobs") if present is None else None
    return ForgeStep(what, create, is_required=True)


def _ban(bot: ProjectSettings) -> None:
    bot.forbid_pipeline_variables()
    if not bot.forbids_pipeline_variables():
        raise ForgeError("GitLab did not keep the setting, which it has from version 17.1 on.")


def _variable_steps(
    project: ProjectSettings,
    holder: ProjectSettings,
    present: list[Variable],
    model: str | None,
    *,
    protected: bool,
) -> list[ForgeStep]:
    """`holder` is the project whose jobs get the variables."""

    def step(key: str, scope: str, source: str, create: Callable[[Variable], None]) -> ForgeStep:
        new = Variable(key, scope, masked=key != "OB1_MODEL", protected=protected)
        what = f"{_described(new)}, from {source}"
        if any((one.key, one.scope) == (key, scope) for one in present):
            reason = "There is one for that environment, but it does not serve. `ob1bot doctor` says why."
            return ForgeStep(what, obstacle=reason)
        # A key for another server must not be stored without that server's address.
        return ForgeStep(what, partial(create, new), is_required=key in _ADDRESSES)

    def copy(name: str) -> Callable[[Variable], None]:
        return lambda new: _store(holder, new, variable(name))

    if token := bot_token(present, protected=protected):
        steps = [ForgeStep(_described(token))]
    elif variable(BOT_TOKEN_VARIABLE):
        steps = [step(TOKEN, TOKEN_SCOPE, f"your {BOT_TOKEN_VARIABLE}", copy(BOT_TOKEN_VARIABLE))]
    else:
        expires = date.today() + _TOKEN_LIFE
        source = f"a new access token of {project.path} with the Developer role, valid until {expires}"
        steps = [step(TOKEN, TOKEN_SCOPE, source, partial(_store_new_token, project, holder, expires))]

    if key := model_key(present, protected=protected):
        return [*steps, ForgeStep(_described(key))]
    if not (names := _model_variables(model)):
        reason = f"None is set here. Set one and run this again, or add it for the environment {MODEL_SCOPE}."
        return [*steps, ForgeStep("a variable with a model's key", obstacle=reason)]
    kept = {one.key for one in present if one.scope == MODEL_SCOPE} - {names[-1]}
    for name in names:
        is_kept = name in kept
        steps.append(
            ForgeStep(f"the variable {name}") if is_kept else step(name, MODEL_SCOPE, "your own", copy(name))
        )
    return steps


def _described(one: Variable) -> str:
    traits = [*["masked"] * one.masked, "protected" if one.protected else "unprotected"]
    return f"the {' and '.join(traits)} variable {one.key} for the environment {one.scope}"


def _model_variables(model: str | None) -> list[str]:
    """Those of this environment that the jobs need: one key, which comes last, and what goes with it."""
    for text in filter(None, (model, *DEFAULT_MODELS)):
        provider = parse_spec(text).provider
        key = provider.key_variable
        if key and variable(key):
            others = ["OB1_MODEL"] * (text == model) + [provider.url_variable]
            return [*filter(variable, others), key]
    return []


def _store(holder: ProjectSettings, new: Variable, value: str) -> None:
    if new.masked and (len(value) < _SHORTEST_MASKED or len(value.split()) > 1):
        raise UsageError(
            f"GitLab masks only one word of {_SHORTEST_MASKED} characters or more. Paste it again."
        )
    holder.add_variable(new, value)


def _store_new_token(project: ProjectSettings, holder: ProjectSettings, expires: date, new: Variable) -> None:
    """The maintainer's own token is never stored: every developer could then act as that maintainer."""
    try:
        token_id, value = project.add_access_token("ob1bot", expires)
    except RefusedError as error:
        raise ForgeError(
            f"GitLab made no project access token: {error.reason} On GitLab.com that needs Premium. "
            f"Give a separate account the Developer role, set {BOT_TOKEN_VARIABLE} to a token of it "
            "with the `api` scope, and run this again."
        ) from error
    try:
        _store(holder, new, value)
    except RefusedError:
        project.revoke_access_token(token_id)
        raise
