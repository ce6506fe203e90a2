"""Choosing rows to look at, and laying them flat for a table."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches

import pandas as pd

from abstain_gguf.analysis import arguments
from abstain_gguf.analysis.frame import CONDITIONS, records
from abstain_gguf.analysis.repairs import with_changes
from abstain_gguf.errors import InputError
from abstain_gguf.studies.study import Row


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


def chosen_rows(frame: pd.DataFrame, only: str | None, baseline: str) -> list[Row]:
    """The rows, with their class of change. `only` keeps those that are repaired, broken or unreadable."""
    rows = records(with_changes(frame))
    return [row for row in rows if only is None or _matches(row, only, baseline)]


def outcomes(row: Row, baseline: str) -> list[str]:
    """Which of repaired, broken and unreadable a selection row is, against a baseline."""
    found = {
        "repaired": row[f"{baseline}_repair"],
        "broken": row[f"{baseline}_breakage"],
        "unreadable": "unreadable" in (row.get(f"{baseline}_kind"), row.get("constrained_kind")),
    }
    return [name for name, applies in found.items() if applies]


def answer_of(row: Row, condition: str) -> str:
    """How an output was read: a tool, the abstain word, `(multiple)` or `(unreadable)`."""
    kind = row[f"{condition}_kind"]
    answer: str = {"tool": row[f"{condition}_tool"], "abstain": row["abstain_word"]}.get(kind, f"({kind})")
    return answer


def flat_table(rows: Sequence[Row]) -> pd.DataFrame:
    """One plain value in each field, for a spreadsheet."""
    selection = pd.DataFrame([_flat(row) for row in rows if row["study"] == "selection"], dtype=object)
    others = pd.DataFrame([row for row in rows if row["study"] == "arguments"], dtype=object)
    return pd.concat([selection, arguments.item_table(others)], ignore_index=True)


def _matches(row: Row, only: str, baseline: str) -> bool:
    return only in outcomes(row, baseline) if row["study"] == "selection" else arguments.matches(row, only)


def _flat(row: Row) -> Row:
    keys = ("cell_name", "model", "suite", "lang", "id", "pair", "cluster", "seed", "kind", "request", "gold")
    flat = {key: row.get(key) for key in keys}
    flat |= {"accept": " | ".join(row["accept"]), "tools": " | ".join(row["tools"])}
    for name in CONDITIONS:
        if row.get(name) is not None:
            flat[name], flat[f"{name}_answer"] = row[name], answer_of(row, name)
            flat[f"{name}_correct"] = int(row[f"{name}_correct"])
    changes = ("short_repair", "short_breakage", "free_repair", "free_breakage")
    return flat | {key: row.get(key) for key in ("masked_mass", "top_masked", *changes)}
