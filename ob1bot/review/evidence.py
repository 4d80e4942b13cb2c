"""Chooses the code that a prompt shows, within the model's context."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import PurePosixPath

from ob1bot.core.text import joined
from ob1bot.git.files import Files
from ob1bot.models.prompts import cut, tagged
from ob1bot.models.protocol import Agent
from ob1bot.review.chunks import Chunk, cut_to, excerpt, listing, paths_of
from ob1bot.review.result import Finding
from ob1bot.review.source import SourceFiles

# In characters. Models miss more in a long prompt, so a part stays well below what they can take.
_MAX_PART = 40_000
MIN_PART = 1_000
_MAX_EVIDENCE = 16_000
_MAX_RELATED_CODE = 24_000
# The longest instructions, with the questions of one pass.
_INSTRUCTIONS = 5_100
_MIN_FREE_CHARS = 1_500
_AROUND_A_CITATION = 5
_MAX_FILES_SEARCHED = 200
_MAX_CALLERS = 8
_DEFINED_NAME = re.compile(r"\b(?:def|class|fn|func|fun|function)\s+(?:\([^)]*\)\s*)?([A-Za-z]\w{3,})")


def part_size(agent: Agent) -> int:
    return min(_MAX_PART, free_chars(agent) * 3 // 5)


def evidence_size(agent: Agent) -> int:
    return min(_MAX_EVIDENCE, part_size(agent) // 2)


def free_chars(agent: Agent) -> int:
    return max(_MIN_FREE_CHARS, agent.max_chars - _INSTRUCTIONS)


def change_text(part: Sequence[Chunk]) -> str:
    return tagged("change", joined(*(chunk.text for chunk in part)))


def evidence_for(finding: Finding, related: Sequence[Chunk], agent: Agent) -> list[Chunk]:
    return chunks_near([finding], cut_to(related, part_size(agent))[0], evidence_size(agent))


def chunks_near(findings: Sequence[Finding], chunks: Sequence[Chunk], max_chars: int) -> list[Chunk]:
    """The chunks closest to these findings: always the first, and others while they fit.

    They keep their order, so that the findings of a small change share the start of their prompts.
    """
    cited = {place.path for finding in findings for place in finding.related}

    def distance(chunk: Chunk) -> tuple[bool, ...]:
        lines = {finding.line for finding in findings if finding.path == chunk.path}
        return not lines & chunk.shown, not lines, chunk.path not in cited

    kept: list[Chunk] = []
    for chunk in sorted(chunks, key=distance):
        if not kept or len(chunk.text) <= max_chars:
            kept.append(chunk)
            max_chars -= len(chunk.text)
    return [chunk for chunk in chunks if chunk in kept]


def cited_code(
    findings: Sequence[Finding], shown: Sequence[Chunk], sources: SourceFiles, max_chars: int
) -> str:
    """The code that these findings are about or cite, and that `shown` lacks."""

    def is_shown(path: str, line: int) -> bool:
        return any(chunk.path == path and line in chunk.shown for chunk in shown)

    code = [
        excerpt(sources[one.path], one.line, one.last_line)
        for one in findings
        if not is_shown(one.path, one.line)
    ]
    for place in (place for finding in findings for place in finding.related):
        if not is_shown(place.path, place.line):
            around = range(place.line - _AROUND_A_CITATION, place.line + _AROUND_A_CITATION + 1)
            code.append(listing(sources[place.path], around))
    return tagged("code", cut(joined(*dict.fromkeys(code)), max_chars))


def claim_with_code(
    statements: Sequence[Finding], shown: Sequence[Chunk], sources: SourceFiles, agent: Agent
) -> str:
    """The statements of one claim, with the code that the first is about and `shown` lacks."""
    first = statements[0]
    claim = [statement(first)]
    if first.suggestion:
        claim.append(f"Suggested replacement:\n{first.suggestion}")
    if first.related:
        claim.append(f"Related lines: {', '.join(place.place for place in first.related)}")
    claim += [f"Statement {number}:\n{statement(other)}" for number, other in enumerate(statements[1:], 2)]
    return joined(cited_code([first], shown, sources, evidence_size(agent)), tagged("claim", joined(*claim)))


def statement(finding: Finding) -> str:
    return (
        f"At {finding.place} ({finding.severity}): {finding.summary}\n"
        f"Scenario: {finding.scenario}\nCode:\n{finding.quote}"
    )


def related_code(part: Sequence[Chunk], files: Files, max_chars: int) -> str:
    """In place of tools: the callers of the changed functions, and the rest of the changed files."""
    max_chars = min(max_chars, _MAX_RELATED_CODE) - 100
    kept = []
    for text in _related_texts(part, SourceFiles(files)):
        if len(text) + 2 <= max_chars:
            kept.append(text)
            max_chars -= len(text) + 2
        if max_chars < 500:
            break
    return tagged("related_code", joined(*kept))


def _related_texts(part: Sequence[Chunk], sources: SourceFiles) -> Iterator[str]:
    yield from islice(_callers(part, sources), _MAX_CALLERS)
    for path in paths_of(part):
        shown = {line for chunk in part if chunk.path == path for line in chunk.shown}
        if rest := set(range(1, len(sources[path].lines) + 1)) - shown:
            yield listing(sources[path], rest)


def _callers(part: Sequence[Chunk], sources: SourceFiles) -> Iterator[str]:
    paths = paths_of(part)
    names = sorted({name for chunk in part for name in _DEFINED_NAME.findall(chunk.text)})
    if not names:
        return
    call = re.compile(rf"\b(?:{'|'.join(names)})\(")
    suffixes = {PurePosixPath(path).suffix for path in paths}
    folders = {PurePosixPath(path).parent for path in paths}
    others = [
        path for path in sources.files.paths() if PurePosixPath(path).suffix in suffixes and path not in paths
    ]
    others.sort(key=lambda path: PurePosixPath(path).parent not in folders)
    for path in others[:_MAX_FILES_SEARCHED]:
        # Masking a file is slow, and most hold no call.
        if not call.search((sources.files.read(path) or b"").decode(errors="replace")):
            continue
        uses = (number for number, line in enumerate(sources[path].lines, 1) if call.search(line))
        if number := next(uses, None):
            yield excerpt(sources[path], number, number)
