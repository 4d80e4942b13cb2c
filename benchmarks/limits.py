"""Every stated limit, just past it and at ten times the usual size, under a cap on memory and time.

The largest CI logs have a benchmark of their own.
"""

import itertools
import re
import shutil

from benchmarks.figure import Figure
from benchmarks.measuring import measure
from benchmarks.rig import loopback

SLOW = True
MOST_CPU_SECONDS = 20
MOST_MEGABYTES = 600
# Far above the targets: these only end a run that has gone wild.
CAPPED = ["sh", "-c", 'ulimit -d 2000000; ulimit -t 120; exec "$@" 2>&1', "sh"]


def figures(small):
    from benchmarks import limit_cases
    from tests.support.repos import Repo

    with loopback() as (folder, model):
        repo = Repo(folder / "repo")
        for group in limit_cases.GROUPS:
            Repo.create(repo.root).commit()
            for case in itertools.islice(group(repo, model), 1 if small else None):
                yield tried(case, repo.root)
                model.calls.clear()
                repo.git("reset", "--quiet", "--hard")
                repo.git("clean", "-dfxq")
            shutil.rmtree(repo.root)


def tried(case, folder):
    target = f"exit code {case.code}, {MOST_CPU_SECONDS} s of CPU, {MOST_MEGABYTES} MB"
    command = [*CAPPED, "timeout", "--foreground", str(case.seconds), *case.command]
    try:
        taken = measure(command, cwd=folder, variables=case.variables, code=case.code)
    except RuntimeError as error:
        ending = " ".join(str(error).partition("] exited with ")[2].split())
        return Figure(case.name, f"exit code {ending[:4]} {ending[4:][-150:]}", target, False)
    measured = f"{taken.cpu_seconds:.1f} s, {taken.megabytes:.0f} MB"
    said = " ".join(taken.output.split())
    if not re.search(case.says, said) or "bug in ob1bot" in said:
        return Figure(case.name, f"{measured}, and no `{case.says}` in: {said[-150:]}", target, False)
    if not case.then():
        return Figure(case.name, f"{measured}, and not the documented effect", target, False)
    met = taken.cpu_seconds <= MOST_CPU_SECONDS and taken.megabytes <= MOST_MEGABYTES
    return Figure(case.name, measured, target, met)
