"""Python's manifests and lock files."""

import ast
import os
import re
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ob1bot.ecosystems.base import facts
from ob1bot.ecosystems.base.manifests import (
    REQUIREMENT,
    TOML,
    ini_sections,
    json_lock_versions,
    toml_lock_versions,
    versions_matching,
    without_versions,
)


def pep440(version: str) -> Any:
    from packaging.version import Version

    return Version(version)


def _pinned_requirements(source: str) -> list[str]:
    return re.findall(r"[\w.-]+(?:\[[^\]]*\])? *(?:[<>=~!]=|[<>]) *\d[^\"'#\n]*", source)


def _setup_cfg_dependencies(source: str) -> dict[tuple[str, str], list[str]]:
    return {
        (section, key): value.split()
        for section, values in ini_sections(source).items()
        for key, value in values.items()
        if "require" in section or "require" in key
    }


def _setup_py_code(source: str) -> str:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.dump(_WithoutRequirements().visit(ast.parse(source)))


class _WithoutRequirements(ast.NodeTransformer):
    def generic_visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.List | ast.Tuple):
            node.elts = [entry for entry in node.elts if not _is_requirement(entry)]
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            node.value = without_versions(node.value)
        return super().generic_visit(node)


def _is_requirement(node: ast.expr) -> bool:
    from packaging.requirements import InvalidRequirement, Requirement

    if not (isinstance(node, ast.Constant) and isinstance(node.value, str)):
        return False
    try:
        Requirement(node.value)
    except InvalidRequirement:
        return False
    return True


def _installed_source(project: Path, name: str) -> Iterator[tuple[Path, str]]:
    module = name.partition(".")[0].replace("-", "_")
    # An installed copy of the project itself is out of date, and may hold files that git ignores.
    if any((project / folder / module / "__init__.py").exists() for folder in (".", "src")):
        return
    environments = [mark.parent for mark in sorted(project.glob("*/pyvenv.cfg"))]
    # Under pre-commit, the active environment is ob1bot's own.
    if (active := os.environ.get("VIRTUAL_ENV")) and Path(active) != Path(sys.prefix):
        environments.append(Path(active).resolve())
    for environment in environments:
        for packages in (*environment.glob("lib/*/site-packages"), environment / "Lib/site-packages"):
            yield from ((packages, entry) for entry in (module, f"{module}.py", module.lower()))


DEPENDENCIES = facts.DependencyFacts(
    manifests=(
        facts.Manifest(
            ("pyproject.toml",),
            dependencies=TOML.dependencies,
            entries=TOML.entries,
            install_code=TOML.install_code,
            needs_install=True,
            lock_commands={"uv.lock": "uv lock", "poetry.lock": "poetry lock"},
        ),
        facts.Manifest(("setup.py",), entries=_pinned_requirements, install_code=_setup_py_code),
        facts.Manifest(
            ("setup.cfg",),
            dependencies=_setup_cfg_dependencies,
            entries=_pinned_requirements,
            needs_install=True,
        ),
        facts.Manifest(
            ("*requirements*.txt", "*requirements*.in", "requirements/*.txt", "requirements/*.in"),
            needs_install=True,
        ),
        facts.Manifest(("constraints*.txt", "Pipfile"), needs_install=True),
        facts.Manifest(("environment.y*ml",)),
        facts.Manifest(("pixi.toml",), install_code=TOML.install_code),
    ),
    lock_files=(
        "uv.lock",
        "poetry.lock",
        "pdm.lock",
        "Pipfile.lock",
        "pylock.toml",
        "pylock.*.toml",
        "pixi.lock",
    ),
    version_lists=(
        facts.VersionList(r"pyproject\.toml|Pipfile", TOML.versions, pep440),
        facts.VersionList(r"(uv|poetry|pdm)\.lock", toml_lock_versions, pep440),
        facts.VersionList(r"Pipfile\.lock", json_lock_versions, pep440),
        facts.VersionList(
            r".*(requirements|constraints).*\.(txt|in)|setup\.(py|cfg)",
            versions_matching(REQUIREMENT),
            pep440,
        ),
    ),
    toolchain_files=(".python-version",),
    installed_source=(_installed_source,),
)
