"""`fix --mode fusion` with 3 candidates beside 1, when the model takes 5 s to answer."""

import itertools
import json
import os
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.figure import Figure, at_most
from benchmarks.measuring import OB1BOT, typical
from tests.support.fixing import FIXED, PROJECT, turn
from tests.support.model_server import ModelServer
from tests.support.repos import Repo

MOST_RATIO = 1.3


def slow_workers(seconds, tied):
    """Each writes another right patch. Equal patches would be graded once, which would flatter the ratio."""
    numbers = itertools.count()

    def script(call):
        time.sleep(seconds)
        if "<patch>" in call.text:
            return {"ratings": [{"patch": "A", "score": 5}]}
        if call.tool_results:
            return "Done."
        number = next(numbers) % 3
        fixed = FIXED.replace("sum(prices)", "sum(prices)" + " + 0" * number)
        return turn(call, {"shop.py": fixed + "UNUSED = 0\n" * (0 if tied else number)})

    return script


def figures(small):
    model_seconds, runs = (0.2, 1) if small else (5, 3)
    with tempfile.TemporaryDirectory() as folder, ModelServer() as server:
        repo = Repo.create(Path(folder))
        repo.commit(PROJECT)
        variables = {"OB1_MODEL": "openai-chat:slow", "OPENAI_BASE_URL": server.url}
        variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

        def seconds(count, tied=False):
            server.script = slow_workers(model_seconds, tied)
            server.calls.clear()
            command = [OB1BOT, "fix", "--mode=fusion", f"-n{count}", "--format=json"]
            taken = typical(command, runs, cwd=repo.root, variables=variables)
            result = json.loads(taken.output)
            assert (result["verified"], len(result["candidates"])) == (True, count), result
            # Two calls a candidate, and one for the judge.
            assert len(server.calls) == (2 * count + tied) * (1 + runs)
            return taken.seconds

        one = seconds(1)
        yield Figure(f"A verified fix from 1 candidate, {model_seconds} s model", f"{one:.1f} s")
        for tied, name in ((False, "3 candidates over 1"), (True, "The same, when a tie needs a judge")):
            three = seconds(3, tied)
            yield at_most(name, three / one, MOST_RATIO, "times", f"{three:.1f} s")
