import base64

import pytest

from ob1bot.errors import Ob1Error
from ob1bot.records import write_record
from ob1bot.redact import holds_credentials, redact


def test_a_secret_is_masked_whole_in_pieces_and_encoded(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "canary-first-1\ncanary-second-2")
    header = base64.b64encode(b"x-access-token:canary-first-1").decode()
    assert redact(f"canary-first-1\ncanary-second-2 {header}") == "[redacted]\n[redacted] [redacted]"


def test_well_known_shapes_are_masked_and_lines_keep_their_numbers():
    key = "-----BEGIN PRIVATE KEY-----\n" + "canary00" * 8 + "\n-----END PRIVATE KEY-----"
    masked = redact(f"ghp_{'canary' * 6} https://me:canary@example.invalid\n{key}")
    assert ("canary" in masked, masked.count("\n")) == (False, 3)


def test_ordinary_text_is_left_alone(monkeypatch):
    for name, value in {
        "PGPASSWORD": "postgres",
        "TOKEN_FILE": "/run/token-1",
        "MAX_TOKENS": "12345678",
    }.items():
        monkeypatch.setenv(name, value)
    text = "postgres /run/token-1 12345678 https://me:${PASS}@host task-list-0123456789abcdef0123456789abcdef"
    assert redact(text) == text


def test_credential_files():
    assert all(map(holds_credentials, [".env", "app/.env.local", "keys/id_rsa", "Server.PEM"]))
    assert not any(map(holds_credentials, [".env.example", "environment.py", "credentials.py"]))


def test_records_ignore_themselves_hold_no_secret_and_follow_no_link(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("A_TOKEN", "canary-token-1")
    assert write_record(repo.root, "runs/a.txt", "canary-token-1").read_text() == "[redacted]"
    assert repo.git("status", "--porcelain") == ""
    (repo.root / ".ob1/out").symlink_to(tmp_path)
    with pytest.raises(Ob1Error, match="link"):
        write_record(repo.root, "out/b.txt", "text")


@pytest.mark.parametrize(
    "start",
    [
        *("ghs_", "github_pat_", "glpat-", "sk-ant-", "sk-", "sk_live_", "rk_live_", "AKIA", "ASIA", "AIza"),
        *("xoxb-", "pypi-AgE", "hf_", "npm_", "gsk_"),
    ],
)
def test_each_shape_is_masked_unless_inside_a_word(start):
    key = start + "Q" * {"AKIA": 16, "ASIA": 16, "AIza": 35}.get(start, 50)
    assert redact(f"={key} Z{key}") == f"=[redacted] Z{key}"
