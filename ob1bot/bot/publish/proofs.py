"""The last step of `/review --prove`: adds each proof to its finding."""

from ob1bot.bot.context import Bot
from ob1bot.bot.conversation import Conversation, amend
from ob1bot.bot.findings import read_history
from ob1bot.bot.job_request import JobRequest
from ob1bot.bot.sections import headline
from ob1bot.bot.work import SolveResult
from ob1bot.core.text import counted, joined
from ob1bot.render import escape
from ob1bot.render.review_markdown import proof_markdown
from ob1bot.review.result import Proof


def post_proofs(bot: Bot, conversation: Conversation, request: JobRequest, solved: SolveResult) -> str:
    """Returns the answer to the command, which also holds the proofs of findings without a thread."""
    assert request.work
    findings, target = request.work.findings, request.target
    threads = {one.marker.id: one for one in read_history(conversation).threads}
    missing = Proof(reproduced=False, reason="the solve job sent no result for it.")
    lines, without_thread, reproduced = [], [], 0
    for finding in findings:
        proof = solved.proofs.get(finding.id, missing)
        reproduced += proof.reproduced
        verdict = "Reproduced" if proof.reproduced else "Not reproduced"
        line = f"- **{verdict}:** {escape.inline(finding.summary)} {escape.code(finding.place)}"
        if posted := threads.get(finding.id):
            shown = f"**At {target.head[:7]}.** {proof_markdown(proof)}"
            amend(bot.forge, posted, joined(posted.text_without_proof, posted.proof_divider, shown))
            lines.append(f"{line} ([thread]({posted.comment.url}))")
        else:
            without_thread.append(joined(line, proof_markdown(proof)))
    return joined(
        headline(f"{reproduced} of {counted(len(findings), 'finding')} reproduced at {target.head[:7]}"),
        "" if bot.current_head(target) == target.head else "The head has moved since.",
        "\n".join(lines),
        *without_thread,
        "A finding that was not reproduced may still be real." if reproduced < len(findings) else "",
    )
