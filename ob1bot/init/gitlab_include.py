"""Finds ob1bot's jobs in a project's `.gitlab-ci.yml`, and adds them and merge request pipelines to it."""

import contextlib
import re
from dataclasses import dataclass
from pathlib import Path

from ob1bot.ci.job import CiFileError
from ob1bot.ci.read.documents import Documents, Table, items, table, text
from ob1bot.ci.read.gitlab import PIPELINE
from ob1bot.core.text import listed
from ob1bot.init.draft import Draft
from ob1bot.init.gitlab_pipelines import (
    ALL_OTHERS_RULE,
    MERGE_REQUEST_RULE,
    NO_DUPLICATE_RULE,
    MergeRequestPlan,
    Pipelines,
)
from ob1bot.init.yaml_edit import with_item

INCLUDED = ".gitlab/ob1bot.yml"
# GitLab takes components only from its own instance, so each project gets a copy.
_COMPONENT = ".gitlab/ob1bot-jobs.yml"
_RULES = ("workflow", "rules")
ADD_THE_INCLUDE = f"Add `- local: {INCLUDED}` under `include:` in {PIPELINE}."
ALLOW_MERGE_REQUESTS = (
    f"Let at least one job run for `{MERGE_REQUEST_RULE['if']}`, and allow that in `workflow: rules` if you "
    "have them. Keep your other rules: a pipeline that none of them allows does not run."
)


@dataclass(frozen=True)
class Inputs:
    """What a pipeline gives to ob1bot's component."""

    repository: str
    ref: str
    projects: list[str]


def inputs_in(document: Table) -> Inputs | None:
    for entry in map(table, items(document.get("include"))):
        inputs = table(entry.get("inputs"))
        if "ob1bot" in str([entry.get(key) for key in ("local", "component", "file", "remote")]) and inputs:
            projects = text(inputs.get("projects")).replace(",", " ").split()
            return Inputs(text(inputs.get("repository")), text(inputs.get("ref")), projects)
    return None


def component_path(root: Path | None) -> str:
    """A pattern in the project's `include` must not take the component, which fails without its inputs."""
    with contextlib.suppress(CiFileError):
        if root and _includes(Documents(root).read(PIPELINE)[-1], _COMPONENT):
            return _COMPONENT.replace(".yml", ".yaml")
    return _COMPONENT


def is_included(pipelines: Pipelines) -> bool:
    config = pipelines.config
    return "ob1bot-route" in config or bool(inputs_in(config)) or _includes(config, INCLUDED)


def _includes(document: Table, path: str) -> bool:
    for entry in items(document.get("include")):
        name = text(table(entry).get("local", entry)).removeprefix("./").lstrip("/")
        # In GitLab's patterns, only `**` crosses folders.
        parts = ("[^/]*".join(map(re.escape, part.split("*"))) for part in name.split("**"))
        if name.count("*") < 10 and not table(entry).get("inputs") and re.fullmatch(".*".join(parts), path):
            return True
    return False


def edit_pipeline(draft: Draft, root: Path) -> None:
    """What cannot be added safely becomes a step for the user."""
    try:
        pipelines = Pipelines(root)
        plan = pipelines.merge_request_plan()
        original = _editable_text(root / PIPELINE)
    except CiFileError as error:
        draft.next_steps.append(
            f"{PIPELINE} was not changed: {error}. {ADD_THE_INCLUDE} {ALLOW_MERGE_REQUESTS}"
        )
        return
    edited = original
    if not is_included(pipelines):
        try:
            edited = with_item(edited, ["include"], {"local": INCLUDED})
        except CiFileError as error:
            draft.next_steps.append(f"{ADD_THE_INCLUDE} It was not added, because {error}.")
    obstacle = plan.obstacle
    if not plan.run_now and not obstacle:
        try:
            edited = _with_rules(edited, plan, has_rules=bool(pipelines.rules))
            draft.next_steps.append(_consequences(plan))
        except CiFileError as error:
            obstacle = str(error)
    if obstacle:
        draft.next_steps.append(
            f"Reviews and commands need merge request pipelines, which were not turned on: {obstacle}. "
            f"{'Check that you have them. ' * (plan.run_now is None)}{ALLOW_MERGE_REQUESTS}"
        )
    if edited != original:
        draft.edits[PIPELINE] = edited


def _editable_text(file: Path) -> str:
    if file.is_symlink():
        raise CiFileError("it is a link")
    try:
        return file.read_bytes().decode()
    except UnicodeDecodeError as error:
        raise CiFileError("it is not UTF-8 text") from error


def _with_rules(content: str, plan: MergeRequestPlan, *, has_rules: bool) -> str:
    # After the project's own rules, so that what they forbid stays forbidden.
    content = with_item(
        content, _RULES, MERGE_REQUEST_RULE, comment="ob1bot works in merge request pipelines."
    )
    if plan.replace_branches:
        comment = "The merge request's pipeline runs the same jobs."
        content = with_item(content, _RULES, NO_DUPLICATE_RULE, first=has_rules, comment=comment)
    if not has_rules:
        comment = "Branches, tags, schedules and all other pipelines."
        content = with_item(content, _RULES, ALL_OTHERS_RULE, comment=comment)
    return content


def _consequences(plan: MergeRequestPlan) -> str:
    sentences = [f"Read the change to {PIPELINE}, which turns on merge request pipelines."]
    if plan.replace_branches:
        sentences.append("They take the place of their branches' pipelines. All others run as before.")
    elif plan.added:
        sentences.append(f"These jobs now run for merge requests too: {listed(plan.added)}.")
    else:
        sentences.append("All others run as before, so a push to a merge request starts two.")
    if plan.lacking:
        sentences.append(
            f"Only the branch's pipeline has these jobs, so they no longer hold back a merge: "
            f"{listed(plan.lacking)}. To change that, let them run for merge requests."
        )
    return " ".join(sentences)
