"""What this project's checks are made of, beyond what a file's name tells."""

import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import PurePosixPath

from ob1bot.checks.plan import Check
from ob1bot.checks.scripts import MAKEFILES, folders_reached, steps, unquoted
from ob1bot.ecosystems import ALL, is_test_file
from ob1bot.ecosystems.base.project import CheckedProject
from ob1bot.fix.guards.code.units import declared_modules, inline_form, inline_tests
from ob1bot.git.files import Files, text_of
from ob1bot.git.patch import FileChange, FileState, Patch

_NAMED_SETTINGS = re.compile(
    r"(?<!\S)(?:--(?:config|rcfile|config-file|settings-path|project|require|import)|-c|make -f)"
    r"[ =]([\w./-]+)"
)
_CHECK_SCRIPT = re.compile(
    r"(?<![a-z])(run_?)?(tests?|checks?|lint|ci|verify|smoke)(?![a-z])|^(scripts?|tools)/|\.sh$|^manage\.py$"
)
_SEVERAL_PURPOSES = (*ALL.guards.shared_settings, *MAKEFILES)


@dataclass
class CheckSetup:
    files: Files
    checks: Sequence[Check]

    @cached_property
    def programs(self) -> set[str]:
        """Files that a check's command, or a hook that it runs, executes."""
        run = [*self._steps, *(step for hook in self._hooks for step in steps(hook, ".", self.files))]
        return {path for path, part in run if not part}

    @cached_property
    def scripts(self) -> set[str]:
        """The programs that decide whether a check passes, and the settings files that the commands name."""
        # `python app.py` runs the program under repair, and that must stay open to a fix.
        checking = {
            path
            for path in self.programs
            if _CHECK_SCRIPT.search(path)
            or re.search(r"(?m)^\s*assert\b|\A#!.*sh\b", text_of(self.files, path))
        }
        settings = self._resolved(_NAMED_SETTINGS.findall("\n".join([self._commands, *self._hooks])))
        settings |= {
            path
            for runner, names in ALL.guards.task_files.items()
            if re.search(rf"(?m)(?:^|[;&|] ?|run ){runner}(?:\s|$)", self._commands)
            for path in self.paths
            if re.fullmatch(names, posixpath.basename(path))
        }
        return {
            path
            for path in checking | settings
            if not (self.is_test(path) or path.endswith(_SEVERAL_PURPOSES))
        }

    def parts_run(self, path: str) -> set[str]:
        """The file's Make targets or package scripts that a check runs."""
        return {part for file, part in self._steps if file == path}

    def is_test(self, path: str) -> bool:
        seen_from = {path, *(path.removeprefix(f"{check.cwd}/") for check in self.checks)}
        if any(map(is_test_file, seen_from)) or path in self._expected:
            return True
        return any(is_test(path) for is_test in self._configured_tests)

    def holds_tests(self, change: FileChange) -> bool:
        if self.is_test(change.path):
            return True
        if inline_tests(change.path, change.before) == inline_tests(change.path, change.after):
            return False
        form = inline_form(change.path)
        return form.are_run(self._project) if form and form.are_run else True

    def dropped_test_module(self, change: FileChange, patch: Patch) -> str | None:
        """A file with tests that is no longer declared. If the build failed, no run would miss them."""
        declared = declared_modules(change.path, change.before)
        dropped = declared.keys() - declared_modules(change.path, change.after).keys()
        if not dropped:
            return None
        kept = {name for each in patch.changes for name in declared_modules(each.path, each.after)}
        deleted = {each.path for each in patch.changes if each.after is None}
        for name in sorted(dropped - kept):
            for path in declared[name]:
                if path not in deleted and inline_tests(path, FileState(self.files.read(path) or b"")):
                    return path
        return None

    def shadows(self, path: str) -> str | None:
        """What a new file would be loaded in place of."""
        file = PurePosixPath(path)
        if file.name in MAKEFILES:
            others = (str(file.with_name(name)) for name in MAKEFILES)
            return next((other for other in others if other in self.paths), None)
        found = (shadows(self._project, path) for shadows in ALL.guards.shadows)
        return next(filter(None, found), None)

    @cached_property
    def paths(self) -> set[str]:
        return set(self.files.paths())

    @cached_property
    def _steps(self) -> dict[tuple[str, str], str]:
        found = (steps(check.command, check.cwd, self.files) for check in self.checks)
        return {step: body for each in found for step, body in each.items()}

    @cached_property
    def _commands(self) -> str:
        return unquoted("\n".join([*(check.command for check in self.checks), *self._steps.values()]))

    @cached_property
    def _hooks(self) -> list[str]:
        return [unquoted(hook) for find in ALL.guards.hook_commands for hook in find(self._project)]

    def _resolved(self, names: Iterable[str]) -> set[str]:
        """The paths that these words of a command may stand for."""
        folders = {folder for check in self.checks for folder in folders_reached(self._commands, check.cwd)}
        return {posixpath.normpath(f"{folder}/{name}") for name in names for folder in folders}

    @cached_property
    def _expected(self) -> set[str]:
        """Files that a command compares its output with."""
        words = " ".join(re.findall(r"\b(?:diff|cmp) [^\n;&|]*", self._commands)).split()
        names = [word for word in words if "expect" in word or "golden" in word]
        # A script may go to the project's root in a way that cannot be followed.
        return self._resolved(names) | set(map(posixpath.normpath, names))

    @cached_property
    def _project(self) -> CheckedProject:
        folders = [check.cwd for check in self.checks]
        return CheckedProject(self.paths, partial(text_of, self.files), self._commands, folders, self.is_test)

    @cached_property
    def _configured_tests(self) -> list[Callable[[str], bool]]:
        return [find(self._project) for find in ALL.guards.configured_tests]
