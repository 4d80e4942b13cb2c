import itertools
import json
import os
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ob1bot.core.errors import Ob1Error
from ob1bot.ecosystems import is_dependency_file, is_lock_file, lock_commands
from ob1bot.git.patch import (
    EXECUTABLE_MODE,
    FILE_MODE,
    LINK_MODE,
    FileChange,
    FileState,
    parse_patch,
    patch_of,
    read_state,
    write_states,
)
from ob1bot.workspace.apply import apply_to_tree, fingerprint, recover

lines = st.lists(
    st.sampled_from([b"a\n", b"b\r\n", b"c \r", b"\xe9", b"\0", "é".encode() * 50, b"-- x\n", b"\n"])
)
states = st.one_of(
    st.builds(FileState, lines.map(b"".join), st.sampled_from([FILE_MODE, EXECUTABLE_MODE])),
    st.builds(FileState, st.sampled_from([b"x", b"../y/", b"caf\xe9"]), st.just(LINK_MODE)),
)
trees = st.dictionaries(st.sampled_from(["a", "d/a b", "d/e/é", 'q"\n']), states, max_size=3)


def apply(root, *changes):
    apply_to_tree(
        root, patch_of(changes).text, {change.path: fingerprint(change.before) for change in changes}
    )


def edit(path, before, after):
    return FileChange(path, before and FileState(before), after and FileState(after))


@settings(max_examples=40)
@given(trees, trees)
def test_a_patch_turns_any_tree_into_any_other(before, after):
    paths = {*before, *after}
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        write_states(root, before)
        apply(root, *(FileChange(path, before.get(path), after.get(path)) for path in paths))
        assert {path: read_state(root, path) for path in paths} == {path: after.get(path) for path in paths}


@pytest.mark.parametrize("start", ["a", "aa", "aaa"])
def test_a_hunks_heading_is_not_cut_inside_a_character(start):
    above = f"{start}{'€' * 60}\n".encode() + b"\n" * 9
    assert f"@@ {start}€" in patch_of([edit("f", above + b"1\n", above + b"2\n")]).text


def test_git_apply_takes_the_patch(repo):
    repo.commit({"text": "a\n", "latin": b"\xe9\n"})
    repo.git(
        "apply",
        stdin=patch_of([edit("text", b"a\n", b"b\n"), edit("latin", b"\xe9\n", b"\xe8\n")]).text.encode(),
    )
    assert [(repo.root / name).read_bytes() for name in ("text", "latin")] == [b"b\n", b"\xe8\n"]


def test_a_file_edited_since_stops_everything(repo):
    repo.commit({"a": "1\n", "b": "1\nmine\n"})
    before = repo.snapshot()
    with pytest.raises(Ob1Error, match="b changed after"):
        apply(repo.root, edit("a", b"1\n", b"2\n"), edit("b", b"1\n", b"2\n"))
    assert repo.snapshot() == before


def test_a_failure_halfway_is_undone(repo):
    repo.commit({"a": "1\n", "b/gone": "1\n", "z/mine": "1\n"})
    before = repo.snapshot()
    changes = [edit("a", b"1\n", b"2\n"), edit("b/gone", b"1\n", None), edit("c/new", None, b"1\n")]
    with pytest.raises(Ob1Error, match="in the way of z"):
        apply(repo.root, *changes, edit("z", None, b"1\n"))
    assert repo.snapshot() == before
    assert sorted(path.name for path in repo.root.iterdir()) == [".git", "a", "b", "z"]


KILLED_AT_A_STEP = """
import itertools, json, os, pathlib, sys
from ob1bot.workspace.apply import apply_to_tree

def die_before_the_step(event, args):
    if event in ("os.rename", "os.remove") and str(args[0]).startswith(os.getcwd()) and not next(left):
        os.kill(os.getpid(), 9)

left = itertools.count(int(sys.argv[1]), -1)
sys.addaudithook(die_before_the_step)
apply_to_tree(pathlib.Path.cwd(), *json.load(sys.stdin))
"""
OLD = {"a": b"mine\n", "b": b"1\n", "becomes-folder": b"1\n", "old/name": b"moved\n"}
NEW = {"a": b"2\n", "b": b"2\n", "becomes-folder/x": b"2\n", "renamed/name": b"moved\n"}


def is_killed_at(step, repo):
    changes = [edit(path, OLD.get(path), NEW.get(path)) for path in {*OLD, *NEW}]
    job = json.dumps([patch_of(changes).text, {each.path: fingerprint(each.before) for each in changes}])
    done = subprocess.run([sys.executable, "-c", KILLED_AT_A_STEP, str(step)], input=job, text=True)
    assert done.returncode in (0, -9)
    return bool(done.returncode)


def contents(repo):
    return {path: content for path, (content, _) in repo.snapshot().items()}


def test_kill_9_at_any_step_leaves_whole_files_and_the_next_run_settles_it(repo):
    repo.commit(OLD | {"a": b"1\n"})
    repo.write(OLD)
    (repo.root / "old/name").chmod(0o600)
    before, mixed = repo.snapshot(), 0
    for step in itertools.count():
        assert is_killed_at(step, repo)
        now = {path: content for path, content in contents(repo).items() if not path.startswith(".ob1-")}
        assert all(content in (OLD.get(path), NEW.get(path)) for path, content in now.items())
        assert {"a", "b"} <= now.keys() and b"moved\n" in now.values()
        mixed += now not in (OLD, NEW)
        recover(repo.root)
        if contents(repo) == NEW:
            break
        assert (repo.snapshot(), (repo.root / "renamed").exists()) == (before, False)
    assert mixed >= 4


def test_any_next_command_undoes_it_after_git_clean_and_spares_later_edits(repo, ob1):
    repo.commit(OLD | {"a": b"1\n"})
    repo.write(OLD)
    assert is_killed_at(6, repo)
    assert (repo.read("a"), repo.read("b")) == ("2\n", "2\n")
    repo.git("clean", "-dfx")
    repo.write({"b": "later\n"})
    assert "was undone. Edited since, and left as they are: b." in ob1("triage", "a").err
    assert contents(repo) == OLD | {"b": b"later\n"}


def test_a_path_that_was_not_verified_is_refused(repo):
    with pytest.raises(Ob1Error, match="never verified"):
        apply_to_tree(repo.root, patch_of([edit("a", None, b"1\n")]).text, {})


def test_nothing_is_written_through_a_link(repo, tmp_path):
    (repo.root / "link").symlink_to(tmp_path)
    with pytest.raises(Ob1Error, match="in the way"):
        apply(repo.root, edit("link/x", None, b"1\n"))
    assert not (tmp_path / "x").exists()


def test_permissions_line_ends_and_the_index_are_kept(repo):
    repo.commit({"a": "1\r\n", ".gitattributes": "* text eol=lf\n"})
    (repo.root / "a").chmod(0o600)
    apply(repo.root, edit("a", b"1\r\n", b"2\r\n"))
    assert (repo.read("a"), stat.S_IMODE(os.lstat(repo.root / "a").st_mode)) == ("2\r\n", 0o600)
    assert repo.git("diff", "--cached") == ""


def test_a_rename_is_a_deletion_and_an_addition():
    text = "diff --git a/old b/new\nsimilarity index 100%\nrename from old\nrename to new\n"
    patch = parse_patch(text, {"old": FileState(b"1\n")}.get)
    assert patch.changes == (edit("new", None, b"1\n"), edit("old", b"1\n", None))


@pytest.mark.parametrize("text", ["not a patch", "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-other\n+2\n"])
def test_a_patch_that_does_not_apply_says_so(text):
    with pytest.raises(Ob1Error, match="does not apply"):
        parse_patch(text, {"a": FileState(b"1\n")}.get)


def test_dependency_files():
    assert all(map(is_dependency_file, ["web/package.json", "requirements/dev.txt", "Cargo.lock", "go.mod"]))
    assert not any(map(is_dependency_file, ["src/requirements.py", "docs/package.md"]))
    assert is_lock_file("a/uv.lock") and not is_lock_file("pyproject.toml")
    assert lock_commands(["a/b/pyproject.toml"], {"a/uv.lock", "uv.lock"}) == [("a", "uv lock")]
