"""The report's section on where the errors gather."""

from collections.abc import Iterator, Sequence

from abstain_gguf.core import Json
from abstain_gguf.datasets.load import READERS
from abstain_gguf.report.document import Block, Heading, Sentence, Table, as_detail
from abstain_gguf.report.numbers import amounts, count, number
from abstain_gguf.studies.selection.sections.accuracy import FEW_CELLS

_BRIEF_ROWS = 5
_ROWS = 20  # the JSON report has them all


def mistakes(cells: Sequence[Json]) -> list[Block]:
    """The tools that each cell's mistakes gather on. They matter most on users' own tools."""
    found: list[Block] = []
    for cell in cells:
        if tables := [block for block in _tables(cell) if getattr(block, "rows", True)]:
            found += [Heading(cell["name"], level=2), *tables] if len(cells) > 1 else tables
    key = Sentence(
        "Counts of answers, by condition. The cure is often to reword a tool's description, so that it "
        "says what sets the tool apart.",
        "note",
    )
    found = [Heading("Where it goes wrong"), key, *found] if found else []
    own = len(cells) <= FEW_CELLS and all(cell["suite"] not in READERS for cell in cells)
    return found if own else as_detail(found)


def _tables(cell: Json) -> Iterator[Block]:
    ran = cell["conditions"]
    rows = [
        [it["tool"], it["in_place_of"] or "(no tool)", *amounts(it["offered"], *it["calls"].values())]
        for it in cell["false_calls"]
    ]
    yield _top(["tool", "mostly in place of", "offered", *ran], rows, "Tools that draw false calls", 2)
    wrong = [(it, amounts(it["items"], *it["count"].values())) for it in cell["confusion"] if it["gold"]]
    rows = [[it["gold"], it["tool"], *counts] for it, counts in wrong if it["tool"]]
    yield _top(["right tool", "called instead", "of", *ran], rows, "Pairs of tools that get confused", 2)
    rows = [[it["gold"], *counts] for it, counts in wrong if it["reading"] == "abstain"]
    yield _top(["tool", "of", *ran], rows, "Tools that fit and are not called", 1)
    rows = []
    for each in cell["positions"]:
        span = " to ".join(dict.fromkeys(str(each[end]) for end in ("from", "to")))
        rows.append([span, f"{each['n']:,}", *map(number, each["accuracy"].values())])
    caption = f"Accuracy by the right tool's position in the list, in percent: {cell['name']}"
    yield Table(["position", "n", *ran], rows, caption, detail=True)
    if several := cell["several_right"]:
        yield Sentence(
            f"On {count(several, 'item')} several tools are right, and any of them counts.", "note"
        )


def _top(columns: Sequence[str], rows: Sequence[Sequence[str]], caption: str, labels: int) -> Table:
    caption += f" ({len(rows):,} in all)" if len(rows) > _ROWS else ""
    return Table(columns, rows[:_ROWS], caption, labels, brief=_BRIEF_ROWS)
