"""What must hold for every ecosystem, also a new one."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import ob1bot
from ob1bot.checks.probes import ENTER_SCRIPT, SHIM_SCRIPT
from ob1bot.ecosystems import ALL
from tests.support.tools import need

SCRIPTS = {"enter": ENTER_SCRIPT, "shim": SHIM_SCRIPT, **ALL.ci.replacements, **ALL.ci.fallbacks}


@pytest.mark.parametrize("name", SCRIPTS)
def test_their_shell_code_passes_shellcheck(name):
    checked = subprocess.run([need("shellcheck"), "-"], input=SCRIPTS[name], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout


def test_ecosystems_that_share_a_key_add_up():
    assert {"Cargo.toml", "pom.xml"} <= set(ALL.files.output_folders["target"])


def test_a_hook_imports_nothing_heavy_through_them():
    heavy = {"packaging", "pydantic", "xml", "configparser", "yaml"}
    code = f"import sys, ob1bot.ecosystems; print(sorted({heavy} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


TOOLS = re.compile(
    r"(?<![a-z])(pytest|unittest|conftest|ruff|mypy|pip|uv|tox|poetry|pyenv|pyvenv|npm|pnpm|yarn|node_modules"
    r"|eslint|prettier|jest|vitest|cargo|clippy|rustup|gradle|maven|rspec|rubocop|pre-commit)(?![a-z\d])",
    re.IGNORECASE,
)


@pytest.mark.parametrize("package", ["checks", "ci", "fix", "sandbox", "workspace"])
def test_the_code_that_asks_them_names_no_tool(package):
    for file in Path(ob1bot.__file__).with_name(package).rglob("*.py"):
        tree = ast.parse(file.read_text(encoding="utf-8"))
        docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        texts = [it.value for it in ast.walk(tree) if isinstance(it, ast.Constant) and it not in docstrings]
        assert not [text for text in texts if TOOLS.search(str(text))], file
