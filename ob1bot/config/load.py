"""Reads the settings from a repository's file, the shared files that it names, and the environment."""

import difflib
import re
import typing
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from ob1bot.config.base import FROM_FILE
from ob1bot.config.places import SETTINGS_FILE, SHARED_TABLE
from ob1bot.config.settings import Settings
from ob1bot.config.shared import MAX_SHARED_FILES, ReadShared, SharedFile
from ob1bot.core.compat import tomllib
from ob1bot.core.errors import UsageError
from ob1bot.core.redact import redact
from ob1bot.core.variables import variable

MAX_FILE_BYTES = 1 << 20
MAX_EXTENDS_DEPTH = 3
_MAX_SHARED_CHARS = 256_000
JOBS = ("fix", "review", "decide")
ENVIRONMENT_KEYS = (
    *("model", "fusion_models", "escalation", "subagents", "subagents_write", "deep_budget"),
    *("concurrency", "call_timeout", "check_timeout"),
)
ReadFile = Callable[[str], bytes | None]


def read_from(texts: Mapping[str, str]) -> ReadShared:
    """Serves the shared files that an earlier job has read."""

    def read(file: SharedFile) -> bytes:
        if str(file) not in texts:
            raise UsageError(f"{file} is in another repository, which cannot be read here.")
        return texts[str(file)].encode()

    return read


def read_settings(read: ReadFile, read_shared: ReadShared | None = None) -> Settings:
    """The settings of any revision: `read` gives a file's bytes, or None if it is not there."""
    source, table = _find_table(read)
    shared = _SharedFiles(read_shared or read_from({}))
    settings = _from_file(source, table)
    if settings.extends:
        settings = _from_file(source, shared.extended([source], table))
    for name in settings.review.guidance:
        shared.text(name)
    settings.shared_files.update(shared.texts)
    given = from_environment()
    overrides = _validated(given, lambda key: f"OB1_{key.upper()}", None)
    changes = {key: getattr(overrides, key) for key in given}
    if "model" in given:
        # The environment outranks the file, a job's own model included.
        changes |= {job: getattr(settings, job).model_copy(update={"model": None}) for job in JOBS}
    return settings.model_copy(update=changes)


class _SharedFiles:
    def __init__(self, read: ReadShared) -> None:
        self._read = read
        self.texts: dict[str, str] = {}

    def text(self, name: str) -> str:
        if name not in self.texts:
            if len(self.texts) == MAX_SHARED_FILES:
                raise UsageError(f"With {name}, there are more than {MAX_SHARED_FILES} shared files.")
            self.texts[name] = _decoded(name, self._read(SharedFile.parse(name)))
            if sum(map(len, self.texts.values())) > _MAX_SHARED_CHARS:
                raise UsageError(f"With {name}, the shared files are over {_MAX_SHARED_CHARS:,} characters.")
        return self.texts[name]

    def extended(self, chain: list[str], table: dict[str, Any]) -> dict[str, Any]:
        """The table of the chain's last file, on top of those that it extends. Later ones win."""
        below: dict[str, Any] = {}
        for name in _from_file(chain[-1], table).extends:
            longer = [*chain, name]
            if name in chain:
                raise UsageError(f"`extends` goes in a circle: {' -> '.join(longer)}.")
            if len(chain) > MAX_EXTENDS_DEPTH:
                raise UsageError(f"`extends` is more than {MAX_EXTENDS_DEPTH} deep: {' -> '.join(longer)}.")
            shared = _parsed(name, self.text(name).encode())
            # The bot's artifact carries the text, and masking it would change the settings in the solve job.
            if redact(self.text(name)) != self.text(name):
                raise UsageError(f"{name} holds something that looks like a secret, so it cannot be shared.")
            below = _overridden(below, self.extended(longer, shared))
        return _overridden(below, table)


def _overridden(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    if "model" in above:
        # A job's own model from below would outrank it.
        below = _merged(below, {job: {"model": None} for job in JOBS})
    return _merged(below, above)


def _merged(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    """Tables are merged key by key. Any other value is replaced, a list too."""
    tables = [key for key in above if isinstance(above[key], dict) and isinstance(below.get(key), dict)]
    return below | above | {key: _merged(below[key], above[key]) for key in tables}


def _from_file(source: str, table: dict[str, Any]) -> Settings:
    if isinstance(version := table.get("version"), int) and version > 1:
        raise UsageError(f"{source} has version = {version}, which needs a newer ob1bot.")
    return _validated(table, lambda key: f"{source}: {key}", FROM_FILE)


def settings_sources(root: Path) -> list[str]:
    """The places in a work tree that hold settings. Only the first is read."""
    sources = [SETTINGS_FILE] if (root / SETTINGS_FILE).is_file() else []
    content = file.read_bytes() if (file := root / "pyproject.toml").is_file() else b""
    try:
        has_table = _pyproject_table(content) is not None
    except UsageError:
        has_table = b"tool.ob1bot" in content
    return [*sources, SHARED_TABLE] if has_table else sources


def _find_table(read: ReadFile) -> tuple[str, dict[str, Any]]:
    if (own := read(SETTINGS_FILE)) is not None:
        return SETTINGS_FILE, _parsed(SETTINGS_FILE, own)
    return SHARED_TABLE, _pyproject_table(read("pyproject.toml") or b"") or {}


def _pyproject_table(content: bytes) -> dict[str, Any] | None:
    # A broken pyproject.toml may be the very thing to fix, so it is parsed only if it mentions us.
    # Without its NUL bytes, a file in UTF-16 shows that too, and is then refused with the cause.
    if b"ob1bot" not in content.replace(b"\0", b""):
        return None
    document = _parsed("pyproject.toml", content)
    if "ob1bot" in document:
        raise UsageError("pyproject.toml: [ob1bot] would not be read. Name the table [tool.ob1bot].")
    tools = document.get("tool")
    table = tools.get("ob1bot") if isinstance(tools, dict) else None
    if table is not None and not isinstance(table, dict):
        raise UsageError("pyproject.toml: tool.ob1bot must be a table.")
    return table


def _decoded(name: str, content: bytes) -> str:
    if len(content) > MAX_FILE_BYTES:
        raise UsageError(f"{name} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB.")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{name} is not UTF-8 (line {line}). Save it as UTF-8.") from error


def _parsed(name: str, content: bytes) -> dict[str, Any]:
    text = _decoded(name, content)
    try:
        return dict(tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{name} is not valid TOML: {error}{_culprit(text, str(error))}") from error


def _culprit(text: str, complaint: str) -> str:
    """What the parser stopped at, if it is something that an editor hides or a paste brings along."""
    if not (place := re.search(r"line (\d+), column (\d+)", complaint)):
        return ""
    rest = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :]
    if rest.startswith("```"):
        return ". Remove the Markdown fence."
    if rest.startswith("\r") and len(rest) > 1:
        return ". Save it with LF or CRLF line ends."
    if not rest[:1].isascii():
        return f". The character there is U+{ord(rest[0]):04X} {unicodedata.name(rest[0], '')}."
    return ". Write a backslash twice, or use 'single quotes'." if "\\" in complaint else ""


def from_environment() -> dict[str, Any]:
    """The settings that variables give, not yet validated."""
    values = {key: variable(f"OB1_{key.upper()}") for key in ENVIRONMENT_KEYS}
    given: dict[str, Any] = {key: value for key, value in values.items() if value}
    if "fusion_models" in given:
        given["fusion_models"] = [spec for spec in values["fusion_models"].split(",") if spec.strip()]
    return given


def _validated(table: dict[str, Any], named: Callable[[str], str], context: str | None) -> Settings:
    try:
        return Settings.model_validate(table, context=context)
    except ValidationError as error:
        problems = (f"{named(_key(problem))}: {_explained(problem)}" for problem in error.errors()[:10])
        raise UsageError("\n".join(problems)) from error


def _key(problem: ErrorDetails) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])[1:]


def _explained(problem: ErrorDetails) -> str:
    if problem["type"] == "literal_error":
        return f"{problem['msg']}, not {ascii(problem['input'])[:40]}"
    if problem["type"] != "extra_forbidden":
        return problem["msg"].removeprefix("Value error, ")
    name = str(problem["loc"][-1]).lower().replace("-", "_")
    if name.endswith(("key", "token", "url", "endpoint", "api_base")):
        return "keys and endpoints cannot be set in a repository's file; use the environment"
    if problem["loc"] in (("tool",), ("ob1bot",)):
        return "unknown table. [tool.ob1bot] is for pyproject.toml; in this file, leave that prefix out."
    table = "".join(f"{part}." for part in problem["loc"][:-1] if isinstance(part, str))
    known = list(_known_keys(Settings))
    # TOML puts a key that is written below a [table] into that table, which is easy to miss.
    if table and name in known and table + name not in known:
        return f"unknown key here. Move `{name}` above the first [table]."
    elsewhere = [key for key in known if key.endswith(f".{name}")]
    nearest = difflib.get_close_matches(table + name, elsewhere or known, n=1, cutoff=0)
    return f"unknown key. Did you mean `{nearest[0]}`?"


def _known_keys(annotation: Any, table: str = "") -> Iterator[str]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield table + name
            yield from _known_keys(field.annotation, f"{table}{name}.")
    for argument in typing.get_args(annotation):
        yield from _known_keys(argument, table)
