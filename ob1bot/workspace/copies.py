"""Private copies of a project, in which its code runs confined."""

import asyncio
import contextlib
import os
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ob1bot.config.settings import Settings
from ob1bot.core import platform
from ob1bot.core.errors import SandboxError
from ob1bot.core.platform import remove
from ob1bot.core.progress import Progress
from ob1bot.core.redact import MASK, redact
from ob1bot.core.text import listed
from ob1bot.ecosystems import is_dependency_file, is_lock_file, lock_commands
from ob1bot.git.files import UNTRACKED, Files
from ob1bot.git.patch import FileChange, FileState, Patch, parse_patch, patch_of, read_state
from ob1bot.sandbox.process import Ran, in_thread
from ob1bot.sandbox.run import Sandbox, describe, probe_level
from ob1bot.workspace.changes import new_source, scan
from ob1bot.workspace.folders import open_run_folder
from ob1bot.workspace.hidden_files import HiddenFiles, hidden_values, may_be_shown
from ob1bot.workspace.imports import check_imports
from ob1bot.workspace.layout import Layout
from ob1bot.workspace.snapshot import ModelFiles, Snapshot
from ob1bot.workspace.template import Template

_SETUP_OUTPUT_CHARS = 4000
_MOST_NAMED = 5


class SetupError(SandboxError):
    """A `setup` command failed. After a patch to the dependencies, that is the patch's fault."""

    def __init__(self, summary: str, output: str) -> None:
        self.output = redact(output)[-_SETUP_OUTPUT_CHARS:].strip()
        super().__init__(f"{summary}:\n{self.output}")


@contextlib.asynccontextmanager
async def open_project(
    root: Path,
    settings: Settings,
    progress: Progress,
    *,
    revision: str | None = None,
    history: bool = True,
    blank: bool = False,
) -> AsyncIterator["Project"]:
    """The tree as it is now, or `revision` with the tree's installed dependencies.

    Without `history`, each copy's repository holds one commit and none of the project's.
    A `blank` project has nothing installed, as in a fresh checkout.
    """
    platform.refuse_on_windows("Running a project's checks")
    root = root.resolve()
    level = await probe_level(settings)
    progress.note(f"Sandbox: {describe(level)}")
    progress.step("Copying the project")
    async with open_run_folder() as run_folder:
        if run_folder.is_relative_to(root):
            raise SandboxError(
                f"The temporary folder is inside the project. Set TMPDIR to one outside {root}."
            )
        sandbox = await in_thread(Sandbox, level, settings, run_folder)
        snapshot = await in_thread(Snapshot, root, run_folder, revision, history)
        if blank:
            snapshot.ignored = [path for path in snapshot.ignored if path in settings.sandbox.read]
        template = await in_thread(Template, root, run_folder, snapshot, settings, sandbox)
        project = Project(template, sandbox, settings, progress)
        async with sandbox.serving():
            if not blank:
                if settings.setup:
                    await project._set_up()
                project.unverifiable, project.warnings = await in_thread(check_imports, template)
            yield project


class Project:
    """A project's starting state, from which copies are made."""

    def __init__(self, template: Template, sandbox: Sandbox, settings: Settings, progress: Progress) -> None:
        self.root = template.root
        self.level = sandbox.level
        # Whether a copy installs the dependencies that its patch changes.
        self.installs = bool(settings.setup)
        self.files: Files = ModelFiles(template.snapshot)
        # With the files that no model may see, for the guards.
        self.all_files: Files = template.snapshot
        # Why checks in a copy might not see the copy's code, if so.
        self.unverifiable: str | None = None
        self.warnings: list[str] = []
        self.template = template
        self.sandbox = sandbox
        self.settings = settings
        self.progress = progress
        self._has_revealed_untracked = False
        self._service_lock = asyncio.Lock() if settings.services else contextlib.nullcontext()

    def original(self, path: str) -> FileState | None:
        return self.template.snapshot.state(path)

    def masked(self, output: str) -> str:
        """A check's output without secrets, also those of the files that only checks may read."""
        for value in self._hidden_values:
            output = output.replace(value, MASK)
        return redact(output)

    @cached_property
    def _hidden_values(self) -> list[str]:
        return hidden_values(self.template)

    def copy(self, patch: Patch | None = None) -> contextlib.AbstractAsyncContextManager["Copy"]:
        return self._copy(patch or Patch())

    def copy_for(
        self, job: str | None, patch: Patch | None = None
    ) -> contextlib.AbstractAsyncContextManager["Copy"]:
        """The copy in which a replayed job's checks run."""
        return self._copy(patch or Patch())

    @contextlib.asynccontextmanager
    async def _copy(self, patch: Patch) -> AsyncIterator["Copy"]:
        async with self._new_folder() as folder:
            copy = Copy(self, await in_thread(Layout, self.template, folder, patch), patch)
            if self.settings.setup and any(map(is_dependency_file, patch.paths)):
                await copy._install(relock=False)
            yield copy
            # Only the project's own code may fill a cache for others, never a candidate's.
            caches = copy.layout.unshared_caches()
            if caches and not patch and not await in_thread(copy._changes):
                copy.layout.share_caches(caches)

    @contextlib.asynccontextmanager
    async def _new_folder(self) -> AsyncIterator[Path]:
        folder = Path(tempfile.mkdtemp(prefix="", dir=self.template.run_folder))
        try:
            yield folder
        finally:
            await in_thread(remove, folder)

    async def download_more(self, job: str | None, script: str) -> bool:
        """Fetch what a replayed job's failed step needs after its failure. True the first time."""
        return False

    async def read_patch(self, text: str) -> Patch:
        return await in_thread(parse_patch, text, self.original)

    async def make_patch(self, changes: Sequence[FileChange]) -> Patch:
        return await in_thread(patch_of, changes)

    def reveal_untracked(self, failure: str) -> None:
        """Before the first turn: show models the untracked files that are at fault, and name the rest."""
        if self._has_revealed_untracked:
            return
        self._has_revealed_untracked = True
        snapshot = self.template.snapshot
        hidden = []
        for path in sorted(path for path, why in snapshot.private.items() if why == UNTRACKED):
            if may_be_shown(snapshot, path, failure):
                del snapshot.private[path]
            else:
                hidden.append(path)
        if hidden:
            self.progress.note(f"Hidden from the model: {listed(hidden, _MOST_NAMED)} ({UNTRACKED}).")

    async def _set_up(self) -> None:
        """Run `setup` in a copy that stays, as the source of what it installed."""
        layout = await in_thread(Layout, self.template, self.template.run_folder / "setup", Patch())
        copy = Copy(self, layout, Patch())
        await copy._install(relock=False)
        store = self.template.run_folder / "generated"
        await in_thread(self.template.keep_setup, layout.tree, layout.setup_homes, copy._generated, store)


class Copy:
    """One private copy with a patch applied. It runs commands, and gives back what they changed."""

    def __init__(self, project: Project, layout: Layout, patch: Patch) -> None:
        self.project = project
        self.path = layout.tree
        # Writable, outside the tree, and at the same path inside the sandbox.
        self.scratch = layout.scratch
        self.layout = layout
        self._patch = patch
        self._patched = patch.paths
        self._hidden_files: HiddenFiles | None = None
        self._lock = asyncio.Lock()
        self._installed_for = _dependencies(patch.changes)
        # What `setup` did to the project's own files, and what it added. Neither belongs in a patch.
        self._generated = {
            path: state for path, state in layout.template.generated.items() if path not in self._patched
        }
        self._added = set(layout.template.installed.paths)

    async def run(
        self, command: str, *, cwd: str = ".", env: Mapping[str, str] = {}, timeout_s: float | None = None
    ) -> Ran:
        """Run a shell command, confined. Paths in its output are those of the project."""
        async with self._lock:
            # Steps that run again would bring a mounted folder back into the tree.
            hides_a_mount = self._hidden_files and self._hidden_files.hides_a_mount
            failure = None if hides_a_mount else await self._before_command()
            if failure and not self._hidden_files:
                return failure
            ran = await self._run(command, cwd, self._variables(env), timeout_s, installing=False)
            # In a model's turn, a step may fail only for want of a hidden file.
            return replace(ran, output=f"{failure.output}\n{ran.output}") if failure else ran

    async def for_job(self, job: str | None) -> "Copy":
        """This copy, or one with the same patch in which another replayed job was set up."""
        return self

    async def _before_command(self) -> Ran | None:
        return None

    def _variables(self, given: Mapping[str, str]) -> Mapping[str, str]:
        return given

    @contextlib.asynccontextmanager
    async def for_model(self) -> AsyncIterator[None]:
        """For a model's turn, which must be the first use of the copy: it holds only what a model may see."""
        if self._hidden_files:
            yield
            return
        view, _ = self.layout.confinement(".", False)
        self._hidden_files = hidden = await in_thread(
            HiddenFiles, self.layout.template, self.path, view, self._patch
        )
        try:
            yield
        finally:
            await in_thread(hidden.restore)
            self._hidden_files = None

    def hides(self, path: str) -> bool:
        return bool(self._hidden_files and self._hidden_files.hides(path))

    async def patch(self) -> Patch:
        """All changes since the project's starting state, without caches and build output."""
        async with self._lock:
            return await in_thread(lambda: patch_of(self._changes()))

    async def refresh(self) -> None:
        """If the dependencies changed here, bring lock files and installs up to date."""
        async with self._lock:
            if not self.project.settings.setup:
                return
            if _dependencies(await in_thread(self._changes)) != self._installed_for:
                await self._install(relock=True)

    async def _run(
        self, command: str, cwd: str, env: Mapping[str, str], timeout_s: float | None, *, installing: bool
    ) -> Ran:
        project, layout = self.project, self.layout
        folder = Path(os.path.realpath(self.path / cwd))
        if not (folder.is_relative_to(self.path) and os.access(folder, os.X_OK) and folder.is_dir()):
            return Ran(1, f"{cwd} is not a folder of the project.\n", 0.0)
        view, variables = layout.confinement(cwd, installing)
        view = self._hidden_files.restrict(view) if self._hidden_files else view
        variables |= {name: layout.as_seen(value) for name, value in {**project.settings.env, **env}.items()}
        variables = layout.with_redirect(variables)
        limit = project.settings.check_timeout if timeout_s is None else timeout_s
        async with project._service_lock:
            ran = await project.sandbox.run(layout.as_seen(command), view, cwd, variables, limit)
        return replace(ran, output=ran.output.replace(str(self.path), str(project.root)))

    async def _install(self, *, relock: bool) -> None:
        before = await in_thread(self._changes)
        await in_thread(self.layout.begin_install)
        try:
            changed = [change.path for change in before]
            # A `setup` may refuse a stale lock file. If locking fails, `setup` says why.
            locking = lock_commands(changed, self.project.template.snapshot.files) if relock else []
            for cwd, command in locking:
                await self._run(command, cwd, {}, None, installing=True)
            for command in self.project.settings.setup:
                self.project.progress.step(f"Running setup: {command}")
                ran = await self._run(command, ".", {}, None, installing=True)
                if not ran.ok:
                    how = "ran out of time" if ran.timed_out else f"failed with exit code {ran.exit_code}"
                    raise SetupError(f"The setup command `{redact(command)}` {how}", ran.output)
        finally:
            await in_thread(self._finish_install, before, relock)

    def _finish_install(self, before: list[FileChange], relock: bool) -> None:
        self.layout.end_install()
        self._note_generated(before, relock)

    def _note_generated(self, before: list[FileChange], relock: bool) -> None:
        edited = {change.path: change.after for change in before}
        for change in self._changes():
            if relock and is_lock_file(change.path):
                self._generated.pop(change.path, None)
            elif change.path not in edited:
                self._generated[change.path] = change.after
        self._installed_for = _dependencies(self._changes())

    def _changes(self) -> list[FileChange]:
        snapshot = self.project.template.snapshot
        found = scan(self.path, snapshot, self.layout.ready_ns)
        paths = {*found.touched, *self._patched, *new_source(self.path, snapshot, found.new, self._added)}
        changes = []
        for path in sorted(paths):
            folder = self._hidden_files.folder_of(path) if self._hidden_files else self.path
            before, after = snapshot.state(path), read_state(folder, path)
            generated = self._generated.get(path, before)
            relinked = self.layout.relinked.get(path, before)
            if after not in (before, generated, relinked):
                changes.append(FileChange(path, before, after))
        return changes


def _dependencies(changes: Sequence[FileChange]) -> dict[str, FileState | None]:
    return {change.path: change.after for change in changes if is_dependency_file(change.path)}
