"""Files with several purposes, of which only the parts that configure checks are protected."""

import re
from collections.abc import Callable, Set
from itertools import pairwise
from posixpath import basename
from typing import Any

from ob1bot.checks.scripts import MAKEFILES, make_rules, without_rules
from ob1bot.ecosystems import ALL
from ob1bot.ecosystems.base.manifests import CHECK_NAME
from ob1bot.fix.guards.changes import text
from ob1bot.git.patch import FileChange

_CHECKER = re.compile(rf"(?<![\w.-])({'|'.join(ALL.guards.check_tools)})(?!\S)")
_MAKE_VARIABLE = re.compile(r"\$[({](\w+)")
_REACHES_EVERY_RECIPE = re.compile(
    r"((un)?export|-?include|override|ifn?(eq|def)|else|endif|define|\.?SHELL\w*|MAKEFLAGS|PATH)\b"
)
_CONFLICT_MARKER = re.compile(r"(?m)^[<>|]{7} .*")


def breaks_syntax(change: FileChange) -> str | None:
    try:
        if read := _reader(basename(change.path)):
            read(text(change.after), set())
    except (ValueError, RecursionError):
        return f"breaks the syntax of {change.path}"
    return None


def changed_section(change: FileChange, used: Set[str]) -> str | None:
    """The protected part that differs. `used` names the targets or scripts that the checks run."""
    read = _reader(basename(change.path))
    if read is None:
        return None
    before, after = text(change.before), text(change.after)
    try:
        new = read(after, used)
    except (ValueError, RecursionError):
        return "the syntax"
    try:
        old = read(before, used)
    except (ValueError, RecursionError):
        return _changed_in_repair(before, after, new)
    return next((key for key in sorted(old.keys() | new.keys()) if old.get(key) != new.get(key)), None)


def _changed_in_repair(broken: str, repaired: str, protected: dict[str, Any]) -> str | None:
    """Repairing a file's syntax is a fix, as long as no protected word is new or moved, and none is lost."""
    broken = _CONFLICT_MARKER.sub("", broken)
    known = _words(broken)
    # `true` may stand elsewhere in the file, and yet be new after this key.
    new_pairs = _word_pairs(repaired) - _word_pairs(broken)
    for key, value in protected.items():
        part = f"{key} {value}"
        if value != "" and (_words(part) - known or _word_pairs(part) & new_pairs):
            return key
    # Which part a lost word belonged to cannot be read from a broken file.
    return "more than the syntax" if known - _words(repaired) else None


def _words(source: str) -> set[str]:
    return set(re.findall(r"\w+", source.lower()))


def _word_pairs(source: str) -> set[tuple[str, str]]:
    return set(pairwise(re.findall(r"\w+", source.lower())))


def _reader(name: str) -> Callable[[str, Set[str]], dict[str, Any]] | None:
    if name in MAKEFILES or name.endswith(".mk"):
        return _make_parts
    readers = ALL.guards.check_settings.items()
    return next((read for names, read in readers if re.fullmatch(names, name)), None)


def _make_parts(source: str, used: Set[str]) -> dict[str, Any]:
    """The checks' targets, the variables that they use, and the lines that reach every recipe."""
    rules = {
        target: body
        for target, body in make_rules(source).items()
        if target in used or re.fullmatch(rf"{CHECK_NAME}|\.IGNORE|\.ONESHELL|\.DEFAULT", target)
    }
    parts: dict[str, Any] = {f"the target `{target}`": body for target, body in rules.items()}
    if not rules and not used:
        return parts
    settings = [line.strip() for line in without_rules(source).split("\n")]
    # Compiler flags and lists of sources are the build's business, and a fix may need them.
    checking = {
        target: body
        for target, body in rules.items()
        if re.fullmatch(CHECK_NAME, target) or (target in used and _CHECKER.search(body))
    }
    for variable in _make_variables(checking, settings):
        parts[f"the variable `{variable}`"] = _assignments(variable, settings)
    parts["a setting for every target"] = list(filter(_REACHES_EVERY_RECIPE.match, settings))
    return parts


def _make_variables(rules: dict[str, str], settings: list[str]) -> list[str]:
    """Those that the rules' recipes use, also through others, and those that list one of the rules."""
    variables: list[str] = []
    for body in rules.values():
        prerequisites, _, recipe = body.partition("\n")
        variables += _MAKE_VARIABLE.findall(recipe)
        for name in _MAKE_VARIABLE.findall(prerequisites):
            if rules.keys() & re.split(r"[\s=]", " ".join(_assignments(name, settings))):
                variables.append(name)
    # The list grows while it is read.
    for variable in variables:
        variables += set(_MAKE_VARIABLE.findall("".join(_assignments(variable, settings)))) - set(variables)
    return variables


def _assignments(variable: str, settings: list[str]) -> list[str]:
    return [line for line in settings if re.match(rf"{variable}\s*[:?+!]*=", line)]
