"""Gives a job the toolchains that it asks for: those on this machine, or else from an installer."""

import os
import re
import shlex
import shutil
from pathlib import Path

from ob1bot.ci.job import Container, Step, Toolchain
from ob1bot.ci.replay.machine import OWN
from ob1bot.ci.replay.runner import Runner
from ob1bot.ecosystems import ALL
from ob1bot.ecosystems.base.facts import ChannelManager
from ob1bot.ecosystems.python.ci import OWN_PYTHON
from ob1bot.sandbox.toolchains import managers, search_path

Version = tuple[int, ...]
_RUNTIMES = ALL.ci.runtimes
_IMAGES = {image: name for name, runtime in _RUNTIMES.items() for image in runtime.images}
_CONDA_FORGE = "--override-channels --channel conda-forge"
_NUMBERS = re.compile(r"\d{1,4}(?:\.\d{1,4}){0,2}")


def of_image(image: Container) -> Toolchain | None:
    """The toolchain that an official image is named for."""
    name, _, tag = image.image.partition("@")[0].rpartition("/")[2].partition(":")
    name = _IMAGES.get(name, name)
    for language, runtime in _RUNTIMES.items():
        if name in runtime.tagged_images and language in tag:
            name, tag = language, tag.partition(language)[2]
    version = _NUMBERS.match(tag)
    return Toolchain(name, version[0] if version else "") if name in _RUNTIMES else None


async def provide_system_python(runner: Runner) -> None:
    """Runners have a Python that steps can install into, whatever the job sets up."""
    await _own_python(runner, "python3", "system", "--with-installed")


def offer_versions(runner: Runner, scripts: str) -> None:
    """A program that chooses a language's version would download one that it does not find on PATH."""
    for name, runtime in _RUNTIMES.items():
        if any(f"{picker} " in scripts or f" {picker}" in scripts for picker in runtime.version_pickers):
            for prefix in _installed(name).values():
                runner.recorder.let_read(prefix)
                runner.path.append(str(prefix / "bin"))


async def provide(runner: Runner, wanted: Toolchain, step: Step, logged: str = "") -> str | None:
    """Says how what the job gets differs from what it asked for. `logged` is the version in its log."""
    name = wanted.name
    if name not in _RUNTIMES:
        present = (await runner.run_own(f"command -v {shlex.quote(name)}")).ok
        if not present and (prefix := await _install(runner, name, _version(wanted.version))):
            runner.path[:0] = [str(prefix / "bin"), str(prefix)]
            present = True
        return None if present else f"{name} is not installed here, and neither mise nor micromamba gave it"
    runtime = _RUNTIMES[name]
    if runtime.manager:
        return await _provide_channel(runner, wanted, runtime.manager)
    asked = _version(wanted.version)
    exact = _version(logged) if _version(logged)[: len(asked)] == asked else ()
    release = (exact or asked)[: runtime.release_parts]
    found, prefix = await _choose(runner, name, exact or asked, release)
    if prefix:
        runner.recorder.let_read(prefix)
    await _activate(runner, name, found, prefix, step)
    for command, variables in runtime.fallback_variables.items():
        if not (await runner.run_own(command, step.exported)).ok:
            step.exported |= variables
    if found and found[: len(release)] == release and not re.search(r"py(?!thon)|\dt\b", wanted.version):
        return None
    return _unavailable(name, wanted.version or _dotted(release), found)


async def _choose(runner: Runner, name: str, exact: Version, release: Version) -> tuple[Version, Path | None]:
    """A version and its folder. The one on PATH has none."""
    choices: dict[Version, Path | None] = dict(sorted(_installed(name).items(), reverse=True))
    answer = await runner.run_own(_RUNTIMES[name].version_command, _users_path())
    if answer.ok and (on_path := _numbers(answer.output)):
        choices = {on_path: None} | choices | {on_path: None}
    if name == "python" and release == (3,):
        choices = dict(sorted(choices.items(), key=lambda choice: choice[0], reverse=True))
    for start in (exact, release):
        for version, prefix in choices.items():
            if version[: len(start)] == start:
                return version, prefix
    if prefix := await _install(runner, name, release):
        return release or (0,), prefix
    nearest = min(choices, key=lambda version: _distance(version, release), default=())
    return nearest, choices.get(nearest)


async def _activate(runner: Runner, name: str, version: Version, prefix: Path | None, step: Step) -> None:
    if name == "python":
        program = str(prefix / "bin/python3") if prefix else "python3"
        own = await _own_python(runner, program, f"python-{_dotted(version)}", "--upgrade")
        runner.path.insert(0, str(own / "bin"))
        step.outputs = {"python-path": str(own / "bin/python"), "python-version": _dotted(version)}
        step.exported = {"pythonLocation": str(own)}
    elif prefix:
        runner.path.insert(0, str(prefix / "bin"))
        runtime = _RUNTIMES[name]
        if runtime.after_switch:
            await runner.run_own(runtime.after_switch)
        for variable, inner in runtime.root_variables.items():
            # conda-forge's builds lie one level down.
            step.exported = {variable: str(prefix / inner if (prefix / inner).exists() else prefix)}


async def _own_python(runner: Runner, program: str, name: str, option: str) -> Path:
    prefix = runner.home / OWN / name
    script = shlex.join([program, str(runner.home / OWN_PYTHON), str(prefix), option])
    await runner.run_own(f"[ -d {shlex.quote(str(prefix))} ] || {script}", _users_path())
    return prefix


async def _provide_channel(runner: Runner, wanted: Toolchain, manager: ChannelManager) -> str | None:
    if not wanted.version or (await runner.run_own(manager.command(wanted.version))).ok:
        return None
    found = _numbers((await runner.run_own(_RUNTIMES[wanted.name].version_command)).output)
    return _unavailable(wanted.name, wanted.version, found)


def _unavailable(name: str, wanted: str, found: Version) -> str:
    instead = f"{name} {_dotted(found)} was used" if found else "none is installed"
    return f"{name} {wanted} is not available here: {instead}"


def _installed(name: str) -> dict[Version, Path]:
    """By the runner's tool cache and the user's version managers."""
    runtime, places = _RUNTIMES[name], managers()
    cache = Path(os.environ.get("RUNNER_TOOL_CACHE") or "/opt/hostedtoolcache")
    found = []
    for spelling in (name, *runtime.other_names):
        found += [(folder.parent.name, folder) for folder in cache.glob(f"{spelling}/*/*")]
        for manager in filter(None, map(places.get, ("MISE_DATA_DIR", "ASDF_DATA_DIR"))):
            found += [(folder.name, folder) for folder in manager.glob(f"installs/{spelling}/*")]
    for parent in runtime.install_folders(places) if runtime.install_folders else ():
        found += [(folder.name, folder) for folder in parent.glob("*")]
    program = runtime.version_command.split()[0]
    return {
        _numbers(label): folder
        for label, folder in sorted(found)
        if re.match(r"(v|cpython-)?\d[\d.]*($|[-+](?!free))", label) and (folder / "bin" / program).exists()
    }


async def _install(runner: Runner, name: str, version: Version) -> Path | None:
    if not re.fullmatch(r"\w[\w.-]*", name):
        return None
    number = _dotted(version)
    prefix = runner.home / OWN / "installed" / f"{name}-{number}"
    place = shlex.quote(str(prefix))
    runtime = _RUNTIMES.get(name)
    package = runtime.conda_package if runtime and runtime.conda_package else name
    package += f"={number}" if number else ""
    commands = {
        "mise": f"MISE_DATA_DIR=$HOME/.mise mise install-into {name}@{number or 'latest'} {place}",
        "micromamba": f"micromamba create -qy -r $HOME/.mamba -p {place} {_CONDA_FORGE} {package}",
    }
    if runtime:
        commands |= {installer: command(number, prefix) for installer, command in runtime.installers.items()}
    for installer, command in commands.items():
        if shutil.which(installer) and (await runner.run_own(f"rm -rf {place}; {command}", _users_path())).ok:
            return prefix
    return None


def _users_path() -> dict[str, str]:
    names = [name for runtime in _RUNTIMES.values() for name in runtime.version_variables]
    chosen = {name: os.environ[name] for name in names if name in os.environ}
    return {"PATH": os.pathsep.join(map(str, search_path())), **chosen}


def _version(written: str) -> Version:
    """Nothing where any recent version will do: `stable`, `lts/*`, `>=3.9`."""
    return () if re.search("[<>*]", written.removesuffix(".*")) else _numbers(written)


def _numbers(text: str) -> Version:
    found = _NUMBERS.search(text)
    return tuple(map(int, found[0].split("."))) if found else ()


def _distance(version: Version, wanted: Version) -> list[int]:
    return [abs(have - want) for have, want in zip(version, wanted, strict=False)]


def _dotted(version: Version) -> str:
    return ".".join(map(str, version))
