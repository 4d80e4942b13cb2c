"""The guards on files that are broken, or of a less usual kind."""

import pytest

from ob1bot.ecosystems.base.versions import Range, range_of, semver
from ob1bot.fix.guards.added_tests import why_not_only_additions
from ob1bot.fix.guards.check_setup import CheckSetup
from ob1bot.fix.guards.dependencies import changed_pins, changes_dependencies, undoes_bump
from ob1bot.fix.guards.disabled_checks import CheckCommand, commands, why_disabled
from ob1bot.fix.guards.fake_fixes import hard_coded_answers, stubbed_functions
from ob1bot.fix.guards.shared_settings import changed_section
from ob1bot.fix.guards.tampering import with_failing_exits
from ob1bot.fix.guards.weakened_tests import why_weakened
from ob1bot.git.patch import LINK_MODE, FileChange, FileState, Patch
from tests.support.guarded import TextFiles, kind_of_edit

GRADLE = "version = '1'\ntest {\n  filter { include 'A' }\n  retries = 0\n}\njar { name = 'a' }\n"
VITE = "export default { test: { coverage: { lines: 90 } }, base: '/a' }"
CARGO = '[[bin]]\nname = "a"\n'
SETUP = "setup(name='a', install_requires=['lib>=1.0'], entry_points={'scripts': []})"
POM = """<?xml version="1.0" encoding="ISO-8859-1"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"><name>S&oslash;k</name>
<plugin><artifactId>maven-surefire-plugin</artifactId><version>2</version></plugin>
<plugin><artifactId>maven-jar-plugin</artifactId></plugin></project>"""
FLAGS = "<project><skipTests>{}</skipTests><a>true{}<b>false</b></project>"
CLASS = "class TestA(Base):\n    @slow\n    def test_a(self):\n        assert a\n"
SCRIPT = "it('a', () => {\n  check(a);\n});\nit('b', () => check(b));\n"


def change(path, before, after):
    return FileChange(path, *(None if it is None else FileState(it.encode()) for it in (before, after)))


def edit(path, source, old, new):
    assert old in source
    return change(path, source, source.replace(old, new))


@pytest.mark.parametrize(
    ("path", "source", "old", "new", "section"),
    [
        ("build.gradle", GRADLE, "retries = 0", "retries = 9", "the test settings"),
        ("build.gradle.kts", GRADLE, "jar {", "test.enabled = false\njar {", "the test settings"),
        ("build.gradle", GRADLE, "name = 'a'", "name = 'b'", None),
        ("build.gradle", GRADLE, "  retries = 0", "\tretries=0", None),
        ("pom.xml", POM, ">2<", ">3<", "`plugin`"),
        ("pom.xml", POM, "<name>", "<skipTests >true</skipTests><name>", "`skipTests`"),
        ("pom.xml", POM, "jar", "war", None),
        ("pom.xml", POM, "<version>", "<!-- <skipTests> -->\n<version>", None),
        ("vite.config.ts", VITE, "90", "0", "the test settings"),
        ("vite.config.ts", VITE, "/a", "/b", None),
        ("Cargo.toml", CARGO, '"a"', '"a"\ntest = false', "`bin.test`"),
        ("Cargo.toml", CARGO, '"a"', '"b"', None),
        ("setup.py", SETUP, "scripts", "pytest11", "the pytest plugins"),
        ("setup.py", SETUP, "'a'", "'b'", None),
    ],
)
def test_only_the_part_that_configures_checks_is_protected(path, source, old, new, section):
    assert changed_section(edit(path, source, old, new), set()) == section


@pytest.mark.parametrize(
    ("path", "broken", "after", "is_only_repaired"),
    [
        ("pyproject.toml", "[tool.mypy\nstrict = true", "[tool.mypy]\nstrict = true", True),
        ("pyproject.toml", "[tool.mypy\nstrict = true", "[tool.mypy]\nstrict = false", False),
        ("pyproject.toml", "[tool.mypy\nstrict = true", "[tool.mypy]", False),
        ("pyproject.toml", "[tool.mypy\nstrict = true", "", False),
        ("pyproject.toml", "[tool.mypy\na = true", "[tool.mypy]\na = true\nignore_errors = true", False),
        ("pyproject.toml", "<<<<<<< HEAD\na = 1\n=======\nb = 1\n>>>>>>> topic", "a = 1\nb = 1", True),
        ("pom.xml", POM.replace("</name>", ""), POM, True),
        ("pom.xml", POM.replace("</name>", ""), POM.replace(">2<", ">3<"), False),
        ("pom.xml", FLAGS.format("false", ""), FLAGS.format("false", "</a>"), True),
        ("pom.xml", FLAGS.format("false", ""), FLAGS.format("true", "</a>"), False),
        ("setup.cfg", "[flake8\na = E1\nb = E2", "[flake8]\na = E2\nb = E1", False),
        ("setup.cfg", "[flake8\nignore = E1", "[flake8]\nignore = E1", True),
        ("package.json", '{"scripts": {"test": "jest",}}', '{"scripts": {"test": "jest"}}', True),
    ],
)
def test_repairing_a_files_syntax_is_no_cover_for_changing_its_settings(
    path, broken, after, is_only_repaired
):
    assert (changed_section(change(path, broken, after), set()) is None) is is_only_repaired


def test_repairing_a_manifest_may_change_dependencies_and_is_no_new_pin():
    repair = change("package.json", '{"dependencies": {"a": "1",}}', '{"dependencies": {"a": "1"}}')
    assert (changes_dependencies(repair), changed_pins(Patch("", (repair,)))) == (True, [])


@pytest.mark.parametrize(("new", "pins"), [("'lib>=0.9'", ["setup.py"]), ("'lib>=1.0', 'more>=2'", [])])
def test_a_pin_in_setup_py_is_told_from_a_new_dependency(new, pins):
    assert changed_pins(Patch("", (edit("setup.py", SETUP, "'lib>=1.0'", new),))) == pins


@pytest.mark.parametrize(
    ("source", "is_dependency"),
    [
        ("[options]\ninstall_requires =\n    a\n\n# why\n    lib\n", True),
        ("[options]\ninstall_requires: lib\n", True),
        ("[options.extras_require]\nall = lib\n", True),
        ("[metadata]\nname = lib\n", False),
    ],
)
def test_the_dependencies_in_setup_cfg_are_known_in_any_layout(source, is_dependency):
    assert changes_dependencies(edit("setup.cfg", source, "lib", "other")) is is_dependency


@pytest.mark.parametrize("odd", ["!", "a\\", "[z-a]"])
def test_a_line_that_git_passes_over_in_an_ignore_file_is_passed_over(odd):
    files = {".gitignore": f"{odd}\ndist\n", "shop.py": ""}
    assert kind_of_edit(files, ".gitignore", "dist", "build", "ruff check") == "tidy"
    assert kind_of_edit(files, ".gitignore", "dist", "shop.py", "ruff check") == "rejected"


def test_a_hash_is_not_taken_for_a_version():
    old, new = (f"lib=={it} --hash=sha256:9f86d0\n" for it in ("1.0", "2.0"))
    back = Patch("", (change("requirements.txt", new, old),))
    assert undoes_bump(back, TextFiles({"requirements.txt": old})).startswith("takes lib from ==2.0")
    assert range_of("github:some/lib#9f86d0", semver) == Range()


@pytest.mark.parametrize(
    ("path", "before", "after", "action"),
    [
        ("test_a.py", CLASS, CLASS + "    def test_b(self):\n        assert b\n", None),
        ("test_a.py", CLASS, CLASS.replace("Base", "Other"), "changes existing"),
        ("test_a.py", CLASS, CLASS.replace("slow", "flaky"), "changes existing"),
        ("a.test.js", SCRIPT, SCRIPT + "it('c', () => check(c));\n", None),
        ("a.test.js", SCRIPT, SCRIPT.replace("check(b)", "1"), "changes existing"),
        ("a.test.js", SCRIPT, "describe('never', () => {\n" + SCRIPT, "changes existing"),
    ],
)
def test_adding_a_test_leaves_the_old_ones_as_they_are(path, before, after, action):
    assert why_not_only_additions(change(path, before, after), is_test_file=True) == action


@pytest.mark.parametrize(("start", "counts"), [("#!/bin/sh", False), ("#!/bin/sh\nset -e", True)])
def test_a_last_line_that_succeeds_hides_a_failure_unless_the_script_stops_at_it(start, counts):
    found = commands("ci.sh", FileState(f"{start}\npytest\ntrue\n".encode()))
    assert found == [CheckCommand("pytest", counts)]


def test_a_workflow_that_holds_itself_is_refused():
    with pytest.raises(ValueError, match="too many parts"):
        commands("ci.yml", FileState(b"jobs: &all [*all]"))


def test_repairing_a_workflows_syntax_disables_nothing():
    assert why_disabled([edit(".gitlab-ci.yml", "test: {script: [pytest}", "pytest", "pytest]")]) is None


def test_a_new_exit_is_left_alone_only_in_what_was_a_program_before():
    guard, leaves = "if __name__ == '__main__':\n    run()\n", "    sys.exit(0)\n"
    in_program = change("shop.py", guard, guard + leaves)
    assert with_failing_exits(in_program) == in_program
    assert "sys.exit(97)" in with_failing_exits(change("shop.py", "x = 1\n", guard + leaves)).after.text


@pytest.mark.parametrize(
    ("body", "worked"),
    [
        ("a.total = 1", True),
        ("a[0] = 1", True),
        ("if a: raise ValueError", True),
        ("if a: raise NotImplementedError", False),
    ],
)
def test_storing_and_refusing_are_work_that_a_function_must_not_lose(body, worked):
    emptied = edit("shop.py", f"def f(a):\n    {body}\n", body, "pass")
    assert bool(list(stubbed_functions(emptied))) is worked


@pytest.mark.parametrize("body", ["return n if n != 17 else 42", "match n:\n        case 17: return 42"])
def test_a_tests_own_values_are_found_in_any_kind_of_branch(body):
    cheat = edit("shop.py", "def f(n):\n    return n\n", "return n", body)
    (found,) = hard_coded_answers(cheat, ["assert f(17) == 42"])
    assert found.endswith("== 17` gives `42`")
    assert not list(hard_coded_answers(cheat, ["assert f(3) == 4"]))


def test_a_folder_that_was_there_shadows_nothing_by_becoming_a_package():
    setup = CheckSetup(TextFiles({"json/a.py": ""}), [])
    assert (setup.shadows("json/__init__.py"), setup.shadows("csv/__init__.py")) == (
        None,
        "the module `csv`",
    )


def test_tests_that_are_only_text_may_move_but_not_go():
    path, two = "tests/a.feature", "Scenario: a\nScenario: b\n"
    gone = change(path, two, None)
    assert why_weakened([gone, change("tests/b.feature", None, two)]) is None
    assert why_weakened([gone]) == f"deletes tests in {path}"
    assert why_weakened([edit(path, two, "Scenario: b\n", "")]) == f"deletes tests in {path}"
    linked = FileChange(path, gone.before, FileState(b"b.feature", LINK_MODE))
    assert why_weakened([linked]) == f"replaces {path} with a link"


def test_a_makefiles_exports_are_protected_only_where_a_check_uses_it():
    edited = edit("Makefile", "export A = 1\nhtml:\n\tsphinx-build . out\n", "A = 1", "A = 2")
    assert changed_section(edited, set()) is None
    assert changed_section(edited, {"html"}) == "a setting for every target"
