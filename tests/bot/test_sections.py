"""Edits find a comment's parts by their marks, and those of the first release by their words."""

import pytest

from ob1bot.bot.sections import headline, read, replaced, section, with_headline, with_note, without_marks
from tests.bot.test_released import RELEASED


def released(name, newline="\n"):
    text = (RELEASED / f"github/{name}.md").read_text("utf-8").partition("\n")[2].strip()
    return text.replace("\n", newline)


def test_a_section_is_found_whatever_it_says():
    comment = f"## Title\n\n**Failed jobs**\n- Not these.\n\n{section('jobs', 'Old.')}\n\nEnd."
    assert without_marks(replaced(comment, "jobs", "New.")) == without_marks(comment).replace("Old", "New")


def test_marks_in_a_log_are_not_ours():
    log = f"```\n{section('grade', 'Passed.')}\n```"
    comment = with_note(f"{headline('Title')}\n\n{log}", "grade", "Failed.")
    assert read(comment, "grade") == "Failed." and comment.endswith(log)


def test_a_note_is_replaced_also_where_another_came_above_it():
    comment = with_note(with_note(f"{headline('Title')}\n\nText.", "reruns", "Running."), "grade", "Failed.")
    assert without_marks(with_note(comment, "reruns", "Passed.")) == "## Title\n\nFailed.\n\nPassed.\n\nText."


def test_a_section_whose_end_was_cut_off_is_still_read():
    assert read(section("review", "Kept.\n\nLost.").partition("Lost")[0], "review") == "Kept."


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_released_proposal_can_be_edited_more_than_once(newline):
    comment = with_note(released("proposal-open", newline), "reruns", "Running.")
    comment = replaced(replaced(comment, "jobs", "Other jobs."), "commands", "")
    assert "Other jobs." in comment and "Failed jobs" not in comment and "/apply" not in comment
    assert "**Cause:**" in comment and "What failed</summary>" in comment


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_released_review_is_read_without_its_footer(newline):
    review = read(released("summary", newline), "review")
    assert review.startswith("## Review of 4919c62") and review.endswith("<sub>ID `65978746e9`</sub>")


def test_only_the_marked_headline_is_replaced():
    comment = with_headline(f"## An answer\n\n{headline('Old')}\n\n## Below", "New")
    assert (
        without_marks(with_note(comment, "grade", "Note.")) == "## An answer\n\n## New\n\nNote.\n\n## Below"
    )


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_released_proposal_gets_a_new_headline_above_its_note(newline):
    comment = with_headline(with_note(released("proposal-open", newline), "grade", "Note."), "Closed")
    assert without_marks(comment).startswith("## Closed\n\nNote.\n\n- ⚠️")


def test_the_first_releases_words_in_a_log_are_not_ours():
    log = "```\n**Next:** a log's line\n```"
    comment = replaced(f"## Title\n\n{log}\n\n**Next:** ours", "commands", "")
    assert without_marks(comment) == f"## Title\n\n{log}"


def test_a_released_finding_loses_only_the_note_that_it_is_fixed():
    assert replaced(released("finding-fixed"), "fixed", "").startswith("**High:** An empty cart")
    assert replaced(released("finding"), "fixed", "") == released("finding")


def test_a_released_decision_is_read_without_its_rounds():
    report = read(released("decide-outcome"), "report")
    assert report.startswith("## Decision") and report.endswith("share its blind spots.")
