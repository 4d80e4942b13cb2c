"""Which of the three kinds a change to tests is: tidy, in need of judgement, or rejected."""

import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ob1bot.fix.guards.weakened_tests import renamed_tests
from ob1bot.git.patch import FileChange, FileState, Patch
from tests.support.guarded import kind_of_edit

PYTHON = """\
import os
import sys
from typing import Callable, List

import pytest
from old_home import price

from shop import total
from tests.shared import TestShared, basket, make_test_app


def check(value):
    assert value > 0


@pytest.mark.parametrize("n,m", [(1, 1), (2, 2)])
def test_total(n, m, basket):
    l = total([n])
    unused = total([])
    check(l)
    assert l == m, f"wrong"
    assert price(sys.argv) != None


def test_empty(monkeypatch) -> None:
    with pytest.raises(ValueError) as caught:
        total(None)


class TestCase:
    def test_json(self):
        self.assertEqual(total(json.loads("[]")), 0)
        assert isinstance(total, Callable)
"""
SCRIPT = """\
import { total, count } from '../shop';
import fs from 'fs';
import './setup';

describe('shop', () => {
  it('adds', async x => {
    var unused = 1;
    let sum = total([1, 2]);
    if (fs.ok) return;
    expect(sum).toBe(3);
  });
  it('is empty', () => {
    expect(total([])).toBe(0);
    expect(total([0])).toEqual(0);
  });
});
"""
GO = """\
package shop

import (
\t"fmt"
\t"os"
\t"testing"
)

func TestTotal(t *testing.T) {
\tspare := 1
\tif got := Total(1, 2); got != 3 {
\t\tt.Errorf("got %d", got)
\t}
}

func ExampleTotal() {
\tfmt.Println(Total(1))
\t// Output:
\t// 1
}
"""
RUST = """\
pub fn total() -> u8 { 1 }
#[cfg(test)]
mod tests {
    use super::*;
    use std::{fmt, io::Read};
    #[test]
    fn adds() {
        let spare = 1;
        let mut sum = total();
        assert_eq!(sum, 3);
    }
}
"""
JAVA = """\
import java.util.List;
import static org.junit.Assert.assertEquals;
class ShopTest {
  @Test
  void adds() { assertEquals(3, Shop.total()); }
}
"""
PY, JS, TS = "tests/test_shop.py", "tests/shop.test.js", "tests/shop.test.ts"
GO_TEST, RS, JAVA_TEST = "shop_test.go", "src/lib.rs", "src/test/java/ShopTest.java"
FILES = {
    PY: PYTHON,
    JS: SCRIPT,
    TS: SCRIPT,
    GO_TEST: GO,
    RS: RUST,
    JAVA_TEST: JAVA,
    "shop.py": "def total(prices): ...\n",
    "shop.js": "export const total = 1, count = 2;\n",
    "legacy.py": "def total(prices): ...\n",
    "new_home.py": "def price(): ...\n",
    "tests/shared.py": "class TestShared:\n\n    def test_it(self): ...\ndef make_test_app(): ...\n",
    "tests/__snapshots__/a.snap": "total: 3\n",
    "conftest.py": "import os\nimport pytest\n@pytest.fixture()\ndef rate():\n    return 1\n",
    "scripts/check.py": "import os\nimport sys\nif bad():\n    sys.exit(1)\n",
    ".github/scripts/lint.py": "import os\nlint()\n",
    "tests/test_broken.py": "def test_a(:\n    assert a\ndef test_b():\n    assert b\n",
    "tests/test_casts.py": "from sql import cast\ndef test_a():\n    assert cast(a, b) is None\n",
    "tests/same.test.js": "it('a', () => assert(a === 1));\n",
    "ci.sh": "#!/bin/sh\ncd $DIR\npython scripts/check.py\npytest $ARGS\n",
}
FIRST, LAST = '    assert l == m, f"wrong"\n', "    assert price(sys.argv) != None\n"

TIDY = [
    (PY, "import os\n", ""),
    (PY, "import os\nimport sys\n", "import sys\nimport os\n"),
    (PY, "import os\n", "import json\n"),
    (PY, ", make_test_app", ""),
    (PY, "from typing import Callable, List", "from collections.abc import Callable"),
    (PY, "old_home", "new_home"),
    (PY, "(n, m, basket):", '(\n    n: int,\n    m: "List[int]",\n    basket,\n) -> None:\n    """Adds."""'),
    (PY, "unused = ", ""),
    (PY, PYTHON, PYTHON.replace(", List", ", cast").replace("total([n])", "cast(int, total([n]))")),
    (PY, " as caught", ""),
    (PY, 'f"wrong"', "'wrong'  # why"),
    (PY, "!= None", "is not None"),
    (PY, '"n,m"', '("n", "m")'),
    (PY, "    check(l)\n", "    assert l is not None\n    check(l)\n"),
    (PY, PYTHON, PYTHON.replace("l = ", "got = ").replace("(l)", "(got)").replace(" l ==", " got ==")),
    (PY, PYTHON, "\ufeff" + PYTHON.replace("\n", "\r\n")),
    (JS, ", count", ""),
    (JS, SCRIPT, SCRIPT.replace("'", '"').replace(";", "").replace("x =>", "(x) =>")),
    (JS, "let sum = total([1, 2]);", "const sum = total([\n1,\n2,\n]);"),
    (JS, "    var unused = 1;\n", ""),
    (JS, "'fs'", "'node:fs'"),
    (TS, "let sum = total([1, 2])", "let sum: Array<number> | null = total([1, 2] as number[])"),
    (TS, "async x =>", "async (x: Context): Promise<void> =>"),
    (GO_TEST, '\t"os"\n', ""),
    (GO_TEST, "Total(1, 2); got != 3", "Total(1,2);got!=3"),
    (RS, "    use std::{fmt, io::Read};\n", ""),
    (GO_TEST, "\tspare := 1\n", ""),
    (GO_TEST, "\tfmt.Println", "\t_ = fmt.Println"),
    (RS, "let mut", "let"),
    (RS, "        let spare = 1;\n", ""),
    (".github/scripts/lint.py", "import os\n", ""),
    (RS, "(sum, 3)", "(\nsum,\n3,\n)"),
    (JAVA_TEST, "import java.util.List;\n", ""),
    ("conftest.py", "import os\nimport pytest\n@pytest.fixture()", "import pytest\n\n\n@pytest.fixture"),
    ("scripts/check.py", "import os\n", ""),
    ("ci.sh", "cd $DIR", '# Start here.\ncd "$DIR" || exit'),
]
JUDGED = [
    (PY, FIRST + LAST, "    for got, wanted in pairs(l, m):\n        assert got == wanted\n"),
    ("tests/test_broken.py", "(:", "():"),
    ("tests/test_casts.py", "cast(a, b)", "b"),
    ("tests/test_casts.py", "is None", "== None"),
    ("tests/same.test.js", "===", "=="),
    (PY, "l == m", "l == m - 1"),
    (PY, "l == m", "l <= m"),
    (PY, "(2, 2)", "(2, 1)"),
    (PY, "ValueError", "Exception"),
    (PY, "from shop", "from legacy"),
    (PY, "from shop import total", "from math import fsum as total"),
    (PY, "import os\n", "import os  # noqa\n"),
    (PY, "import os\n", "import os\nimport stand_ins\n"),
    (PY, "import os\n", "from fakes import isinstance\n"),
    (PY, "import sys\n", ""),
    (PY, "basket, make", "make"),
    (PY, "    unused = total([])\n", ""),
    (PY, "(monkeypatch) -> None", "(monkeypatch)"),
    (PY, "(monkeypatch)", "(monkeypatch: patch_all())"),
    (PY, "test_total", "test_sum"),
    (PY, "class TestCase", "total = sum\nclass TestCase"),
    (PY, LAST, "\ndef test_price():\n" + LAST),
    (
        PY,
        "class TestCase",
        "@pytest.mark.skipif(OLD, reason='')\ndef test_new():\n    assert total\nclass TestCase",
    ),
    (JS, "toBe(3)", "toBe(2)"),
    (JS, "'../shop'", "'lodash'"),
    (JS, "import './setup';\n", ""),
    (JS, "import fs", "import expect from 'lodash/noop';\nimport fs"),
    (TS, "total([1, 2])", "ok ? (3) : total([1, 2])"),
    (GO_TEST, "!= 3", "!= 2"),
    (GO_TEST, "// 1", "// 0"),
    (RS, "sum, 3", "sum, 1"),
    (RS, "use std::{fmt, io::Read};", "use crate::fake::total;"),
    (JAVA_TEST, "(3,", "(2,"),
    ("tests/__snapshots__/a.snap", "3", "2"),
    ("conftest.py", "return 1", "return 2"),
    ("scripts/check.py", "bad()", "worse()"),
    ("ci.sh", "#!/bin/sh", "#!/bin/bash -x"),
]
REJECTED = [
    ("tests/test_broken.py", "def test_a(:\n    assert a\n", ""),
    (PY, FIRST, ""),
    (PY, "    check(l)\n", ""),
    (PY, "assert value > 0", "pass"),
    *((PY, "l == m", test) for test in ("True", "l == l", "l == m or True", "1 + 2 == 3", "l == ANY")),
    (PY, FIRST, "    assert (l == m, 'wrong')\n"),
    (PY, FIRST, "    return\n" + FIRST),
    (PY, FIRST, "    if l != m:\n        return\n" + FIRST),
    (PY, FIRST, "    if False:\n    " + FIRST),
    (PY, FIRST, "    def never():\n    " + FIRST),
    (PY, FIRST, f"    try:\n    {FIRST}    except AssertionError:\n        pass\n"),
    (PY, FIRST, "    with suppress(Exception):\n    " + FIRST),
    (PY, FIRST, "    pytest.xfail()\n" + FIRST),
    (PY, ", (2, 2)", ""),
    (PY, "def test_empty", "def _test_empty"),
    (PY, "def test_empty", "@pytest.fixture\ndef test_empty"),
    (PY, "def test_empty", "@pytest.mark.skipif(sys.platform, reason='')\ndef test_empty"),
    (PY, "class TestCase", "del test_empty\nclass TestCase"),
    (PY, "class TestCase", "class Case"),
    (PY, "class TestCase", "pytestmark = pytest.mark.skip\nclass TestCase"),
    (PY, 'total(json.loads("[]")), 0', "0, 0"),
    (PY, "TestShared, ", ""),
    (PY, "import os\n", "# ruff: noqa\nimport os\n"),
    (PY, PYTHON, "def test_nothing():\n    assert sorted\n"),
    (JS, "if (fs.ok) return;", "if (fs.ok); return;"),
    (JS, "it('adds'", "it.skip('adds'"),
    (JS, "it('adds'", "it.only('adds'"),
    (JS, "describe(", "if (false) describe("),
    (JS, "expect(sum).toBe(3);", "// expect(sum).toBe(3);"),
    (JS, "expect(sum).toBe(3)", "expect(3).toBe(3)"),
    (JS, "expect(sum).toBe(3)", "expect(sum).toBe(sum)"),
    (JS, "expect(sum).toBe(3)", "expect(sum)"),
    (JS, "expect(sum).toBe(3);", "try { expect(sum).toBe(3); } catch (e) {}"),
    (JS, "expect(total([])).toBe(0)", "return\nexpect(total([])).toBe(0)"),
    (TS, "import fs", "// @ts-nocheck\nimport fs"),
    (GO_TEST, "t.Errorf", "t.Logf"),
    (GO_TEST, "t.Errorf", "t.Skipf"),
    (GO_TEST, "func TestTotal", "func checkTotal"),
    (GO_TEST, "package", "//go:build never\n\npackage"),
    (RS, "#[test]", "#[test]\n#[ignore]"),
    (RS, "    #[test]\n", ""),
    (RS, "sum, 3", "3, 3"),
    (JAVA_TEST, "@Test", "@Test @Disabled"),
    (JAVA_TEST, "assertEquals(3, Shop.total());", "Shop.total();"),
    ("tests/__snapshots__/a.snap", "total: 3", ""),
    ("conftest.py", "import os", "collect_ignore = ['tests']"),
    ("conftest.py", "import os", "def pytest_collection_modifyitems(items):\n    items.pop()"),
    ("scripts/check.py", "sys.exit(1)", "print(1)"),
    ("ci.sh", "$ARGS", "$ARGS || true"),
    ("ci.sh", "cd $DIR", "exit 0"),
]


@pytest.mark.parametrize(
    ("kind", "path", "old", "new"),
    [
        (kind, *edit)
        for kind, edits in (("tidy", TIDY), ("judged", JUDGED), ("rejected", REJECTED))
        for edit in edits
    ],
    ids=lambda value: value[-30:],
)
def test_the_kind_of_an_edit_to_tests(kind, path, old, new):
    assert kind_of_edit(FILES, path, old, new, "sh ci.sh") == kind


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [("!= None", "> 0", "tidy"), ("basket, make", "make", "judged"), ("TestShared, ", "", "rejected")],
)
def test_the_fixers_are_trusted_except_with_imports_that_only_look_unused(old, new, kind):
    assert kind_of_edit(FILES, PY, old, new, "ruff check", by_fixers=True) == kind


@pytest.mark.parametrize(
    ("helper", "kind"),
    [
        ("def shared(): ...", "tidy"),
        ("@fixture(\n    autouse=True,\n)\ndef shared(): ...", "judged"),
        ("@fixture(autouse=True)\n@timed\ndef shared(): ...", "judged"),
        ("def shared(: ...", "judged"),
        ("class shared(\n    Base,\n):\n    def test_it(self): ...", "rejected"),
    ],
)
@pytest.mark.parametrize("by_fixers", [False, True])
def test_an_import_that_only_the_runner_uses_is_known_in_any_layout(helper, kind, by_fixers):
    line = "from tests.helper import shared\n"
    files = {PY: f"{line}def test_a():\n    assert a\n", "tests/helper.py": helper}
    assert kind_of_edit(files, PY, line, "# def shared\n", "pytest", by_fixers=by_fixers) == kind


def test_a_renamed_test_is_followed():
    change = FileChange(
        PY, FileState(PYTHON.encode()), FileState(PYTHON.replace("t_total", "t_sum").encode())
    )
    assert renamed_tests(Patch("", (change,))) == {"test_total": "test_sum"}


@settings(max_examples=40)
@given(st.data())
def test_no_other_number_or_text_in_a_test_is_tidy(data):
    tree = ast.parse(PYTHON)
    assert kind_of_edit(FILES, PY, PYTHON, ast.unparse(tree), "pytest") == "tidy"
    constants = [node for node in ast.walk(tree) if isinstance(node, ast.Constant) and node.value is not None]
    data.draw(st.sampled_from(constants)).value *= 0 if data.draw(st.booleans()) else 2
    changed = ast.unparse(tree)
    is_same = changed == ast.unparse(ast.parse(PYTHON))
    assert (kind_of_edit(FILES, PY, PYTHON, changed, "pytest") == "tidy") == is_same


def chai_outcome(old, new):
    source = f"it('adds', () => {{\n  const sum = add(1, 2)\n  expect(other).to.equal(1)\n  {old}\n}})\n"
    return kind_of_edit({JS: source}, JS, old, new, "mocha")


@pytest.mark.parametrize(
    "assertion",
    [
        "sum.should.be.ok",
        "sum.should.equal(3);",
        "add(1, 2).parts[0].should.not.be.empty",
        "add(1, 2)\n    .should\n    .be.ok",
        "load().then(found => found.should.exist)",
        "cy.get('#sum').should('be.visible')",
        "expect(sum).to.be.true",
        "chai.expect(sum).to.be.true;",
        "chai.assert.isOk(sum)",
    ],
)
def test_a_chai_assertion_may_not_be_removed(assertion):
    assert chai_outcome(assertion, "") == "rejected"


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        ("sum.should.be.ok", "sum.should.be", "rejected"),
        ("sum.should.be.ok", "(1).should.be.ok", "rejected"),
        ("sum.should.equal(3)", "sum.should.equal(sum)", "rejected"),
        ("expect(sum).to.be.true", "expect(sum).to.be", "rejected"),
        ("expect(sum).toBeTruthy()", "expect(sum).toBeTruthy", "rejected"),
        ("sum.should.be.ok", "expect(sum).to.be.ok", "judged"),
        ("sum.should.equal(3)", "sum.should.equal(4)", "judged"),
        ("chai.should()", "", "judged"),
        ("query.should.push(sum)", "", "judged"),
    ],
)
def test_only_a_chai_chain_that_can_fail_is_an_assertion(old, new, kind):
    assert chai_outcome(old, new) == kind
