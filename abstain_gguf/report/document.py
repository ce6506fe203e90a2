"""A report as plain blocks. The terminal, Markdown and HTML are all drawn from one list of them.

Blocks hold text, never markup: each format escapes what it is given.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

lazy import matplotlib.figure

TITLE = "Abstention under constrained decoding"
# The one piece of markup, for sentences and captions. It admits nothing that any format could act on.
CODE = re.compile(r"(?<!`)`([\w\-][\w .,=/\-]*)`(?!`)")


@dataclass(frozen=True, kw_only=True)
class _Block:
    detail: bool = False  # the terminal shows it only under --full


@dataclass(frozen=True)
class Heading(_Block):
    """The start of a section (level 1) or of a part of one (level 2)."""

    text: str
    level: int = 1


@dataclass(frozen=True)
class Sentence(_Block):
    """A paragraph. A finding or a warning is set as an item of a list, and a note in a quieter voice."""

    text: str
    tone: Literal["plain", "finding", "warning", "note"] = "plain"


@dataclass(frozen=True)
class Table(_Block):
    """The first `labels` columns are set left, and the rest are figures. With no rows it is left out."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    labels: int = 1
    brief: int | None = None  # the terminal shows only this many rows, but for --full
    folded: bool = False  # as a detail, it starts closed in HTML, as long tables do


@dataclass(frozen=True)
class Verbatim(_Block):
    """Text whose line breaks matter: a prompt, a grammar or an output."""

    text: str
    caption: str = ""


@dataclass(frozen=True)
class Figure(_Block):
    """A chart. HTML and SVG files use `draw`; the terminal and Markdown use `sketch`, or leave it out."""

    name: str  # of its SVG file
    caption: str
    draw: Callable[[matplotlib.figure.Figure], None]
    size: tuple[float, float] = (7.5, 3.4)  # inches
    sketch: Callable[[int], str] | None = None  # the chart in characters, given a width


type Block = Heading | Sentence | Table | Verbatim | Figure


def as_detail(blocks: Iterable[Block]) -> list[Block]:
    """The same blocks, kept out of the default terminal report."""
    return [replace(block, detail=True) for block in blocks]


def excerpt(text: str, length: int = 80) -> str:
    """The start of `text`, on one line."""
    line = text.replace("\n", "↵")
    return line if len(line) <= length else line[: length - 1] + "…"


@dataclass(frozen=True)
class ItemView:
    """One item and seed of any study, as a list or a table shows it."""

    kind: str
    gold: str
    outputs: Sequence[
        tuple[str, str, bool, str]
    ]  # each condition, its reading, if that is right, and its text
    outcomes: Sequence[str]  # repaired, broken or unreadable, with any baseline in brackets
    mass: str = ""
    cell: str = ""
    id: str = ""
    request: str = ""


def listed(parts: Sequence[str]) -> str:
    """`a, b and c`, cut short if there are many."""
    if len(parts) > 6:
        parts = [*parts[:4], f"{len(parts) - 4:,} more"]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
