"""Where a repository keeps its architecture decision records, and what the next one is called."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from ob1bot.core.paths import is_tree_path, parent_of
from ob1bot.ecosystems import ALL
from ob1bot.git.files import Files

_DEFAULT_FOLDER = "docs/adr"
_FOLDER = re.compile(r"(?:^|/)(?:adrs?|(?:architecture[-_])?decision(?:s|[-_]records|[-_]log))(?:/|$)", re.I)
_NOT_OURS = ("vendor", "third-party", "third_party", "fixtures", "testdata")
_RECORD = re.compile(
    r"(?P<prefix>[a-z]{0,10}[-_]?)(?:(?P<date>20\d\d-?\d\d-?\d\d)|(?P<number>\d{1,6}))"
    r"(?:(?P<gap>[-_ ]).*)?(?P<ending>\.(?:md|rst|adoc))",
    re.I | re.ASCII,
)


@dataclass(frozen=True)
class RecordName:
    path: str
    # None where records go by their date.
    number: int | None


def next_record(files: Files | None, title: str, today: date, pending: Sequence[str] = ()) -> RecordName:
    """In the repository's own folder, and named like the last record there or among the `pending` paths."""
    paths = [*(files.paths() if files else []), *pending]
    folder = _named_folder(files) or _usual_folder(paths)
    records = _records(paths, folder)
    if not records:
        return RecordName(f"{folder}/0001-{_slug(title, '-')}.md", 1)
    last = max(records, key=lambda record: int((record["date"] or record["number"]).replace("-", "")))
    gap, number = last["gap"] or "-", None
    if last["date"]:
        counter = today.isoformat() if "-" in last["date"] else f"{today:%Y%m%d}"
    else:
        number = int(last["number"]) + 1
        counter = str(number).zfill(len(last["number"]))
    stem = f"{folder}/{last['prefix']}{counter}{gap}{_slug(title, gap)}"
    while stem + last["ending"] in paths:
        stem += f"{gap}2"
    return RecordName(stem + last["ending"], number)


def _named_folder(files: Files | None) -> str | None:
    """As adr-tools notes it."""
    named = ((files and files.read(".adr-dir")) or b"").decode("utf-8-sig", errors="replace").strip()
    folder = named.removeprefix("./").rstrip("/")
    return folder if folder.isprintable() and is_tree_path(folder) else None


def _usual_folder(paths: Sequence[str]) -> str:
    """The one with the most records. An empty one counts only if it holds a document, such as a template."""
    documents = [path for path in paths if path.lower().endswith((".md", ".rst", ".adoc"))]
    documents = [path for path in documents if _FOLDER.search(parent_of(path)) and _is_ours(path)]
    folders = sorted(set(map(parent_of, documents)), key=lambda folder: (folder.count("/"), folder))
    return max(folders, key=lambda folder: len(_records(documents, folder)), default=_DEFAULT_FOLDER)


def _is_ours(path: str) -> bool:
    return {*_NOT_OURS, *ALL.files.installed_folders}.isdisjoint(path.split("/"))


def _records(paths: Sequence[str], folder: str) -> list[re.Match[str]]:
    names = (path.rpartition("/")[2] for path in paths if parent_of(path) == folder)
    return [record for name in names if (record := _RECORD.fullmatch(name))]


def plain_title(title: str) -> str:
    """Without a number that the model made up."""
    return re.sub(r"(?i)^ADR[- ]*\d*\s*[:.-]\s+", "", " ".join(title.split()))[:150] or "Decision"


def _slug(title: str, gap: str) -> str:
    letters = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower()
    return gap.join(re.findall("[a-z0-9]+", letters))[:60].rstrip(gap) or "decision"
