"""Finds the options in plain words, as people type them. Each is a piece of the text, never reworded."""

import re
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

from ob1bot.decide.brief.directives import is_directive
from ob1bot.decide.text import first_clause, plain, tidy

_Kind = Literal["labelled", "letter", "number"]
_ITEM = re.compile(
    r"""[ ]{0,40}
    (?: (?:[-*+][ ]{1,9})?\*{0,2}option[ ]\#?(?P<labelled>[a-z]|\d\d?)\*{0,2}[ ]?(?:[:.)]|[ ]-)\*{0,2}[ ]
      | (?:[-*+][ ]{1,9})?\(?(?P<letter>[a-z])[.):][ ]
      | \(?(?P<number>\d\d?)(?:[.:][ ]|[ ]-[ ]|\))
      | [-*+][ ] | [•◦▪‣·●☐] | (?=\[[ x]\][ ])
    )[ ]*(?:\[[ x]?\][ ]+)?(?=\S)""",
    re.IGNORECASE | re.VERBOSE,
)
_NAMES_OPTIONS = re.compile(
    r"\b(?:options?|choices|alternatives|candidates|one of(?: these| the following)?|between(?: these)?"
    r"|(?:choose|pick)(?: one| from)?)(?: are)?(?: \([^)]{0,60}\))?[ :.*]*$",
    re.IGNORECASE,
)
_NAMES_SOMETHING_ELSE = re.compile(
    r"\b(?:criteri(?:a|on)|constraints?|requirements?|context|background|goals?|notes?|facts|preferences"
    r"|priorities|pros|cons|steps|must|needs?|matters?|about|personalities|debaters|models)[ :*]*$",
    re.IGNORECASE,
)
_ASKS_WHICH = re.compile(r"\bwhich\b[^.?]{0,200}\?[ *]*$", re.IGNORECASE)
_REQUIREMENT = re.compile(
    r"^(?:\S+ ){0,4}(?:must|should|shall|(?:has|have|needs?|ought) to|cannot|can't|mustn't|shouldn't)\b"
    r"|^(?:(?:it|we|I|they) )?(?:needs?|requires?)\b"
    r"|^(?:it|we|I|they|there|this|(?:our|my|the)(?: \w+){1,3})"
    r"(?:'s|'re|'ve|'m| (?:\w+ )?(?:is|are|am|has|have|wants?|expects?|don't|doesn't|already))\b",
    re.IGNORECASE,
)
_IN_LINE = re.compile(r"(?<![^ ])\(?([a-z]|\d)\) ", re.IGNORECASE)
_OPEN_END = re.compile(
    r"(?:or )?(?:other|others|(?:something|anything) else|write[ -]in)(?: \([^)]*\))?[.?…]*", re.IGNORECASE
)
_QUESTION = re.compile(
    r"(?:^|(?<=[.!?:] )(?<!vs\. ))((?:[^.!?:\n]|[.:](?=\S)|(?<= vs)\.){1,300})\?", re.MULTILINE
)
_OPENING = re.compile(
    r"(?:(?:should|shall|do) (?:we|I) )?(?:use|pick|choose|adopt|go with) |which is better, ", re.IGNORECASE
)
_BETWEEN = re.compile(r",? (?:or|vs\.?|versus) |, ", re.IGNORECASE)
# With one of these, it takes a reader to tell where an alternative begins or ends.
_GRAMMAR = re.compile(
    r"(?<![\w-])(?:should|shall|can|could|would|will|do|does|is|are|be|we|I|you|it|our|which|what|how|why|when"
    r"|where|who|for|in|on|at|to|of|by|with|from|as|if|and|but|so|not|both|either|here|now|then|this|that)(?![\w-])",
    re.IGNORECASE,
)
# Nobody wraps at fewer columns than this.
_FULL_LINE = 50
_UNFINISHED = re.compile(
    r"(?:[,(/&-]|\b(?:an?|the|and|or|but|to|of|in|on|at|by|for|from|with|into|behind|via|than|as|our|vs\.?))$"
)


@dataclass(frozen=True)
class FoundOptions:
    options: list[str] = field(default_factory=list)
    # False for a list that could as well hold facts or requirements.
    certain: bool = False
    # The list ended with "something else".
    open_ended: bool = False
    # The text without the list's lines.
    rest: str = ""
    # Only its position or its letters suggest that the list holds options.
    is_implied: bool = False
    # The items of such a list that state a need or a fact, and so are no options.
    requirements: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Item:
    """A line that starts an item of a list."""

    text: str
    # None for a bullet.
    kind: _Kind | None
    # Whether its label is a later one than "A" or "1".
    is_later: bool


@dataclass
class _List:
    heading: str
    indent: int
    kind: _Kind | None
    items: list[str] = field(default_factory=list)
    # The indexes of the lines that it takes up.
    lines: set[int] = field(default_factory=set)


def find_options(text: str) -> FoundOptions:
    lines = _unwrapped(_own_lines(tidy(text)))
    whole = "\n".join(lines)
    lists = [found for found in _lists(lines) if not _NAMES_SOMETHING_ELSE.search(found.heading)]
    named = [found for found in lists if found.kind == "labelled" or _NAMES_OPTIONS.search(found.heading)]
    lists = [found for found in lists if len(found.items) > 1]
    implied = [found for found in lists if found.kind == "letter" or _ASKS_WHICH.search(found.heading)]
    if not named and not implied:
        # Beside a list, options in a sentence may be only the headline of longer ones.
        if lettered := _lettered_in_a_line(lines):
            found = _found(lettered, whole, certain=not lists)
            return found if " or " in plain(whole) else _without_requirements(found)
        if alternatives := _alternatives(whole):
            return _found(alternatives, whole, certain=not lists)
    candidates = named or implied or lists
    if len(candidates) != 1:
        return FoundOptions(rest=whole)
    rest = "\n".join(line for index, line in enumerate(lines) if index not in candidates[0].lines)
    found = _found(candidates[0].items, rest, certain=bool(named or implied))
    return found if named else _without_requirements(replace(found, is_implied=bool(implied)))


def _found(items: list[str], rest: str, *, certain: bool) -> FoundOptions:
    options = [item for item in items if not _OPEN_END.fullmatch(plain(item))]
    return FoundOptions(options, certain=certain, open_ended=len(options) < len(items), rest=rest.strip())


def _without_requirements(found: FoundOptions) -> FoundOptions:
    """Beside "it must be durable", it takes a reader to tell whether any item is an option."""
    stated = [item for item in found.options if _REQUIREMENT.search(first_clause(item))]
    return FoundOptions(rest=found.rest, requirements=stated) if stated else found


def _own_lines(text: str) -> list[str]:
    """The lines, with quotations and code blocks left blank."""
    lines, fenced = [], False
    for line in text.split("\n"):
        bare = line.replace(" ", "")
        is_fence = bare.startswith(("```", "~~~")) and "`" not in bare[3:]
        is_rule = len(bare) >= 3 and not bare.strip("-*_")
        fenced ^= is_fence
        skipped = fenced or is_fence or is_rule or line.lstrip().startswith(">")
        lines.append("" if skipped else line.rstrip())
    return lines


def _item(line: str) -> _Item | None:
    if not (start := _ITEM.match(plain(line))):
        return None
    kind = next((kind for kind in get_args(_Kind) if start[kind]), None)
    is_later = kind is not None and start[kind].lower() not in ("a", "0", "1")
    return _Item(line[start.end() :], kind, is_later)


def _unwrapped(lines: list[str]) -> list[str]:
    """Joins the lines that an editor or a mail program has broken, so that no option is cut short.

    Indented lines are left as they are: the indent says what they belong to.
    """
    is_item = [bool(_item(line)) for line in lines]
    before_item = [False] * (len(lines) + 1)
    for index in reversed(range(len(lines))):
        before_item[index] = bool(lines[index]) and (is_item[index] or before_item[index + 1])
    joined: list[str] = []
    previous, in_item = "", False
    for index, line in enumerate(lines):
        is_indented = plain(line).startswith("  ") or line.startswith("\t")
        may_join = previous and line and not (is_indented or is_item[index] or _stands_alone(line))
        if may_join and _continues(plain(previous), plain(line).strip(), in_item, before_item[index]):
            joined[-1] += f" {line.strip()}"
        else:
            joined.append(line)
            in_item = bool(line) and (is_item[index] or (in_item and is_indented))
        previous = line
    return joined


def _stands_alone(line: str) -> bool:
    """A heading or a directive about the debate is never the rest of the line before it."""
    shape = plain(line).strip()
    names_a_list = _NAMES_OPTIONS.search(shape[-300:]) or _NAMES_SOMETHING_ELSE.search(shape[-300:])
    is_title = bool(names_a_list) and shape[0].isupper() and len(shape.split()) <= 3
    return is_title or shape.startswith("#") or shape.rstrip("*").endswith(":") or is_directive(shape)


def _continues(previous: str, line: str, in_item: bool, before_item: bool) -> bool:
    if previous.startswith("#") or previous.rstrip("* ").endswith((":", "?")):
        return False
    if _UNFINISHED.search(previous[-20:]) or (in_item and not line[0].isupper()):
        return True
    is_full, is_closed = len(previous) >= _FULL_LINE, previous.endswith((".", "!"))
    if in_item and before_item:
        # Between two items, only a whole sentence after a short item is a remark of its own.
        return is_full or not line.endswith((".", "!", "?"))
    return not is_closed and (is_full or not line[0].isupper())


def _lists(lines: list[str]) -> list[_List]:
    lists: list[_List] = []
    current, heading, wraps = None, "", False
    for index, line in enumerate(lines):
        shape = plain(line)
        indent = len(shape) - len(shape.lstrip()) + line.startswith("\t")
        item = _item(line)
        if not line:
            wraps = False
        elif current and indent > current.indent + 1:
            # A wrapped line is part of its item. A nested list or a paragraph only describes it.
            wraps = wraps and not item
            if wraps:
                current.items[-1] += f" {line.strip()}"
                current.lines.add(index)
        elif item:
            if current is None or current.kind != item.kind:
                current = _resumed(lists, item)
            if current is None:
                current = _List(heading, indent, item.kind)
                lists.append(current)
            current.items.append(item.text)
            current.lines.add(index)
            heading, wraps = "", True
        else:
            current, heading = None, shape[-300:]
    return lists


def _resumed(lists: list[_List], item: _Item) -> _List | None:
    """The list that "B." or "2." goes on with, after a paragraph or bullets about the item before."""
    return next((found for found in reversed(lists) if item.is_later and found.kind == item.kind), None)


def _lettered_in_a_line(lines: list[str]) -> list[str]:
    """The pieces of "(a) this, (b) that or (c) the other", where they end the line."""
    found = []
    for line in lines:
        marks = list(_IN_LINE.finditer(plain(line)))
        labels = "".join(mark[1] for mark in marks).lower()
        if len(marks) < 2 or not ("abcdefghi".startswith(labels) or "123456789".startswith(labels)):
            continue
        lead = plain(line[: marks[0].start()]).strip()
        if not (_NAMES_OPTIONS.search(lead) or _ASKS_WHICH.search(lead) or " or " in plain(line)):
            continue
        ends = [*(mark.start() for mark in marks[1:]), len(line)]
        pieces = [line[mark.end() : end].strip() for mark, end in zip(marks, ends, strict=True)]
        found.append([re.sub(r"[,;]?\sor$|[,;.?]$", "", piece) for piece in pieces])
    return found[0] if len(found) == 1 and not re.search(r"[.?!]\s", found[0][-1]) else []


def _alternatives(text: str) -> list[str]:
    """The names in the text's only question, if it is "X, Y or Z?" and no more."""
    shape = plain(text)
    question = _QUESTION.search(shape) if shape.count("?") == 1 else None
    if not question:
        return []
    # A line above that lists names, and does not end, may be the start of this question.
    if re.search(r", [^\n.!?:]{1,60}\n$", shape[: question.start(1)][-70:]):
        return []
    opening = _OPENING.match(shape, question.start(1))
    start = opening.end() if opening else question.start(1)
    separators = list(_BETWEEN.finditer(shape, start, question.end(1)))
    if not separators or separators[-1][0] == ", ":
        return []
    names = []
    for separator in separators:
        names.append(text[start : separator.start()].strip())
        start = separator.end()
    names.append(text[start : question.end(1)].strip())
    return names if all(map(_is_a_name, names)) and not _shares_words(names, bool(opening)) else []


def _is_a_name(name: str) -> bool:
    balanced = name.count("(") == name.count(")") and not any(plain(name).count(mark) % 2 for mark in '`"')
    return balanced and 1 <= len(name.split()) <= 4 and not _GRAMMAR.search(name)


def _shares_words(names: list[str], after_opening: bool) -> bool:
    """In "Drop Python 3.9 or 3.10?", the longer name may hold words that belong to both."""
    sizes = [len(name.split()) for name in names if not _OPEN_END.fullmatch(name)]
    return len(sizes) > 1 and not after_opening and sizes[0] > min(sizes) == 1
