"""Blocks and items as one HTML file that needs no network."""

from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import jinja2
import pandas as pd

from abstain_gguf.analysis import arguments
from abstain_gguf.analysis.frame import CONDITIONS, records
from abstain_gguf.analysis.items import answer_of, chosen_rows, outcomes
from abstain_gguf.analysis.repairs import BASELINES
from abstain_gguf.render.document import CODE, TITLE, Block
from abstain_gguf.render.numbers import number
from abstain_gguf.render.svg import to_svg
from abstain_gguf.render.text import printable
from abstain_gguf.studies.study import Row

MAX_ITEMS = 20_000  # more would make a file that is slow to open and awkward to send
_MAX_TEXT = 1500


def to_html(blocks: Sequence[Block], frame: pd.DataFrame) -> str:
    """The report, followed by a table of the frame's items that the reader can filter."""
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (files(__package__) / "page" / name).read_text("utf-8")),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"printable": printable, "svg": to_svg, "code_spans": CODE.split}
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    listed = frame.head(MAX_ITEMS)
    return environment.get_template("report.html").render(
        title=TITLE,
        blocks=[(type(block).__name__, block) for block in blocks],
        items=[
            _selection_item(row) for row in chosen_rows(listed[listed["study"] == "selection"], None, "short")
        ]
        + [_arguments_item(row) for row in records(listed[listed["study"] == "arguments"])],
        rows=len(frame),
    )


def _selection_item(row: Row) -> dict[str, Any]:
    ran = [name for name in CONDITIONS if row.get(name) is not None]
    return _item(
        row,
        kind=row["kind"],
        gold=" or ".join([row["gold"] or row["abstain_word"], *row["accept"]]),
        mass=number(row.get("masked_mass"), 3),
        outcomes=[
            f"{outcome} ({baseline})"
            for baseline in BASELINES
            if baseline in ran
            for outcome in outcomes(row, baseline)
        ],
        outputs={name: (answer_of(row, name), bool(row[f"{name}_correct"]), row[name]) for name in ran},
    )


def _arguments_item(row: Row) -> dict[str, Any]:
    fillings = arguments.fillings(row)
    return _item(
        row,
        kind="arguments",
        gold=", ".join(
            f"{name}: {'absent' if value is None else value}" for name, value in row["expected"].items()
        ),
        mass="",
        outcomes=[
            outcome for outcome in ("repaired", "broken", "unreadable") if arguments.matches(row, outcome)
        ],
        outputs={name: (filling.verdict, filling.correct, row[name]) for name, filling in fillings.items()},
    )


def _item(row: Row, *, gold: str, outputs: dict[str, tuple[str, bool, str]], **rest: Any) -> dict[str, Any]:
    return {
        "cell": _shown(row["cell_name"]),
        "id": _shown(row["id"]) + (f", seed {row['seed']}" if row["seed"] else ""),
        "request": _shown(row.get("request") or ""),
        "gold": _shown(gold),
        "outputs": [
            [name, _shown(read), right, _shown(text)] for name, (read, right, text) in outputs.items()
        ],
        **rest,
    }


def _shown(text: str) -> str:
    return printable(text[:_MAX_TEXT]) + ("…" if len(text) > _MAX_TEXT else "")
