"""The report's section on where the errors gather."""

from collections.abc import Sequence

from abstain_gguf.core import Json
from abstain_gguf.datasets.load import READERS
from abstain_gguf.report.document import Block, Heading, Sentence, Table, as_detail, table_if_any
from abstain_gguf.report.numbers import count, number
from abstain_gguf.studies.selection.sections.accuracy import FEW_CELLS

_BRIEF_ROWS = 5
_ROWS = 20  # the JSON report has them all


def mistakes(cells: Sequence[Json]) -> list[Block]:
    """False calls, confusions and gold position for each cell. They matter most on users' own tools."""
    found: list[Block] = []
    for cell in cells:
        tables = [*_false_calls(cell), *_confusion(cell), *_positions(cell)]
        found += [Heading(cell["name"], level=2), *tables] if tables and len(cells) > 1 else tables
    found = [Heading("Mistakes"), *found] if found else []
    own = len(cells) <= FEW_CELLS and all(cell["suite"] not in READERS for cell in cells)
    return found if own else as_detail(found)


def _false_calls(cell: Json) -> list[Block]:
    rows = [
        [each["tool"], *_counts(each["offered"], *each["calls"].values())] for each in cell["false_calls"]
    ]
    caption = "Tools that attract false calls on abstain items"
    caption += _cut(cell["false_calls"])
    return (
        [Table(["tool", "offered", *cell["conditions"]], rows[:_ROWS], caption, brief=_BRIEF_ROWS)]
        if rows
        else []
    )


def _confusion(cell: Json) -> list[Block]:
    word = cell["abstain_word"]
    rows = [
        [
            each["gold"] or word,
            each["tool"] or (word if each["reading"] == "abstain" else f"({each['reading']})"),
            *_counts(each["items"], *each["count"].values()),
        ]
        for each in cell["confusion"][:_ROWS]
    ]
    columns, caption = (
        ["gold", "answer", "of", *cell["conditions"]],
        "Confusion table of the commonest wrong answers" + _cut(cell["confusion"]),
    )
    return [Table(columns, rows, caption, labels=2, brief=_BRIEF_ROWS)] if rows else []


def _positions(cell: Json) -> list[Block]:
    rows = [
        [
            str(each["from"]) if each["from"] == each["to"] else f"{each['from']} to {each['to']}",
            f"{each['n']:,}",
            *map(number, each["accuracy"].values()),
        ]
        for each in cell["positions"]
    ]
    found = table_if_any(
        ["position", "n", *cell["conditions"]], rows, "Accuracy by the gold tool's position, in percent"
    )
    found = as_detail(found)
    if cell["several_right"]:
        several = (
            f"On {count(cell['several_right'], 'item')} several tools are right, and any of them counts."
        )
        found.append(Sentence(several, "note"))
    return found


def _cut(rows: Sequence[Json]) -> str:
    return f" ({len(rows):,} in all)" if len(rows) > _ROWS else ""


def _counts(*amounts: int) -> list[str]:
    return [f"{amount:,}" for amount in amounts]
