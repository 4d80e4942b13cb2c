import asyncio
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid

import psutil
import pytest

from ob1bot.config.settings import Settings
from ob1bot.core.errors import SandboxError
from ob1bot.core.platform import landlock_version
from ob1bot.sandbox import landlock
from ob1bot.sandbox.run import probe_level
from tests.support.repos import Repo
from tests.support.sandboxes import level_fixture, opened, put_on_path, script
from tests.support.tools import need, unsupported

pytestmark = pytest.mark.slow

level = level_fixture(["bubblewrap", "landlock"])
any_level = level_fixture(["bubblewrap", "landlock", "off"])
RUN_IN_A_COPY = """
import asyncio, os, sys
from pathlib import Path
from ob1bot.config.settings import Settings
from ob1bot.core.progress import Progress
from ob1bot.workspace.copies import open_project

async def main(level, command):
    async with open_project(Path.cwd(), Settings(sandbox={"level": level}), Progress()) as project:
        async with project.copy() as copy:
            print((await copy.run(command.replace("OUR_PID", str(os.getpid())))).output)

asyncio.run(main(*sys.argv[1:]))
"""


def need_landlock(level, version):
    if level == "landlock" and landlock_version() < version:
        unsupported(f"this kernel's Landlock is older than version {version}")


@pytest.fixture
def home(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("CARGO_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "GRADLE_USER_HOME", "GOCACHE"):
        monkeypatch.delenv(name, raising=False)
    return Repo(tmp_path / "home")


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return tmp_path / "temporary"


class Daemon:
    """A process that leaves its session and its parent, known by a sleep of unique length."""

    def __init__(self):
        self._seconds = f"60.{uuid.uuid4().int % 10**9}"
        self.command = f"(setsid sleep {self._seconds} >/dev/null 2>&1 &); sleep 0.2"

    def comes_to_be(self, running):
        deadline = time.monotonic() + 30
        while time.monotonic() < deadline:
            lines = [process.info["cmdline"] for process in psutil.process_iter(["cmdline"])]
            if (["sleep", self._seconds] in lines) == running:
                return True
            time.sleep(0.05)
        return False


def test_no_secret_is_in_any_environment_that_a_check_can_read(repo, level):
    # Only a new process shows a variable in /proc.
    command = "env; cat /proc/$PPID/environ /proc/OUR_PID/environ"
    secrets = {"GITHUB_TOKEN": "canary-1", "UNUSUAL": "canary-2", "HTTPS_PROXY": "canary-3"}
    argv = [sys.executable, "-c", RUN_IN_A_COPY, level, command]
    seen = subprocess.run(argv, env=os.environ | secrets, capture_output=True, check=True).stdout
    assert b"PATH=" in seen
    assert b"canary" not in seen


def test_an_environment_reaches_the_python_that_it_was_made_from(repo, home, monkeypatch, level):
    home.write({"env/pyvenv.cfg": f"home = {home.root}/base/bin\n", "base/lib/os.py": "library"})
    script(home.root / "base/bin/python3", "true")
    script(home.root / "env/bin/copied", f"cat {home.root}/base/lib/os.py")
    put_on_path(monkeypatch, home.root / "env/bin")
    with opened(repo.root, level) as it:
        assert it.output("copied") == "library"


def test_toolchains_in_the_home_folder_work_but_its_secrets_are_unseen(repo, home, monkeypatch, level):
    secrets = [".ssh/id_ed25519", "notes", ".cargo/credentials.toml", ".local/share/keyrings/login"]
    secrets += ["conda/.condarc", "dotfiles/private", ".m2/settings.xml", ".gradle/gradle.properties"]
    home.write(dict.fromkeys(secrets, "canary") | {"conda/conda-meta/history": "", "conda/data": "conda"})
    home.write({".cargo/registry/crate": "crate", ".m2/repository/jar": "jar"})
    home.write({".npmrc": "registry=http://me:canary@localhost/\n//localhost/:_authToken=canary\n"})
    home.write({".pip/pip.conf": "[global]\nextra-index-url =\n    http://me:canary@localhost/more\n"})
    script(home.root / "conda/bin/from-conda", f"cat {home.root}/conda/data")
    script(home.root / ".cargo/bin/from-cargo", "cat ~/.cargo/registry/crate ~/.m2/repository/jar")
    script(home.root / "dotfiles/mine", "echo mine")
    (home.root / ".local/bin").mkdir()
    (home.root / ".local/bin/linked").symlink_to(home.root / "dotfiles/mine")
    for folder in ("conda/bin", ".cargo/bin", ".local/bin", ""):
        put_on_path(monkeypatch, home.root / folder)
    with opened(repo.root, level) as it:
        assert it.output("from-conda; from-cargo; linked") == "condacratejarmine"
        reads = [f"cat {folder}/{name}" for folder in (home.root, "~") for name in (*secrets, ".npmrc")]
        seen = it.run("; ".join(reads)).output
        assert "registry=http://localhost/" in seen
        assert "canary" not in seen
        assert it.output("cat ~/.config/pip/pip.conf").endswith("=\n    http://localhost/more")


def test_nothing_outside_the_copy_can_be_written(repo, home, tmp_path, level):
    repo.commit({"a": "1", ".gitignore": "node_modules\n"})
    repo.write({"node_modules/m": "1"})
    home.write({"shown/a": "1", ".cargo/registry/crate": "1"})
    before = repo.snapshot(), home.snapshot()
    with opened(repo.root, level, sandbox={"read": ["~/shown"]}) as it:
        assert it.output(f"cat {home.root}/shown/a") == "1"
        places = ["a", "node_modules/m", f"{home.root}/shown/a", "~/.cargo/registry/crate", f"{tmp_path}/new"]
        it.run("; ".join(f"(echo 2 > {place})" for place in places))
        assert it.output("cat a node_modules/m") == "11"
    assert (repo.snapshot(), home.snapshot()) == before
    assert not (tmp_path / "new").exists()


def test_a_project_inside_a_readable_folder_is_still_hidden(repo, tmp_path, level):
    repo.write({".env": "canary"})
    repo.git("config", "http.extraheader", "canary")
    with opened(repo.root, level, sandbox={"read": [str(tmp_path)]}) as it:
        assert "canary" not in it.run(f"cd {tmp_path}; cat repo/.env repo/.git/config").output


def test_a_server_outside_is_out_of_reach_unless_the_network_is_opened(repo, level):
    need_landlock(level, landlock.TCP_SINCE)
    own = (
        "import socket; s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())"
    )
    with socket.create_server(("127.0.0.1", 0)) as server:
        call = f'python -c "import socket; socket.create_connection({server.getsockname()})"'
        with opened(repo.root, level) as it:
            assert any(map(it.run(call).output.__contains__, ("ConnectionRefusedError", "PermissionError")))
            it.output(f'python -c "{own}"')
        with opened(repo.root, level, sandbox={"network": True}) as it:
            it.output(call)


@pytest.mark.parametrize("abstract", [True, False])
def test_a_unix_socket_outside_is_out_of_reach(repo, level, abstract):
    need_landlock(level, landlock.SCOPES_SINCE if abstract else landlock.UNIX_SINCE)
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        address = "\0" * abstract + f"{folder}/socket"
        server.bind(address)
        server.listen()
        repo.write({"call.py": f"import socket\nsocket.socket(socket.AF_UNIX).connect({address!r})"})
        with opened(repo.root, level) as it:
            assert "[Errno" in it.run("python call.py").output


def test_a_check_cannot_signal_us(repo, level):
    need_landlock(level, landlock.SCOPES_SINCE)
    with opened(repo.root, level) as it:
        assert not it.run(f"kill -0 {os.getpid()}").ok


@pytest.mark.parametrize(("rest", "exit_code"), [("true", 0), ("exit 7", 7), ("sleep 60", None)])
def test_nothing_is_left_after_success_failure_or_a_time_out(repo, temporary, any_level, rest, exit_code):
    need("setsid")
    daemon = Daemon()
    with opened(repo.root, any_level) as it:
        locked = "mkdir -p locked/in; chmod 0 locked"
        ran = it.run(f"{locked}; {daemon.command}; {rest}", timeout_s=60 if exit_code is not None else 1.5)
        assert ran.timed_out if exit_code is None else ran.exit_code == exit_code
        assert daemon.comes_to_be(running=False)
    assert list(temporary.iterdir()) == []


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_nothing_is_left_after_ctrl_c_or_by_the_run_after_a_kill(repo, temporary, any_level, how):
    need("setsid")
    daemon = Daemon()
    argv = [sys.executable, "-c", RUN_IN_A_COPY, any_level, f"{daemon.command}; sleep 60"]
    with subprocess.Popen(argv, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        assert daemon.comes_to_be(running=True)
        with opened(repo.root, "off"):
            assert len(list(temporary.iterdir())) == 2
        process.send_signal(how)
    assert daemon.comes_to_be(running=False)
    if how == signal.SIGKILL:
        with opened(repo.root, "off"):
            pass
    assert list(temporary.iterdir()) == []


def test_a_level_that_does_not_work_is_passed_over_unless_asked_for(tmp_path, monkeypatch):
    script(tmp_path / "bwrap", "echo 'No permissions to create a namespace' >&2; exit 1")
    put_on_path(monkeypatch, tmp_path)
    assert asyncio.run(probe_level(Settings())) == ("landlock" if landlock_version() else "none")
    with pytest.raises(SandboxError, match="No permissions to create a namespace"):
        asyncio.run(probe_level(Settings(sandbox={"level": "bubblewrap"})))


@pytest.mark.parametrize("edited", [False, True])
def test_only_an_unchanged_copy_hands_its_go_builds_on(repo, home, level, edited):
    async def build(project):
        async with project.copy() as copy:
            assert (await copy.run("mkdir -p ~/.cache/go-build/built" + "; touch new" * edited)).ok

    with opened(repo.root, level) as it:
        it.wait(build(it.project))
        assert it.run("ls ~/.cache/go-build/built").ok != edited
