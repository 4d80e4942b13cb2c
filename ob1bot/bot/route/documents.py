"""Proposes a change to the default branch's documents, such as guidance or a decision record.

No check runs on it, so it needs no solve job and is never called verified. `/apply` takes it from there.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from ob1bot.bot import gate, lessons, wording
from ob1bot.bot.context import Bot
from ob1bot.bot.events import in_own_pipeline
from ob1bot.bot.markers import ReplyMarker
from ob1bot.bot.proposal import (
    GateError,
    Leeway,
    PatchProposal,
    Target,
    encode,
    patch_block,
    proposal_id,
    why_unshowable,
)
from ob1bot.bot.sections import headline, section
from ob1bot.core.text import joined
from ob1bot.fix.guards.rules import inspect_patch
from ob1bot.git.files import TreeFiles
from ob1bot.git.patch import Patch
from ob1bot.render import escape

# For the caller's own text, the footer, and what later edits add.
_SPARE_CHARS = 12_000


@dataclass(frozen=True)
class DocumentProposal:
    """Finish a reply with `markdown` and `ReplyMarker(proposal=proposal)`.

    Text may stand before the Markdown, if it holds no code block.
    """

    markdown: str
    proposal: PatchProposal


def propose_documents(
    bot: Bot, files: Mapping[str, str], title: str, what: str, effect: str = ""
) -> DocumentProposal:
    """`files` has the whole new text of each path. Raises GateError, which says why it is not proposed.

    `title` is the commit's subject. `what` starts the headline, as in "A decision record".
    `effect` is a sentence that says what merging it does.
    """
    forge, head = bot.forge, bot.clone.default
    if not (patch := bot.clone.patch_that_writes(head, files)):
        raise GateError("the default branch holds it already")
    if why := why_unshowable(patch.text):
        raise GateError(why)
    verdict = inspect_patch(patch, TreeFiles(bot.clone.root, head))
    if verdict.rejected:
        raise GateError(f"the guards reject it ({verdict.rejected})")
    proposal = PatchProposal(
        id=proposal_id(forge.repository.path, head, patch.text),
        target=Target(head=head, branch=forge.repository.default_branch),
        encoded=encode(patch.text),
        title=title[:200],
        leeway=Leeway(),
        verified=False,
        reason=f"{effect} No check was run on it.".strip(),
        provenance="",
        judgement=verdict.judgement,
        document=True,
    )
    markdown = _markdown(bot, proposal, patch, what)
    gate.check_fit(bot, proposal, markdown, ReplyMarker(), _SPARE_CHARS)
    return DocumentProposal(markdown, proposal)


def _markdown(bot: Bot, proposal: PatchProposal, patch: Patch, what: str) -> str:
    joining = ", or adds it to an open one with earlier lines" if lessons.line_in(patch.text) else ""
    commands = (
        f"`/apply` opens a {bot.forge.pull_noun} with it against "
        f"{escape.code(proposal.target.branch)}{joining}, and `/reject` closes it."
    )
    then = " Then start the job `ob1bot-commands`." if in_own_pipeline() else ""
    return joined(
        headline(f"{escape.inline(what)} awaits approval"),
        patch_block(patch.text),
        escape.inline(" ".join([*proposal.judgement, proposal.reason])),
        section("commands", f"{wording.NEXT_STEP}{commands}{then} {wording.how_to_name(proposal.id)}"),
    )
