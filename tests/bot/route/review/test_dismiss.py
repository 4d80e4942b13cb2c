"""A dismissal holds for the repository, can be undone, and its reason becomes guidance."""

import re
from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ob1bot.bot import dismissals
from ob1bot.bot.lessons import line_in, with_line
from ob1bot.bot.markers import Dismissals
from ob1bot.git.patch import FileChange, FileState, patch_of
from tests.support.bot_fixes import id_in, last_comment, only_github, patch_for, pushes, text_of
from tests.support.bot_parts import body_with, bot_said, conversation_on
from tests.support.forges.server import Response
from tests.support.reviews import BUGGY

ID = "b94a96e0d3"
HEADING = "## Dismissed findings"


@pytest.fixture
def review_next(forge, ci):
    """Opens another pull request with the same bug, and has it reviewed."""

    def run():
        made = forge.open_pull({"cart.py": BUGGY}, f"next-{len(forge.pulls)}")
        assert ci(forge.pull_event(made)).code == 0
        return made

    return run


def make_older(notes, days):
    for note in notes:
        note.created -= timedelta(days=days)
        note.edited = None


@pytest.mark.slow
def test_a_dismissal_holds_at_once_and_its_reason_only_once_approved(
    forge, pull, review, review_next, says, model
):
    review()
    (thread,) = pull.threads
    says(thread, "/dismiss Carts are never\r\nempty here.\r\n\r\n> A stranger's words")
    line = '- In `cart.py`, "An empty cart divides by zero" was dismissed: Carts are never empty here.'
    assert f"+{line}\n" in last_comment(forge, thread) and not pushes(forge)

    second = review_next()
    assert not second.threads and "1 finding dismissed" in last_comment(forge, second)
    assert not any("never empty" in call.text for call in model.calls)

    name = re.search(r'"proposal":\{.*?"id":"(\w+)"', thread.notes[-1].body)[1]
    says(thread, f"/apply {name}").publish()
    lesson = forge.pulls[-1]
    assert (lesson.target, forge.file(lesson.head, "REVIEW.md")) == ("main", f"{HEADING}\n\n{line}")


@pytest.mark.slow
def test_the_first_releases_dismissal_holds_until_it_is_undone(forge, pull, review_next, says):
    released = Path(__file__).parents[2] / "released" / forge.name.lower() / "dismissal.md"
    thread = forge.start_thread(pull, "cart.py", 7, "A finding", forge.bot)
    make_older([forge.say(thread, released.read_text("utf-8"), forge.bot)], 90)
    pull.state = "merged"
    second = review_next()
    assert not second.threads
    says(second, f"/dismiss --undo {ID}", by="outsider")
    says(second, "/dismiss --undo 0123456789")
    assert "is not dismissed" in last_comment(forge, second)
    says(second, f"/dismiss —undo `{ID.upper()}`")
    assert len(review_next().threads) == 1


@only_github
@pytest.mark.slow
def test_undo_in_the_thread_reopens_it(forge, pull, review, says):
    review()
    (thread,) = pull.threads
    says(thread, "/dismiss")
    assert thread.resolved_by and "REVIEW.md" not in last_comment(forge, thread)
    says(thread, "/dismiss --undo")
    assert not thread.resolved_by and "1 open finding" in review({"b.py": "x = 1\n"})


@only_github
@pytest.mark.slow
def test_a_lesson_is_closed_by_a_later_reason_and_by_undo(forge, pull, review, says):
    review()
    (thread,) = pull.threads
    says(thread, "/dismiss Carts are small.")
    says(thread, "/dismiss Carts are never empty.")
    _, first, second = forge.said(thread)
    assert "## Replaced by" in first.body and "awaits approval" in second.body
    says(thread, "/dismiss --undo")
    assert not says(pull, "/apply").job_requests and "was taken back" in second.body


@pytest.mark.slow
@pytest.mark.parametrize("first_is_merged", [False, True])
def test_two_lessons_that_wait_at_once_do_not_conflict(forge, pull, says, first_is_merged):
    finding = {"path": "a", "line": 1, "severity": "low", "summary": "Bug.", "code": "0"}
    bot_said(forge, pull, "summary", review={"loose": [{**finding, "id": name} for name in (ID, "a" * 10)]})
    says(pull, f"/dismiss {ID} First.")
    says(pull, f"/dismiss {'a' * 10} Second.")
    first, second = map(id_in, forge.said(pull)[-2:])
    says(pull, f"/apply {first}").publish()
    lessons = forge.pulls[-1]
    if first_is_merged:
        forge.commit({"REVIEW.md": forge.file(lessons.head, "REVIEW.md") + "\n"})
        lessons.state = "merged"
    assert says(pull, f"/apply {second}").publish().codes == {"route": 0, "publish": 0}
    assert len(forge.pulls) == 2 + first_is_merged
    line = '- In `a`, "Bug" was dismissed:'
    assert forge.file(forge.pulls[-1].head, "REVIEW.md") == f"{HEADING}\n\n{line} First.\n{line} Second."
    tips = dict(forge.branches)
    says(pull, f"/apply {second}").publish()
    assert forge.branches == tips


@pytest.fixture
def lesson(forge, pull, says):
    """Dismisses a finding with a reason, and gives the ID of the proposal."""
    finding = {"path": "a", "line": 1, "severity": "low", "summary": "Bug.", "code": "0"}
    bot_said(forge, pull, "summary", review={"loose": [{**finding, "id": ID}]})

    def propose(reason):
        says(pull, f"/dismiss {ID} {reason}")
        return id_in(forge.said(pull)[-1])

    return propose


@only_github
@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({"REVIEW.md": "Rules.\n", ".gitattributes": "REVIEW.md filter=git-crypt\n"}, "under a git filter"),
        ({"REVIEW.md": "R\0u\0l\0e\0s\0"}, "not UTF-8"),
    ],
)
def test_a_lesson_never_overwrites_a_file_that_has_become_unreadable(forge, pull, says, lesson, files, why):
    name = lesson("Fine.")
    forge.commit(files)
    says(pull, f"/apply {name}").publish()
    assert why in last_comment(forge, pull) and not pushes(forge)


@only_github
@pytest.mark.slow
def test_a_lesson_joins_no_pull_request_that_changes_code_too(forge, pull, says, lesson):
    says(pull, f"/apply {lesson('First.')}").publish()
    mixed = forge.pulls[-1]
    forge.push(mixed, {"code.py": "x = 1\n"})
    forge.push(mixed, {"REVIEW.md": "Reworded.\n"})
    head = mixed.head
    says(pull, f"/apply {lesson('Second.')}").publish()
    assert mixed.head == head and forge.file(forge.pulls[-1].head, "REVIEW.md").endswith("Second.")


@only_github
@pytest.mark.slow
def test_only_a_writers_command_reaches_other_pull_requests(forge, pull, review, review_next, says):
    review()
    (thread,) = pull.threads
    thread.resolved_by = "outsider"
    says(thread, "/dismiss Never mind", by="outsider")
    forge.say(pull, body_with("reply", {"dismissed": ID}, "Dismissed."), by="outsider")
    assert len(review_next().threads) == 1


@only_github
@pytest.mark.slow
def test_summaries_carry_old_dismissals_forward_at_two_requests(forge, pull, review_next, monkeypatch):
    monkeypatch.setattr(dismissals, "MAX_COMMENTS_READ", 200)
    issue = forge.open_issue()
    make_older([bot_said(forge, pull, dismissed=ID)], 9)
    make_older([forge.say(issue, "Chatter") for _ in range(150)], 8)
    assert not review_next().threads
    make_older([forge.say(issue, "Chatter") for _ in range(150)], 7)
    forge.requests.clear()
    assert not review_next().threads
    assert sum(bool(re.search("/(issues|pulls)/comments$", one.path)) for one in forge.requests) == 2


@only_github
def test_a_review_goes_on_if_the_repositorys_comments_cannot_be_read(forge, pull, review):
    forge.fail("GET", "/issues/comments$", Response(403, {"message": "Forbidden"}))
    assert "1 open finding" in review() and '"dismissals"' not in pull.notes[0].body


@only_github
def test_a_dismissal_holds_where_its_reason_cannot_be_proposed(forge, pull, bot, says):
    finding = {"id": ID, "path": "a", "line": 1, "severity": "low", "summary": "Bug.", "code": "0"}
    bot_said(forge, pull, "summary", review={"loose": [finding]})
    says(pull, f"/dismiss {ID} {'because ' * 200}")
    assert "longer than the limit" in text_of(pull.notes[-1])
    assert list(dismissals.read_dismissals(conversation_on(bot, forge.open_issue())).dismissed) == [ID]


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.permutations([("a", 1, True), ("a", 2, False), ("b", 1, False), ("b", 3, True), ("c", 2, True)]))
def test_the_last_word_counts_in_whatever_order_it_is_read(events):
    known = Dismissals()
    for name, time, is_dismissal in events:
        event = Dismissals(**{"dismissed" if is_dismissal else "restored": {name: time}})
        known = dismissals.merged([known, event])
    assert (known.dismissed, known.restored) == ({"b": 3, "c": 2}, {"a": 2})


def test_a_summary_carries_the_newest():
    carried = dismissals.to_carry(
        Dismissals(dismissed={str(n): n for n in range(dismissals.MAX_CARRIED + 1)})
    )
    assert len(carried.dismissed) == dismissals.MAX_CARRIED and "0" not in carried.dismissed


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "H\n\n- new\n"),
        ("Rules", "Rules\n\nH\n\n- new\n"),
        ("Rules\r\n\r\n", "Rules\r\n\r\nH\r\n\r\n- new\r\n"),
        ("\ufeffH\n\n- old", "\ufeffH\n\n- old\n- new\n"),
        ("H\n\n- old\n\n## Style\n", "H\n\n- old\n- new\n\n## Style\n"),
        ("H\n", "H\n\n- new\n"),
        ("H\r\n- new\r\n", "H\r\n- new\r\n"),
        ("H\n\n## Style\n", "H\n\n- new\n\n## Style\n"),
        ("H\n\n- old\n\nBugs\n----\n\n- x\n", "H\n\n- old\n- new\n\nBugs\n----\n\n- x\n"),
        ("H\n\n- old\n\nDo report:\n\n- x\n", "H\n\n- old\n- new\n\nDo report:\n\n- x\n"),
        ("H\n\n```sh\nls\n# all\n```\n", "H\n\n```sh\nls\n# all\n```\n\n- new\n"),
        ("<!--\nH\n-->\n", "<!--\nH\n-->\n\nH\n\n- new\n"),
    ],
)
def test_a_line_joins_the_list_and_changes_nothing_else(before, after):
    before, after = before.replace("H", HEADING), after.replace("H", HEADING)
    assert with_line(before, "- new") == after
    patch = patch_of([FileChange("REVIEW.md", FileState(before.encode()), FileState(after.encode()))])
    assert line_in(patch.text) == ("" if before == after else "- new")


@pytest.mark.parametrize(("before", "after"), [("", "- one\n- two\n"), ("- old\n", "- new\n")])
def test_a_patch_that_does_more_than_add_a_line_is_no_lesson(before, after):
    assert not line_in(patch_for("REVIEW.md", before, after))
