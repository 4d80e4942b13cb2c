"""Keeps a bounded part of an output of any size: its ends, and what surrounds signs of failure."""

import string
from collections import deque
from collections.abc import Iterator
from typing import BinaryIO

BLOCK_BYTES = 1 << 15
# Later work is done line by line, so a line costs more than its bytes.
_LINE_COST = 60
# Very wide lines are mostly data, and each holds some word that makes every pattern search all of it.
_WIDE_LINE, _WIDE_WEIGHT = 500, 3
_HEAD_COST = 1 << 20
_TAIL_COST = 2 << 20
_BLOCKS_FOR_A_SIGN = 2
# Each sign has places of its own, so that a flood of one cannot push out another.
# They are grouped by a common part, whose absence rules out the whole group in one search.
_SIGNS = {
    b"FAIL": (b"FAILED", b"FAIL:", b"FAIL "),
    b"rror": (b"Error:", b"error:", b"error[", b"error TS"),
    **{sign: (sign,) for sign in (b"ERROR", b"panic", b"No space left")},
}
_TOKEN_BYTES = (string.ascii_letters + string.digits + "_+/=.:@%-").encode()
LONGEST_TOKEN = 1000

Numbered = tuple[int, bytes]


def blocks(log: BinaryIO) -> Iterator[bytes]:
    """Whole lines, a few at a time. A longer line is folded, but never inside what may be a secret."""
    rest = b""
    while more := log.read(BLOCK_BYTES):
        data = rest + more
        end = data.rfind(b"\n") + 1
        if not end and len(data) > BLOCK_BYTES:
            end = len(data) - len(last := data[-2 * LONGEST_TOKEN :])
            end += len(last.rstrip(_TOKEN_BYTES))
        rest = data[end:]
        if end:
            yield data[:end] if data[end - 1 : end] == b"\n" else data[:end] + b"\n"
    if rest:
        yield rest + b"\n"


class Sample:
    def __init__(self) -> None:
        self._count = 0
        self._head: list[Numbered] = []
        self._head_cost = 0
        self._tail: deque[tuple[Numbered, int]] = deque()
        self._tail_cost = 0
        self._dropped: list[Numbered] = []
        self._first: dict[bytes, list[list[Numbered]]] = {}
        self._last: dict[bytes, list[Numbered]] = {}

    def add(self, block: bytes) -> None:
        self._count += 1
        lines = block.count(b"\n")
        cost = len(block) * (_WIDE_WEIGHT if len(block) > _WIDE_LINE * lines > 0 else 1) + _LINE_COST * lines
        if self._head_cost < _HEAD_COST:
            self._head.append((self._count, block))
            self._head_cost += cost
            return
        self._tail.append(((self._count, block), cost))
        self._tail_cost += cost
        while self._tail_cost > _TAIL_COST and len(self._tail) > 2:
            oldest, cost = self._tail.popleft()
            self._tail_cost -= cost
            self._keep_if_telling(oldest)

    def _keep_if_telling(self, numbered: Numbered) -> None:
        around = [*self._dropped, numbered, self._tail[0][0]]
        self._dropped = [numbered]
        for sign in (sign for part, group in _SIGNS.items() if part in numbered[1] for sign in group):
            if sign in numbered[1]:
                first = self._first.setdefault(sign, [])
                if len(first) < _BLOCKS_FOR_A_SIGN:
                    first.append(around)
                else:
                    self._last[sign] = around

    def data(self) -> bytes:
        kept = dict([*self._head, *(numbered for numbered, _ in self._tail)])
        for around in (*(one for some in self._first.values() for one in some), *self._last.values()):
            kept.update(around)
        gap = "[…]\n".encode()
        return b"".join(kept[n] if n == 1 or n - 1 in kept else gap + kept[n] for n in sorted(kept))
