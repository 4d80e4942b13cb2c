"""What a case is, and ways to make large inputs."""

from collections.abc import Callable
from dataclasses import dataclass, field

from benchmarks.measuring import OB1BOT

MIB = 1 << 20


@dataclass
class Case:
    name: str
    code: int
    # A pattern for what it must print.
    says: str
    command: list
    variables: dict = field(default_factory=dict)
    # What must hold afterwards and is not printed, such as a cut in a prompt or a comment.
    then: Callable[[], bool] = lambda: True
    # By the clock, since a run that waits uses no processor time.
    seconds: int = 120


def ob1(name, code, says, *args, **more):
    return Case(name, code, says, [OB1BOT, *map(str, args)], **more)


def fill(path, piece, size, start=""):
    """Exactly `size` bytes. Bit by bit, since a child's peak memory counts its parent's."""
    block = piece * (MIB // 16 // len(piece) + 1)
    with path.open("w") as file:
        file.write(start)
        while file.tell() < size:
            file.write(block)
        file.truncate(size)
    return path.name


def source(lines):
    return "".join(f"value_{number} = {number}\n" for number in range(lines))


def with_context(model, tokens):
    """The variables that make the scripted model one of this size."""
    return {"OB1_MODEL": "ollama:sized", "OLLAMA_BASE_URL": model.url, "OLLAMA_CONTEXT_LENGTH": str(tokens)}
