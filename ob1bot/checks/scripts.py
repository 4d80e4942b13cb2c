"""Follows a check's command into the Make targets, package scripts and shell scripts that it runs."""

from collections.abc import Iterator
from functools import partial
from posixpath import dirname, join, normpath

from ob1bot.core.compat import re
from ob1bot.ecosystems import ALL
from ob1bot.ecosystems.base.facts import Script
from ob1bot.git.files import Files, text_of

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_MOST_STEPS = 200
_LONGEST_PATH = 255
_RULE = re.compile(r"^([^\s:=#][^:=#\n]*)::?(?![:=])(.*(?:\n(?:\t.*|#.*|(?=\n)))*)", re.M)
_VARIABLE = re.compile(r"^(?:export )?(\w+)\s*[:?]*=[ \t]*(.*)", re.M)
_AFTER_RUN_PREFIX = "|".join(f"(?<={program}[ ])" for program in ALL.checks.run_prefixes)
_PREFIXES = "|".join(ALL.checks.command_prefixes)
_INTERPRETERS = "|".join(ALL.checks.interpreters)
_RUNS_FILE = re.compile(
    rf"""# Where a command starts.
        (?: (?:{_AFTER_RUN_PREFIX}) run\ (?:(?:--(?:group|extra|with\S*|python|env-file)\ \S+
            |--\S+)\ +){{1,9}}+
          | ^ | [;&|(`] | \b(?:then|do|exec|run)[ ] )
        # What only passes it on.
        [\s@-]* (?:(?:\w+=\S*|env|time|nice|xvfb-run|timeout\ +\d\S*|{_PREFIXES})\ +)*+
        # An interpreter and its options.
        (?: (?:\S*/)?(?:(?:ba|z|da)?sh|source|\.|{_INTERPRETERS})\ +
            (?:(?:-(?:[WXr]|[a-z]*o)\ \S+|-[a-bd-ln-zA-Z-]\S*)\ +)*+ (-m\ +)? )?
        ["']?([\w./-]+)""",
    re.MULTILINE | re.VERBOSE,
)
_OWN_FOLDER = re.compile(r'\$\(dirname "?\$\{?(?:0|BASH_SOURCE(?:\[0\])?)\}?"?\)"?')


def make_rules(makefile: str) -> dict[str, str]:
    """Each target's prerequisites and recipe."""
    rules: dict[str, str] = {}
    for targets, body in _RULE.findall(makefile.replace("\\\n", " ")):
        for target in targets.split():
            rules[target] = rules.get(target, "") + re.sub(r"\n(#.*|(?=\n))", "", body).rstrip() + "\n"
    return rules


def without_rules(makefile: str) -> str:
    return _RULE.sub("", makefile.replace("\\\n", " "))


def steps(command: str, cwd: str, files: Files) -> dict[tuple[str, str], str]:
    """The text of all that the command runs, by file and by the target or script in it ("" for all of it)."""
    found: dict[tuple[str, str], str] = {}
    waiting = [(command, cwd)]
    while waiting and len(found) < _MOST_STEPS:
        text, folder = waiting.pop()
        for place in folders_reached(text, folder):
            for path, part, body in _called(text, place, files):
                if (path, part) not in found:
                    found[path, part] = body
                    waiting.append((body, place))
    return found


def folders_reached(script: str, start: str) -> set[str]:
    """The folders from which a script that starts in `start` may name files."""
    moves = re.findall(r"(?:\bcd|\bmake -C|--prefix|--dir) +([\w./-]{1,200})", unquoted(script))
    return {start, *(normpath(join(start, move)) for move in moves)}


def unquoted(script: str) -> str:
    """Not split by shlex, since a quoted word may itself be a command, as after `sh -c`."""
    return script.replace('"', "").replace("'", "")


def expanded(command: str, cwd: str, files: Files) -> str:
    return "\n".join([command, *steps(command, cwd, files).values()])


def _called(text: str, folder: str, files: Files) -> Iterator[Script]:
    for arguments in re.findall(r"(?:\bmake|\$[({]MAKE[)}])(?![\w-])([^\n;&|]*)", text):
        yield from _make_targets(unquoted(arguments).split(), folder, files)
    for called_scripts in ALL.checks.called_scripts:
        yield from called_scripts(text, folder, partial(text_of, files), files.paths)
    for word in _programs(text):
        path = normpath(join(folder, word))
        if len(path) < _LONGEST_PATH and not path.startswith(("/", "..")) and files.read(path) is not None:
            body = text_of(files, path)
            is_shell = path.endswith(".sh") or re.match(r"#!.*sh\b", body)
            script = _OWN_FOLDER.sub(dirname(word) or ".", re.sub(r"(?m)^\s*#.*", "", body))
            yield Script(path, "", script if is_shell else "")


def _programs(text: str) -> Iterator[str]:
    for as_module, word in _RUNS_FILE.findall(text):
        module = word.replace(".", "/")
        yield from (f"{module}.py", f"{module}/__main__.py") if as_module else (word,)


def _make_targets(words: list[str], folder: str, files: Files) -> Iterator[Script]:
    for name in MAKEFILES:
        path = normpath(join(folder, name))
        makefile = text_of(files, path)
        rules, variables = make_rules(makefile), dict(_VARIABLE.findall(makefile))
        default = [target for target in rules if not target.startswith(".")][:1]
        for target in [word for word in words if word in rules] or default:
            needs, _, recipe = _substituted(rules[target], variables).partition("\n")
            needs, _, inline = needs.partition(";")
            first = " ".join(word for word in needs.split() if word in rules)
            makes_first = f"make {first}\n" if first else ""
            yield Script(path, target, f"{makes_first}{inline}\n{recipe}")


def _substituted(rule: str, variables: dict[str, str]) -> str:
    """Three levels deep, and within a bound: variables may refer to one another."""
    for _ in range(3):
        rule = re.sub(r"\$[({](\w+)[)}]", lambda use: variables.get(use[1], use[0])[:500], rule)
    return rule
