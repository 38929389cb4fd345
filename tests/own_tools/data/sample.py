"""Functions of every supported shape.

The second paragraph.
"""

import asyncio
import os
import pathlib
import sys
from dataclasses import dataclass, field
from pathlib import Path as File
from typing import ClassVar, NamedTuple, NotRequired, Optional, TypedDict, cast

Table = dict[str, list[float]]


@dataclass
class Labelled:
    label: str


@dataclass(frozen=False)
class Node(Labelled):
    """A tree."""

    KIND: ClassVar[str] = "node"
    type: str
    """A word that Rex reserves."""
    children: list["Node"]

    def size(self) -> int:
        own: int = 1
        return own + sum(child.size() for child in self.children)


@dataclass
class Options:
    scale: float = -1.5
    unit: str = "mm"
    tags: list[str] = field(default_factory=list)
    limit: int | None = None


class Row(TypedDict):
    name: str
    note: NotRequired[str]


class Span(NamedTuple):
    start: int
    end: int


def scalars(whole: int, real: float, /, text: str, *, truth: bool = False) -> tuple[int, float, str, bool]:
    """Changes each a little.

    Says "how" here:
        indented
    """
    return whole + 1, real / 2, f"{text!r:>{1}}".upper(), not truth


def containers(table: Table, extra: Optional[tuple[int, ...]]) -> dict[str, float | None]:  # noqa: UP045
    assert extra is None or isinstance(extra, tuple)
    return {key: sum(values) + sum(extra or ()) if values else None for key, values in table.items()}


def grow(tree: Node) -> Node:
    return Node(str(tree.size()), tree.type, [tree])


def describe(options: Options, row: Row, span: Span) -> Row:
    return {"name": f"{options.scale} {options.unit} {sorted(row)} {span.end - span.start}"}


async def later(value: int) -> int:
    await asyncio.sleep(0)
    return value * 2


def noisy() -> None:
    print('{"Ok": "not the result"}')
    os.write(1, b"\xff\x00")
    print("a warning", file=sys.stderr)


def shout(source: File) -> pathlib.Path:
    File("loud.txt").write_text(source.read_text().upper())
    return File("loud.txt")


def unpack(folder: File) -> tuple[list[File], File]:
    made = File("made/deep")
    made.mkdir(parents=True)
    (made / "names").write_text(" ".join(sorted(child.name for child in folder.iterdir())))
    return sorted(folder.iterdir()), made.parent


def identity() -> tuple[int, bool]:
    return os.getuid(), os.access("/", os.W_OK)


def fails(how: str) -> int:
    match how:
        case "exit":
            sys.exit(0)
        case "vanish":
            os._exit(0)
        case "abort":
            os.abort()
    return _parse(how)


def _parse(text: str) -> int:
    return int(text)


def lies(which: str) -> tuple[int, float, Row, File]:
    good: list[object] = [1, 1.0, {"name": "a"}, File("/etc/hostname")]
    place, value = {
        "bool": (0, True),
        "huge": (0, 2**63),
        "nan": (1, float("nan")),
        "text": (1, "1.0"),
        "missing": (2, {}),
        "extra": (2, {"name": "a", "other": 1}),
        "surrogate": (2, {"name": "\ud800"}),
        "absent": (3, File("nowhere")),
        "device": (3, File("/dev/null")),
    }[which]
    good[place] = value
    return cast("tuple[int, float, Row, File]", tuple(good))


if __name__ == "__main__":
    raise SystemExit("imported as a script")
