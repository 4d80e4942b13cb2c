import codecs
import subprocess

import pytest

from ob1bot.core.errors import UsageError
from ob1bot.git.patch_source import patch_file_change
from tests.support.reviews import BUG_LINE, BUGGY, GOOD, bug_spotter, with_bug


@pytest.fixture
def patch(repo):
    with_bug(repo)
    return repo.git("diff").encode() + b"\n"


def sides(change, path="cart.py"):
    return change.before.read(path).decode(), change.files.read(path).decode()


@pytest.mark.parametrize("on_disk", [GOOD, BUGGY], ids=["not applied", "applied"])
@pytest.mark.parametrize("above", ["", "import os\n" * 5], ids=["in place", "shifted"])
def test_a_patch_is_seen_with_its_whole_files_and_nothing_is_written(repo, patch, on_disk, above):
    repo.write({"cart.py": above + on_disk})
    change = patch_file_change(repo.root, patch, "p")
    assert sides(change) == (above + GOOD, above + BUGGY)
    assert change.diff.position("cart.py", 7 + above.count("\n"))
    assert repo.read("cart.py") == above + on_disk


@pytest.mark.parametrize("on_disk", ["a\n", "a\nb\n"])
def test_lines_added_at_the_end_are_not_added_twice(repo, on_disk):
    repo.commit({"x": on_disk})
    change = patch_file_change(repo.root, b"--- a/x\n+++ b/x\n@@ -1 +1,2 @@\n a\n+b\n", "p")
    assert sides(change, "x") == ("a\n", "a\nb\n")


SAVED_FORMS = {
    "crlf": lambda patch: patch.replace(b"\n", b"\r\n"),
    "bom": lambda patch: codecs.BOM_UTF8 + patch,
    "no final newline": bytes.rstrip,
    "trimmed": lambda patch: patch.replace(b"\n \n", b"\n\n"),
    "no prefix": lambda patch: patch.replace(b" a/", b" ").replace(b" b/", b" "),
    "mnemonic": lambda patch: patch.replace(b" a/", b" i/").replace(b" b/", b" w/"),
    "diff -u": lambda patch: (
        b"--- cart.py.orig\t2026-01-01\n+++ cart.py\t2026-01-01\n" + patch[patch.index(b"@@") :]
    ),
}


@pytest.mark.parametrize("saved", SAVED_FORMS.values(), ids=SAVED_FORMS)
def test_patches_as_people_save_them(repo, patch, saved):
    assert sides(patch_file_change(repo.root, saved(patch), "p")) == (GOOD, BUGGY)


def test_a_mailed_series_is_one_change_with_its_intent(repo):
    base = repo.commit({"old.py": GOOD})
    repo.commit({"old.py": BUGGY}, "Drop the guard")
    repo.commit({"old.py": None, "cart.py": BUGGY + "x = 1\n"}, "Rename")
    series = repo.git("format-patch", "--stdout", base).encode()
    for revision in ("HEAD", base):
        repo.git("switch", "-q", "--detach", revision)
        change = patch_file_change(repo.root, series, "p")
        assert [(file.old_path, file.new_path) for file in change.diff.files] == [("old.py", "cart.py")]
        assert (change.files.read("cart.py"), change.files.read("old.py")) == (
            (BUGGY + "x = 1\n").encode(),
            None,
        )
        assert "Drop the guard" in change.intent


def test_outside_git_the_hunks_alone_are_reviewed_with_a_warning(patch, model, ob1, tmp_path):
    model.script = bug_spotter
    (tmp_path / "empty").mkdir()
    run = ob1("-C", tmp_path / "empty", "review", "--diff", "-", "--format", "json", stdin=patch)
    assert run.json["findings"][0]["quote"] == BUG_LINE
    assert "only its hunks are read" in run.err


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"hello\n", "not a unified diff"),
        (b"\x1b[1mdiff --git a b\n", "colour"),
        ("diff".encode("utf-16"), "UTF-16"),
    ],
)
def test_what_is_no_patch_is_refused_not_called_clean(repo, content, cause):
    with pytest.raises(UsageError, match=cause):
        patch_file_change(repo.root, content, "p")


@pytest.mark.parametrize(("after", "code"), [(b"\xe9\r\n", 0), (b"\xe8\n", 0), (b"\0\xe9\n", 3)])
def test_a_change_that_decoded_lines_do_not_show_is_not_skipped(repo, model, ob1, tmp_path, after, code):
    (repo.root / "a.sh").write_bytes(b"\xe9\n")
    repo.commit()
    (repo.root / "a.sh").write_bytes(after)
    repo.git("diff", "--text", f"--output={tmp_path / 'patch'}")
    model.replies({"findings": []})
    outcome = ob1("review", "--format=json", "--diff", tmp_path / "patch")
    assert (outcome.code, outcome.json["skipped"]) == (code, [])


def test_each_file_fits_or_not_by_itself_and_git_runs_no_more_often_for_many(repo, monkeypatch):
    started = []
    run = subprocess.run
    monkeypatch.setattr(subprocess, "run", lambda *args, **more: started.append(args) or run(*args, **more))
    on_disk = {"old": "a\nb\n", "new": "a\nc\n", "other": "x\n"}
    counts = []
    for copies in (1, 20):
        files = {f"{kind}/{n}": text for kind, text in on_disk.items() for n in range(copies)}
        repo.commit(files)
        patch = "".join(f"--- a/{path}\n+++ b/{path}\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n" for path in files)
        started.clear()
        change = patch_file_change(repo.root, patch.encode(), "p")
        counts.append(len(started))
        assert change.partial == {path for path in files if path.startswith("other")}
        assert {sides(change, path) for path in files} == {("a\nb\n", "a\nc\n")}
        assert [file.hunks[0].body for file in change.diff.files] == [(" a", "-b", "+c")] * len(files)
    assert counts[0] == counts[1]


def test_a_hunk_that_changes_nothing_does_not_spoil_the_other_files(repo):
    repo.commit({"x": "a\n", "y": "a\nz\n"})
    patch = b"--- a/x\n+++ b/x\n@@ -1 +1 @@\n a\n--- a/y\n+++ b/y\n@@ -1 +1 @@\n-a\n+b\n"
    assert sides(patch_file_change(repo.root, patch, "p"), "y") == ("a\nz\n", "b\nz\n")


def test_a_series_does_not_fit_if_only_its_last_commit_does(repo):
    repo.commit({"x": "b\nz\n"})
    steps = (f"--- a/x\n+++ b/x\n@@ -1 +1 @@\n-{old}\n+{new}\n" for old, new in ("aq", "bc"))
    with pytest.raises(UsageError, match="Squash it"):
        patch_file_change(repo.root, "".join(steps).encode(), "p")
