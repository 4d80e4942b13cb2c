"""Where a repository keeps its settings."""

import os
from pathlib import Path

SETTINGS_FILE = ".ob1bot.toml"
SHARED_TABLE = "pyproject.toml [tool.ob1bot]"


def may_have_settings(root: Path) -> bool:
    """Without a parser, which is slow to import."""
    shared = root / "pyproject.toml"
    return (root / SETTINGS_FILE).is_file() or (shared.is_file() and b"ob1bot" in shared.read_bytes())


def settings_digest(root: Path) -> bytes:
    """It changes with the repository's own files of settings, and with our variables."""
    import hashlib

    files = [root / SETTINGS_FILE, root / "pyproject.toml"]
    contents = [file.read_bytes() if file.is_file() else None for file in files]
    variables = sorted(item for item in os.environ.items() if item[0].startswith("OB1_"))
    return hashlib.sha256(ascii([contents, variables]).encode()).digest()
