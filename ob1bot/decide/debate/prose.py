"""Finds the choice of a debater who gave no ballot, where its words allow no other reading."""

import re
from collections.abc import Sequence

from ob1bot.decide.debate.ballot import named_option
from ob1bot.decide.result import WRITE_IN, Option
from ob1bot.decide.text import comparable, plain

_DECLARATION = re.compile(
    r"""(?:\bI(?:'ll|'m|[ ]will|[ ]am)?[ ](?:(?:still|now|therefore|firmly)[ ])?
           (?:choose|pick|select|recommend|vote(?:[ ]for)?|voting[ ]for|(?:go|going|stay|staying)[ ]with)
         | \bmy[ ](?:final[ ])?(?:choice|vote|pick|answer|recommendation)(?:[ ]is:?|[ ]remains|[ ]goes[ ]to|:)
         | ^(?:final[ ])?(?:choice|choice_id|vote|answer|decision):
       )[ ](.+)""",
    re.IGNORECASE | re.VERBOSE,
)
_HEDGE = re.compile(
    r"\b(?:if|unless|whether|either|or|maybe|perhaps|might|should|would|suppose|until)\b|\?", re.IGNORECASE
)
_DENIAL = re.compile(r"\b(?:not|never|cannot|say|says|said)\b|n't\b|\"", re.IGNORECASE)
_REASON = re.compile(r" (?:because|since|as|for|over|given|which|with|despite)\b|[,;:]| - | \(")
# Before the name of another option, these may limit the choice: "A for large teams, but here B".
_LIMIT = re.compile(r"\b(?:for|but|however|yet|whereas|otherwise|except)\b", re.IGNORECASE)
_ANOTHER = re.compile(r"\b(?:and|then|also|actually|no|rather|instead),? (?:[Oo]ption )?[A-Z]\b(?<!\bI)")
_RETRACTION = re.compile(r"\b(?:on (?:second thought|reflection)|changed? my mind|wait,|actually,)", re.I)


def choice_in_prose(argument: str, offered: Sequence[Option]) -> str | None:
    """The option that every declaration names, if none is hedged or taken back."""
    options = [option for option in offered if option.id != WRITE_IN]
    text = re.sub(r"[*`#]", "", plain(argument))
    lines = [" ".join(line.split()) for line in text.split("\n") if not line.lstrip().startswith(">")]
    sentences = [sentence for line in lines for sentence in re.split(r"(?<=[.!?]) ", line) if sentence]
    if len(sentences) == 1 and (alone := _only_meaning(sentences[0], options)):
        return alone
    declared: set[str | None] = set()
    for number, sentence in enumerate(sentences, 1):
        if found := _DECLARATION.search(sentence):
            choice = _declared(sentence[: found.start()], found[1], options)
            limit = _LIMIT.search(found[1])
            beyond = " ".join([found[1][limit.end() :], *sentences[number:]]) if limit else ""
            is_limited = any(_mentions(beyond, option) for option in options if option.id != choice)
            declared.add(None if is_limited else choice)
        elif declared and _RETRACTION.search(sentence):
            return None
    return declared.pop() if len(declared) == 1 else None


def _declared(before: str, rest: str, options: Sequence[Option]) -> str | None:
    if _HEDGE.search(before) or _DENIAL.search(before):
        return None
    if whole := _only_meaning(rest, options):
        return whole
    if any(pattern.search(rest) for pattern in (_HEDGE, _ANOTHER, _DECLARATION)):
        return None
    return _only_meaning(_REASON.split(rest, maxsplit=1)[0], options)


def _mentions(text: str, option: Option) -> bool:
    return option.id in re.findall(r"\w+", text) or comparable(option.text) in comparable(text)


def _only_meaning(phrase: str, options: Sequence[Option]) -> str | None:
    phrase = phrase.strip(" .!\"'")
    # The language C may be option A, beside an option C.
    meanings = {option.id for option in options if named_option(phrase, [option])}
    return meanings.pop() if len(meanings) == 1 else None
