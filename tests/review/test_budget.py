"""A short budget, a deadline or a small context loses as little as it can."""

import re

import pytest

from tests.support.model_server import api_error
from tests.support.reviews import NO_FINDINGS, UPHELD, claim, is_refutation, reviewer

JSON = ("review", "--format", "json")
THOROUGH = (*JSON, "--effort", "thorough")
FREE = '[prices]\n"openai-chat:scripted" = 0\n'


def a_part(name):
    """Too long to share a prompt with another."""
    return "".join(f"value_{n} = '{name * 30}'\n" for n in range(200))


def shown(call):
    return re.findall(r"(?m)^### (\S+)", call.text.partition("<change>")[2].partition("</change>")[0])


def test_a_short_budget_says_so_first_and_checks_the_worst_of_the_riskiest_file(repo, model, ob1):
    repo.commit({".ob1bot.toml": f"[review.budget]\ncalls = 3\n{FREE}"})
    repo.write({"a.md": a_part("docs"), "test_b.py": a_part("test"), "z.py": a_part("code")})
    repo.git("add", "--all")
    model.script = reviewer(claim(path="z.py", line=1, severity="low"), claim(path="z.py", line=9))
    run = ob1(*JSON)
    assert run.err.index("This review is expected to take") < run.err.index("Budget: at most")
    assert shown(model.calls[0]) == ["z.py"] and "a.md (new file)\ntest_b.py" in model.calls[0].text
    assert [[one["line"] for one in run.json[key]] for key in ("findings", "unchecked")] == [[9], [1]]
    assert (run.code, [entry["path"] for entry in run.json["unread"]]) == (3, ["a.md", "test_b.py"])


def test_every_part_is_read_before_any_gets_separate_passes(repo, model, ob1):
    repo.commit({".ob1bot.toml": f"[review.budget]\ncalls = 25\n{FREE}", "z.py": "old = 1\n"})
    repo.write({name: a_part("code") for name in ("a.py", "b.py", "z.py")})
    model.replies(NO_FINDINGS)
    run = ob1(*THOROUGH)
    assert (run.json["status"], "warning" in run.err) == ("clean", False)
    read = [path for call in model.calls for path in shown(call)]
    assert (read.count("a.py"), read.count("b.py")) == (1, 1) and read.count("z.py") > 1


def test_separate_passes_are_given_up_when_much_is_suspected(repo, model, ob1):
    repo.commit({".ob1bot.toml": f"concurrency = 1\n[review.budget]\ncalls = 45\n{FREE}"})
    repo.write({name: a_part("code") for name in ("a.py", "b.py")})
    model.replies(NO_FINDINGS)
    assert "combined" not in ob1(*THOROUGH, "--no-cache").json["tokens_by_step"]
    model.script = reviewer(*(claim(path="a.py", line=line) for line in range(1, 7)))
    result = ob1(*THOROUGH).json
    assert (result["status"], "combined" in result["tokens_by_step"]) == ("findings", True)


@pytest.mark.slow
def test_a_finding_stops_the_commit_though_another_part_outlasts_the_deadline(repo, model, ob1, monkeypatch):
    repo.commit({".ob1bot.toml": FREE})
    repo.write({"a.py": a_part("slow"), "b.py": a_part("fast")})
    repo.git("add", "--all")
    monkeypatch.setattr("ob1bot.models.registry.Models.seconds_left", lambda self: 2.0)
    refuted = []

    def script(call):
        if is_refutation(call):
            refuted.append(call)
            return UPHELD
        if shown(call) == ["b.py"]:
            return {"findings": [claim(path="b.py")]}
        # It fails only once the other part's claim has been checked, which must not wait for it.
        while not refuted:
            model.stall(0.05)
        return api_error(400)

    model.script = script
    run = ob1("review", "--hook", "commit")
    assert (run.code, "b.py:7" in run.out, "Not read: a.py" in run.out) == (1, True, True)


def test_a_hook_is_quick_and_shows_its_time_but_not_its_budget(repo, model, ob1):
    repo.commit({".ob1bot.toml": f'[review]\neffort = "thorough"\n{FREE}', "b.py": "start(1)\n"})
    repo.write({"a.py": "def start():\n" + "    pass\n" * 200})
    repo.git("add", "--all")
    model.replies(NO_FINDINGS)
    run = ob1("review", "--hook", "commit")
    [call] = model.calls
    assert (run.code, call.tools, "start(1)" in call.text) == (0, [], True)
    assert re.search(r"\d+ s left; to skip: git commit --no-verify", run.err) and "Budget" not in run.err
    ob1("review", "--hook", "commit", "--effort", "normal")
    assert len(model.calls) == 2 and model.calls[-1].tools


@pytest.mark.slow
def test_a_context_that_is_too_small_has_the_work_cut_to_fit(repo, model, ob1):
    repo.commit({".ob1bot.toml": FREE})
    repo.write({f"f{n:02}.py": "".join(f"value_{n}_{k} = {k:020}\n" for k in range(140)) for n in range(13)})
    answered = []

    def script(call):
        if (tokens := len(call.text) // 3) > 8192:
            limit = "This model's maximum context length is 8192 tokens."
            return api_error(400, f"{limit} However, your messages resulted in {tokens} tokens.")
        answered.append(call)
        claims = [claim(path="f12.py")] if "f12.py" in shown(call) else []
        return reviewer(*claims)(call)

    model.script = script
    result = ob1(*JSON).json
    assert (result["status"], len(result["reviewed"])) == ("findings", 13)
    read = {line for call in answered for line in re.findall(r" \+ (value_\w+)", call.text)}
    assert len(read) == 13 * 140
