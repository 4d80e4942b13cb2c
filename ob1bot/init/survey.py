"""What a repository shows before anything runs: its forge, and the CI jobs that can be replayed."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from ob1bot.ci.job import FailedJob, Forge, Job
from ob1bot.ci.read.find import all_jobs, read_ci_files
from ob1bot.ci.read.gitlab import PIPELINE
from ob1bot.ci.read.needs import listed_steps, why_not_replayed
from ob1bot.core.errors import UsageError
from ob1bot.git.remotes import main_remote, remote_url
from ob1bot.git.repository import current_branch, default_branch, top_level
from ob1bot.init.report import Untranslated, untranslated

# A URL, or scp's user@host:path.
_ADDRESS = re.compile(
    r"(?:\w+://(?:[^/]*@)?(?P<host>[\w.-]+)(?::\d+)?/|(?:[\w.-]+@)?(?P<scp>[\w.-]+):/?)"
    r"(?P<path>\w[\w./-]*?)(?:\.git)?/?"
)
_CI_FILES: dict[Forge, str] = {"github": ".github/workflows", "gitlab": PIPELINE}


@dataclass(frozen=True)
class RemoteAddress:
    host: str = ""
    path: str = ""

    @property
    def is_enterprise_server(self) -> bool:
        """Of a remote on GitHub. An SSH alias, such as `github-work` or `github.com-work`, is none."""
        is_cloud = self.host.startswith("github.com-") or f".{self.host}".endswith(
            (".github.com", ".ghe.com")
        )
        return "." in self.host and not is_cloud


def origin(root: Path) -> RemoteAddress:
    remote = main_remote(root)
    if not remote:
        return RemoteAddress()
    address = remote_url(root, remote)
    match = _ADDRESS.fullmatch(address[:1000])
    return RemoteAddress((match["host"] or match["scp"]).lower(), match["path"]) if match else RemoteAddress()


def local_job(root: Path, name: str, *, file: str | None = None, step: str | None = None) -> FailedJob:
    """With what CI's variables would say of this checkout."""
    job = FailedJob(name=name, file=file, step=step)
    if top_level(root):
        job.repository = origin(root).path or f"local/{root.name}"
        job.branch = current_branch(root) or None
        job.default_branch = default_branch(root) or None
    return job


def detect_forge(root: Path) -> Forge | None:
    """By the remote's host, else by the CI files."""
    host = origin(root).host
    found = [forge for forge in _CI_FILES if forge in host]
    found = found or [forge for forge, path in _CI_FILES.items() if (root / path).exists()]
    if len(found) > 1:
        raise UsageError(
            "This repository could be on either forge. Run `ob1bot init github` or `ob1bot init gitlab`."
        )
    return found[0] if found else None


@dataclass
class JobSurvey:
    # The jobs that check a change. A matrix counts as one.
    jobs: list[Job]
    replayed: list[Job] = field(default_factory=list)
    left_out: list[Untranslated] = field(default_factory=list)

    def leave_out(self, file: str, what: str, reason: str) -> None:
        if (note := untranslated(file, what, reason)) not in self.left_out:
            self.left_out.append(note)


def survey(root: Path) -> JobSurvey:
    found = JobSurvey([job for job in all_jobs(root) if job.checks_changes])
    files = read_ci_files(root)
    for file, why in files.unread.items():
        found.leave_out(file, "the whole file", why)
    for job in found.jobs:
        if why_not := why_not_replayed(job):
            found.leave_out(job.file, job.name, why_not)
            continue
        found.replayed.append(job)
        legs = [leg for leg in files.jobs if (leg.file, leg.key) == (job.file, job.key)]
        for reason in dict.fromkeys(leg.why_not for leg in legs if leg.why_not):
            found.leave_out(job.file, f"some legs of {job.key}", reason)
        for step in listed_steps(job):
            if step.why_not or step.uses_secret:
                reason = step.why_not or "it uses a secret, which a replay lacks"
                found.leave_out(job.file, f"{job.key}: {step.name}", reason)
    return found
