"""Python in a CI job: its versions, the actions that run its tools, and the packages that a log shows."""

import re
import shlex
import shutil
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from ob1bot.core.compat import tomllib
from ob1bot.ecosystems.base import facts
from ob1bot.ecosystems.base.manifests import package_name
from ob1bot.ecosystems.base.project import ActionUse
from ob1bot.ecosystems.base.versions import NUMBER, PULLED

# Tools that their makers publish on PyPI.
_PYPI_TOOLS = ("uv", "poetry", "pdm", "hatch", "nox", "tox", "pipenv", "pre-commit", "prek", "ruff")
# Each names files that say which versions an installer must choose.
CONSTRAINT_VARIABLES = ("PIP_CONSTRAINT", "UV_CONSTRAINT")
# In the home folder of a replayed job.
OWN_PYTHON = ".ob1bot/own_python.py"
MOST_PACKAGES = 2000
_MOST_VERSIONS = 10
_PYTHON = r"(\d\.\d{1,2}\.\d{1,3}(?:(?:a|b|rc)\d{1,2}|t)?)"
_NAME = r"[A-Za-z0-9][\w.-]{0,99}"
# No `+local` part: an index does not serve such a version.
_RELEASE = r"\d[a-z\d.!]{0,39}"
_PIN = rf"(?a)(?<![^\s,])({_NAME})(?:==|-)({_RELEASE})(?![^\s,])"
_EVENT = rf"""(?amx)^[ ]*(?:
        Successfully[ ]installed[ ](?P<pip>.+)
      | \+[ ](?P<uv>\S+==\S+)$
      | \S+?(?:[ ]installed)?:[ ](?P<tox>{_NAME}==[^\s,]+,.+)
      | (?:Successfully[ ]uninstalled|-)[ ](?P<removed>\S+)$
      | Requirement[ ]already[ ]satisfied:[ ](?P<kept>{_NAME}).*[ ]\((?P<kept_at>{_RELEASE})\)$
      | Building[ ]editable[ ]for[ ](?P<editable>{_NAME})
      # pip keeps no wheel that it built from a folder or an address.
      | Created[ ]wheel[ ]for[ ](?P<built>{_NAME}):.*\n[ ]*Stored[ ]in[ ]directory:[ ]\S*pip-ephem-wheel-cache
    )"""
_CODESPELL_OPTIONS = {
    "skip": "--skip=",
    "builtin": "--builtin=",
    "config": "--config=",
    "exclude_file": "--exclude-file=",
    "ignore_words_file": "--ignore-words=",
    "ignore_words_list": "--ignore-words-list=",
    "uri_ignore_words_list": "--uri-ignore-words-list=",
    "check_filenames": "--check-filenames",
    "check_hidden": "--check-hidden",
}
_FLAKE8_OPTIONS = {name: f"--{name}=" for name in ("ignore", "exclude", "max-line-length")}
_INSTALL_TOOL = """\
#!/bin/sh
# Installs a tool into a Python of its own, as its action or pipx would, and puts its commands on PATH.
set -e
prefix=$HOME/.ob1bot/tools/$(echo "$1" | sed 's/[^A-Za-z0-9_-].*//')
python=python3
python3 -c 'import sys; sys.exit(sys.version_info < (3, 9))' || python=$HOME/.ob1bot/system/bin/python3
[ -d "$prefix" ] || "$python" "$HOME/.ob1bot/own_python.py" "$prefix" >/dev/null
"$prefix/bin/python" -m pip install --no-compile --no-warn-script-location "$@"
for program in "$prefix"/bin/*; do
    case ${program##*/} in
    python* | pip | pip[0-9]* | [Aa]ctivate*) ;;
    *) ln -sf "$program" "$HOME/.local/bin/" ;;
    esac
done
"""
_INSTALL_AT_FIRST_USE = """\
#!/bin/sh
# Installs the tool that it is named for at its first use: pipx, which runners have, or one of a job's image.
name=${0##*/}
install-python-tool "$name" >&2 && exec "$HOME/.local/bin/$name" "$@"
"""


class LoggedPackages:
    """The packages that pip, uv and tox say they installed."""

    def __init__(self) -> None:
        # A job may fill several environments. `None` stands for a version that no index serves.
        self._versions: dict[str, set[str | None]] = {}

    def read(self, text: str) -> None:
        for event in re.finditer(_EVENT, text):
            for name, version in re.findall(_PIN, event["pip"] or event["uv"] or event["tox"] or ""):
                self._add(name, version)
            for name, version in re.findall(_PIN, event["removed"] or ""):
                self._versions.get(package_name(name), set()).discard(version)
            if event["kept"]:
                self._add(event["kept"], event["kept_at"])
            if own := event["editable"] or event["built"]:
                self._add(own, None)

    def certain(self) -> dict[str, str]:
        """Without the project itself, and those seen in several versions."""
        single = {name: next(iter(seen)) for name, seen in sorted(self._versions.items()) if len(seen) == 1}
        return {name: version for name, version in single.items() if version}

    def _add(self, name: str, version: str | None) -> None:
        name = package_name(name)
        if name in self._versions or len(self._versions) < MOST_PACKAGES:
            seen = self._versions.setdefault(name, set())
            if len(seen) < _MOST_VERSIONS:
                seen.add(version)


def _install_script(packages: str, version: str) -> str:
    """`version` is that of the first package."""
    version = version.removeprefix("v").replace(".x", ".*")
    if re.fullmatch(r"\d[\d.*]*", version):
        version = f"=={version}" if version.count(".") >= 2 else f"=={version.removesuffix('.*')}.*"
    first, *others = packages.split()
    return shlex.join(["install-python-tool", first + (version if version[:1] in "=~<>" else ""), *others])


def _action(packages: str, command: str, **options: str) -> facts.ActionCommand:
    return facts.ActionCommand(command, install=partial(_install_for_action, packages), options=options)


def _install_for_action(packages: str, action: ActionUse) -> str:
    return _install_script(packages, action.inputs.get("version") or _pinned(packages, action))


def _pinned(tool: str, action: ActionUse) -> str:
    """An action takes its tool's version from the project, or is released together with it."""
    if action.name.endswith(f"/{tool}") and action.reference.count(".") == 2:
        return action.reference.removeprefix("v")
    manifest = action.read(action.inputs.get("version-file") or "pyproject.toml")
    found = re.search(rf"""(?m)(?:^|["']){re.escape(tool)} *([=~<>]=[\d.,<>=! *]+)""", manifest)
    return found[1].strip() if found else ""


def _setup_tool(tool: str, action: ActionUse) -> list[str]:
    inputs = action.inputs
    lines = [_install_script(tool, action.version_of(tool))]
    if tool == "uv" and (python := inputs.get("python-version")):
        lines.append(f'echo {shlex.quote(f"UV_PYTHON={python}")} >>"$GITHUB_ENV"')
    if tool == "uv" and inputs.get("activate-environment") == "true":
        lines.append("uv venv")
        lines.append('echo "$PWD/.venv/bin" >>"$GITHUB_PATH"')
        lines.append('echo "VIRTUAL_ENV=$PWD/.venv" >>"$GITHUB_ENV"')
    if tool == "poetry":
        for setting in ("create", "in-project"):
            if value := inputs.get(f"virtualenvs-{setting}"):
                lines.append(shlex.join(["poetry", "config", f"virtualenvs.{setting}", value]))
    return ["\n".join(lines)]


def _setup_pipx_tools(_: str, action: ActionUse) -> list[str]:
    try:
        tools = tomllib.loads(action.read("pyproject.toml"))["tool"]["pipx-install"].items()
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError("pyproject.toml has no [tool.pipx-install]") from error
    lines = []
    for name, wanted in tools:
        version = wanted.get("version", "") if isinstance(wanted, dict) else wanted
        if name.strip():
            lines.append(_install_script(name, version if isinstance(version, str) else ""))
    return ["\n".join(lines)]


def _install_folders(managers: Mapping[str, Path]) -> list[Path]:
    return [managers.get("PYENV_ROOT", Path.home()) / "versions", Path.home() / ".local/share/uv/python"]


def _install_with_uv(version: str, prefix: Path) -> str:
    downloads = shlex.quote(f"{prefix}.uv")
    return (
        f"uv python install --no-config --install-dir {downloads} {version} && "
        f'set -- {downloads}/cpython-* && ln -s "$1" {shlex.quote(str(prefix))}'
    )


def _add_own_python(home: Path, _: Mapping[str, Path]) -> None:
    shutil.copyfile(Path(__file__).with_name("own_python.py"), home / OWN_PYTHON)


_RUFF = _action("ruff", "RUFF_OUTPUT_FORMAT=github ruff {args=check} {src=.}")
_PRE_COMMIT = _action("pre-commit", "pre-commit run --show-diff-on-failure {extra_args=--all-files}")
CI = facts.CiFacts(
    runtimes={
        "python": facts.Runtime(
            "python3 --version",
            in_log=(
                rf"Successfully set up CPython \({_PYTHON}\)",
                rf"Using (?:CPython|Python) {_PYTHON}",
                rf"platform \w+ -- Python {_PYTHON},",
                rf"^Python {_PYTHON}$",
                rf"{PULLED}python:{NUMBER}",
            ),
            # All but the first are for `LoggedPackages`.
            log_words=("Python", "nstall", "==", "satisfied", "wheel"),
            images=("pypy",),
            other_names=("Python",),
            tagged_images=("uv",),
            version_pickers=("uv",),
            version_variables=("PYENV_VERSION",),
            install_folders=_install_folders,
            installers={"uv": _install_with_uv},
        )
    },
    actions={
        "pre-commit/action": _PRE_COMMIT,
        "tox-dev/action-pre-commit-uv": _PRE_COMMIT,
        "j178/prek-action": _action("prek", "prek run --show-diff-on-failure {extra-args=--all-files}"),
        "astral-sh/ruff-action": _RUFF,
        "chartboost/ruff-action": _RUFF,
        "psf/black": _action("black", "black {options=--check --diff} {src=.}"),
        "isort/isort-action": _action("isort", "isort {configuration=--check-only --diff} {sort-paths=.}"),
        "py-actions/flake8": _action("flake8", "flake8 {args=} {path=.}", **_FLAKE8_OPTIONS),
        "jakebailey/pyright-action": _action("pyright", "pyright {extra-args=}"),
        "codespell-project/actions-codespell": _action(
            "codespell", "codespell {path=}", **_CODESPELL_OPTIONS
        ),
        "crate-ci/typos": _action("typos", "typos {files=}", config="--config="),
        "fedora-python/tox-github-action": _action("tox", "tox -e {tox_env=py}"),
        "ymyzk/run-tox-gh-actions": _action("tox tox-gh-actions", "tox {tox-args=}"),
    },
    installed_by={
        "wntrblm/nox": "nox",
        "pypa/hatch": "hatch",
        "deadsnakes/action": "python",
        "*/actions-poetry*": "poetry",
        "*/pipx-install-action": "pipx-install",
    },
    setup_scripts={**dict.fromkeys(_PYPI_TOOLS, _setup_tool), "pipx-install": _setup_pipx_tools},
    no_cache_inputs={
        "astral-sh/setup-uv": {"enable-cache": "false"},
        "prefix-dev/setup-pixi": {"cache": "false", "run-install": "false"},
    },
    installing_inputs=("run-install", "pip-install", "activate-environment"),
    setup_folders=(".venv/bin",),
    # pyenv's shims answer for every program of every Python here, and then fail.
    hidden_folders={"PYENV_ROOT": "shims"},
    fallbacks={"install-python-tool": _INSTALL_TOOL, "pipx": _INSTALL_AT_FIRST_USE},
    # An image that a project built for its CI usually brings the task runner.
    image_fallbacks=dict.fromkeys(_PYPI_TOOLS, _INSTALL_AT_FIRST_USE),
    prepare_home=(_add_own_python,),
)
