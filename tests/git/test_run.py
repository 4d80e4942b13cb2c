import pytest

from ob1bot.core.errors import GitError
from ob1bot.git import run
from ob1bot.git.run import git
from tests.support.sandboxes import put_on_path, script


def error_of(folder, *args):
    with pytest.raises(GitError) as raised:
        git(folder, *args)
    return str(raised.value)


def test_the_usage_text_is_left_out(repo):
    assert error_of(repo.root, "ls-files", "--wrong") == "git ls-files failed: error: unknown option `wrong'"
    assert error_of(repo.root, "merge-base") == "git merge-base failed: exit code 129"


def test_the_command_is_named_and_not_an_option_before_it(repo):
    assert error_of(repo.root, "-c", "a.b=c", "--literal-pathspecs", "merge-base").startswith(
        "git merge-base "
    )


def test_of_a_long_answer_the_end_is_kept(repo):
    message = error_of(repo.root, "checkout", "--", *(f"absent-{number}" for number in range(200)))
    assert "absent-199" in message
    assert len(message) < 1100


def test_a_missing_git_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(GitError, match="git was not found"):
        git(tmp_path, "status")


def test_a_git_that_hangs_is_ended(tmp_path, monkeypatch):
    script(tmp_path / "git", "exec sleep 60")
    put_on_path(monkeypatch, tmp_path)
    monkeypatch.setattr(run, "TIMEOUT_S", 0.05)
    with pytest.raises(GitError, match="git status took more than"):
        git(tmp_path, "status")
