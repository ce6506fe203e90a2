"""The report's section on where the errors gather."""

from collections.abc import Mapping, Sequence
from typing import Any

from abstain_gguf.render.accuracy import FEW_CELLS
from abstain_gguf.render.document import Block, Heading, Sentence, as_detail, table_if_any
from abstain_gguf.render.numbers import count, number

Part = Mapping[str, Any]

_BRIEF_ROWS = 5
_ROWS = 15


def mistakes(cells: Sequence[Part]) -> list[Block]:
    """False calls, confusions and gold position for each cell. A lone cell's false calls are never hidden."""
    found: list[Block] = []
    for cell in cells:
        tables = [*_false_calls(cell), *_confusion(cell), *as_detail(_positions(cell))]
        found += [Heading(cell["name"], level=2), *tables] if tables and len(cells) > 1 else tables
    if not found:
        return []
    found.insert(0, Heading("Mistakes"))
    shown = len(cells) < FEW_CELLS and cells[0]["confusion"]
    return found if shown else as_detail(found)


def _false_calls(cell: Part) -> list[Block]:
    rows = [
        [each["tool"], *_counts(each["offered"], *each["calls"].values())] for each in cell["false_calls"]
    ]
    caption = "Tools that attract false calls, on abstain items" + _top(len(rows), _BRIEF_ROWS)
    return table_if_any(["tool", "offered", *cell["conditions"]], rows[:_BRIEF_ROWS], caption)


def _confusion(cell: Part) -> list[Block]:
    word = cell["abstain_word"]
    rows = [
        [
            each["gold"] or word,
            each["tool"] or (word if each["reading"] == "abstain" else f"({each['reading']})"),
            *_counts(each["items"], *each["count"].values()),
        ]
        for each in cell["confusion"]
    ]
    caption = "Confusion table: wrong answers, by gold answer" + _top(len(rows), _ROWS)
    return as_detail(
        table_if_any(["gold", "answer", "of", *cell["conditions"]], rows[:_ROWS], caption, labels=2)
    )


def _positions(cell: Part) -> list[Block]:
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
    if cell["several_right"]:
        several = (
            f"On {count(cell['several_right'], 'item')} several tools are right, and any of them counts."
        )
        found.append(Sentence(several, "note"))
    return found


def _counts(*amounts: int) -> list[str]:
    return [f"{amount:,}" for amount in amounts]


def _top(rows: int, limit: int) -> str:
    return f" (the top {limit} of {rows:,})" if rows > limit else ""
