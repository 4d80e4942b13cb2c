"""What the repository remembers: how its commits are worded, and how it fixed a failure before."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from ob1bot.core.errors import GitError, Ob1Error
from ob1bot.core.records import record_path, timestamp, write_record
from ob1bot.core.redact import redact
from ob1bot.core.result import Value
from ob1bot.git.commits import LoggedCommit, commit_diff, commit_id, commit_paths, recent_commits
from ob1bot.git.files import Files
from ob1bot.models.prompts import cut

_FOLDER = "accepted"
_MAX_COMMITS = 2000
_MAX_RECORDS = 200
_MAX_SUBJECTS = 12
_MAX_FIXES = 3
# A commit with more files did other things too.
_MAX_FILES = 10
_FIX_CHARS = 3000
# A plain word, such as a rule that is called `index`, is in many messages by chance.
_DISTINCTIVE = re.compile(r"\w[-_/ \d]\w|[a-z][A-Z]|[A-Z]\d")


class AcceptedFix(Value):
    version: Literal[1] = 1
    failed: list[str]
    patch: str


def remember(root: Path, failed: Sequence[str], patch: str) -> None:
    """Keep a patch that a person has applied, for a later run that meets the same failure."""
    if failed:
        record = AcceptedFix(failed=list(failed), patch=cut(patch, _FIX_CHARS))
        # The patch is applied by now, and a note that cannot be kept must not say otherwise.
        with contextlib.suppress(OSError, Ob1Error):
            write_record(root, f"{_FOLDER}/{timestamp()}.json", record.model_dump_json(indent=2) + "\n")


@dataclass
class History:
    # None for a past revision, whose future holds the answer.
    root: Path | None
    # Only changes to these are shown.
    files: Files
    _fixes: dict[tuple[str, ...], list[str]] = field(default_factory=dict)

    @property
    def subjects(self) -> list[str]:
        return [commit.message.partition("\n")[0][:100] for commit in self._commits[:_MAX_SUBJECTS]]

    def fixes_of(self, failed: Sequence[str]) -> list[str]:
        """Applied proposals, then commits whose message names one of these tests or rules. Newest first."""
        if self.root and failed and tuple(failed) not in self._fixes:
            found = (*self._applied(self.root, failed), *self._committed(self.root, failed))
            self._fixes[tuple(failed)] = [redact(fix) for fix in dict.fromkeys(found)][:_MAX_FIXES]
        return self._fixes.get(tuple(failed), [])

    def _applied(self, root: Path, failed: Sequence[str]) -> Iterator[str]:
        try:
            paths = sorted(record_path(root, _FOLDER).glob("*.json"), reverse=True)[:_MAX_RECORDS]
        except Ob1Error:
            return
        for path in (each for each in paths if each.is_file() and not each.is_symlink()):
            try:
                record = AcceptedFix.model_validate_json(path.read_bytes())
            except (OSError, ValidationError):
                continue
            if shared := [name for name in failed if name in record.failed]:
                yield f"A fix of {', '.join(shared)} that was applied:\n{cut(record.patch, _FIX_CHARS)}"

    def _committed(self, root: Path, failed: Sequence[str]) -> Iterator[str]:
        names = [re.escape(name) for name in failed if _DISTINCTIVE.search(name)]
        mention = re.compile(rf"(?<![\w-])(?:{'|'.join(names)})(?![\w-])")
        commits = [each for each in self._commits if mention.search(each.message)] if names else []
        for commit in commits[: 2 * _MAX_FIXES]:
            if diff := self._diff(root, commit.id):
                yield f"Commit {commit.id[:10]}: {cut(commit.message.strip(), 500)}\n{cut(diff, _FIX_CHARS)}"

    def _diff(self, root: Path, commit: str) -> str:
        """Empty for a commit without a parent here, as at the end of a shallow clone."""
        try:
            changed = commit_paths(root, commit)
            shown = sorted(set(changed) & set(self.files.paths()))
            if not shown or len(changed) > _MAX_FILES:
                return ""
            return commit_diff(root, commit, shown)
        except GitError:
            # A partial clone may lack the old files, and the network to fetch them.
            return ""

    @cached_property
    def _commits(self) -> list[LoggedCommit]:
        if not self.root or not commit_id(self.root, "HEAD"):
            return []
        return recent_commits(self.root, _MAX_COMMITS)
