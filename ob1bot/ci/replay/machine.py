"""The machine that a job's steps find: a home folder, replacements for system commands, and variables."""

import os
import re
from pathlib import Path

from ob1bot.ecosystems import ALL
from ob1bot.ecosystems.python.ci import CONSTRAINT_VARIABLES
from ob1bot.git.repository import url_rewrites
from ob1bot.sandbox.toolchains import managers, search_path
from ob1bot.workspace.jobs.state import CONSTRAINTS

OWN = ".ob1bot"
# They get the replacement of apt-get too.
_PACKAGE_MANAGERS = ("apt", "apt-add-repository", "add-apt-repository", "apk", "yum", "dnf", "brew", "snap")
# Addresses that hold no login, and need no quoting in a config file.
_PLAIN_ADDRESS = re.compile(r'[^\s@"\\]+')


def set_up(home: Path, root: Path, packages: dict[str, str], *, has_image: bool) -> None:
    """Before any step has run."""
    system = {path.name: path.read_text() for path in Path(__file__).with_name("bin").iterdir()}
    system |= dict.fromkeys(_PACKAGE_MANAGERS, system["apt-get"])
    _write_scripts(home / OWN / "first", {**system, **ALL.ci.replacements})
    _write_scripts(home / OWN / "last", {**ALL.ci.fallbacks, **(ALL.ci.image_fallbacks if has_image else {})})
    for folder in (".local/bin", "work", "temp"):
        (home / folder).mkdir(parents=True, exist_ok=True)
    (home / CONSTRAINTS).write_text("".join(f"{name}=={version}\n" for name, version in packages.items()))
    _write_mirrors(home, root)
    for prepare in ALL.ci.prepare_home:
        prepare(home, managers())


def _write_scripts(folder: Path, scripts: dict[str, str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, script in scripts.items():
        (folder / name).write_text(script)
        (folder / name).chmod(0o755)


def _write_mirrors(home: Path, root: Path) -> None:
    """Where the user's git reaches a forge through a mirror, so must that of a step."""
    sections = [
        f'[url "{rule.url}"]\n\tinsteadOf = "{rule.instead_of}"\n'
        for rule in url_rewrites(root)
        if rule.url.startswith(("http://", "https://", "git://"))
        and _PLAIN_ADDRESS.fullmatch(rule.url)
        and _PLAIN_ADDRESS.fullmatch(rule.instead_of)
    ]
    (home / ".gitconfig").write_text("".join(sections))


def variables(home: Path, *, constrained: bool) -> dict[str, str]:
    found = {name: value.format(home=home) for name, value in ALL.ci.variables.items()}
    for name in CONSTRAINT_VARIABLES if constrained else ():
        found[name] = f"{home / CONSTRAINTS} {os.environ.get(name, '')}".strip()
    return found


def program_folders(home: Path) -> list[str]:
    """PATH before any step has added to it."""
    hidden = [managers().get(variable, home) / name for variable, name in ALL.ci.hidden_folders.items()]
    own = [home / name for name in (".local/bin", *ALL.ci.program_folders, f"{OWN}/system/bin")]
    return [str(folder) for folder in (*own, *search_path(), home / OWN / "last") if folder not in hidden]
