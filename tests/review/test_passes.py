"""Several passes are pooled, merged by cause, and corrected by the refuter."""

import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ob1bot.models.prompts import load_prompt
from ob1bot.review import passes
from ob1bot.review.claims import Group
from ob1bot.review.result import Finding
from ob1bot.review.suspicions import grouped
from tests.support.model_server import api_error
from tests.support.reviews import (
    BUG_LINE,
    NO_FINDINGS,
    REFUTED,
    UPHELD,
    claim,
    is_refutation,
    reviewer,
    with_bug,
)

JSON = ("review", "--format", "json")
QUESTIONS = {name: load_prompt(passes.__file__, f"find-{name}") for name in passes.PASSES}
FIRST, SECOND = QUESTIONS
ONLY_THE_MAIN = load_prompt(passes.__file__, "only-the-main")
THOROUGH = '[review]\neffort = "thorough"\n[prices]\n"openai-chat:scripted" = 0\n'


def asked(call):
    return [name for name, question in QUESTIONS.items() if question in call.text]


def by_pass(claims, verdict=UPHELD):
    def script(call):
        return verdict if is_refutation(call) else {"findings": claims.get(asked(call)[0], [])}

    return script


@pytest.fixture
def thorough(repo):
    repo.write({".ob1bot.toml": THOROUGH})
    with_bug(repo)


def test_a_review_asks_every_question_in_one_call(repo, model, ob1):
    with_bug(repo)
    repo.write({"test_cart.py": "def test_nothing():\n    pass\n" * 100})
    model.script = reviewer(claim())
    result = ob1(*JSON).json
    assert asked(model.calls[0]) == list(QUESTIONS)
    assert ONLY_THE_MAIN not in model.calls[0].text
    assert result["findings"][0]["passes"] == ["combined"]
    assert result["tokens_by_step"] == {"combined": 120, "refute": 120}


def test_a_thorough_review_has_passes_that_run_together_and_start_alike(repo, model, ob1):
    repo.commit({".ob1bot.toml": THOROUGH})
    repo.write({"a.py": "x = 1\n" * 100, "test_a.py": "y = 2\n"})
    all_waiting = threading.Barrier(len(QUESTIONS), timeout=60)
    model.script = lambda call: [all_waiting.wait(), NO_FINDINGS][1]
    result = ob1(*JSON).json
    assert (result["status"], result["tokens_by_step"]) == ("clean", dict.fromkeys(QUESTIONS, 120))
    assert sorted(map(asked, model.calls)) == sorted([name] for name in QUESTIONS)
    assert len({call.text.partition(QUESTIONS[asked(call)[0]])[0] for call in model.calls}) == 1


def test_a_quick_review_rates_nothing_so_its_finder_is_asked_for_the_main_defects(repo, model, ob1):
    with_bug(repo)
    model.script = reviewer(claim(), claim(line=2, severity="low"))
    assert len(ob1(*JSON, "--effort", "quick").json["findings"]) == 2
    assert ONLY_THE_MAIN in model.calls[0].text and not model.merges


@pytest.mark.usefixtures("thorough")
def test_one_cause_at_two_lines_is_checked_and_reported_once(model, ob1):
    symptom = claim(line=2, severity="low", scenario="The sum of nothing is passed on.")
    model.script = by_pass({FIRST: [symptom], SECOND: [claim()]})
    model.merge = lambda call: {"groups": [{"findings": [1, 2]}]}
    result = ob1(*JSON).json
    [finding] = result["findings"]
    assert (finding["line"], finding["passes"]) == (7, [SECOND, FIRST])
    assert [place["line"] for place in finding["related"]] == [2]
    [refutation] = filter(is_refutation, model.calls)
    assert symptom["scenario"] in refutation.text and claim()["scenario"] in refutation.text
    assert sum(result["tokens_by_step"].values()) == 120 * result["usage"]["calls"]


@pytest.mark.usefixtures("thorough")
@pytest.mark.parametrize(("groups", "checks"), [([[1, 2]], 1), ([[1], [2]], 2)])
def test_two_statements_about_one_line_are_both_shown_only_if_their_causes_differ(model, ob1, groups, checks):
    other = claim(scenario="With no prices at all, the mean crashes.")
    model.script = by_pass({FIRST: [claim()], SECOND: [other]})
    model.merge = lambda call: {"groups": [{"findings": numbers} for numbers in groups]}
    [finding] = ob1(*JSON).json["findings"]
    assert sum(one["scenario"] in finding["scenario"] for one in (claim(), other)) == checks
    assert sum(map(is_refutation, model.calls)) == checks and set(finding["passes"]) == set(QUESTIONS)


@pytest.mark.usefixtures("thorough")
@pytest.mark.parametrize(("verdict", "lines"), [(REFUTED, []), (UPHELD, [2])])
def test_a_merge_alone_does_not_extend_a_dismissal(model, ob1, verdict, lines):
    model.script = reviewer(claim())
    dismissed = ob1(*JSON, "--no-cache").json["findings"][0]["id"]
    ob1("review", "--dismiss", dismissed)
    model.script = reviewer(claim(line=2, scenario="Another."), claim(), verdict=verdict)
    model.merge = lambda call: {"groups": [{"findings": [2, 1]}]}
    result = ob1(*JSON).json
    assert ([finding["line"] for finding in result["findings"]], result["dismissed"]) == (lines, [dismissed])
    assert claim()["scenario"] in model.calls[-1].text.partition("<known_findings>")[2]


@pytest.mark.usefixtures("thorough")
@pytest.mark.parametrize(
    "answer", [api_error(400), "They differ.", {"groups": [{"findings": [1, 1, 9]}, {"findings": []}]}]
)
def test_a_failed_merge_loses_no_finding(model, ob1, answer):
    model.script = by_pass({FIRST: [claim(line=2)], SECOND: [claim()]})
    model.merge = lambda call: answer
    result = ob1(*JSON).json
    assert (result["status"], [finding["line"] for finding in result["findings"]]) == ("findings", [2, 7])


@pytest.mark.usefixtures("thorough")
@pytest.mark.parametrize(("first", "lines"), [(UPHELD, [7, 2]), (REFUTED, [2])])
@pytest.mark.parametrize("separate", [[2], True, [1], "the second", "2", ["Statement 2"], [1, 2, 9], "3, 2"])
def test_a_bug_that_was_wrongly_merged_is_checked_and_reported_by_itself(model, ob1, first, lines, separate):
    def verdict(call):
        return first | {"separate": separate} if "At cart.py:7 " in call.text else UPHELD

    other = claim(line=2, severity="medium", summary="The sum is off.", scenario="Another.")
    model.script = reviewer(claim(), other, verdict=verdict)
    model.merge = lambda call: {"groups": [{"findings": [1, 2]}]}
    findings = ob1(*JSON).json["findings"]
    assert [(finding["line"], finding["related"]) for finding in findings] == [(line, []) for line in lines]
    assert (findings[-1]["summary"], findings[-1]["severity"]) == ("The sum is off.", "medium")


@pytest.mark.usefixtures("thorough")
def test_one_failed_pass_keeps_a_review_from_being_clean(model, ob1):
    model.script = lambda call: api_error(400) if asked(call) == [SECOND] else NO_FINDINGS
    assert ob1(*JSON).json["status"] == "incomplete"


@given(st.integers(1, 20), st.lists(st.lists(st.integers(-1, 22))))
def test_any_grouping_keeps_each_finding_exactly_once(count, groups):
    findings = [Finding(id="0", **claim(line=line)) for line in range(1, count + 1)]
    suspicions = grouped(findings, [Group(findings=numbers) for numbers in groups])
    lines = [one.line for suspicion in suspicions for one in suspicion.statements]
    assert sorted(lines) == list(range(1, count + 1))


MOVED = {
    "line": 7,
    "quote": BUG_LINE,
    "severity": "medium",
    "summary": "Right.",
    "scenario": "The right one.",
}


@pytest.mark.parametrize(
    ("correction", "expected"),
    [
        (MOVED, (7, "medium", "Right.", None)),
        (MOVED | {"suggestion": "    return 0"}, (7, "medium", "Right.", "    return 0")),
        (MOVED | {"path": "ghost.py", "suggestion": "    return 0"}, (2, "medium", "Right.", None)),
        ({"summary": "Right."}, (2, "high", "Right.", None)),
        ({"severity": "low"}, (2, "low", "Half right.", "    return 1")),
        ("as stated", (2, "high", "Half right.", "    return 1")),
    ],
)
def test_the_refuter_may_restate_move_or_reweigh_a_claim(repo, model, ob1, correction, expected):
    with_bug(repo)
    half_right = claim(line=2, summary="Half right.", suggestion="    return 1")
    model.script = reviewer(half_right, verdict=UPHELD | {"finding": correction})
    [finding] = ob1(*JSON).json["findings"]
    assert (finding["line"], finding["severity"], finding["summary"], finding["suggestion"]) == expected
    assert (finding["reason"], finding["passes"]) == (UPHELD["reason"], ["combined"])
    cached = ob1(*JSON).json
    assert (cached["findings"], cached["usage"]["calls"]) == ([finding], 0)


@pytest.mark.parametrize("dismissed_at", [2, 7])
def test_a_dismissal_at_either_end_of_a_move_holds(repo, model, ob1, dismissed_at):
    with_bug(repo)
    model.script = reviewer(claim(line=dismissed_at))
    dismissed = ob1(*JSON, "--no-cache").json["findings"][0]["id"]
    ob1("review", "--dismiss", dismissed)
    model.script = reviewer(claim(line=2), verdict=UPHELD | {"finding": MOVED})
    result = ob1(*JSON).json
    assert (result["status"], result["dismissed"]) == ("clean", [dismissed])


def test_a_correction_does_not_save_a_refuted_claim(repo, model, ob1):
    with_bug(repo)
    model.script = reviewer(claim(), verdict=REFUTED | {"finding": MOVED})
    assert ob1(*JSON).json["status"] == "clean"


def test_a_cited_caller_reaches_the_refuter_and_the_report(repo, model, ob1):
    repo.write({"report.py": "def footer(cart):\n    return average(cart.prices)\n", ".env": "KEY=canary\n"})
    with_bug(repo)
    model.script = reviewer(claim(related=["report.py:2", {"path": "ghost.py", "line": 1}, ".env:1", 7]))
    assert ob1(*JSON).json["findings"][0]["related"] == [
        {"path": "report.py", "line": 2, "quote": "    return average(cart.prices)"}
    ]
    assert "return average(cart.prices)" in model.calls[1].text and "canary" not in model.calls[1].text
    assert all(
        "report.py:2" in ob1("review", "--format", form).out for form in ("text", "markdown", "github")
    )
