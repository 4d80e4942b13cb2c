"""Which pipelines a GitLab project runs, and what turning on those of merge requests would change."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from ob1bot.ci.job import CiFileError
from ob1bot.ci.read.documents import Documents, Table, items, table, text, texts
from ob1bot.ci.read.gitlab import PIPELINE
from ob1bot.ci.read.gitlab_config import Pipeline
from ob1bot.ci.read.gitlab_rules import RuleMatcher
from ob1bot.init.survey import origin

MERGE_REQUEST_RULE = {"if": '$CI_PIPELINE_SOURCE == "merge_request_event"'}
# A protected branch keeps its own pipeline, which alone has the protected variables.
NO_DUPLICATE_RULE = {
    "if": '$CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS'
    ' && $CI_COMMIT_BRANCH != $CI_DEFAULT_BRANCH && $CI_COMMIT_REF_PROTECTED != "true"',
    "when": "never",
}
ALL_OTHERS_RULE = {"when": "always"}
_DEFAULT_BRANCHES = ("main", "master", "develop")
_SOURCE_KEYWORDS = ("tags", "schedules", "web", "api", "triggers", "pipelines", "merge_requests")
_IS_DEFAULT_BRANCH = re.compile(
    r"""\$CI_COMMIT_\w+ *== *(?:\$CI_DEFAULT_BRANCH|\\?["'](?:main|master)\\?["'])"""
)
# What a merge request's pipeline lacks, or has otherwise than its branch's.
_OF_A_BRANCH = re.compile(r"CI_COMMIT_(?:BRANCH|BEFORE_SHA)|CI_COMMIT_REF_\w+ *[=!][=~]")
_DEPLOYS = re.compile("deploy|release|publish|upload|pages|prod", re.IGNORECASE)


@dataclass(frozen=True)
class Kind:
    """A pipeline's predefined variables, and the words of `only` and `except` that stand for it."""

    variables: dict[str, str]
    keywords: tuple[str, ...]


def _on_branch(source: str, branch: str, *keywords: str, **more: str) -> Kind:
    variables = {"CI_PIPELINE_SOURCE": source, "CI_COMMIT_BRANCH": branch, "CI_COMMIT_REF_NAME": branch}
    return Kind({"CI_DEFAULT_BRANCH": "main", **variables, **more}, ("branches", branch, *keywords))


def _merge_request(default: str) -> Kind:
    about = {"ID": "1", "IID": "1", "EVENT_TYPE": "detached", "DRAFT": "false", "TITLE": "A change"}
    about |= {"SOURCE_BRANCH_NAME": "a-change", "TARGET_BRANCH_NAME": default}
    variables = {f"CI_MERGE_REQUEST_{name}": value for name, value in about.items()}
    variables |= {"CI_PIPELINE_SOURCE": "merge_request_event", "CI_COMMIT_REF_NAME": "a-change"}
    return Kind(
        variables | {"CI_DEFAULT_BRANCH": default, "CI_OPEN_MERGE_REQUESTS": "a!1"}, ("merge_requests",)
    )


_BRANCH = _on_branch("push", "a-change", "pushes", CI_OPEN_MERGE_REQUESTS="a!1")
_TAG = Kind(
    {"CI_PIPELINE_SOURCE": "push", "CI_COMMIT_TAG": "v1.0.0", "CI_COMMIT_REF_NAME": "v1.0.0"}, ("tags",)
)


@dataclass
class MergeRequestPlan:
    # Whether they run as things are. None if a part that cannot be read decides it.
    run_now: bool | None
    # Why `init` cannot turn them on.
    obstacle: str = ""
    # Whether they can take the place of their branches' pipelines with no job lost.
    replace_branches: bool = False
    # The jobs that a branch's pipeline has and they would lack, and the other way round.
    lacking: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)


class Pipelines:
    """Raises CiFileError. A variable that only GitLab knows counts as unset."""

    def __init__(self, root: Path) -> None:
        documents = Documents(root)
        self._pipeline = Pipeline(documents, PIPELINE)
        self._matcher = RuleMatcher(documents)
        self.config = self._pipeline.config
        self.rules = [table(rule) for rule in items(self._pipeline.workflow_rules())]
        self._has_own_rules = "rules" in table(documents.read(PIPELINE)[-1].get("workflow"))
        remote = origin(root)
        namespace, _, name = remote.path.rpartition("/")
        self._project = {"CI_PROJECT_PATH": remote.path, "CI_PROJECT_NAMESPACE": namespace}
        self._project |= {"CI_PROJECT_NAME": name, "CI_SERVER_HOST": remote.host}
        named = (name for name in self._pipeline.job_names() if not name.startswith("ob1bot"))
        specs = {name: self._spec(name) for name in named}
        # The others only add to a job from a file that was not read.
        self._jobs = {
            name: spec for name, spec in specs.items() if {"script", "trigger", "run"} & spec.keys()
        }

    def _spec(self, name: str) -> Table:
        try:
            return self._pipeline.job(name, {})
        except CiFileError:
            return {}

    def merge_request_plan(self) -> MergeRequestPlan:
        kinds = list(map(_merge_request, _DEFAULT_BRANCHES))
        unread = self._unread_includes()
        allowed = [kind for kind in kinds if self._workflow_allows(kind)]
        own = [self._jobs_in(kind, has_workflow=bool(self.rules)) for kind in allowed]
        has_bot_stage = text(table(self.config.get(".ob1bot")).get("stage")) not in ("", ".pre", ".post")
        if any(map(self._is_a_pipeline, own)) or (allowed and (has_bot_stage or (self.rules and unread))):
            return MergeRequestPlan(run_now=True)
        if unread:
            obstacle = f"the include {unread[0]} may have rules or jobs that this would upset"
            return MergeRequestPlan(False if self._has_own_rules else None, obstacle)
        if not allowed and any(
            "CI_MERGE_REQUEST_" in text(rule.get("if")) for rule in self._allowing_rules()
        ):
            return MergeRequestPlan(None, "`workflow: rules` lets only some merge requests have one")
        after = self._jobs_in(kinds[0], has_workflow=True)
        if obstacle := self._workflow_obstacle(kinds[0]) or self._job_obstacle(after):
            return MergeRequestPlan(False, obstacle)
        before = (
            self._jobs_in(_BRANCH, has_workflow=bool(self.rules)) if self._workflow_allows(_BRANCH) else []
        )
        lacking = [name for name in before if name not in after]
        lacking += [f"those of {name}" for name in self._pipeline.unread_includes]
        depends = any(map(_depends_on_the_branch, self._jobs.values()))
        added = [name for name in after if name not in before]
        return MergeRequestPlan(False, "", bool(before) and not lacking and not depends, lacking, added)

    def blocked_tag_jobs(self) -> list[str]:
        """The jobs for tags, if `workflow: rules` lets no tag through and does not mention them."""
        if "CI_COMMIT_TAG" in str(self.rules) or self._workflow_allows(_TAG):
            return []
        elsewhere = {
            name
            for kind in (_BRANCH, _on_branch("push", "main"), _merge_request("main"))
            for name in self._jobs_in(kind, has_workflow=True)
        }
        return [name for name in self._jobs_in(_TAG, has_workflow=True) if name not in elsewhere]

    def _unread_includes(self) -> list[str]:
        """Without GitLab's own templates of jobs, which set no `workflow`."""
        templates = {text(table(entry).get("template")) for entry in items(self.config.get("include"))}
        harmless = {name for name in templates if not name.startswith(("Workflows/", "Auto-DevOps"))}
        return [name for name in self._pipeline.unread_includes if name not in harmless]

    def _allowing_rules(self) -> list[Table]:
        return [rule for rule in self.rules if rule.get("when") != "never"]

    def _workflow_obstacle(self, kind: Kind) -> str:
        if not self.rules or self._workflow_allows(kind):
            return ""
        if not self._has_own_rules:
            return "`workflow: rules` is in an included file"
        if self._first_rule(self.rules, kind, {}) is not None:
            return "a rule of `workflow: rules` forbids them"
        if any("variables" in rule for rule in self.rules):
            return "`workflow: rules` sets variables, which they would lack"
        return ""

    def _job_obstacle(self, after: list[str]) -> str:
        if not self._is_a_pipeline(after):
            return (
                "the `rules` or `only` of every job keep it out of them, and GitLab starts none without a job"
            )
        on_a_branch = self._jobs_in(_BRANCH, has_workflow=bool(self.rules))
        branches_run = self._workflow_allows(_BRANCH)
        for name in after:
            spec = self._jobs[name]
            deploys = {"environment", "release"} & spec.keys() or _DEPLOYS.search(
                f"{name} {spec.get('stage')}"
            )
            asks_for_them = "merge_request" in str([spec.get("rules"), spec.get("only")]).lower()
            if not asks_for_them and (name not in on_a_branch or (deploys and not branches_run)):
                return f"the job {name} would start to run for changes that are not merged"
            # By default a child's jobs are only for branches and tags, and a child without jobs fails.
            if not asks_for_them and "include" in table(spec.get("trigger")):
                return f"the child pipeline of {name} may have no job for them, and would then fail"
            if missing := [need for need in _needs(spec) if need in self._jobs and need not in after]:
                return f"the job {name} needs {missing[0]}, which would not be in them"
        return ""

    def _is_a_pipeline(self, names: list[str]) -> bool:
        return any(self._jobs[name].get("stage") not in (".pre", ".post") for name in names)

    def _workflow_allows(self, kind: Kind) -> bool:
        return not self.rules or self._allows(self.rules, kind, self._pipeline.variables())

    def _jobs_in(self, kind: Kind, *, has_workflow: bool) -> list[str]:
        return [name for name, spec in self._jobs.items() if self._runs(spec, kind, has_workflow)]

    def _runs(self, spec: Table, kind: Kind, has_workflow: bool) -> bool:
        if spec.get("rules"):
            return self._allows([table(rule) for rule in items(spec["rules"])], kind, spec["variables"])
        only, excepted = spec.get("only"), spec.get("except")
        # Without `workflow: rules`, GitLab keeps a job to branches and tags.
        if (only or not has_workflow) and not self._has_ref(_refs(only) or ["branches", "tags"], kind):
            return False
        wanted, unwanted = (
            [{"if": one} for one in texts(table(policy).get("variables"))] for policy in (only, excepted)
        )
        if wanted and not self._allows(wanted, kind, spec["variables"]):
            return False
        return not self._has_ref(_refs(excepted), kind) and not self._allows(
            unwanted, kind, spec["variables"]
        )

    def _has_ref(self, refs: list[str], kind: Kind) -> bool:
        return any(ref.partition("@")[0] in kind.keywords for ref in refs)

    def _allows(self, rules: list[Table], kind: Kind, variables: Table) -> bool:
        rule = self._first_rule(rules, kind, variables)
        return rule is not None and rule.get("when") != "never"

    def _first_rule(self, rules: list[Table], kind: Kind, variables: Table) -> Table | None:
        written = {name: text(table(value).get("value", value)) for name, value in variables.items()}
        # Some change will get past a rule that forbids by path.
        general = (
            one for one in rules if one.get("when") != "never" or not {"changes", "exists"} & one.keys()
        )
        known = written | self._project | kind.variables
        return next((rule for rule in general if self._matcher.matches(rule, known, [])), None)


def _refs(policy: object) -> list[str]:
    return texts(policy.get("refs") if isinstance(policy, dict) else policy)


def _needs(spec: Table) -> list[str]:
    """The jobs without which GitLab refuses its pipeline."""
    entries = (table(entry) or {"job": entry} for entry in items(spec.get("needs")))
    return [text(entry.get("job")) for entry in entries if entry.get("optional") != "true"]


def _depends_on_the_branch(spec: Table) -> bool:
    names_a_branch = not set(_refs(spec.get("only"))) <= {*_SOURCE_KEYWORDS, "branches", "main", "master"}
    return names_a_branch or bool(_OF_A_BRANCH.search(_IS_DEFAULT_BRANCH.sub("", str(spec))))
