"""Fetches a file that the settings take from another repository of the same owner."""

from dataclasses import replace

from ob1bot.config.shared import SharedFile, SharedFileError
from ob1bot.core.errors import ForgeError, GitError, UsageError
from ob1bot.core.variables import variable
from ob1bot.forge.protocol import Forge
from ob1bot.git.other_repository import read_shared_file

_TOKENS = {
    "GitHub": "a fine-grained or App token with `contents: read` on it. The default Actions token can "
    "read no other private repository",
    "GitLab": "a token with the `read_repository` scope and the Reporter role there. A project's "
    "access token can read no other private project",
}


def fetch_shared_file(forge: Forge, file: SharedFile) -> bytes:
    own = forge.repository.path
    if file.owner != (owner := own.partition("/")[0]).lower():
        raise UsageError(f"{file} cannot be used: only a repository of {owner} can share files with {own}.")
    # The address may spell the path in another case.
    server = forge.remote.url.removesuffix(".git").rsplit("/", own.count("/") + 1)[0]
    remote = forge.remote.neighbour(f"{server}/{file.repository}")
    if token := variable("OB1_SHARED_TOKEN"):
        remote = replace(remote, user="oauth2", token=token)
    try:
        return read_shared_file(file, lambda root, ref: remote.fetch(root, ref, depth=1))
    except (GitError, ForgeError) as error:
        raise SharedFileError(
            f"{file} cannot be read. Check its name. If {file.repository} is private, set OB1_SHARED_TOKEN "
            f"in the route job to {_TOKENS[forge.name]}. {error}"
        ) from error
