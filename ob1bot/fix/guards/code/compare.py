"""Compares a file before and after a patch, in whichever way its language allows."""

import ast
import json
import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from posixpath import basename

import yaml

from ob1bot.checks.syntax import PARSE_ERRORS, Definition, parse_python
from ob1bot.core.compat import tomllib
from ob1bot.ecosystems.node import SCRIPT_ENDINGS
from ob1bot.fix.guards.changes import text
from ob1bot.fix.guards.code import normalize_python, normalize_tokens
from ob1bot.fix.guards.code.imports import (
    ALL_NAMES,
    FOR_EFFECT,
    Import,
    Imports,
    ProjectModules,
    PythonImports,
    take_imports,
)
from ob1bot.fix.guards.code.python_tests import python_units
from ob1bot.fix.guards.code.token_tests import token_units
from ob1bot.fix.guards.code.tokens import flat, has_lexer, nested
from ob1bot.fix.guards.code.units import Unit, inline_form
from ob1bot.git.patch import EXECUTABLE_MODE, FILE_MODE, FileChange, FileState

# A longer file is not taken apart, so a change to it needs judgement.
_MAX_BYTES = 1 << 20
_SHELL_WORD = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s"'\\;&|<>])+|[;&|<>]+|\S""", re.S)
_STANDARD_MODULES = ("std", "core", "java", "org/junit")
_RUNNERS_NAME = re.compile(r"expect|assert|it|test|describe")


class Likeness(Enum):
    SAME = auto()
    # The same, but that a name which could not be loaded now can.
    IMPORTS_FIXED = auto()
    DIFFERENT = auto()


def compare(change: FileChange, modules: ProjectModules) -> Likeness:
    """Whether the file does what it did, apart from its layout, comments, types and unused names."""
    before, after, path = change.before, change.after, change.path
    if not (before and after) or max(len(before.content), len(after.content)) > _MAX_BYTES:
        return Likeness.DIFFERENT
    # Linters ask for a script to be made executable, and for `#!/bin/sh` where it has no first line.
    keeps_mode = before.mode == after.mode == FILE_MODE or after.mode == EXECUTABLE_MODE
    if not keeps_mode or _interpreter(after) not in (_interpreter(before), _interpreter(before) or "sh"):
        return Likeness.DIFFERENT
    try:
        if _is_python(path, before):
            return _compare_python(path, before, after, modules)
        if has_lexer(path):
            return _compare_tokens(path, text(before), text(after), modules)
        if is_shell(path, before):
            is_same = list(_shell_lines(text(before))) == list(_shell_lines(text(after)))
        else:
            is_same = before.content == after.content or _data_is_same(path, text(before), text(after))
    except PARSE_ERRORS:
        return Likeness.DIFFERENT
    return Likeness.SAME if is_same else Likeness.DIFFERENT


def compare_inline_tests(change: FileChange, modules: ProjectModules) -> Likeness:
    """For the tests inside a source file. Their code can be tidied, but not its examples."""
    form = inline_form(change.path)
    before, after = text(change.before), text(change.after)
    if not (form and form.code) or form.examples(before) != form.examples(after):
        return Likeness.DIFFERENT
    old = FileState(" ".join(form.code(before)).encode())
    new = FileState(" ".join(form.code(after)).encode())
    return compare(FileChange(change.path, old, new), modules)


# Grading asks again at each run of a patch.
@lru_cache(maxsize=64)
def units(path: str, state: FileState | None, *, only_tests: bool = False) -> list[Unit] | None:
    """None where the file cannot be taken apart."""
    if state is None:
        return []
    if len(state.content) > _MAX_BYTES:
        return None
    try:
        if _is_python(path, state) and not only_tests:
            return python_units(path, parse_python(state.content))
        if has_lexer(path):
            return token_units(path, nested(path, text(state)), only_tests=only_tests)
    except PARSE_ERRORS:
        pass
    return None


def lost_imports(change: FileChange, modules: ProjectModules) -> tuple[set[str], set[str]]:
    """The tests and the fixtures that a Python file no longer imports. A linter takes them for unused."""
    if not (change.before and change.after and change.path.endswith(".py")):
        return set(), set()
    try:
        old_tree, new_tree = parse_python(change.before.content), parse_python(change.after.content)
        if _import_statements(old_tree) <= _import_statements(new_tree):
            return set(), set()
        old = PythonImports(change.path, normalize_python.normalized(old_tree))
        new = PythonImports(change.path, new_tree)
    except PARSE_ERRORS:
        return set(), set()
    kept = new.origins.keys() | {node.name for node in ast.walk(new_tree) if isinstance(node, Definition)}
    return old.tests(modules) - kept, old.fixtures(modules) - kept


def _import_statements(tree: ast.Module) -> set[str]:
    return {ast.dump(node) for node in ast.walk(tree) if isinstance(node, Import)}


def is_shell(path: str, state: FileState | None) -> bool:
    return path.endswith((".sh", ".bash", ".bats")) or _interpreter(state) == "sh"


def _data_is_same(path: str, before: str, after: str) -> bool:
    if path.endswith((".yml", ".yaml")):
        return _yaml_events(before) == _yaml_events(after)
    if path.endswith((".json", ".toml")):
        parse = json.loads if path.endswith(".json") else tomllib.loads
        # As text, since Python takes 1, 1.0 and true for equal.
        return repr(parse(before)) == repr(parse(after))
    return False


def _yaml_events(source: str) -> list[object]:
    """Events, so that no alias is expanded."""
    events = yaml.parse(source, yaml.SafeLoader)
    return [(type(each), getattr(each, "anchor", None), getattr(each, "value", None)) for each in events]


def _interpreter(state: FileState | None) -> str:
    if not state or not state.content.startswith(b"#!"):
        return ""
    words = state.content[2:200].partition(b"\n")[0].decode(errors="replace").split()
    named = " ".join(word for word in map(basename, words) if word != "env")
    return re.sub(r"^(ba|da)?sh$", "sh", re.sub(r"^python[\d.]*", "python", named))


def _is_python(path: str, state: FileState) -> bool:
    return path.endswith(".py") or _interpreter(state) == "python"


def _compare_python(path: str, before: FileState, after: FileState, modules: ProjectModules) -> Likeness:
    old, new = parse_python(before.content), parse_python(after.content)
    if normalize_python.is_laxer(old, new):
        return Likeness.DIFFERENT
    normalize_python.drop_new_narrowing(old, new)
    old_imports, new_imports = (PythonImports(path, normalize_python.normalized(tree)) for tree in (old, new))
    if ast.dump(old) != ast.dump(new) or not old_imports.keep_meaning_in(new_imports, after.text, modules):
        return Likeness.DIFFERENT
    return _by_imports(old_imports.origins, new_imports.origins)


def _compare_tokens(path: str, before: str, after: str, modules: ProjectModules) -> Likeness:
    old_tree, new_tree = nested(path, before), nested(path, after)
    if normalize_tokens.is_laxer(old_tree, new_tree):
        return Likeness.DIFFERENT
    old, new = take_imports(path, old_tree), take_imports(path, new_tree)
    code = normalize_tokens.normalized(path, new_tree)
    if code != normalize_tokens.normalized(path, old_tree):
        return Likeness.DIFFERENT
    used = set(flat(code)) | {name for name in old | new if name.startswith(FOR_EFFECT)}
    if _adds_risky_import(path, old, new, used) or not modules.keep_meaning(old, new, used):
        return Likeness.DIFFERENT
    return _by_imports(old, new)


def _adds_risky_import(path: str, old: Imports, new: Imports, used: set[str]) -> bool:
    """One that runs code, or that may replace a name which came from the runner or from a wildcard."""
    had_wildcard = any(name.startswith(ALL_NAMES) for name in old)
    for name in new.keys() - old.keys():
        module = new[name].module
        if path.endswith(SCRIPT_ENDINGS) and _RUNNERS_NAME.fullmatch(name) and not new[name].item:
            replaces = name not in module
        else:
            replaces = had_wildcard and name in used and not module.startswith(_STANDARD_MODULES)
        if replaces or name.startswith(FOR_EFFECT):
            return True
    return False


def _by_imports(old: Imports, new: Imports) -> Likeness:
    """For two files whose code is the same."""
    is_same = all(old.get(name) == origin for name, origin in new.items())
    return Likeness.SAME if is_same else Likeness.IMPORTS_FIXED


def _shell_lines(source: str) -> Iterator[list[str]]:
    """Each line's words, without the quotes and guards that ShellCheck asks for."""
    for line in source.replace("\\\n", "").split("\n"):
        line = re.sub(r"`([^`]*)`", r"$(\1)", re.sub(r"^(\s*cd .*?) *\|\| *exit( 1)?$", r"\1", line))
        words = []
        for word in _SHELL_WORD.findall(re.sub(r'"(\$[\w@]+|\$\{\w+\})"', r"\1", line)):
            if word.startswith("#"):
                break
            words.append(word)
        if words:
            yield words
