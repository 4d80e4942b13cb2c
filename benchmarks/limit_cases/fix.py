"""Cases for `ob1bot fix`, its checks, `apply` and `eval`."""

import os

from benchmarks.limit_cases.case import MIB, fill, ob1
from benchmarks.measuring import OB1BOT, measure

SOLO = ("fix", "--mode", "solo", "--plan")
UNDONE = ("--check", "test -e done")
# With `done`, that is one file more.
NEW_FILES = "cmd:touch done; mkdir -p new; seq {} | (cd new; xargs touch)"
VERIFIED = r"(?<![Nn]ot )\b[Vv]erified"


def fixes(repo, model):
    def case(name, code, says, worker, *more):
        return ob1(f"Fix: {name}", code, says, *SOLO, *UNDONE, "--model", worker, *more)

    repo.commit({"a.txt": "a\n"})
    yield ob1("Fix: a task of 50,001 characters", 2, "50,000", "fix", "x" * 50_001)
    yield case("a task of 50,000 characters", 0, VERIFIED, "cmd:touch done", "words" * 10_000)
    yield ob1("Fix: 17 candidates", 2, "16", "fix", "-n", 17)
    fusion = ("fix", "--mode", "fusion", "--plan", "-n", 16, *UNDONE, "--model", "cmd:touch done")
    yield ob1("Fix: 16 candidates", 0, VERIFIED, *fusion)
    yield case("10,001 new files", 1, "10,000", NEW_FILES.format(10_000))
    yield case("200 new files", 0, VERIFIED, NEW_FILES.format(199))
    yield case("a new file over 100 MiB", 1, "100 Mi?B", f"cmd:truncate -s {100 * MIB + 1} done")
    yield case("a new file of 1 MB", 0, VERIFIED, "cmd:seq 160000 >done")


def checks(repo, model):
    def case(name, code, says, check, **more):
        return ob1(f"Check: {name}", code, says, *SOLO, "--check", check, "--model", "cmd:true", **more)

    repo.commit({"a.txt": "a\n"})
    yield case("400 MB of output", 0, "pass", "yes word | head -c 400000000")
    model.replies("I give up.")
    # The first MiB is kept, and an error just before the gap brings the gap into the prompt.
    output = f"yes | head -c {MIB - 10}; echo Error: 42; yes | head -c {3 * MIB + 1}; false"
    yield ob1(
        "Check: 4 MiB and 1 byte of output",
        *(1, "FAIL", *SOLO, "--check", output),
        then=lambda: "[1 bytes left out]" in model.calls[0].text,
    )
    # Each report is sound, so that only their size can fail the check.
    reports = (
        'for n in $(seq {}); do (echo "<testsuite>"; seq -f "<testcase name=\'t$n-%g\'/>" 200;'
        ' yes "" | head -c {}; echo "</testsuite>") >"$ob1_probes/reports/$n.xml"; done'
    )
    yield case("reports of 20,000 tests", 0, "pass", reports.format(100, 0))
    yield case("over 128 MiB of test reports", 1, "FAIL", reports.format(16, 8 * MIB))
    report = 'yes "<testcase/>" | head -c 135000000 >"$ob1_probes/reports/all.xml"'
    yield case("one broken report of 135 MB", 1, "FAIL", report)
    repo.write({".ob1bot.toml": "check_timeout = 1"})
    yield case("no end, with `check_timeout` lowered to 1 s", 1, "timed out", "yes", seconds=30)


def proposals(repo, model):
    saved = repo.root / "a.json"
    yield ob1("Proposal: over 64 MiB", 2, "64 MiB", "apply", fill(saved, "[", 64 * MIB + 1))
    yield ob1("Proposal: 60 MiB of nesting", 2, "not a proposal", "apply", fill(saved, "[", 60 * MIB))
    repo.commit({"a.txt": "a\n"})
    measure([OB1BOT, *SOLO, *UNDONE, "--model", NEW_FILES.format(199), "--out", saved], cwd=repo.root)
    last = repo.root / "new/199"
    yield ob1("Proposal: 200 new files", 0, "Applied", "apply", saved, "--yes", then=last.exists)


def evals(repo, model):
    def case(name, says, tasks, trials):
        repo.write({f"suite/{number}/project/a.txt": "a\n" for number in range(tasks)})
        how = ("--trials", trials, "--mode", "solo", *UNDONE, "--model", "cmd:touch done")
        return ob1(f"Eval: {name}", 0, says, "eval", "--suite", "suite", *how)

    yield ob1("Eval: 1,001 tasks of history", 2, "1000", "eval", "--history", 1001)
    yield ob1("Eval: 51 trials", 2, "50", "eval", "--history", 1, "--trials", 51)
    repo.write({f"suite/{number}/a": "" for number in range(1001)})
    yield ob1("Eval: 1,001 task folders", 2, "1 to 1000", "eval", "--suite", "suite")
    yield case("30 trials", " 30 calls", 1, 30)
    yield case("50 tasks", "50 tasks", 50, 1)


def projects(repo, model):
    def files(top, thousands):
        for number in range(thousands):
            (folder := repo.root / top / str(number)).mkdir(parents=True)
            (first := folder / "first").touch()
            # Links take no room on the disk.
            for link in range(999):
                os.link(first, f"{first}-{link}")

    mended = (*SOLO, *UNDONE, "--model", "cmd:touch done")
    files("src", 20)
    yield ob1("Fix: 20,000 files", 0, VERIFIED, *mended)
    files("src", 1000)
    repo.write({"a.txt": "a\n"})
    yield ob1("Fix: 1,000,001 files", 3, "1,000,000 files", "fix", "--check", "false")
    files("data", 1000)
    repo.write({"a.txt": "a\n", ".gitignore": "data/\n"})
    yield ob1("Fix: 1,000,000 ignored files", 0, VERIFIED, *mended)
