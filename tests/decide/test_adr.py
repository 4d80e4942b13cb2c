"""A decision record's name, and its way into a file at a desk."""

from datetime import date
from types import SimpleNamespace

import pytest

from ob1bot.decide.adr import next_record
from ob1bot.decide.follow_up import only_asks_for
from tests.support.debates import DOWN, RECORD, asked, options, stage, task_of, vote

AGREED = [vote("B", (3, 9))] * 3
DEBATE = ("decide", "Which?", *options("Postgres", "SQLite"))


@pytest.mark.parametrize(
    ("existing", "expected"),
    [
        ("README.md src/adr/0009-x.py vendor/a/docs/adr/0005-x.md", "docs/adr/0001-use-cafe-db.md"),
        ("doc/adr/0001-a.md doc/adr/0012-b.md doc/adr/README.md", "doc/adr/0013-use-cafe-db.md"),
        ("docs/decisions/adr-template.md", "docs/decisions/0001-use-cafe-db.md"),
        ("adr/index.md docs/ADRs/ADR-009_b.rst", "docs/ADRs/ADR-010_use_cafe_db.rst"),
        ("decisions/9-a.adoc decisions/10-b.adoc", "decisions/11-use-cafe-db.adoc"),
        ("docs/adr/20240101-a.md", "docs/adr/20310520-use-cafe-db.md"),
        ("docs/adr/2031-05-20-use-cafe-db.md", "docs/adr/2031-05-20-use-cafe-db-2.md"),
        (".adr-dir why/0003-a.md docs/adr/0007-b.md", "why/0004-use-cafe-db.md"),
    ],
)
def test_the_next_record_is_named_like_the_repositorys_own(existing, expected):
    contents = dict.fromkeys(existing.split(), b"\xef\xbb\xbf./why/\r\n")
    files = SimpleNamespace(paths=lambda: list(contents), read=contents.get)
    assert next_record(files, "Use Café/DB!", date(2031, 5, 20)).path == expected


@pytest.mark.parametrize("folder", [b"../out", b"/etc", b".git/hooks", b""])
def test_a_named_folder_cannot_leave_the_repository(folder):
    files = SimpleNamespace(paths=list, read=lambda path: folder)
    assert next_record(files, "数据库", date.min).path == "docs/adr/0001-decision.md"


@pytest.mark.parametrize(
    ("words", "kind"),
    [("ADR", "adr"), ("Please write the plan.", "plan"), ("", None), ("Which plan?", None), ("Plan B", None)],
)
def test_words_that_only_ask_for_a_document(words, kind):
    assert only_asks_for(words) == kind


def test_a_record_that_failed_once_is_asked_for_again_and_saved(repo, model, ob1):
    repo.write({"doc/adr/0007-untracked.md": "Old.\n"})
    stage(model, AGREED, follow_up=RECORD)
    script, answers = model.script, iter(["No JSON.", RECORD])
    model.script = lambda call: next(answers) if task_of(call) == "follow_up" else script(call)
    live = ob1(*DEBATE, "--follow-up", "adr", "--format", "json")
    assert live.code == 0
    assert repo.read("doc/adr/0008-use-sqlite.md").startswith("# 8. Use SQLite\n\nDate: 20")
    before = repo.snapshot()
    assert ob1("decide", "--replay", live.json["record"], "--format=json").json["follow_up"] == RECORD
    assert repo.snapshot() == before


def test_a_follow_up_is_added_to_a_saved_debate_with_one_call(repo, model, ob1):
    stage(model, AGREED, follow_up=DOWN)
    failed = ob1(*DEBATE, "--out", "why.rst", "--format", "json")
    replay = ("decide", "--replay", failed.json["record"])
    assert (failed.code, repo.snapshot()) == (3, {}) and "--follow-up adr" in failed.err
    stage(model, AGREED, follow_up=RECORD)
    model.calls.clear()
    assert ob1(*replay, "--out", "why.rst").code == 0
    assert repo.read("why.rst").endswith("Decision\n--------\n\nWe keep `jobs_done` in SQLite.\n")
    assert ob1(*replay, "--out", "why.rst").code == 2
    assert ob1(*replay, "--follow-up", "adr").code == 0 and repo.read("docs/adr/0001-use-sqlite.md")
    assert model.calls == asked(model, "follow_up") and len(model.calls) == 1
    assert "Writers may queue." in model.calls[0].text


def test_a_follow_up_for_which_no_budget_was_left_is_made_up_for(repo, model, ob1):
    repo.write({".ob1bot.toml": f"[decide.budget]\ncalls = {len(AGREED) + 1}"})
    stage(model, AGREED, follow_up=RECORD)
    failed = ob1(*DEBATE, "--follow-up", "plan", "--format", "json")
    replay = ("decide", "--replay", failed.json["record"], "--format", "json")
    assert failed.code == 3 and not failed.json["follow_up"]
    for outcome in (ob1(*replay, "--follow-up", "plan"), ob1(*replay)):
        assert (outcome.code, outcome.json["follow_up"]) == (0, RECORD) and "No budget" not in outcome.out


def test_a_record_is_not_written_through_a_link(repo, model, ob1, tmp_path):
    (tmp_path / "outside").mkdir()
    (repo.root / "docs").symlink_to(tmp_path / "outside")
    stage(model, AGREED, follow_up=RECORD)
    outcome = ob1(*DEBATE, "--follow-up", "adr")
    assert (outcome.code, list((tmp_path / "outside").iterdir())) == (3, []) and "jobs_done" in outcome.out
