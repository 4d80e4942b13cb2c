"""Whether reviews finish under the default budget and deadline, on a scripted model that thinks."""

import os
import tempfile
from pathlib import Path

from benchmarks.figure import Figure, at_most
from benchmarks.thinking_model import LOOKED_UP, SUSPECT, Habits, in_place_of_providers, run_without_waiting
from ob1bot.config.base import Limits
from ob1bot.config.effort import EffortName
from ob1bot.config.settings import Settings
from ob1bot.core.progress import Progress
from ob1bot.git.sources import staged_change
from ob1bot.models.providers import DEFAULT_MODELS, parse_spec
from ob1bot.models.registry import open_models
from ob1bot.review.engine import review
from ob1bot.review.result import ReviewResult
from tests.support.repos import Repo

LINES_A_FILE = 50
ONE_SUSPECT_IN = 300
SMALL_CHANGE_USD = 0.15
PARALLEL_RATIO = 1.2


def source(functions: range) -> str:
    """Five lines for each function."""
    return "".join(
        f"def price_{number}(order, rates, currency):\n"
        f"    net = sum(item.cost * item.count for item in order.items)\n"
        f"    tax = rates.for_country(order.address.country) * net\n"
        f"    return convert(net + tax + {number}, currency, order.date)\n\n"
        for number in functions
    )


def staged(folder: Path, lines: int) -> Repo:
    """Each file has 300 lines and gains 50, in two places. The first of every 300 new lines is suspect."""
    repo = Repo.create(Path(tempfile.mkdtemp(dir=folder)))
    paths = [f"shop/part{number:02}.py" for number in range(lines // LINES_A_FILE)]
    repo.commit(dict.fromkeys([*paths, *LOOKED_UP], source(range(60))))
    for number, path in enumerate(paths):
        added = source(range(100, 105))
        if number * LINES_A_FILE % ONE_SUSPECT_IN == 0:
            added = added.replace("\n", f"{SUSPECT}\n", 1)
        repo.write({path: source(range(30)) + added + source(range(30, 60)) + source(range(105, 110))})
    repo.git("add", "--all")
    return repo


def reviewed(
    repo: Repo, model: str, habits: Habits, effort: EffortName | None = None, *, hook: bool = False
) -> ReviewResult:
    settings = Settings(model=model)
    limits = Limits(seconds=settings.review.hook_deadline) if hook else None

    async def run() -> ReviewResult:
        async with open_models("review", settings, repo.root, Progress(), limits=limits) as models:
            change = staged_change(repo.root)
            return await review(change, settings, models, Progress(), cache=False, effort=effort)

    os.environ[parse_spec(model).provider.key_variable] = "unused"
    with in_place_of_providers(habits):
        return run_without_waiting(run())


def finishes(name: str, result: ReviewResult, lines: int, most_usd: float | None = None) -> Figure:
    usage, suspects = result.usage, -(-lines // ONE_SUSPECT_IN)
    spent = f"${usage.most_usd:.3f}, {usage.calls} calls, {usage.seconds:.0f} s"
    measured = f"{result.status}, {len(result.upheld)} upheld, {spent}"
    target = f"complete, {suspects} upheld" + (f", at most ${most_usd}" if most_usd else "")
    is_complete = result.status == "findings" and len(result.upheld) == suspects
    return Figure(name, measured, target, is_complete and (not most_usd or usage.most_usd <= most_usd))


def parallel_passes(repo: Repo) -> Figure:
    habits = Habits()
    reviewed(repo, DEFAULT_MODELS[0], habits, "thorough")
    spans = [
        span for opening, span in habits.spans.items() if "</claim>" not in opening and "</change>" in opening
    ]
    together = max(end for _, end in spans) - min(start for start, _ in spans)
    slowest = max(end - start for start, end in spans)
    assert len(spans) > 1, "the change got only one pass"
    return at_most(
        f"{len(spans)} parallel passes over the slowest", together / slowest, PARALLEL_RATIO, "times"
    )


def figures(small):
    first = DEFAULT_MODELS[0]
    with tempfile.TemporaryDirectory() as folder:
        sizes = (50,) if small else (50, 500, 3000)
        repos = {lines: staged(Path(folder), lines) for lines in (*sizes, 200)}
        for lines in sizes:
            most_usd = SMALL_CHANGE_USD if lines == 50 else None
            for model in DEFAULT_MODELS[:1] if small else DEFAULT_MODELS:
                yield finishes(
                    f"{lines:,} lines, {model}", reviewed(repos[lines], model, Habits()), lines, most_usd
                )
            result = reviewed(repos[lines], first, Habits(batches=False))
            yield finishes(f"{lines:,} lines, one lookup a turn", result, lines, most_usd)
            result = reviewed(repos[lines], first, Habits(thinking_tokens=3000))
            yield finishes(f"{lines:,} lines, 3,000 tokens of thought a call", result, lines)
        yield finishes("A hook on 200 lines", reviewed(repos[200], first, Habits(), "quick", hook=True), 200)
        yield parallel_passes(repos[200])
