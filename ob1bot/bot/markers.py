"""The bot's memory: a hidden line of JSON at the very start of each of its comments.

People with write access can edit that line, and a newer release may have written it. So a damaged key
reads as its default, a damaged item is left out of its list, and a rewrite changes only the keys that
were set.
"""

import json
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, Generic, Literal, NamedTuple, TypeVar

from pydantic import (
    ConfigDict,
    Field,
    OnErrorOmit,
    PrivateAttr,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_serializer,
    field_validator,
)
from pydantic_core import PydanticUseDefault
from typing_extensions import Self

from ob1bot.bot.proposal import PatchProposal
from ob1bot.core.errors import Ob1Error
from ob1bot.core.redact import redact_within
from ob1bot.core.result import Value
from ob1bot.forge.values import Comment, Issue
from ob1bot.review.result import Severity

VERSION = 1
# The key of the reply that reports failing CI.
CI_KEY = "ci"
MAX_FLAKE_NAME_CHARS = 200
_MARKER = re.compile(r"<!-- ob1bot:([0-9]{1,6}) (?:([a-z-]+) (\{[^\n<>]*\}) -->(?:\r?\n|\Z))?")
# What could end the HTML comment, mention somebody, close an issue, or be altered on the way out.
_RISKY = re.compile("[<>@#!`\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]|-(?=-)|/(?=/)")
_OMITTED_IF_EMPTY = ("holds", "mended", "scenario", "first_path")
_ACCOUNTS = {"seconds", "charges", "month"}
_DAY_S = 24 * 3600
_MOST_CHARGES = 120


def _zero_if_damaged(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    try:
        return validate(value)
    except ValidationError:
        return 0


Dollars = Annotated[float, Field(ge=0, lt=2**63), WrapValidator(_zero_if_damaged)]
Count = Annotated[int, Field(ge=0, lt=2**63)]
Ids = Sequence[OnErrorOmit[int]]


class _Tolerant(Value):
    """Only a required field can make it invalid."""

    model_config = ConfigDict(frozen=True, validate_by_name=True, serialize_by_alias=True)

    @field_validator("*", mode="wrap")
    @classmethod
    def _default_if_damaged(
        cls, value: object, validate: ValidatorFunctionWrapHandler, info: ValidationInfo
    ) -> object:
        try:
            return validate(value)
        except ValidationError:
            if cls.model_fields[str(info.field_name)].is_required():
                raise
            raise PydanticUseDefault from None


class Charge(NamedTuple):
    """A dated change of a marker's cost. From these, any period's spending can be added up."""

    # In seconds since 1970.
    at: Annotated[int, Field(ge=0, lt=2**35)]
    # Below zero where a run gives back the part of its budget that it did not spend.
    usd: Annotated[float, Field(gt=-(2**63), lt=2**63)]
    seconds: Annotated[float, Field(ge=0, lt=2**63)] = 0


def _with_charge(charges: Sequence[Charge], usd: float, seconds: float) -> list[Charge]:
    """With one more, of this moment. Those of each earlier day become one, which keeps a marker small."""
    now = int(time.time())
    kept: list[Charge] = []
    for charge in (*charges, Charge(now, round(usd, 4), round(max(seconds, 0), 1))):
        if kept and _can_join(kept[-1], charge, now):
            last = kept.pop()
            charge = Charge(last.at, round(last.usd + charge.usd, 4), round(last.seconds + charge.seconds, 1))
        kept.append(charge)
    return kept[-_MOST_CHARGES:]


def _can_join(first: Charge, second: Charge, now: int) -> bool:
    is_same_day = first.at // _DAY_S == second.at // _DAY_S
    return first.at == second.at or (second.at < now - _DAY_S and (is_same_day or second.usd < 0))


class MonthSum(Value):
    """What the whole repository spent from the start of a month until a time, in seconds since 1970."""

    until: Count
    spent: float = Field(ge=0, lt=2**63)


class Marker(_Tolerant):
    """What every kind has. `marker | ReplyMarker(state="done")` is `marker` with that one key changed."""

    kind: ClassVar[str]
    # What counts against `bot.max_usd`: the cost, and the budgets of runs that have not reported yet.
    usd: Dollars = 0
    # How long the runs took that reviewed, fixed, debated or answered.
    seconds: Annotated[float, Field(ge=0, lt=2**63)] = 0
    # When `usd` and `seconds` changed. `|` keeps this list, so that no spending can go without a date.
    charges: Sequence[OnErrorOmit[Charge]] = []
    month: MonthSum | None = None
    # People's comments that a model found to need no answer. Their cost is in `usd`.
    unanswered: Ids = []

    # The JSON as it was read.
    _stored: Mapping[str, object] = PrivateAttr(default={})

    @classmethod
    def from_stored(cls, stored: Mapping[str, object]) -> Self:
        marker = cls.model_validate(stored, by_name=False)
        marker._stored = stored
        marker.model_fields_set.clear()
        return marker

    def to_stored(self) -> dict[str, object]:
        changed = self.model_fields_set
        # What the marker is about comes before its cost.
        stored = {
            **{key: value for key, value in self._stored.items() if key not in changed & {"usd"}},
            **self.model_dump(include=changed - _ACCOUNTS - {"usd"}),
            **self.model_dump(include=changed & _ACCOUNTS),
            **self.model_dump(include=changed & {"usd"}),
        }
        return {key: value for key, value in stored.items() if value or key not in _OMITTED_IF_EMPTY}

    def __or__(self, changes: Self) -> Self:
        names = changes.model_fields_set - {"charges"}
        merged = self.model_copy(update={name: getattr(changes, name) for name in names})
        usd, seconds = merged.usd - self.usd, merged.seconds - self.seconds
        if not (usd or seconds):
            return merged
        return merged.model_copy(update={"charges": _with_charge(self.charges, usd, seconds)})


class FindingMarker(Marker):
    """Starts a finding's thread. The summary keeps a finding that has no thread in the same form."""

    kind = "finding"
    id: str
    path: str
    line: int
    severity: Severity
    summary: str
    # A hash of the lines around it, by which a later push shows whether they changed.
    code: str
    scenario: str = ""
    # The commit that fixed it.
    fixed_in: Annotated[str, Field(alias="mended")] = ""
    # The path from which the ID was made, if the file has been renamed since.
    first_path: str = ""


class Dismissals(Value):
    """What is known of the whole repository. Times are in seconds since 1970."""

    # When each ID was dismissed, or its dismissal undone.
    dismissed: Mapping[str, Count] = {}
    restored: Mapping[str, Count] = {}
    # All comments that last changed before this are accounted for.
    until: Count = 0


class ReviewState(_Tolerant):
    # The last head whose review was complete, and the last of which nothing is left to report.
    head: str = ""
    since: str = ""
    target: str = ""
    without_thread: Annotated[Sequence[OnErrorOmit[FindingMarker]], Field(alias="loose")] = []
    dismissals: Dismissals = Field(default_factory=Dismissals)


class SummaryMarker(Marker):
    """A pull request's one review summary."""

    kind = "summary"
    review: ReviewState = Field(default_factory=ReviewState)
    # The part of `usd` that is the budget of each automatic review that has not reported yet.
    holds: Mapping[str, Dollars] = {}
    # When each finding without a thread was first reported. It stays here once it is fixed.
    raised: Mapping[str, Count] = {}

    @property
    def has_review(self) -> bool:
        return "review" in self.to_stored()

    @field_serializer("review")
    def _without_defaults(self, review: ReviewState) -> object:
        return review.model_dump(exclude_defaults=True)


class Rerun(Value):
    """One rerun of a CI run's failed jobs."""

    run: int
    url: str
    head: str
    cause: Literal["outage", "unrepeated"]
    # The jobs as they last failed, and the names of the first of them.
    ids: list[int]
    names: list[str]
    # What is flaky if they pass: the failed tests, or else the jobs.
    suspects: list[str] = []
    state: Literal["due", "refused", "started", "passed", "failed", "cancelled"] = "due"
    why_refused: str = ""


class Flake(Value):
    # A test, or a job whose log names none.
    name: str = Field(max_length=MAX_FLAKE_NAME_CHARS)
    head: str = Field(pattern="^[0-9a-f]{40,64}$")
    pull: int | None = None


class RedBuild(Value):
    """A commit on which CI failed, and what came of it."""

    head: str
    # In seconds since 1970, or 0 if the first release saw it.
    at: Count = 0
    # None until the bot's own job has tried.
    reproduced: bool | None = None
    # The IDs of the proposals for it, of the last one's revision, and of the one that was applied.
    proposals: list[str] = []
    revised_by: str = ""
    applied: str = ""


class ReplyMarker(SummaryMarker):
    """The answer to a command or to failing CI. The answer to `/review` may be the summary too."""

    kind = "reply"
    # What it answers: `command-ID`, or `CI_KEY`.
    key: str = ""
    state: Literal["running", "done", "failed"] | None = None
    # The bot's own run that claimed it last.
    run: str = ""
    tries: Count = 0

    # Of a command.
    command: str = ""
    refused: bool = False
    # The ID that `/dismiss` named, or that an answer withdrew; and the one that `/dismiss --undo` named.
    dismissed: str = ""
    withdrawn: bool = False
    restored: str = ""
    # What a debate asked or chose, and the comment that started it.
    question: str | None = None
    outcome: str | None = None
    asked_in: Annotated[int | None, Field(alias="to")] = None
    # Of a plan, proposal or memo that was added later: the debate's comment.
    follows: int | None = None

    # The name of the job request whose result it awaits.
    job_request: Annotated[str | None, Field(alias="order")] = None
    # The part of `usd` that is each recent job request's budget, until its real cost is known.
    # Only the bot can write a marker, so a name here also vouches for the request's file.
    request_budgets: Annotated[Mapping[str, Dollars], Field(alias="held")] = {}
    proposal: PatchProposal | None = None

    # Of failing CI: the commit, and the run whose end started the answer.
    head: str = ""
    branch: str = ""
    ci_run: Count = 0
    failed_runs: Annotated[Ids, Field(alias="ci_runs")] = []
    failed_jobs: Annotated[Ids, Field(alias="jobs")] = []
    # Whether what failed has passed since.
    green: bool = False
    # The automatic attempts that called a model, and the commit of the last.
    attempts: Count = 0
    tried: str = ""
    reruns: Sequence[OnErrorOmit[Rerun]] = []
    flakes: Sequence[OnErrorOmit[Flake]] = []
    builds: Sequence[OnErrorOmit[RedBuild]] = []


class SuggestionMarker(Marker):
    """One part of a proposal that was posted on a fork's pull request as suggestions."""

    kind = "suggestion"
    proposal_id: Annotated[str, Field(alias="id")] = ""
    part: Count = 0


class BranchMarker(Marker):
    """Starts the text of the issue about a branch's failing CI."""

    kind = "branch"
    branch: str


_KINDS: dict[str, type[Marker]] = {
    kind.kind: kind for kind in (ReplyMarker, SummaryMarker, FindingMarker, SuggestionMarker, BranchMarker)
}
M_co = TypeVar("M_co", bound=Marker, covariant=True)


@dataclass(frozen=True)
class BotComment(Generic[M_co]):
    """One of the bot's own comments."""

    comment: Comment
    # A plain Marker where the kind is unknown, or a required key is damaged.
    marker: M_co

    @property
    def text(self) -> str:
        return self.comment.body.partition("\n")[2].strip()


def marked_body(marker: Marker, markdown: str) -> str:
    line = json.dumps(redact_within(marker.to_stored()), ensure_ascii=False, separators=(",", ":"))
    escaped = _RISKY.sub(lambda risky: f"\\u{ord(risky[0]):04x}", line)
    return f"<!-- ob1bot:{VERSION} {marker.kind} {escaped} -->\n\n{markdown}"


def has_marker(body: str) -> bool:
    """Whoever wrote it. Another installation's comments have one too."""
    return bool(_MARKER.match(body))


def read_marker(comment: Comment, me: str) -> BotComment[Marker] | None:
    """A marker counts only at the start of a comment by the bot's own identity."""
    marker = parse_marker(comment) if comment.author.login == me else None
    return BotComment(comment, marker) if marker else None


def parse_marker(source: Comment | Issue) -> Marker | None:
    """Only for text that the bot itself wrote."""
    if not (match := _MARKER.match(source.body)):
        return None
    version, kind, line = match.groups()
    if int(version) > VERSION:
        where = f"issue {source.number}" if isinstance(source, Issue) else f"comment {source.id}"
        raise Ob1Error(f"A newer ob1bot wrote {where} (format {version}). Upgrade this one.")
    try:
        stored = json.loads(line or "")
    except (ValueError, RecursionError):
        return None
    try:
        return _KINDS.get(kind, Marker).from_stored(stored)
    except ValidationError:
        return Marker.from_stored(stored)
