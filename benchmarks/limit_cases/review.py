"""Cases for `ob1bot review`, and for the answers of models."""

from textwrap import indent

from benchmarks.limit_cases.case import MIB, fill, ob1, source, with_context
from tests.support.reviews import BUGGY, claim, reviewer

HUNK = "@@ -{0} +{0} @@\n-a\n+b\n"


def changes(repo, model):
    model.script = reviewer()

    def unread(name, says):
        return ob1(f"Review: {name}", 3, says, "review", then=lambda: not model.calls)

    repo.write({"a.py": source(50_001)})
    yield unread("50,001 changed lines", "limit is 50,000")
    repo.write({f"src/{number}.py": "x = 1\n" for number in range(2001)})
    yield unread("2,001 files", "2,001 files")
    repo.write({f"vendor/{number}.py": source(25) for number in range(2001)} | {"a.py": BUGGY})
    yield ob1("Review: 50,025 lines in 2,001 skipped files", 0, "1 file read", "review")
    repo.write({f"src/{number}.py": source(25) for number in range(200)})
    yield ob1("Review: 5,000 lines in 200 files", 0, "200 files read", "review")
    fill(repo.root / "a.py", "x = 1000000000\n", 16 * MIB + 1)
    yield unread("a file over 16 MiB", "Not read: a.py .*16 MiB")
    fill(repo.root / "a.py", "x\n", 2 * 2_000_001)
    yield unread("a file of 2,000,001 lines", "Not read: a.py .*2,000,000 lines")
    for number in range(5):
        fill(repo.root / f"{number}.py", "x = 100\n", 12 * MIB)
    yield unread("60 MiB of new files", "limit is 50,000")
    fill(repo.root / "a.py", "x\n", 15 * MIB)
    yield unread("15 MiB of one-letter lines", "2,000,000 lines")
    repo.write({"a.py": source(50_001), ".gitattributes": "* -diff\n"})
    repo.git("add", "--all")
    yield unread("50,001 lines that git calls binary", "limit is 50,000")


def prompts(repo, model):
    model.script = reviewer()
    fill(repo.root / "a.py", "a, b, ", 40_001)
    yield ob1("Review: a line of 40,001 characters", 3, "longer than 40,000", "review")
    fill(repo.root / "a.py", "a, b, ", 10_000)
    small = with_context(model, 4096)
    name = "Review: a line of 10,000 characters for a small model"
    yield ob1(name, 3, r"longer than \d,\d{3}", "review", variables=small)
    repo.commit({"a.py": "def gone():\n    pass\n" + indent(source(59), "    ")})
    (repo.root / "a.py").unlink()

    def is_outlined():
        return "def gone" in model.calls[0].text and "value_1" not in model.calls[0].text

    yield ob1("Review: a deleted file of 61 lines", 0, "No bugs", "review", then=is_outlined)
    for size in (16_001, 240_000):
        fill(repo.root / "AGENTS.md", "Be careful.", size)
        repo.commit()
        repo.write({"a.py": BUGGY})
        yield ob1(
            f"Review: {size:,} characters of guidance",
            *(0, "No bugs", "review", "--no-cache"),
            then=lambda rest=size - 16_000: f"[{rest} more characters]" in model.calls[0].text,
        )


def answers(repo, model):
    def case(name, code, says, **more):
        repo.write({"a.py": source(2000)})
        return ob1(f"Review: {name}", code, says, "review", "--no-cache", **more)

    for count, code, says in (
        (9, 1, "1 more finding not shown"),
        (17, 1, "8 more findings not shown.* 1 suspicion not checked"),
        (200, 1, "184 suspicions not checked"),
        (201, 3, "at most 200"),
    ):
        model.script = reviewer(
            *(claim(path="a.py", line=9 * n + 1, summary=f"Bug{n}") for n in range(count))
        )
        yield case(f"{count} suspicions", code, says)
    model.script = lambda call: model.stall()
    repo.write({".ob1bot.toml": "call_timeout = 1"})
    yield case("a silent model, with `call_timeout` lowered to 1 s", 3, "no answer within 1 s", seconds=30)
    for name, answer, says in (
        ("over 16 MiB", "x" * 16 * MIB, "16 Mi?B"),
        ("of 8 MiB of braces", "{" * 8 * MIB, "Not read"),
    ):
        model.replies(answer)
        repo.write({"a.py": BUGGY})
        yield ob1(f"Review: a model's answer {name}", 3, says, "review", "--no-cache")


def patches(repo, model):
    model.script = reviewer()
    patch, header = repo.root / "a.diff", "--- a/a.py\n+++ b/a.py\n"

    def case(name, code, says):
        """Only a patch that is not refused may reach the model."""
        review = ("review", "--diff", patch.name)
        return ob1(f"Patch: {name}", code, says, *review, then=lambda: bool(model.calls) == (code == 0))

    def write(hunks):
        with patch.open("w") as file:
            file.writelines(f"--- a/{n}.py\n+++ b/{n}.py\n{hunk}" for n, hunk in enumerate(hunks))

    write([HUNK.format(5_000_001)])
    yield case("a hunk past line 5,000,000", 2, "not a valid hunk")
    write(["".join(HUNK.format(10 * n + 1) for n in range(13))] * 200)
    yield case("5,200 lines in 200 files", 0, "200 files read")
    write([HUNK.format(4_999_999)] * 4)
    yield case("4 files of 5,000,000 lines", 0, "4 files read")
    write([HUNK.format(4_999_999)] * 4 + [HUNK.format(5)])
    yield case("files of 20,000,001 lines in all", 2, "20,000,000 lines")
    fill(patch, f"+{'a' * 98}\n", 64 * MIB + 1)
    yield case("over 64 MiB", 3, "64 MiB")
    write(["@@ -0,0 +1,1999998 @@\n" + "+a\n" * 1_999_998])
    yield case("2,000,001 lines", 3, "2,000,000 lines")
    fill(patch, header + HUNK.format(1), 60 * MIB)
    yield case("60 MiB of short lines", 3, "2,000,000 lines")
    for files in (399_000, 20_001):
        write([HUNK.format(1)] * files)
        yield case(f"{files:,} tiny files", 2, "limit of 20,000")
    write([HUNK.format(1)] * 20_000)
    yield case("20,000 tiny files", 3, "2,000 files")
    patch.write_text((header + HUNK.format(1)) * 20_000)
    yield case("one file changed 20,000 times", 2, "more than once")
    fill(patch, "Binary files " + " and " * 1600 + "\n", 60 * MIB)
    yield case("60 MiB of near-headers", 2, "not a unified diff")
