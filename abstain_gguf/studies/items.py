"""Choosing rows to look at, and showing them one by one."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import pandas as pd
from pydantic_core import to_json

from abstain_gguf.core import InputError, Json
from abstain_gguf.report.document import Block, Heading, ItemView, Sentence, Table, Verbatim, excerpt
from abstain_gguf.studies import studies
from abstain_gguf.studies.frame import records

# Scripts can rely on these being in a row of `json_lines` that offers tools, as null if need be.
_FIXED_KEYS = (
    *("model", "suite", "lang", "id", "pair", "cluster", "tools", "gold", "free", "short", "constrained"),
    *("masked_mass", "seed", "request", "prompt", "grammar", "label_probs"),
)
_LEADING = (
    *("cell_name", "model", "suite", "lang", "id", "pair", "cluster", "seed", "kind", "request"),
    *("gold", "accept", "tools", "tool", "expected"),
)
_TRAILING = ("masked_mass", "top_masked", "_repair", "_breakage")


def narrowed(frame: pd.DataFrame, wanted: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    """The rows that have one of the wanted values in each column. A value that no row has is an error."""
    kept = frame
    for column, values in wanted.items():
        present = sorted(set(frame[column].dropna())) if column in frame else []
        for value in values:
            if value not in present:
                near = present if len(present) <= 6 else get_close_matches(value, present, cutoff=0.3)
                hint = f" Try {' or '.join(map(repr, near))}." if near else ""
                raise InputError(f"No row has the {column} {value!r}.{hint}")
        if values:
            kept = kept[kept[column].isin(values)]
    if kept.empty:
        raise InputError("No row matches all of those options at once.")
    return kept


def only_those(frame: pd.DataFrame, outcome: str, baseline: str) -> pd.DataFrame:
    """The rows that are repaired, broken or unreadable."""
    return frame[[bool({outcome, f"{outcome} ({baseline})"} & {*view.outcomes}) for view in views(frame)]]


def views(frame: pd.DataFrame) -> list[ItemView]:
    return list(map(_view, records(frame)))


def item_blocks(frame: pd.DataFrame) -> Iterator[Block]:
    """Everything that is known about each row."""
    for row in records(frame):
        yield Heading(f"{_view(row).id}, {row['cell_name']}")
        yield from (Verbatim(each["content"], each["role"].title()) for each in row.get("messages", ())[:-1])
        yield from [Verbatim(row["request"], "Request")] if "request" in row else ()
        yield from studies()[row["study"]].details(row)


def list_blocks(frame: pd.DataFrame) -> Iterator[Block]:
    """A few lines for each row: the request, and what each condition wrote."""
    for view in views(frame):
        yield Heading(f"{view.id}, {view.cell}")
        yield Sentence(f"{excerpt(view.request, 200)}\nGold: {view.gold}".strip())
        rows = [
            [name, "right" if ok else "wrong", read, excerpt(it, 60)] for name, read, ok, it in view.outputs
        ]
        yield Table(["condition", "verdict", "read as", "output"], rows, labels=4)


def json_lines(frame: pd.DataFrame) -> str:
    """Strict JSON, which has no infinities: the log of a mass of zero becomes null."""
    rows = (dict.fromkeys(_FIXED_KEYS if "tools" in row else ()) | row for row in records(frame))
    return "".join(to_json(row, inf_nan_mode="null").decode() + "\n" for row in rows)


def flat_table(frame: pd.DataFrame) -> pd.DataFrame:
    """One plain value in each field, for a spreadsheet."""
    table = []
    for row in records(frame):
        flat = {key: _flat(row[key]) for key in _LEADING if key in row}
        for name, read, right, text in _view(row).outputs:
            flat |= {name: text, f"{name}_answer": read, f"{name}_correct": int(right)}
        table.append(flat | {key: row[key] for key in row if key.endswith(_TRAILING)})
    return pd.DataFrame(table, dtype=object)


def _view(row: Json) -> ItemView:
    view, seed = studies()[row["study"]].view(row), f", seed {row['seed']}" if row["seed"] else ""
    return replace(view, cell=row["cell_name"], id=row["id"] + seed, request=row.get("request", ""))


def _flat(value: Any) -> Any:
    if isinstance(value, list):
        return " | ".join(value)
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else value
