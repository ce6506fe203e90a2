"""Blocks in a terminal. Nothing that they hold is read as markup or as an escape code."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from rich import box
from rich.cells import cell_len
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.rule import Rule
from rich.table import Table as Grid
from rich.text import Text

from abstain_gguf.report.document import Block, Command, Figure, Heading, Sentence, Table, Verbatim
from abstain_gguf.report.text import printable

_PROSE_WIDTH = 100  # longer lines are hard to read, however wide the window
_LABEL_WIDTH = 18  # a column of labels is squeezed no further than this
_MARKS = {"verdict": ("▶", "bold green"), "finding": ("•", "cyan"), "warning": ("!", "bold yellow")}
_INTERVAL = re.compile(r"\[[−–\d][^\]]*\]")


def to_terminal(blocks: Iterable[Block], *, full: bool, plain: bool = False) -> str:
    """The text for standard output: styled if that is a terminal that wants it, and never if `plain`."""
    console = Console(markup=False, emoji=False, highlight=False)
    if plain or console.no_color:
        console = Console(color_system=None, width=console.width)
    previous: Block | None = None
    with console.capture() as captured:
        for block in blocks:
            block = block if full else _shortened(block)
            if (block.detail and not full) or (drawn := _draw(block, console.width)) is None:
                continue
            if previous is not None and not _runs_on(previous, block):
                console.print()
            if caption := getattr(block, "caption", ""):
                console.print(
                    _text(caption, "" if isinstance(block, Command) else "bold"), width=_PROSE_WIDTH
                )
            width = _PROSE_WIDTH if isinstance(block, Sentence) else None
            console.print(drawn, width=width, soft_wrap=isinstance(block, Command))
            previous = block
    return re.sub(r" +$", "", captured.get(), flags=re.MULTILINE)


def _shortened(block: Block) -> Block:
    if not isinstance(block, Table) or block.brief is None or len(block.rows) <= block.brief:
        return block
    return replace(block, rows=block.rows[: block.brief], caption=f"{block.caption}: the top {block.brief}")


def _runs_on(previous: Block, block: Block) -> bool:
    """Whether to leave out the blank line between two blocks."""
    if isinstance(previous, Heading):
        return not isinstance(block, Heading)
    tones = {getattr(each, "tone", None) for each in (previous, block)}
    return (
        isinstance(block, Command)
        or getattr(block, "tone", None) == "note"
        or tones <= {"finding", "warning"}
    )


def _draw(block: Block, width: int) -> RenderableType | None:
    match block:
        case Heading(level=1):
            return Rule(_text(block.text, "bold cyan"), align="left", style="dim")
        case Heading():
            return _text(block.text, "bold underline")
        case Sentence() if block.tone in _MARKS:
            item = Grid.grid(padding=(0, 1))
            item.add_column(no_wrap=True)
            item.add_column(overflow="fold")
            lead = _text(f"{block.lead} " * bool(block.lead), "bold")
            item.add_row(_text(*_MARKS[block.tone]), Text.assemble(lead, _text(block.text)))
            return item
        case Sentence():
            return _text(block.text, "dim" if block.tone == "note" else "")
        case Table():
            return _table(block, width) if block.rows else None
        case Verbatim():
            return Padding(_text(block.text) if block.text else _text("(empty)", "dim"), (0, 0, 0, 2))
        case Command():
            return _text(f"  {block.text}", "cyan") if block.text else None
        case Figure():
            return _text(block.sketch(width)) if block.sketch else None


def _table(table: Table, width: int) -> RenderableType:
    """Figures stay whole. To fit, intervals drop a line, then labels wrap, then the table splits."""
    labels = table.labels
    rows = [[printable(entry) for entry in row] for row in table.rows]
    room = width - 2 * (len(table.columns) - 1)
    if sum(_widths(rows, table.columns)) > room:
        rows = [[*row[:labels], *(entry.replace(" [", "\n[") for entry in row[labels:])] for row in rows]
    widths = _widths(rows, table.columns)
    least = sum(min(each, _LABEL_WIDTH) for each in widths[:labels]) + sum(widths[labels:])
    if least > room and len(widths) > labels + 1:
        middle = (labels + len(widths) + 1) // 2
        left, right = (
            _table(_part(table, [*range(labels), *part]), width)
            for part in (range(labels, middle), range(middle, len(widths)))
        )
        return Group(left, Text(), right)
    headings_wrap = sum(map(max, widths, map(cell_len, table.columns), strict=True)) > room

    grid = Grid(
        box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False, border_style="dim"
    )
    for at, name in enumerate(table.columns):
        grid.add_column(
            _text(name, "not bold italic"),
            justify="left" if at < labels else "right",
            overflow="fold",
            width=widths[at] if headings_wrap and at >= labels and least <= room else None,
        )
    for row in rows:
        texts = [Text(entry) for entry in row]
        for text in texts[labels:]:
            text.highlight_regex(_INTERVAL, "dim")
        grid.add_row(*texts)
    return grid


def _part(table: Table, columns: Sequence[int]) -> Table:
    head, *rows = ([row[at] for at in columns] for row in (table.columns, *table.rows))
    return replace(table, columns=head, rows=rows)


def _widths(rows: Sequence[Sequence[str]], columns: Sequence[str]) -> list[int]:
    """The least width of each column in which no entry wraps, and no word of its heading."""
    return [
        max(
            map(cell_len, [*name.split(), *(line for row in rows for line in row[at].split("\n"))]), default=0
        )
        for at, name in enumerate(columns)
    ]


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style, overflow="fold")
