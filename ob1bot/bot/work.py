"""What the solve job is asked to do, and what it answers. Nothing here knows a forge."""

from typing import Literal

from pydantic import Field
from typing_extensions import Self

from ob1bot.bot.proposal import Target
from ob1bot.ci.job import Container, FailedJob
from ob1bot.ci.read.needs import Action
from ob1bot.config.settings import MAX_CANDIDATES
from ob1bot.core.result import Result, Value
from ob1bot.fix.request import FixRequest
from ob1bot.fix.result import FixResult
from ob1bot.review.result import Finding, Proof

LFS_FOLDER = "lfs"
MAX_WARNINGS = 10


class Machine(Value):
    """What the solve job runs on. All of it is outside the sandbox, so it comes from the default branch."""

    runner: list[str] = []
    container: Container | None = None
    services: list[Container] = []
    actions: list[Action] = []
    packages: list[list[str]] = []

    @property
    def addresses(self) -> list[str]:
        return [address for service in self.services for address in service.addresses]


class CheckoutExtras(Value):
    """What the failed job's checkout had beside the commit."""

    # Tags and remote branches, with the object that each names.
    refs: dict[str, str] = {}
    # The commits of submodules.
    submodules: list[str] = []
    # The blobs of LFS pointers. Under these names, `LFS_FOLDER` holds what they stand for.
    lfs: list[str] = []


class Work(Value):
    """A fix, or else a proof of each finding."""

    base: str | None
    # The default branch's tip, which holds the settings.
    default: str
    # The commits at which the artifact's history ends.
    shallow: list[str]
    models: list[str] = []
    usd: float
    request: FixRequest | None = None
    findings: list[Finding] = []
    # For proofs: the CI job whose steps install what they need.
    set_up_by: FailedJob | None = None
    machine: Machine = Machine.model_construct()
    sources: CheckoutExtras = CheckoutExtras.model_construct()
    # The target branch's tip, where CI tested the merge with it.
    merge_with: str | None = None
    # Where the fix goes instead, if the base fails in the same way.
    base_target: Target | None = None
    # For the comment: where solve has less than the failed job had.
    notes: list[str] = []

    @property
    def shards(self) -> int:
        """The number of candidate jobs."""
        if self.request and self.request.mode == "fusion":
            return self.request.candidates or 0
        return 0

    @property
    def usd_each(self) -> float:
        """The runners cannot share a budget, so each gets an equal part."""
        return self.usd / (self.shards + 1)


class SolveRequest(Value):
    """The part of a job request that the solve job reads."""

    version: Literal[1] = 1
    # The bot's own run that it belongs to.
    run: str
    target: Target
    work: Work | None = None
    # What the settings take from other repositories.
    shared_files: dict[str, str] = {}

    @property
    def fix(self) -> FixRequest:
        """Only of a request for a fix."""
        assert self.work and self.work.request
        return self.work.request

    def for_base(self) -> Self:
        """The same failure, as one of the branch that the change is bound for."""
        work = self.work
        if not (work and work.request and work.base_target):
            return self
        fix = work.request.model_copy(update={"base": None, "intent": "", "spend": "yes"})
        if work.shards:
            fix.mode, fix.candidates = "auto", None
        changes = {"base": None, "merge_with": None, "request": fix, "usd": work.usd_each}
        return self.model_copy(update={"target": work.base_target, "work": work.model_copy(update=changes)})


class SolveResult(Result):
    """The project's code ran where it was made, so publish believes none of it unchecked."""

    fix: FixResult | None = None
    proofs: dict[str, Proof] = {}
    # Why there is neither.
    error: str = ""
    # Why the fix's patch was left out.
    withheld: str = ""
    # The fix is that of `SolveRequest.for_base`.
    for_base: bool = False
    lost_shards: int = Field(default=0, ge=0, le=MAX_CANDIDATES)
    warnings: list[str] = Field(default=[], max_length=MAX_WARNINGS)
