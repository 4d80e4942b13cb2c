"""Python: pip, uv and Poetry, pytest and unittest, and the usual linters."""

import os
import re
import shlex
from pathlib import Path

from ob1bot.ecosystems.base import facts
from ob1bot.ecosystems.base.project import CommandPlace
from ob1bot.ecosystems.python.checks import CHECKS
from ob1bot.ecosystems.python.ci import CI, CONSTRAINT_VARIABLES
from ob1bot.ecosystems.python.dependencies import DEPENDENCIES
from ob1bot.ecosystems.python.guards import GUARDS, TOOL_MODULES

_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_LOAD_PROBE = """
export PYTHONPATH="$ob1_probes/python${PYTHONPATH:+:$PYTHONPATH}"
# tox clears the environment. Each of its three formats has its own name for the setting.
for ob1_table in testenv env_run_base tool.tox.env_run_base; do
    export TOX_OVERRIDE="$ob1_table.pass_env+=PYTHONPATH${TOX_OVERRIDE:+;$TOX_OVERRIDE}"
done
"""
_SHIM = """
# A Makefile or a script may have replaced the variable.
case $PYTHONPATH in
*"$probes"*) ;;
*) export PYTHONPATH="$probes/python${PYTHONPATH:+:$PYTHONPATH}" ;;
esac
"""


def _keep_probe_on_path(command: str, probes: str) -> str:
    """A Python that is started by its path meets no shim, which would put the probe back."""
    if shlex.quote(probes) != probes:
        return command
    return re.sub(r"(?<![\w$-])PYTHONPATH=(?=[^\s;&|~])", rf"\g<0>{probes}/python:", command)


def _activate(place: CommandPlace) -> tuple[list[Path], dict[str, str]]:
    """The nearest environment."""
    names = dict.fromkeys([".venv", "venv", *(Path(path).name for path in place.environments)])
    possible = [folder / name for folder in place.folders for name in names]
    for path in possible:
        if str(path) in place.environments or os.path.lexists(place.tree / path / "pyvenv.cfg"):
            variables = {"VIRTUAL_ENV": str(place.seen_at / path)}
            if not place.installing:
                # Otherwise `uv run` builds the project again, for which it needs the network.
                variables["UV_NO_SYNC"] = "1"
            return [path / "bin"], variables
    # `setup` may be about to make them.
    return [path / "bin" for path in possible[:2]], {}


def _base_folders(folder: Path) -> list[Path]:
    """An environment that holds a copy of its Python still needs that Python's library."""
    settings = (line.partition("=") for line in (folder.parent / "pyvenv.cfg").read_text().splitlines())
    return [Path(value.strip()) for key, _, value in settings if key.strip() == "home"]


ECOSYSTEM = facts.Ecosystem(
    checks=CHECKS,
    runners=facts.RunnerFacts(
        files={"python": Path(__file__).with_name("probes")},
        before_command=(_LOAD_PROBE,),
        rewrite_command=(_keep_probe_on_path,),
        shimmed=("python", "python3", "pytest", "coverage", "uv", "poetry"),
        in_shim=(_SHIM,),
    ),
    files=facts.FileFacts(
        source_endings=(".py",),
        generated_names=(r"_pb2(?:_grpc)?\.pyi?",),
        test_names=(r"test_.*\.py|tests\.py|conftest\.py|.*_(tests?|spec)\.py|.*\.ambr",),
        settings_names=(
            r"\.?pytest\.(ini|toml)|tox\.(ini|toml)|noxfile\.py|\.coveragerc",
            r"\.?ruff\.toml|\.flake8|\.?pylintrc|\.isort\.cfg|\.importlinter",
            r"\.?mypy\.ini|pyrightconfig\.json|ty\.toml|pyrefly\.toml",
        ),
        auto_loaded=(r"conftest\.py|(site|user)customize(\.py|/[^/]+)?|[^/]*\.pth|entry_points\.txt",),
        test_setup_names=("conftest.py",),
        caches=(
            "__pycache__",
            "*.pyc",
            "*.pyo",
            ".pytest_cache",
            ".mypy_cache",
            ".ruff_cache",
            ".hypothesis",
            ".testmondata",
            ".coverage",
            ".coverage.*",
        ),
        installed_marks=_ENVIRONMENT_MARKS,
        environment_marks=("pyvenv.cfg",),
        read_only_marks=_ENVIRONMENT_MARKS,
        never_edited=(".venv", "site-packages", "__pycache__", "*.pyc"),
        install_endings=(".egg-info", ".dist-info", "/_version.py"),
        vendor_records={"_vendor": ("vendor.txt",), ".venv": ("pyvenv.cfg",)},
        output_folders=dict.fromkeys(("build", "dist"), ("pyproject.toml", "setup.py")),
        output_endings=(".egg-info", ".tox", ".nox", "htmlcov"),
    ),
    dependencies=DEPENDENCIES,
    guards=GUARDS,
    logs=facts.LogFacts(
        failed_tests=(
            r"(?:\[gw\d+\] \[ *\d+%\] )?(?:FAILED|ERROR) ([^\s:]+\.\w+::.+?|\S+\.py)(?: - .*)?$",  # pytest
            r"([^\s:]+\.py::.+?) (?:FAILED|ERROR)\b",  # pytest -v
            r"(?:FAIL|ERROR): (\w+ \([\w.]+\))",  # unittest
        ),
        test_headings=(r"_{2,} (?:ERROR (?:at \w+ of|collecting) )?(.+?) _{2,}$",),
        end_of_tests=(r"={3,} .* ={3,}$|Ran \d+ test",),
        test_file_endings=("py",),
        library_frames=(r"(?:site|dist)-packages/|/lib(?:64)?/python\d|<frozen ",),
        unformatted=(
            "(?:[Ww]ould reformat:?|reformatted|Fixing) {path}$",
            "ERROR: {path} Imports are incorrectly sorted",
        ),
        lint_rules=("^(unformatted|invalid-syntax):",),
        format_rules=("unformatted",),
        defects=("^[Ww]ould reformat|Imports are incorrectly sorted",),
        check_steps=(r"\b(?:tox|nox|mypy|ruff)\b",),
        unresolvable=("ResolutionImpossible|No matching distribution|No solution found",),
        unbuildable=(
            "subprocess-exited-with-error|Failed to (?:build|download and build)|version solving failed",
        ),
        skipped_environment=(r": exit \d+ \(.*> .*\b(?:install|sync)\b", "^nox > Session .* failed"),
        offline=("network (?:connectivity is|was) disabled",),
        # When pip gives up, it says that the package does not exist.
        last_retries=("retry(total=0",),
        no_index=("(from versions: none)",),
        missing_programs=("^error: Failed to spawn: `([^`]+)`", r"^Command not found: (\S+)"),  # uv, Poetry
        # Only the interpreter itself says this, about the module after `-m`. A failed import has a traceback.
        missing_modules={"Python": rf"^\S*python[\d.]*: No module named ({'|'.join(TOOL_MODULES)})$"},
        missing_tests={"pytest": "^ERROR: file or directory not found: (.+)"},
    ),
    sandbox=facts.SandboxFacts(
        variables={
            # An edit of the same size in the same second would reuse the .pyc.
            "PYTHONDONTWRITEBYTECODE": "1",
            "UV_LINK_MODE": "copy",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        },
        # With no retry at all, pip would not say that the network is the cause.
        offline_variables={"UV_OFFLINE": "1", "PIP_RETRIES": "1"},
        passed_variables=("PYTHONPATH|PYENV_VERSION|UV_PYTHON",),
        certificate_variables=("PIP_CERT",),
        index_variables=(
            "PIP_((EXTRA_)?INDEX_URL|TRUSTED_HOST|FIND_LINKS|NO_INDEX|DEFAULT_TIMEOUT)",
            "UV_((EXTRA_)?INDEX(_URL)?|DEFAULT_INDEX|FIND_LINKS|NATIVE_TLS|SYSTEM_CERTS|PYTHON_INSTALL_MIRROR)",
            "(PIP|UV)_CONSTRAINT|PIP_UPLOADED_PRIOR_TO|UV_EXCLUDE_NEWER|UV_FROZEN",
        ),
        file_variables=("PIP_FIND_LINKS", "UV_FIND_LINKS", *CONSTRAINT_VARIABLES),
        version_managers={"PYENV_ROOT": ".pyenv"},
        prefix_variables=("VIRTUAL_ENV", "CONDA_PREFIX"),
        prefix_marks=_ENVIRONMENT_MARKS,
        base_folders=(_base_folders,),
        private_files=("pip.conf", ".condarc", "condarc", "uv.toml"),
        tools=(".local/share/uv/python/*-*",),
        packages=(".cache/pypoetry/virtualenvs/*", ".local/lib"),
        overlaid=(".cache/uv",),
        setup_only=(".cache/pip",),
        moved_by={".cache/uv": "UV_CACHE_DIR", ".local/share/uv/python": "UV_PYTHON_INSTALL_DIR"},
        index_settings={
            ".config/pip/pip.conf": ("~/.pip/pip.conf", "/etc/pip.conf"),
            ".config/uv/uv.toml": ("/etc/uv/uv.toml",),
        },
        index_keys=(
            "(extra-)?index(-url)?|url|name|default|explicit|find-links|trusted-host|cert|native-tls",
        ),
    ),
    copies=facts.CopyFacts(
        activate=(_activate,),
        holds_paths=(r"site-packages/([^/]+\.(pth|egg-link)|_[^/]+\.py|[^/]+/direct_url\.json)|pyvenv\.cfg",),
        not_on_runner=("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "UV_PYTHON", "PYENV_VERSION"),
        # What the job installs is compiled once, for all copies.
        not_while_recording=("PYTHONDONTWRITEBYTECODE",),
        # uv would refuse to make the environment that the step left.
        rerun_variables={"UV_VENV_CLEAR": "1"},
        offline_variables={"PIP_NO_INDEX": "1"},
    ),
    ci=CI,
)
