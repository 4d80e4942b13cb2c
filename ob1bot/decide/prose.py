"""Finds a debater's choice in its prose, where nobody could read it another way."""

import re
from collections.abc import Sequence

from ob1bot.decide.ballot import named_option
from ob1bot.decide.result import WRITE_IN, Option
from ob1bot.decide.text import plain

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
# "For its speed" gives a reason, and "for large teams" a condition.
_REASON = re.compile(r" (?:because|since|as|for (?:its|their)|over|given|which|with|despite)\b|[,;:]| - | \(")
_CONTRAST = re.compile(r"\b(?:but|however|yet|whereas|otherwise|except)\b", re.IGNORECASE)
_ANOTHER = re.compile(r"\b(?:and|then|also|actually|no|rather|instead),? (?:[Oo]ption )?[A-Z]\b(?<!\bI)")
_RETRACTION = re.compile(r"\b(?:on (?:second thought|reflection)|changed? my mind|wait,|actually,)", re.I)


def choice_in_prose(argument: str, offered: Sequence[Option]) -> str | None:
    """The option that every declaration names, if none is hedged or taken back."""
    options = [option for option in offered if option.id != WRITE_IN]
    text = re.sub(r"[*`#]", "", plain(argument))
    lines = [" ".join(line.split()) for line in text.split("\n") if not line.lstrip().startswith(">")]
    sentences = [sentence for line in lines for sentence in re.split(r"(?<=[.!?]) ", line) if sentence]
    if len(sentences) == 1 and (alone := _named(sentences[0], options)):
        return alone
    declared: set[str | None] = set()
    for sentence in sentences:
        if found := _DECLARATION.search(sentence):
            declared.add(_declared(sentence[: found.start()], found[1], options))
        elif declared and _RETRACTION.search(sentence):
            return None
    return declared.pop() if len(declared) == 1 else None


def _declared(before: str, rest: str, options: Sequence[Option]) -> str | None:
    if _HEDGE.search(before) or _DENIAL.search(before):
        return None
    if whole := _named(rest, options):
        return whole
    if any(doubt.search(rest) for doubt in (_HEDGE, _CONTRAST, _ANOTHER, _DECLARATION)):
        return None
    return _named(_REASON.split(rest, maxsplit=1)[0], options)


def _named(phrase: str, options: Sequence[Option]) -> str | None:
    phrase = phrase.strip(" .!\"'")
    # The language C may be option A, beside an option C.
    meanings = {option.id for option in options if named_option(phrase, [option])}
    return meanings.pop() if len(meanings) == 1 else None
