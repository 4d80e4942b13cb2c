import contextlib
import json
import re

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ob1bot.decide.debate.ballot import read_ballot, repair_form, split_answer
from ob1bot.decide.debate.prose import choice_in_prose
from ob1bot.decide.result import Option, special_option
from ob1bot.decide.text import unless_placeholder
from tests.support.debates import marked, propose, vote
from tests.support.tools import CHECKOUT

OPTIONS = [Option(id="A", text="Postgres"), Option(id="B", text="SQLite")]
OFFERED = [*OPTIONS, special_option("NO_DECISION"), special_option("WRITE_IN")]
JSON = '{"choice_id": "B"}'


@pytest.mark.parametrize(
    "answer",
    [
        JSON,
        f"Because.\n```json\n{JSON}\n```",
        f"{vote('A')}\nOn reflection:\n{vote('B')}",
        f'{vote("B")}\nA wrong one would be {{"choice_id": "A"}}.',
        f"{vote('B')}\nI put it between BEGIN_MBOD_JSON and END_MBOD_JSON.",
        vote("B").replace("\n", "\r\n"),
        f"**BEGIN_MBOD_JSON**\n```json\n{JSON}\n```\n**END_MBOD_JSON**",
        f"So: BEGIN_MBOD_JSON {JSON} END_MBOD_JSON",
        f"BEGIN_MBOD_JSON\n{JSON}",
        vote("B", reasoning_summary='BEGIN_MBOD_JSON\n{"choice_id": "A"}\nEND_MBOD_JSON'),
        *map(vote, ["b", " B ", "Option B", "B: SQLite", "B (SQLite)", "(B)", "sqlite"]),
    ],
)
def test_finds_the_ballot(answer):
    assert read_ballot(answer, OFFERED).choice_id == "B"


@pytest.mark.parametrize(
    "answer",
    [
        "",
        f'{vote("A")}\nBEGIN_MBOD_JSON\n{{"choice_id": "B",\nEND_MBOD_JSON',
        f"{vote('A')}\nBEGIN_MBOD_JSON\nnone\nEND_MBOD_JSON",
        *map(vote, ["C", "A or B", "A, B", "A: SQLite", "", None, ["A", "B"], 1, "DISSENT", "WRITE_IN"]),
    ],
)
def test_refuses_what_is_not_one_offered_choice(answer):
    with pytest.raises(ValueError, match=r"JSON|choice_id|proposal"):
        read_ballot(answer, OFFERED)


@pytest.mark.parametrize("bad", [0, 11, -1, True, None, "high", [5], float("nan"), float("inf"), 10**400])
def test_a_bad_score_is_left_out(bad):
    assert read_ballot(vote("A", ("7.5", bad, 5)), OPTIONS).scores == {"A": 7.5}


def test_confidence_out_of_range_is_not_guessed_at():
    assert read_ballot(vote("A", confidence=85), OPTIONS).confidence is None


@pytest.mark.parametrize(
    ("prose", "choice"),
    [
        ("B", "B"),
        ("A is heavy. I choose B.", "B"),
        ("I’m going with **SQLite**, because A needs a server.", "B"),
        ("My final choice is option B (SQLite).", "B"),
        ("Final answer: B", "B"),
        ("I vote for B over A.", "B"),
        ("I choose NO_DECISION.", "NO_DECISION"),
        ("A and B both have merit.", None),
        ("I recommend a careful look.", None),
        ("I choose A. No, I choose B.", None),
        ("I choose A or B.", None),
        ("I choose A, or B if it grows.", None),
        ("If it grows, I choose A.", None),
        ("I would not choose A.", None),
        ("I can't say I recommend A.", None),
        ("I choose A. Actually, B is better.", None),
        ("> I choose A.\nThat is wrong.", None),
        ("I choose B for simplicity, yet it is fast.", "B"),
        ("I recommend Postgres for large teams. Here SQLite is right.", None),
        ("I recommend Postgres, but for this team SQLite is right.", None),
        ("I recommend Postgres for large teams. This team is tiny. SQLite it is.", None),
        ("I choose C.", None),
        ("I choose WRITE_IN.", None),
    ],
)
def test_prose_counts_only_if_unmistakable(prose, choice):
    assert choice_in_prose(prose, OFFERED) == choice


def test_a_letter_that_is_also_an_option_text_is_mistakable():
    languages = [Option(id=name, text=text) for name, text in zip("ABC", ("C", "Go", "Zig"), strict=True)]
    assert choice_in_prose("I choose C.", languages) is None


def test_the_repair_schema_forces_a_usable_ballot():
    schema = repair_form(OPTIONS).model_json_schema()
    ballot = {"choice_id": "B", "confidence": 0.7, "reasoning_summary": "x", "scores": {"A": 1, "B": 10}}
    ballot |= {"can_accept": [], "should_eliminate": ["A"]}
    jsonschema.validate(ballot, schema)
    for fault in ({"choice_id": "C"}, {"scores": {"A": 0, "B": 5}}, {"confidence": 70}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(ballot | fault, schema)


ANY_TEXT = st.text(st.characters(exclude_categories=()), max_size=12)
NAMES = st.sampled_from(["A", "B", "b)", "WRITE_IN", "no decision", "SQLite"]) | ANY_TEXT
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | NAMES,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=5,
)
KEYS = ("confidence", "reasoning_summary", "scores", "can_accept", "should_eliminate", "key_tradeoffs")
FIELDS = st.fixed_dictionaries(
    {"choice_id": NAMES, "proposal_name": NAMES, "proposal_summary": VALUES},
    optional=dict.fromkeys(KEYS, VALUES),
)
SCRAPS = st.sampled_from(
    ["BEGIN_MBOD_JSON", "END_MBOD_JSON", "\n", "```", "{", '"', "}", "I choose ", "A", JSON]
)


@given(st.lists(SCRAPS | ANY_TEXT | FIELDS.map(json.dumps) | FIELDS.map(marked), max_size=6).map("".join))
def test_any_answer_gives_a_sound_ballot_or_a_reason(answer):
    ids = {option.id for option in OFFERED}
    assert choice_in_prose(split_answer(answer)[0], OFFERED) in {None, *ids}
    for offered in (OFFERED, []):
        ballot = None
        with contextlib.suppress(ValueError):
            ballot = read_ballot(answer, offered)
        if ballot:
            assert {ballot.choice_id, *ballot.scores, *ballot.can_accept, *ballot.should_eliminate} <= ids
            assert all(1 <= score <= 10 for score in ballot.scores.values())
            assert 0 <= (ballot.confidence or 0) <= 1
            assert bool(ballot.proposal) == (ballot.choice_id == "WRITE_IN")
            assert ballot.model_dump_json()


@given(FIELDS, st.lists(SCRAPS | ANY_TEXT).map("".join))
def test_neither_the_argument_nor_other_keys_spoil_a_choice(fields, argument):
    assert (
        read_ballot(marked(fields | {"choice_id": "B"}, argument), OFFERED, consistent=False).choice_id == "B"
    )


def test_a_placeholder_that_is_handed_back_is_no_answer():
    blank = "<your deciding argument in one or two sentences that stand alone>"
    assert read_ballot(vote("A", reasoning_summary=blank), OFFERED).reasoning_summary == "My argument."
    with pytest.raises(ValueError, match="needs a proposal_name"):
        read_ballot(propose("<a few words that say what to do>"), [])
    assert read_ballot(propose("<dialog>"), []).proposal.name == "<dialog>"


def test_every_placeholder_of_the_prompts_is_known_as_one():
    prompts = "".join(path.read_text() for path in (CHECKOUT / "ob1bot/decide/prompts").glob("*.md"))
    blanks = re.findall(r'"(<[^"]*>)"', prompts)
    assert len(blanks) > 10
    assert not any(map(unless_placeholder, blanks))
