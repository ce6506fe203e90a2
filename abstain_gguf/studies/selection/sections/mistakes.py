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
    """False calls, confusions and gold position for each cell. They matter most on users' own tools."""
    found: list[Block] = []
    for cell in cells:
        if tables := [block for block in _tables(cell) if getattr(block, "rows", True)]:
            found += [Heading(cell["name"], level=2), *tables] if len(cells) > 1 else tables
    found = [Heading("Mistakes"), *found] if found else []
    own = len(cells) <= FEW_CELLS and all(cell["suite"] not in READERS for cell in cells)
    return found if own else as_detail(found)


def _tables(cell: Json) -> Iterator[Block]:
    word, ran = cell["abstain_word"], cell["conditions"]
    rows = [[it["tool"], *amounts(it["offered"], *it["calls"].values())] for it in cell["false_calls"]]
    yield _top(["tool", "offered", *ran], rows, "Tools that attract false calls on abstain items", 1)
    rows = []
    for each in cell["confusion"]:
        answer = each["tool"] or (word if each["reading"] == "abstain" else f"({each['reading']})")
        rows.append([each["gold"] or word, answer, *amounts(each["items"], *each["count"].values())])
    yield _top(["gold", "answer", "of", *ran], rows, "Confusion table of the commonest wrong answers", 2)
    rows = []
    for each in cell["positions"]:
        span = " to ".join(dict.fromkeys(str(each[end]) for end in ("from", "to")))
        rows.append([span, f"{each['n']:,}", *map(number, each["accuracy"].values())])
    yield Table(
        ["position", "n", *ran], rows, "Accuracy by the gold tool's position, in percent", detail=True
    )
    if several := cell["several_right"]:
        yield Sentence(
            f"On {count(several, 'item')} several tools are right, and any of them counts.", "note"
        )


def _top(columns: Sequence[str], rows: Sequence[Sequence[str]], caption: str, labels: int) -> Table:
    caption += f" ({len(rows):,} in all)" if len(rows) > _ROWS else ""
    return Table(columns, rows[:_ROWS], caption, labels, brief=_BRIEF_ROWS)
