"""The inputs of the `limits` benchmark. Each is written to a repository that is cleaned after its run."""

import os
import sys
from dataclasses import dataclass, field

from benchmarks.measuring import OB1BOT
from tests.support.debates import options, vote
from tests.support.forges.github import FakeGitHub
from tests.support.forges.gitlab import FakeGitLab
from tests.support.reviews import BUGGY, claim, reviewer

MIB = 1 << 20
READ_CI_FILES = (
    "import pathlib; from ob1bot.checks.workflows.read import read_ci_files;"
    "print(read_ci_files(pathlib.Path.cwd()))"
)


@dataclass
class Case:
    name: str
    code: int
    # A pattern for what it must print.
    says: str
    command: list
    variables: dict = field(default_factory=dict)


def ob1(name, code, says, *args, variables=None):
    return Case(name, code, says, [OB1BOT, *map(str, args)], variables or {})


def fill(path, piece, size, start=""):
    """Bit by bit, since a child's peak memory counts its parent's."""
    block = piece * (MIB // 16 // len(piece) + 1)
    with path.open("w") as file:
        file.write(start)
        while file.tell() < size:
            file.write(block)
    return path.name


def source(lines):
    return "".join(f"value_{number} = {number}\n" for number in range(lines))


def reviews(repo, model):
    model.script = reviewer()
    repo.write({"a.py": source(50_001)})
    yield ob1("Review: 50,001 changed lines", 3, "limit is 50,000", "review")
    repo.write({f"src/{number}.py": "x = 1\n" for number in range(2001)})
    yield ob1("Review: 2,001 files", 3, "2,000 files", "review")
    repo.write({f"src/{number}.py": source(25) for number in range(200)})
    yield ob1("Review: 5,000 lines in 200 files", 0, "200 files read", "review")
    fill(repo.root / "a.py", "x = 1\n", 16 * MIB + 1)
    yield ob1("Review: a file over 16 MiB", 3, "16 MiB", "review")
    for number in range(5):
        fill(repo.root / f"{number}.py", "x = 100\n", 12 * MIB)
    yield ob1("Review: 60 MiB of new files", 3, "limit is 50,000", "review")
    fill(repo.root / "a.py", "x\n", 15 * MIB)
    yield ob1("Review: 15 MiB of one-letter lines", 3, "2,000,000 lines", "review")
    repo.write({"a.py": source(50_001), ".gitattributes": "* -diff\n"})
    repo.git("add", "--all")
    yield ob1("Review: 50,001 lines that git calls binary", 3, "limit is 50,000", "review")
    repo.write({"a.py": f"x = '{'a b ' * 10_001}'\n"})
    yield ob1("Review: a line over 40,000 characters", 3, "longer than", "review")
    repo.write({"a.py": BUGGY, "AGENTS.md": "Be careful.\n" * 20_000})
    yield ob1("Review: 240,000 characters of guidance", 0, "No bugs", "review")
    for count, code, says in ((200, 1, "184 suspicions not checked"), (201, 3, "at most 200")):
        model.script = reviewer(
            *(claim(path="a.py", line=9 * n + 1, summary=f"Bug{n}") for n in range(count))
        )
        repo.write({"a.py": source(2000)})
        yield ob1(f"Review: {count} suspicions", code, says, "review", "--no-cache")
    for name, answer, says in (
        ("over 16 MiB", "x" * 16 * MIB, "16 MB"),
        ("of 8 MiB of braces", "{" * 8 * MIB, ""),
    ):
        model.replies(answer)
        repo.write({"a.py": BUGGY})
        yield ob1(f"Review: a model's answer {name}", 3, says or "Not read", "review", "--no-cache")


def patches(repo, model):
    model.script = reviewer()
    patch, header = repo.root / "a.diff", "--- a/a.py\n+++ b/a.py\n"

    def case(name, code, says):
        return ob1(f"Patch: {name}", code, says, "review", "--diff", patch.name)

    patch.write_text(f"{header}@@ -5000001 +5000001 @@\n-a\n+b\n")
    yield case("a hunk past line 5,000,000", 2, "not a valid hunk")
    for files, code, says in ((4, 0, "4 files read"), (5, 2, "20,000,000 lines")):
        hunks = (f"--- a/{n}.py\n+++ b/{n}.py\n@@ -4999999 +4999999 @@\n-a\n+b\n" for n in range(files))
        patch.write_text("".join(hunks))
        yield case(f"{files} files of 5,000,000 lines", code, says)
    fill(patch, "+a\n", 64 * MIB + 1)
    yield case("over 64 MiB", 3, "64 MiB")
    fill(patch, f"{header}@@ -1 +1 @@\n-a\n+b\n", 60 * MIB)
    yield case("over 2,000,000 lines", 3, "2,000,000 lines")
    for files, code, says in ((399_000, 2, "limit of 20,000"), (20_000, 3, "2,000 files")):
        with patch.open("w") as file:
            file.writelines(f"--- a/{n}.py\n+++ b/{n}.py\n@@ -1 +1 @@\n-a\n+b\n" for n in range(files))
        yield case(f"{files:,} tiny files", code, says)
    patch.write_text(f"{header}@@ -1 +1 @@\n-a\n+b\n" * 20_000)
    yield case("one file changed 20,000 times", 2, "more than once")
    fill(patch, "Binary files " + " and " * 1600 + "\n", 60 * MIB)
    yield case("60 MiB of near-headers", 2, "not a unified diff")
    yield ob1("Proposal: over 64 MiB", 2, "64 MiB", "apply", fill(patch, "[", 64 * MIB + 1))
    yield ob1("Proposal: 60 MiB of nesting", 2, "not a proposal", "apply", fill(patch, "[", 60 * MIB))


def settings(repo, model):
    file = repo.root / ".ob1bot.toml"
    fill(file, "# A comment\n", MIB + 1)
    yield ob1("Settings: over 1 MiB", 2, "1 MiB", "review")
    fill(file, "[", MIB // 2, "checks = ")
    yield ob1("Settings: deep nesting", 2, "TOML", "review")
    file.write_text(source(40_000))
    yield ob1("Settings: 40,000 unknown keys", 2, "unknown key", "review")
    file.write_text(f"fusion_models = {[f'openai:{n}' for n in range(17)]}")
    yield ob1("Settings: 17 models", 2, "at most 16", "review")


def debates(repo, model):
    model.replies(vote("A"))
    two = ("decide", "Which?", *options("A", "B"))
    yield ob1("Debate: 27 options", 2, "limit of 26", "decide", "Which?", *options(*range(27)))
    yield ob1("Debate: an option of 2,001 characters", 2, "2,000", *two, "--option", "x" * 2001)
    yield ob1("Debate: a question over 65,536 characters", 2, "65,536", "decide", "why " * 16_385)
    yield ob1("Debate: 11 rounds", 2, "1 to 10", *two, "--rounds", 11)
    yield ob1("Debate: 17 debaters", 2, "2 to 16", *two, "--debaters", 17)
    notes = repo.root / "notes.md"
    yield ob1("Debate: context over 1 MiB", 2, "1 MiB", *two, "--context", fill(notes, "word ", MIB + 1))
    most = (*options(*(f"{n} " + "word " * 390 for n in range(26))), "--debaters", 16, "--rounds", 10)
    most += ("--context", fill(notes, "word ", 0.9 * MIB))
    yield ob1("Debate: 26 long options, 16 debaters", 0, "Consensus", "decide", "Which?", *most)
    yield ob1(
        "Debate: 65,000 characters of list", 2, "limit of 26", "decide", "Options:\n" + "- a\n" * 16_000
    )


def fixes(repo, model):
    repo.commit({"a.txt": "a\n"})
    yield ob1("Fix: a task of 50,001 characters", 2, "50,000", "fix", "x" * 50_001)
    yield ob1("Fix: 17 candidates", 2, "16", "fix", "-n", 17)
    yield ob1("Fix: a check prints 400 MB", 0, "pass", "fix", "--check", "yes word | head -c 400000000")
    solo = ("fix", "--mode", "solo", "--plan", "--check", "test -e done")
    many = "cmd:touch done; mkdir -p new; seq {} | (cd new; xargs touch)"
    yield ob1("Fix: 10,001 new files", 1, "10,000", *solo, "--model", many.format(10_000))
    yield ob1("Fix: 200 new files", 0, "[Vv]erified", *solo, "--model", many.format(200))
    yield ob1("Fix: a new file over 100 MB", 1, "100 MB", *solo, "--model", "cmd:truncate -s 101M done")
    report = 'yes "<testcase/>" | head -c 135000000 >"$ob1_probes/reports/all.xml"'
    yield ob1(
        "Fix: over 128 MiB of test reports", 1, "FAIL", *solo[:4], "--check", report, "--model", "cmd:true"
    )
    repo.write({".ob1bot.toml": "check_timeout = 1"})
    yield ob1("Fix: a check that never ends", 1, "time", *solo[:4], "--check", "yes", "--model", "cmd:true")
    yield ob1("Eval: 1,001 tasks of history", 2, "1000", "eval", "--history", 1001)
    yield ob1("Eval: 51 trials", 2, "50", "eval", "--history", 1, "--trials", 51)
    repo.write({f"suite/{number}/a": "" for number in range(1001)})
    yield ob1("Eval: 1,001 task folders", 2, "1000", "eval", "--suite", "suite")


def huge_project(repo, model):
    for folder in map(str, range(1000)):
        (repo.root / folder).mkdir()
        (first := repo.root / folder / "first").touch()
        # Links take no room on the disk.
        for number in range(1000):
            os.link(first, f"{first}-{number}")
    yield ob1("Fix: 1,001,000 files", 3, "1,000,000 files", "fix", "--check", "false")


def ci_files(repo, model):
    def case(name, says, text, files=1):
        repo.write({f".github/workflows/{number}.yml": text for number in range(files)})
        return Case(f"CI files: {name}", 0, says, [sys.executable, "-c", READ_CI_FILES])

    job = "on: push\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n"
    step = "      - run: pytest\n"
    yield case("over 512 KiB", "512 KiB", job + step * 27_000)
    yield case("nested 5,000 deep", "limit of 50", "a: " + "[" * 5000 + "]" * 5000)
    aliases = (f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
    yield case("aliases that multiply", "500,000 values", "a0: &a0 x\n" + "".join(aliases))
    yield case("201 files", "limit of 200", job + step, 201)
    yield case("a script over 20,000 characters", "20,000", f"{job}      - run: pytest {'a ' * 10_000}\n")
    yield case("51 checks", "limit of 50", job + "".join(f"      - run: pytest t{n}\n" for n in range(51)))
    yield case("201 steps", "limit of 200", job + step * 201)
    yield case("50 files of 100 steps", "pytest", job + step * 100, 50)


def bot(repo, model):
    model.script = reviewer(claim())
    with FakeGitHub(repo.root.parent / "github") as github, FakeGitLab(repo.root.parent / "gitlab") as gitlab:

        def said(name, code, says, forge, where, body):
            return ob1(
                f"Bot: {name}", code, says, "ci", variables=forge.comment_event(forge.say(where, body))
            )

        issue = gitlab.open_issue()
        yield said(
            "a comment over 100,000 characters", 0, "no command", gitlab, issue, "/fix " + "x" * 99_996
        )
        quotes = "/ob1bot help\n" + ">>\nx\n" * 19_990
        yield said("100,000 characters of quotes", 0, "Running /help", gitlab, issue, quotes)
        spaces = "/decide --option a" + " " * 99_000 + "?"
        yield said("100,000 spaces in a question", 2, "--option", gitlab, issue, spaces)
        event = github.comment_event(github.say(github.open_issue(), "/review"))
        event["GITHUB_EVENT_PATH"] = fill(repo.root / "event.json", " ", 25 * MIB + 1)
        yield ob1("Bot: a payload over 25 MiB", 2, "25 MiB", "ci", variables=event)
        pull = github.open_pull({"cart.py": BUGGY})
        for _ in range(500):
            github.say(pull, "word " * 200)
            github.start_thread(pull, "cart.py", 1, "word " * 200)
        yield said("500 comments and 500 threads", 0, "1 open finding", github, pull, "/review")
        issue = github.open_issue()
        for _ in range(10_000):
            github.say(issue, "Me too")
        yield said("10,001 comments", 3, "100 pages", github, issue, "/ob1bot help")
        yield said(
            "an instruction over 25,000 characters", 2, "25,000", github, pull, "/fix " + "word " * 5001
        )
        (order := repo.root / "ob1bot-handover/orders/a/order.json").parent.mkdir(parents=True)
        fill(order, "[", 8 * MIB + 1)
        event = github.pull_event(pull)
        yield ob1(
            "Bot: a handed-over file over 8 MiB", 3, "8 MiB", "ci", "--stage", "publish", variables=event
        )
        for size, piece in ((50, b"Compiling a module\n"), (501, None)):
            run = github.add_run(github.open_pull({"cart.py": BUGGY}, f"log-{size}"), {"test": ""})
            # Zeros that are never written to take no memory.
            run.jobs[0].log = piece * (size * MIB // len(piece)) if piece else bytes(size * MIB)
            yield ob1(
                f"Bot: a job log of {size} MiB",
                0,
                "Left order|500 MiB",
                "ci",
                variables=github.run_event(run),
            )
        github.requests_left = 0
        yield said("a used-up rate limit", 3, "rate limit", github, pull, "/review")


GROUPS = (reviews, patches, settings, debates, fixes, ci_files, huge_project, bot)
