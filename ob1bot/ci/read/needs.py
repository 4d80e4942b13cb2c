"""What a job runs, and the tools, packages, services and logins that no sandboxed step can provide."""

import contextlib
import re
import shlex

from ob1bot.ci.job import CiFileError, Container, Job, Places, Step
from ob1bot.ci.read.actions import name_of
from ob1bot.core.result import Value
from ob1bot.ecosystems import ALL

_PACKAGE_MANAGERS = ("apt-get", "apt", "apk", "dnf", "microdnf", "yum", "zypper")
_VERBS = frozenset({"update", "install", "add", "build-dep"})
_PREFIX = re.compile(r"^\s*(?:(?:sudo|env|then|time|-[A-Za-z]+|\w+=\S*)\s+)*")
_REDIRECTION = re.compile(r"\s[\d&]?>>?\s*\S+")
# The ready GitHub workflow has a place for each service.
MAX_SERVICES = 5
_PORTS = {
    "postg|timescale|pgvector": 5432,
    "mysql|mariadb|percona": 3306,
    "redis|valkey": 6379,
    "mongo": 27017,
    "rabbitmq": 5672,
    "elasticsearch|opensearch": 9200,
    "memcached": 11211,
    "mssql": 1433,
    "kafka": 9092,
    "minio": 9000,
}
_ADDRESS = re.compile(r"[A-Za-z0-9][\w.-]{0,200}:[1-9]\d{0,3}\d?", re.ASCII)
_JOB_TOKEN = re.compile(r"\$\{\{\s*(?:secrets\.GITHUB_TOKEN|github\.token)\s*\}\}", re.IGNORECASE)
GITHUB_REGISTRY = "ghcr.io"


class Action(Value):
    uses: str
    inputs: dict[str, str] = {}


def listed_steps(job: Job) -> list[Step]:
    """Those that are known without running any."""
    steps: list[Step] = []
    try:
        steps.extend(job.steps(Places(project=".", workspace="..", temporary="/tmp")))
    except CiFileError as error:
        steps.append(Step("the remaining steps", why_not=str(error)))
    return steps


def commands(job: Job) -> list[str]:
    """Its own scripts, and those of the actions that wrap a tool."""
    return [step.script for step in listed_steps(job) if step.script and not (step.installs or step.why_not)]


def why_not_replayed(job: Job) -> str | None:
    if job.why_not or commands(job):
        return job.why_not
    return next((step.why_not for step in listed_steps(job) if step.why_not), "it runs no command")


def toolchain_actions(job: Job) -> list[Action]:
    """Those that do nothing but install a tool, told to keep no cache."""
    steps = [step for step in listed_steps(job) if step.uses]
    others = {step.uses for step in steps if not step.installs}
    chosen = {str((step.uses, step.inputs)): step for step in steps if step.uses not in others}
    return [_without_cache(step) for step in chosen.values()]


def _without_cache(step: Step) -> Action:
    uses = step.uses.lower()
    # A secret reads as empty, and would displace the input's default.
    inputs = {key: value for key, value in step.inputs.items() if value and not _is_dropped(key.lower())}
    if not any(re.fullmatch(pattern, uses) for pattern in ALL.ci.before_caches):
        inputs |= ALL.ci.no_cache_inputs.get(name_of(uses), {})
    return Action(uses=step.uses, inputs=inputs)


def _is_dropped(key: str) -> bool:
    """An input that saves a cache, or that installs the project's dependencies outside the sandbox."""
    return "cache" in key or key in ALL.ci.installing_inputs


def package_commands(job: Job) -> list[list[str]]:
    """Its calls of the system's package manager, where every argument is written out."""
    found = []
    for script in commands(job):
        lines = (re.sub(r"(?:^|\s)#.*", "", line) for line in script.replace("\\\n", " ").split("\n"))
        for command in re.split(r"&&|[;|\n]", "\n".join(lines)):
            bare = _REDIRECTION.sub("", _PREFIX.sub("", command))
            with contextlib.suppress(ValueError):
                if not re.search(r"[$`()]", bare) and _installs(words := shlex.split(bare)):
                    found.append(words)
    return found


def _installs(words: list[str]) -> bool:
    program = words[0] if words else ""
    return program == "add-apt-repository" or (program in _PACKAGE_MANAGERS and not _VERBS.isdisjoint(words))


def usual_ports(image: str) -> list[str]:
    return [str(port) for pattern, port in _PORTS.items() if re.search(pattern, image)][:1]


def service_addresses(host: str, ports: list[str]) -> list[str]:
    valid = (port for port in ports if _ADDRESS.fullmatch(f"{host}:{port}"))
    return [f"{host}:{port}" for port in valid if int(port) < 1 << 16]


def image_variable(service: str) -> str:
    """The variable in which GitLab's route job names a service's image for the solve job."""
    return f"OB1_IMAGE_{re.sub('[^A-Z0-9]', '_', service.upper())}"


def registry_of(image: str) -> str:
    """By Docker's rule: the first part is a host if it has a dot or a port, or is localhost."""
    first, slash, _ = image.removeprefix("docker://").lower().partition("/")
    is_host = slash and ("." in first or ":" in first or first == "localhost")
    return first if is_host else "docker.io"


def needs_login(container: Container) -> bool:
    """The runner logs in to GitHub's own registry with the job's token, unasked."""
    has_job_token = _JOB_TOKEN.fullmatch(container.credentials.get("password", "").strip())
    is_automatic = has_job_token and registry_of(container.image) == GITHUB_REGISTRY
    return bool(container.credentials) and not is_automatic
