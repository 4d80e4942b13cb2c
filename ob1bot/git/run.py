"""Starts git. Only this package imports it, so that no other builds a git command line."""

import os
import re
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from ob1bot.core.errors import GitError
from ob1bot.core.platform import decode_name, encode_name

TIMEOUT_S = 600
_MOST_CHARACTERS = 1000
_USAGE = re.compile(r"^usage: .*", re.MULTILINE | re.DOTALL)
# Git sets these for a hook. They are right for the user's repository and wrong for any other.
_HOOK_VARIABLES = frozenset(
    f"GIT_{name}"
    for name in (
        *("DIR", "WORK_TREE", "INDEX_FILE", "COMMON_DIR", "PREFIX", "IMPLICIT_WORK_TREE", "GRAFT_FILE"),
        *("OBJECT_DIRECTORY", "ALTERNATE_OBJECT_DIRECTORIES", "SHALLOW_FILE", "CONFIG_PARAMETERS"),
    )
)
# No repository or user setting may make a read of ours run a program or change its output.
_SETTINGS = ("core.fsmonitor=false", f"core.hooksPath={os.devnull}", "color.ui=false")
_ISOLATED = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_COUNT": "0",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_DIFF_OPTS": "",
    "HOME": os.devnull,
    "XDG_CONFIG_HOME": os.devnull,
    **{f"GIT_{role}_NAME": "ob1bot" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "ob1bot@localhost" for role in ("AUTHOR", "COMMITTER")},
}


def git(
    folder: Path,
    *args: str,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    in_hook: bool = False,
    ok: tuple[int, ...] = (0,),
    timeout_s: int | None = None,
) -> bytes:
    """Git's output. `in_hook` keeps a hook's variables, to see the index that is being committed."""
    inherited = {name: value for name, value in os.environ.items() if in_hook or name not in _HOOK_VARIABLES}
    quiet = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
    command = ["git", *(part for setting in _SETTINGS for part in ("-c", setting)), *args]
    name = next((word for word in args if not word.startswith("-") and "=" not in word), args[0])
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            input=stdin,
            env={**inherited, **quiet, **(env or {})},
            capture_output=True,
            timeout=timeout_s or TIMEOUT_S,
        )
    except FileNotFoundError as error:
        raise GitError(f"Could not run git: {error.filename} was not found.") from error
    except subprocess.TimeoutExpired as error:
        raise GitError(f"git {name} took more than {error.timeout:.0f} s.") from error
    if done.returncode not in ok:
        reason = _error_text(done.stderr) or f"exit code {done.returncode}"
        raise GitError(f"git {name} failed: {reason}")
    return done.stdout


def _error_text(stderr: bytes) -> str:
    """What went wrong, without git's usage text and hints. Of a long text, the end says most."""
    output = _USAGE.sub("", stderr.decode(errors="replace"))
    lines = [line for line in output.splitlines() if line.strip() and not line.startswith("hint:")]
    text = "\n".join(lines)
    return text if len(text) <= _MOST_CHARACTERS else f"… {text[-_MOST_CHARACTERS:].split(maxsplit=1)[-1]}"


def git_text(
    folder: Path,
    *args: str,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    ok: tuple[int, ...] = (0,),
) -> str:
    """For output that is made of ids, names and paths."""
    return decode_name(git(folder, *args, stdin=stdin, env=env, ok=ok)).removesuffix("\n")


def isolated_git(
    git_folder: Path, tree: Path, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)
) -> bytes:
    """Without the user's settings. No sandboxed code may have been able to write to `git_folder`."""
    places = {"GIT_DIR": str(git_folder), "GIT_WORK_TREE": str(tree)}
    return git(tree, *args, stdin=stdin, env=_ISOLATED | places, ok=ok)


def split_fields(output: bytes) -> list[str]:
    """The output of a command that was run with `-z`."""
    return decode_name(output).split("\0")[:-1]


def join_fields(fields: Iterable[str]) -> bytes:
    """The input of a command that is run with `-z`."""
    return encode_name("".join(f"{field}\0" for field in fields))


def quoted_path(path: str) -> str:
    """As `git fast-import` reads it."""
    return '"' + "".join(f"\\{byte:03o}" for byte in encode_name(path)) + '"'
