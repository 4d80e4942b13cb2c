"""What a worker is told, and the commit subject that comes back."""

import asyncio

import pytest

from ob1bot.checks.excerpt import without_library_frames
from ob1bot.checks.logs.findings import LintFinding
from ob1bot.fix.candidate import Candidate
from ob1bot.fix.history import History, remember
from ob1bot.fix.reproduce.baseline import Failed
from ob1bot.fix.result import FixResult, LeftOut
from ob1bot.fix.source import named_code, symbol_tool
from ob1bot.fix.subject import commit_subject
from ob1bot.git.files import FolderFiles
from ob1bot.git.patch import FileChange, Patch
from ob1bot.render.fix import fix_markdown, fix_text
from tests.support.fixing import first_prompts, is_worker
from tests.support.guarded import TextFiles
from tests.support.model_server import Tools

GOOD = """\
import json


def parse(text):
    quoted = text
    return json.loads(quoted)


def other():
    return 'far away'
"""
ROWS = """\
import pytest

from shop import parse


@pytest.mark.parametrize("number", [1, 2, 3])
def test_parse(number):
    assert parse(str(number)) == number
"""


def test_the_prompt_of_a_local_run(shop, fix, model):
    shop.commit({"shop.py": GOOD, "test_shop.py": ROWS})
    shop.write({"shop.py": GOOD.replace("= text", "= text + '?'"), "notes.txt": "private words\n"})

    def script(call):
        if not is_worker(call):
            return '{"findings": []}'
        if call.tool_results:
            return "A stray mark.\nSUBJECT: Keep numbers parsable [skip ci]"
        return Tools(("read_symbol", {"name": "other"}), ("write_file", {"path": "shop.py", "content": GOOD}))

    model.script = script
    result = fix("--yes")
    prompt = first_prompts(model)[0]
    assert "+    quoted = text + '?'" in prompt and "private words" not in prompt
    assert prompt.count("FAILED ") == 1 and "(2 more rows)" in prompt
    assert "shop.py:4\n4\tdef parse(text):" in prompt and "7\tdef test_parse(number):" in prompt
    assert "decoder.py" not in prompt and "JSONDecodeError" in prompt
    assert any("10\t    return 'far away'" in "".join(call.tool_results) for call in model.calls)
    assert (result["revert"], result["explanation"]) == (True, "A stray mark.")
    assert (result["subject"].capitalize(), result["failed"]) == ("Keep numbers parsable", ["test_parse"])
    (earlier,) = History(shop.root, FolderFiles(shop.root)).fixes_of(["test_parse"])
    assert "+    quoted = text\n" in earlier


def test_earlier_fixes_come_from_commits_and_applied_patches_and_never_for_a_past_revision(repo):
    repo.commit({"shop.py": "a = 1\n", ".env": "KEY=old\n"})
    for value, message in ((2, "Round up\n\nFailed: test_total"), (3, "Fix test_total_twice and the index")):
        repo.write({"shop.py": f"a = {value}\n", ".env": f"KEY=hidden{value}\n"})
        repo.git("commit", "-qam", message)
    remember(repo.root, ["F401"], "-import os\n")
    remember(repo.root, ["E501"], "-long\n")
    (repo.root / ".ob1/accepted/damaged.json").write_text("{")
    names = ["test_total", "F401", "index"]
    applied, committed = History(repo.root, FolderFiles(repo.root)).fixes_of(names)
    assert "-import os" in applied and "+a = 2" in committed and "hidden" not in committed
    past = History(None, FolderFiles(repo.root))
    assert (past.fixes_of(names), past.subjects) == ([], [])


@pytest.mark.parametrize(
    "frame",
    [
        '  File "/usr/lib/python3.12/json/decoder.py", line 3, in decode\n    scan(s)\n    ^^^^\n',
        ".venv/lib/python3.12/site-packages/lib/api.py:9: in get\n    return request()\n",
        "    at Module._compile (node:internal/modules/cjs/loader:1105:14)\n",
        "    at run (/app/node_modules/lib/index.js:3:1)\n",
    ],
)
def test_library_frames_are_left_out(frame):
    own, raised = "shop.py:2: in total\n    return get()\n", "ValueError: bad"
    assert without_library_frames(own + frame + raised) == own + raised


FILES = TextFiles(
    {
        "decoder.py": "def decode():\n    pass\n",
        "cart.py": "class Cart:\n    @property\n    def size(self):\n        return 1\nRATE = 2\n",
        "cart.go": "package a\n\nfunc (c *Cart) Add(\n\tn int,\n) {\n\tc.n += n\n}\n\nfunc Other() {}\n",
        "cart.ts": "export class Box {\n  async open(x: Key): Lid {\n    return 1;\n  }\n}\n",
        "cart.test.js": "it('adds up', () => {\n  check();\n});\nit('other', () => {});\n",
    }
)


@pytest.mark.parametrize(
    ("name", "lines"),
    [("Cart.size", "2 3 4"), ("cart.RATE", "5"), ("Add", "3 4 5 6 7"), ("Box.open", "2 3 4")],
)
def test_a_symbol_is_read_by_its_name(name, lines):
    shown = asyncio.run(symbol_tool(FILES, FILES.paths(), 1000)(name))
    assert [line.split()[0] for line in shown.splitlines()[1:]] == lines.split()


def test_the_code_shown_is_the_projects_own():
    failure = 'File "/usr/lib/python3.12/json/decoder.py", line 2\ncart.go:6\nat cart.test.js:99'
    shown = named_code(FILES, failure, ["cart adds up"], 1000)
    assert "c.n += n" in shown and "check()" in shown
    assert "decode" not in shown and "ther" not in shown


TESTS_FAILED, RULE_FAILED = Failed(["t.py::A::test_sum"], []), Failed([], [LintFinding("a.py", "F401")])
CONVENTIONAL = ["feat(api): add rates", "fix: round up", "Release 2"]


@pytest.mark.parametrize(
    ("stage", "words", "failed", "recent", "subject"),
    [
        ("solo", "", TESTS_FAILED, [], "Make test_sum pass again"),
        ("solo", "", TESTS_FAILED, CONVENTIONAL, "fix: make test_sum pass again"),
        ("fixers", "", RULE_FAILED, CONVENTIONAL, "style: fix F401 in a.py"),
        ("fixers", "", Failed([], []), ["add rates"], "format a.py as the checks require"),
        ("solo", "**SUBJECT:** Round up, fixes #3.", TESTS_FAILED, [], "Round up, fixes"),
        ("solo", "SUBJECT: fix(api): round up", TESTS_FAILED, CONVENTIONAL, "fix(api): round up"),
        ("solo", "SUBJECT: [skip ci]", TESTS_FAILED, [], "Make test_sum pass again"),
        ("solo", "SUBJECT: " + "word " * 30, TESTS_FAILED, [], " ".join(["word"] * 14)),
    ],
)
def test_the_commit_subject(stage, words, failed, recent, subject):
    candidate = Candidate("c", stage, words=words, patch=Patch("", (FileChange("src/a.py", None, None),)))
    assert commit_subject(candidate, failed, "", recent) == subject


@pytest.mark.parametrize("render", [fix_text, fix_markdown])
def test_a_report_says_what_its_result_does_not_show(render):
    result = FixResult(
        status="needs-human",
        reason="Why.",
        tier="tests",
        sandbox="none",
        patch="+x\n",
        judgement=["It changes a pin.", "Two\x1b[2J"],
        not_run=True,
        unreplayable="Needs Windows.",
        left_out=[LeftOut(name="docs", reason="red already")],
        flaky_tests=["clock"],
    )
    shown = render(result)
    for words in ("PATCH, not run", "- It changes a pin.", "Needs Windows.", "docs: red already", "clock"):
        assert words in shown
    assert "\x1b[2J" not in shown
