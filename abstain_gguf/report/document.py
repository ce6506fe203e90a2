"""A report as plain blocks. Every format but JSON is drawn from one list of them.

Blocks hold text, never markup: each format escapes what it is given.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

lazy import matplotlib.figure

TITLE = "Abstention under constrained decoding"
# The one piece of markup, for sentences and captions. It admits nothing that any format could act on.
CODE = re.compile(r"(?<!`)`([\w\-][\w .,=/\-]*)`(?!`)")

type _Drawing = Callable[[matplotlib.figure.Figure], None]  # an alias is lazy, and a field's type is not


@dataclass(frozen=True, kw_only=True)
class _Block:
    detail: bool = False  # it is folded away, and the terminal shows it only under --full


@dataclass(frozen=True)
class Heading(_Block):
    """The start of a section (level 1) or of a part of one (level 2)."""

    text: str
    level: int = 1


@dataclass(frozen=True)
class Sentence(_Block):
    """A paragraph. A verdict, finding or warning is set as an item of a list, and a note more quietly."""

    text: str
    tone: Literal["plain", "verdict", "finding", "warning", "note"] = "plain"
    lead: str = ""  # comes first, in bold


@dataclass(frozen=True)
class Table(_Block):
    """The first `labels` columns are set left, and the rest are figures. With no rows it is left out."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    labels: int = 1
    brief: int | None = None  # the terminal shows only this many rows, but for --full


@dataclass(frozen=True)
class Verbatim(_Block):
    """Text whose line breaks matter: a prompt, a grammar or an output."""

    text: str
    caption: str = ""


@dataclass(frozen=True)
class Command(_Block):
    """A line to paste into a shell, so it is never broken. With no text it is only for the page."""

    text: str
    caption: str
    filters: Mapping[str, str] | None = None  # that do the same in the page, which links to them instead


@dataclass(frozen=True)
class Figure(_Block):
    """A chart. HTML and chart files use `draw`; the terminal and Markdown use `sketch`, or leave it out."""

    name: str  # of its files
    caption: str
    draw: _Drawing
    size: tuple[float, float] = (7.5, 3.4)  # inches
    sketch: Callable[[int], str] | None = None  # the chart in characters, given a width
    about: str = ""  # its models and suites, which are drawn with it so that a saved chart still says


type Block = Heading | Sentence | Table | Verbatim | Command | Figure


@dataclass(frozen=True)
class Section:
    """What stands under a heading of level 1, for the formats that can fold."""

    title: str
    shown: list[Block] = field(default_factory=list)
    folded: list[Block] = field(default_factory=list)


def sections(blocks: Iterable[Block]) -> list[Section]:
    """The first has no title."""
    found = [Section("")]
    for block in blocks:
        if isinstance(block, Heading) and block.level == 1:
            found.append(Section(block.text))
        elif getattr(block, "rows", True):
            (found[-1].folded if block.detail else found[-1].shown).append(block)
    return found


def as_detail(blocks: Iterable[Block]) -> list[Block]:
    """The same blocks, folded away."""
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
    outputs: Sequence[tuple[str, str, bool, str]]  # each condition, its reading, if that is right, its text
    outcomes: Sequence[str]  # what happened; to one condition's answer, with that condition in brackets
    mass: str = ""
    offered: Sequence[str] | None = None  # the names of the tools
    cell: str = ""
    id: str = ""
    request: str = ""
    notes: Sequence[str] = ()  # the user's own columns


def listed(parts: Sequence[str]) -> str:
    """`a, b and c`, cut short if there are many."""
    if len(parts) > 6:
        parts = [*parts[:4], f"{len(parts) - 4:,} more"]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
