"""What a job with a write token works with: the forge, the commits and the settings. No models."""

import contextlib
from functools import cached_property

from ob1bot.bot.clone import Clone
from ob1bot.bot.proposal import Target
from ob1bot.bot.shared_files import fetch_shared_file
from ob1bot.config.load import read_settings
from ob1bot.config.settings import Settings
from ob1bot.config.shared import SharedFile
from ob1bot.core.progress import Progress
from ob1bot.core.temporary import temporary_folder
from ob1bot.forge.protocol import Forge
from ob1bot.git.trees import file_at


class Bot(contextlib.ExitStack):
    """One job's view of one repository. Use it in a `with`, which removes the clone."""

    def __init__(self, forge: Forge, log: Progress) -> None:
        super().__init__()
        self.forge = forge
        self.log = log
        # Shared files that the route job has read, by name. Only that job needs a token for them.
        self.shared_files: dict[str, str] = {}

    @cached_property
    def clone(self) -> Clone:
        folder = self.enter_context(temporary_folder("ci"))
        return Clone(folder, self.forge.remote)

    @cached_property
    def settings(self) -> Settings:
        """Those of the default branch, never of the change at hand."""
        return read_settings(
            lambda name: file_at(self.clone.root, self.clone.default, name), self._shared_file
        )

    def _shared_file(self, file: SharedFile) -> bytes:
        text = self.shared_files.get(str(file))
        return fetch_shared_file(self.forge, file) if text is None else text.encode()

    def current_head(self, target: Target) -> str | None:
        """None if the branch is gone. Git knows of a push before the forge's API does."""
        if target.from_fork and target.pull:
            return self.forge.pull(target.pull).head
        return self.forge.remote.tip(self.clone.root, target.branch)
