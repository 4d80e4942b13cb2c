"""Whether a GitLab project's pipelines have the bot's jobs, and GitLab their variables and webhook."""

import contextlib
from pathlib import Path

from ob1bot.ci.job import CiFileError
from ob1bot.ci.read.documents import Documents
from ob1bot.ci.read.gitlab import PIPELINE
from ob1bot.core.text import listed
from ob1bot.doctor.report import Item, Status, found
from ob1bot.forge.errors import tolerating
from ob1bot.forge.gitlab_settings import ProjectSettings, TriggerWebhook, Variable
from ob1bot.init.gitlab import BOT_FOLDER, MODEL_SCOPE, TOKEN_SCOPE
from ob1bot.init.gitlab_include import (
    ADD_THE_INCLUDE,
    ALLOW_MERGE_REQUESTS,
    INCLUDED,
    Inputs,
    inputs_in,
    is_included,
)
from ob1bot.init.gitlab_pipelines import Pipelines
from ob1bot.init.gitlab_setup import bot_project_inputs
from ob1bot.init.gitlab_variables import MODEL_KEY_NAMES, SOLVE, TOKEN, bot_token, model_key, reaching
from ob1bot.init.source import why_unfetchable

_INIT = "`ob1bot init gitlab` does that."
# `artifacts:access` is the newest keyword that the jobs use.
OLDEST_VERSION = (16, 11)
_AS_MAINTAINER = "Run this with a maintainer's token as GITLAB_TOKEN."
_CREATE = "`ob1bot init gitlab-bot --yes` adds what is missing."


def find_inputs(root: Path) -> tuple[str, Inputs] | None:
    """The file that gives ob1bot's component its inputs, and those. Raises CiFileError for a file of ours."""
    documents = Documents(root)
    for file in (INCLUDED, PIPELINE, f"{BOT_FOLDER}/{PIPELINE}"):
        if "ob1bot" in documents.text(file) and (inputs := inputs_in(documents.read(file)[-1])):
            return file, inputs
    return None


def includes_a_missing_file(root: Path) -> bool:
    with contextlib.suppress(CiFileError):
        return not (root / INCLUDED).exists() and INCLUDED in str(Pipelines(root).config.get("include"))
    return False


def examine_pipeline(root: Path, file: str, inputs: Inputs) -> list[Item]:
    problems = []
    if why := why_unfetchable(inputs.repository, inputs.ref):
        remedy = f"Set `repository` and `ref` in {file} to an https address of ob1bot and a commit of it."
        problems.append(found("ci", "failed", f"The jobs cannot fetch ob1bot: {why}.", remedy))
    if file.startswith(BOT_FOLDER):
        summary = f"{BOT_FOLDER}/ does nothing here: it holds the files of a separate bot project."
        remedy = "`ob1bot init gitlab-bot --yes` makes that project. Then delete the folder."
        return [*problems, found("ci", "warning", summary, remedy)]
    if not (root / PIPELINE).exists():
        return [*problems, found("ci", "failed", f"There is no {PIPELINE} to include {file}.", _INIT)]
    pipelines = Pipelines(root)
    if not is_included(pipelines):
        summary = f"{PIPELINE} does not include {file}, so none of ob1bot's jobs runs."
        problems.append(found("ci", "failed", summary, f"{ADD_THE_INCLUDE} {_INIT}"))
    elif file == INCLUDED and "ob1bot-route" not in pipelines.config and _includes_a_copy(root):
        summary = f"The file of jobs that {file} includes is missing or cannot be read."
        problems.append(found("ci", "failed", summary, "Run `ob1bot init gitlab` to write it again."))
    if inputs.projects:
        return problems or [found("ci", "ok", f"This is the bot project of {listed(inputs.projects)}.")]
    problems += _pipeline_kinds(pipelines)
    return problems or [found("ci", "ok", f"{PIPELINE} has ob1bot's jobs, and runs for merge requests.")]


def _includes_a_copy(root: Path) -> bool:
    return "local" in str(Documents(root).read(INCLUDED)[-1].get("include"))


def _pipeline_kinds(pipelines: Pipelines) -> list[Item]:
    problems, plan = [], pipelines.merge_request_plan()
    if plan.run_now is None:
        summary = "It is not known here whether merge requests get a pipeline, which reviews need."
        problems.append(found("ci", "warning", summary, ALLOW_MERGE_REQUESTS))
    elif not plan.run_now:
        summary = "No merge request gets a pipeline, so there are no reviews and no commands."
        remedy = ALLOW_MERGE_REQUESTS if plan.obstacle else "`ob1bot init gitlab` turns them on."
        problems.append(found("ci", "failed", summary, remedy))
    if blocked := pipelines.blocked_tag_jobs():
        summary = (
            f"`workflow: rules` allows no pipeline for a tag, so these jobs never run: {listed(blocked)}."
        )
        problems.append(found("ci", "warning", summary, "Add the rule `- if: $CI_COMMIT_TAG`."))
    return problems


def examine_gitlab_settings(project: ProjectSettings, inputs: Inputs | None) -> list[Item]:
    """`inputs` are those of the project's own pipeline, if that has ob1bot's jobs."""
    with tolerating(403):
        if inputs and inputs.projects:
            return _version(project) + _bot_project(project)
        if inputs:
            return _version(project) + _pipeline_file(project) + _variables(project, protected=False)
        return _served_project(project)
    return [found("forge", "skipped", "This token cannot see the variables and webhooks.", _AS_MAINTAINER)]


def _version(project: ProjectSettings) -> list[Item]:
    if (version := project.server_version()) >= OLDEST_VERSION:
        return []
    found_version, needed = (".".join(map(str, one)) for one in (version, OLDEST_VERSION))
    return [found("forge", "failed", f"This is GitLab {found_version}, and ob1bot's jobs need {needed}.")]


def _pipeline_file(project: ProjectSettings) -> list[Item]:
    if project.pipeline_file in ("", PIPELINE):
        return []
    summary = f"GitLab reads the pipeline from {project.pipeline_file}, not from {PIPELINE}."
    return [found("forge", "warning", summary, "Include ob1bot's jobs there.")]


def _served_project(project: ProjectSettings) -> list[Item]:
    for webhook in project.trigger_webhooks():
        bot = project.other(webhook.project)
        if inputs := bot_project_inputs(bot):
            return _version(project) + _webhook(project, bot, webhook, inputs) + _bot_project(bot)
    summary = "No webhook leads to a bot project that this token can see."
    return [found("forge", "skipped", summary, "`ob1bot init gitlab-bot --yes` sets one up.")]


def _webhook(
    project: ProjectSettings, bot: ProjectSettings, webhook: TriggerWebhook, inputs: Inputs
) -> list[Item]:
    problems = []
    if why := why_unfetchable(inputs.repository, inputs.ref):
        problems.append(found("forge", "failed", f"The jobs of {bot.path} cannot fetch ob1bot: {why}."))
    if not {project.path, str(project.id)} & set(inputs.projects):
        remedy = f"Add {project.path} to `projects` in its {PIPELINE}."
        problems.append(found("forge", "failed", f"{bot.path} does not serve this project.", remedy))
    if webhook.disabled:
        remedy = 'See its "Recent events" under Settings > Webhooks, and send a test to enable it again.'
        problems.append(found("forge", "failed", "GitLab has disabled the webhook, after failures.", remedy))
    if webhook.missing_events:
        status: Status = "warning" if webhook.missing_events == ("confidential_note_events",) else "failed"
        summary = f"The webhook is not sent for {', '.join(webhook.missing_events)}."
        problems.append(found("forge", status, summary, "Choose them under Settings > Webhooks."))
    return problems or [found("forge", "ok", f"A webhook starts {bot.path} for comments and merge requests.")]


def _bot_project(bot: ProjectSettings) -> list[Item]:
    items = _variables(bot, protected=True)
    for is_so, problem in (
        (bot.has_schedule(), "has no active schedule, so it sees no failed pipeline"),
        (bot.is_protected(), "has an unprotected default branch, which gets no protected variable"),
        (bot.forbids_pipeline_variables(), "lets a trigger set variables, and so choose the code that runs"),
    ):
        if not is_so:
            items.append(found("forge", "failed", f"{bot.path} {problem}.", _CREATE))
    return items


def _variables(project: ProjectSettings, *, protected: bool) -> list[Item]:
    inherited = project.inherited_variables()
    variables = project.variables() + (inherited or [])
    token, key = bot_token(variables, protected=protected), model_key(variables, protected=protected)
    items = []
    for usable, what, names, scope in (
        (token, TOKEN, [TOKEN], TOKEN_SCOPE),
        (key, "a model's key", MODEL_KEY_NAMES, MODEL_SCOPE),
    ):
        if usable:
            items.append(_usable(project, usable, protected))
            continue
        summary = f"The jobs of {project.path} do not get {what}."
        remedy = f"Add it for the environment `{scope}`, as `ob1bot init --yes` does."
        status: Status = "failed"
        if present := next((one for one in variables if one.key in names), None):
            if present.protected and not protected:
                summary += f" {present.key} is protected, and a merge request's branch is not."
            else:
                summary += f" {present.key} is for `{present.scope}`."
        elif inherited is None:
            status = "warning"
            summary = f"{project.path} has no variable with {what}. Its groups' were not seen."
        items.append(found("forge", status, summary, remedy))
    if exposed := reaching(variables, TOKEN, SOLVE, protected=protected):
        summary = f"{TOKEN} for `{exposed.scope}` also reaches the job that runs the project's code."
        items.append(found("forge", "warning", summary, f"Give it the environment `{TOKEN_SCOPE}`."))
    return items


def _usable(project: ProjectSettings, variable: Variable, protected: bool) -> Item:
    name = f"{variable.key} in {project.path}"
    if not variable.masked:
        return found("forge", "warning", f"{name} is not masked, so a job's log could show it.", "Mask it.")
    if protected and not variable.protected:
        return found(
            "forge", "warning", f"{name} is not protected, so any branch can read it.", "Protect it."
        )
    return found("forge", "ok", f"{name} reaches the jobs that need it.")
