"""Python functions as text: found by name in a file, or in a small model's loose answer."""

import ast
import re
import textwrap
from collections import defaultdict
from dataclasses import dataclass

from ob1bot.checks.syntax import parse_python

_FIRST_LINE = re.compile(r"([ \t]*)(?:async +)?def +\w+")


@dataclass(frozen=True)
class Definition:
    name: str
    # Its lines are `start` (0-based, the `def` line) up to `end`.
    start: int
    end: int
    source: str

    def replaced_by(self, other: "Definition") -> str:
        """The other's source, indented as this one is."""
        margin = self.source[: len(self.source) - len(self.source.lstrip())]
        return textwrap.indent(textwrap.dedent(other.source), margin)


def functions(source: str) -> list[Definition]:
    """The functions and methods of a module; none if it does not parse."""
    try:
        top = parse_python(source).body
    except (SyntaxError, ValueError, RecursionError):
        return []
    lines = re.split(r"\r\n?|\n", source)
    members = [member for node in top if isinstance(node, ast.ClassDef) for member in node.body]
    return [
        Definition(node.name, node.lineno - 1, end, "\n".join(lines[node.lineno - 1 : end]))
        for node in (*top, *members)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and (end := node.end_lineno)
    ]


def functions_in_answer(answer: str) -> dict[str, list[Definition]]:
    """By name, each function that parses on its own, whatever prose or broken code surrounds it."""
    lines = answer.splitlines()[:2000]
    found = defaultdict(list)
    for start, line in enumerate(lines):
        if opening := _FIRST_LINE.match(line):
            block = "\n".join(lines[start : _block_end(lines, start, len(opening[1]))])
            for each in functions(textwrap.dedent(block)):
                found[each.name].append(each)
    return found


def _block_end(lines: list[str], start: int, margin: int) -> int:
    def is_outside(line: str) -> bool:
        return bool(line.strip()) and len(line) - len(line.lstrip()) <= margin and line.lstrip()[0] != ")"

    return next((at for at in range(start + 1, len(lines)) if is_outside(lines[at])), len(lines))
