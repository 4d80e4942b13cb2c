"""Hundreds of bot events on each fake forge, with forge faults, bad models and kills. SOAK_SEED varies them.

The seed fixes the dice, but not the timing, so two runs may part ways.
"""

import os
from concurrent.futures import ThreadPoolExecutor

from benchmarks.figure import Figure, at_most
from benchmarks.rig import loopback

SLOW = True
EVENTS = 300


def figures(small):
    from tests.support.forges.github import FakeGitHub
    from tests.support.forges.gitlab import FakeGitLab

    # Much of a story is waiting, so the two run side by side.
    with loopback() as (folder, _), ThreadPoolExecutor() as pool:
        for rows in pool.map(lambda fake: soak(fake, folder, small), (FakeGitHub, FakeGitLab)):
            yield from rows


def soak(fake, folder, small):
    from tests.support.model_server import ModelServer
    from tests.support.soak.runner import Runner
    from tests.support.soak.story import OCCASIONAL_PROMISES, PROMISES, Story

    seed, forge_name = os.environ.get("SOAK_SEED", "0"), fake.name
    with fake(folder / forge_name) as forge, ModelServer() as model, Runner() as runner:
        story = Story(forge, model, runner, forge.folder / "jobs", f"{seed} {forge_name}")
        story.tell(2 if small else EVENTS)
    # A promise holds trivially where the bot never got so far as to make it.
    judged = {kind: len(claims) for kind, claims in story.promises.judged.items()}
    names = (*PROMISES, *OCCASIONAL_PROMISES)
    broken = {name.replace("_", " "): len(story.broken[name]) for name in names}
    return [
        Figure(f"{forge_name}: seed {seed}", listed(story.jobs.counts)),
        Figure(f"{forge_name}: claims judged", listed(judged), "some of each", small or all(judged.values())),
        *(at_most(f"{forge_name}: {name}", count, 0) for name, count in broken.items()),
    ]


def listed(counts):
    return ", ".join(f"{count} {name}" for name, count in sorted(counts.items()))
