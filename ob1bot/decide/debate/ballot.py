"""Reads a debater's answer. The choice must be exact; any other part that is wrong is left out."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from typing import Annotated

from pydantic import BeforeValidator, ConfigDict

from ob1bot.core.result import Value
from ob1bot.decide.prompting import array, object_of, one_of, string, with_schema
from ob1bot.decide.result import DISSENT, WRITE_IN, Ballot, Option, ProposedOption
from ob1bot.decide.text import comparable, identity, shortened, tidy, unless_placeholder
from ob1bot.models.answers import parse_answer

MAX_SUMMARY_CHARS = 700
MAX_NAME_CHARS = 120
# Each name is compared with every option.
_MOST_NAMED = 200
_BEGIN_LINE = re.compile(r"^[^\w\n]{0,20}BEGIN\\?_MBOD\\?_JSON[^\w\n{]{0,20}$", re.MULTILINE)
_BEGIN_IN_LINE = re.compile(r"BEGIN_MBOD_JSON(?=[^\w{]{0,20}(?:json\s{0,9})?\{)")
_END_LINE = re.compile(r"^[^\w\n}]{0,20}END\\?_MBOD\\?_JSON[^\w\n]{0,20}$", re.MULTILINE)
_BARE_JSON = re.compile(r'(?:```(?:json)?\s{0,9})?\{\s{0,99}"')
_LABELLED = re.compile(r"(?:option )?\(?(\w+)(?:\)|[:.]| -| (?=\()|$) ?(.*)")


class ContradictionError(ValueError):
    """The ballot can be read, but its scores favour another option than its choice."""


class ChoiceForm(Value):
    model_config = ConfigDict(extra="allow")
    choice_id: str


class ProposalForm(Value):
    model_config = ConfigDict(extra="allow")
    proposal_name: str


def _number(value: object) -> float | None:
    if isinstance(value, int | float | str) and not isinstance(value, bool):
        with contextlib.suppress(ValueError, OverflowError):
            return float(value)
    return None


def _text(value: object) -> str:
    return shortened(unless_placeholder(tidy(value)), MAX_SUMMARY_CHARS) if isinstance(value, str) else ""


def _strings(value: object) -> list[str]:
    items = value[:_MOST_NAMED] if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, str)]


def _mapping(value: object) -> dict[object, object]:
    return dict(list(value.items())[:_MOST_NAMED]) if isinstance(value, dict) else {}


_Number = Annotated[float | None, BeforeValidator(_number)]
_Text = Annotated[str, BeforeValidator(_text)]
_Strings = Annotated[list[str], BeforeValidator(_strings)]


class _Stated(Value):
    """What an answer may hold beside its choice. A value of the wrong type reads as missing."""

    confidence: _Number = None
    reasoning_summary: _Text = ""
    scores: Annotated[dict[str, _Number], BeforeValidator(_mapping)] = {}
    can_accept: _Strings = []
    should_eliminate: _Strings = []
    proposal_name: _Text = ""
    proposal_summary: _Text = ""
    key_tradeoffs: _Strings = []
    biggest_risk: _Text = ""
    would_change_mind_if: _Text = ""


def repair_form(offered: Sequence[Option]) -> type[Value]:
    """For asking again, as JSON alone. A round that offers nothing asks for proposals."""
    stance = {"confidence": {"enum": [tenth / 10 for tenth in range(11)]}, "reasoning_summary": string(400)}
    proposal = {"proposal_name": string(80), "proposal_summary": string(400)}
    if not offered:
        schema = object_of(
            **proposal,
            **stance,
            key_tradeoffs=array(string(150), 3),
            biggest_risk=string(200),
            would_change_mind_if=string(200),
        )
        return with_schema(ProposalForm, schema)
    ids = [option.id for option in offered]
    scored = [option for option in ids if option not in (WRITE_IN, DISSENT)]
    score = {"type": "integer", "minimum": 1, "maximum": 10}
    schema = object_of(
        choice_id=one_of(ids),
        **(proposal if WRITE_IN in ids else {}),
        **stance,
        scores=object_of(**dict.fromkeys(scored, score)),
        can_accept=array(one_of(scored), len(scored)),
        should_eliminate=array(one_of(scored), len(scored)),
    )
    return with_schema(ChoiceForm, schema)


def split_answer(text: str) -> tuple[str, str]:
    """The argument, and the text that should hold the JSON: the last marked block, else everything."""
    text = tidy(text)
    begins = list(_BEGIN_LINE.finditer(text)) or list(_BEGIN_IN_LINE.finditer(text))
    if not begins:
        bare = _BARE_JSON.search(text)
        return text[: bare.start() if bare else None].strip(), text
    block, *after = _END_LINE.split(text[begins[-1].end() :], maxsplit=1)
    before = text[: begins[0].start()].rstrip().removesuffix("```json")
    return "\n\n".join([before, *after]).strip().removesuffix("```").strip(), block


def read_ballot(text: str, offered: Sequence[Option], *, consistent: bool = True) -> Ballot:
    """The ballot in an answer. ValueError says why there is none."""
    argument, block = split_answer(text)
    form: type[Value] = ChoiceForm if offered else ProposalForm
    answer = parse_answer(block, form)
    stated = _Stated.model_validate(answer.model_dump())
    choice = named_option(answer.choice_id, offered) if isinstance(answer, ChoiceForm) else WRITE_IN
    if choice is None:
        raise ValueError(f"choice_id must be exactly one of {', '.join(option.id for option in offered)}")
    proposal = _proposal(stated) if choice == WRITE_IN else None
    scored = [option for option in offered if option.id != WRITE_IN]
    # Writing in what is already on the list is a vote for it.
    if proposal and (listed := _with_text(proposal.name, scored)):
        choice, proposal = listed, None
    # A 0 is off the scale and is left out of the averages, but it says plainly what the debater thinks.
    if consistent and (fault := contradiction(choice, _scores(stated, scored, lowest=0))):
        raise ContradictionError(fault)
    return Ballot(
        choice_id=choice,
        confidence=stated.confidence if 0 <= (stated.confidence or 0) <= 1 else None,
        reasoning_summary=stated.reasoning_summary or _text(argument),
        scores=_scores(stated, scored, lowest=1),
        can_accept=_named_options(stated.can_accept, scored),
        should_eliminate=_named_options(stated.should_eliminate, scored),
        proposal=proposal,
    )


def contradiction(choice: str, scores: Mapping[str, float]) -> str | None:
    best = max(scores, key=scores.__getitem__, default=choice)
    if choice not in scores or scores[choice] >= scores[best]:
        return None
    return (
        f"you chose {choice} but scored it {scores[choice]:g}, below {best} with {scores[best]:g}. "
        "10 is the best score, and no option may score above your choice"
    )


def named_option(name: str, options: Sequence[Option]) -> str | None:
    """The ID meant by "B", "option b", "B: its text" or the text alone."""
    labelled = _LABELLED.fullmatch(re.sub(r"^(no|write)[ -](decision|in)$", r"\1_\2", comparable(name)))
    for option in options:
        if labelled and labelled[1] == option.id.lower():
            text = comparable(option.text)
            # Beside "userID", only its exact spelling names "userId".
            has_twin = any(other is not option and comparable(other.text) == text for other in options)
            is_named = labelled[2] in (text, f"({text})") and (not has_twin or option.text in name)
            if is_named or not labelled[2]:
                return option.id
    return _with_text(name, options)


def _with_text(text: str, options: Sequence[Option]) -> str | None:
    matches = [option for option in options if comparable(option.text) == comparable(text)]
    if len(matches) > 1:
        matches = [option for option in matches if identity(option.text) == identity(text)]
    return matches[0].id if len(matches) == 1 else None


def _proposal(stated: _Stated) -> ProposedOption:
    if not stated.proposal_name or not stated.proposal_summary:
        raise ValueError("a proposal needs a proposal_name and a proposal_summary")
    tradeoffs = [shortened(_text(item), 300) for item in stated.key_tradeoffs[:5]]
    return ProposedOption(
        name=shortened(stated.proposal_name, MAX_NAME_CHARS),
        summary=stated.proposal_summary,
        key_tradeoffs=[text for text in tradeoffs if text],
        biggest_risk=stated.biggest_risk,
        would_change_mind_if=stated.would_change_mind_if,
    )


def _scores(stated: _Stated, options: Sequence[Option], *, lowest: int) -> dict[str, float]:
    named = ((named_option(name, options), score) for name, score in stated.scores.items())
    return {
        option: score for option, score in named if option and score is not None and lowest <= score <= 10
    }


def _named_options(names: Sequence[str], options: Sequence[Option]) -> list[str]:
    named = {named_option(name, options) for name in names}
    return [option.id for option in options if option.id in named]
