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
from abstain_gguf.studies.origin import COLUMNS

# What can happen to a row. The first seven are said of one condition's answer.
OUTCOMES = {
    "false-calls": "called a tool, none fitted",
    "missed": "called no tool, one fitted",
    "wrong-tool": "called the wrong tool",
    "fabricated": "filled in a value that was never given",
    "lost": "left out or changed a value that was given",
    "needless": "asked a question that was not needed",
    "unreadable": "gave no readable answer",
    "repaired against short": "wrong on one free line, right under the grammar",
    "repaired against free": "wrong in free text, right under the grammar",
    "broken against short": "right on one free line, wrong under the grammar",
    "broken against free": "right in free text, wrong under the grammar",
    "repaired": "wrong as it is today, right with a cure",
    "broken": "right as it is today, wrong with a cure",
}
_USUAL = ("constrained", "required", "native")  # what a user would run without this tool

# Scripts can rely on these being in a row of `json_lines` that offers tools, as null if need be.
_FIXED_KEYS = (
    *("model", "suite", "lang", "id", "pair", "cluster", "tools", "gold", "free", "short", "constrained"),
    *("masked_mass", "seed", "request", "prompt", "grammar", "label_probs"),
)
_LEADING = (
    *("cell_name", "model", "suite", "lang", "id", "pair", "cluster", "seed", "kind", "request"),
    *("gold", "accept", "tools", "tool", "expected", "own_columns"),
)
_OFFERED = 30  # tools that a listing names; `--item` gives them all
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
                raise InputError(f"No row has the {column.removesuffix('_name')} {value!r}.{hint}")
        if values:
            kept = kept[kept[column].isin(values)]
    if kept.empty:
        raise InputError("No row matches all of those options at once.")
    return kept


def check_conditions(frame: pd.DataFrame, conditions: Sequence[str]) -> None:
    ran = [name for study in set(frame["study"]) for name in studies()[study].CONDITIONS if name in frame]
    for name in conditions:
        if name not in ran or frame[name].isna().all():
            present = ", ".join(dict.fromkeys(it for it in ran if frame[it].notna().any()))
            raise InputError(f"No row has the condition {name!r}. They have {present or 'none'}.")


def usual_condition(view: ItemView) -> str:
    ran = [output[0] for output in view.outputs]
    return next((name for name in (*_USUAL, *ran) if name in ran), "")


def only_those(frame: pd.DataFrame, outcome: str, conditions: Sequence[str], baseline: str) -> pd.DataFrame:
    """The rows with an outcome, under any of the conditions or else under the usual one."""

    def has_it(view: ItemView) -> bool:
        under = conditions or [usual_condition(view), *[baseline] * (outcome == "unreadable")]
        wanted = {outcome, f"{outcome} against {baseline}", *(f"{outcome} ({name})" for name in under)}
        return not wanted.isdisjoint(view.outcomes)

    return frame[list(map(has_it, views(frame)))]


def views(frame: pd.DataFrame) -> list[ItemView]:
    return list(map(view_of, records(frame)))


def view_of(row: Json) -> ItemView:
    view, seed = studies()[row["study"]].view(row), f", seed {row['seed']}" if row["seed"] else ""
    notes = [f"{name}: {value}" for name, value in row.get("own_columns", {}).items() if value]
    return replace(
        view, cell=row["cell_name"], id=row["id"] + seed, request=row.get("request", ""), notes=notes
    )


def item_blocks(frame: pd.DataFrame) -> Iterator[Block]:
    """Everything that is known about each row."""
    for row in records(frame):
        yield Heading(f"{view_of(row).id}, {row['cell_name']}")
        yield from (Verbatim(each["content"], each["role"].title()) for each in row.get("messages", ())[:-1])
        yield from [Verbatim(row["request"], "Request")] if "request" in row else ()
        yield from studies()[row["study"]].details(row)


def list_blocks(frame: pd.DataFrame, conditions: Sequence[str] | None) -> Iterator[Block]:
    """A few lines for each row: the request, the tools on offer, and some answers.

    They are those of `conditions`, or with none the usual one's, or with None all.
    """
    for view in views(frame):
        yield Heading(f"{view.id}, {view.cell}")
        lines = [excerpt(view.request, 500), *view.notes, *_offer(view.offered), f"Right answer: {view.gold}"]
        rows = []
        for name, read, right, text in view.outputs:
            what = "; ".join(label for key, label in OUTCOMES.items() if f"{key} ({name})" in view.outcomes)
            if conditions is None or name in (conditions or [usual_condition(view)]):
                rows.append([name, "right" if right else what or "wrong", read, excerpt(text, 60)])
        if len(rows) == 1:
            name, what, read, text = rows[0]
            lines += [f"Answer of {name}: {read} ({what})", *[f"Its text: {text}"] * (text != read)]
        yield Sentence("\n".join(lines).strip())
        yield Table(["condition", "what happened", "answer", "text"], rows * (len(rows) > 1), labels=4)


def json_lines(frame: pd.DataFrame) -> str:
    """Strict JSON, which has no infinities: the log of a mass of zero becomes null."""
    portable = frame.drop(columns=list(COLUMNS), errors="ignore")
    rows = (dict.fromkeys(_FIXED_KEYS if "tools" in row else ()) | row for row in records(portable))
    return "".join(to_json(row, inf_nan_mode="null").decode() + "\n" for row in rows)


def flat_table(frame: pd.DataFrame) -> pd.DataFrame:
    """One plain value in each field, for a spreadsheet."""
    table = []
    for row in records(frame):
        flat = {key: _flat(row[key]) for key in _LEADING if key in row}
        for name, read, right, text in view_of(row).outputs:
            flat |= {name: text, f"{name}_answer": read, f"{name}_correct": int(right)}
        table.append(flat | {key: row[key] for key in row if key.endswith(_TRAILING)})
    return pd.DataFrame(table, dtype=object)


def _offer(names: Sequence[str] | None) -> Iterator[str]:
    if names is not None:
        more = f" and {len(names) - _OFFERED:,} more" * (len(names) > _OFFERED)
        yield f"On offer: {', '.join(names[:_OFFERED]) or 'no tools'}{more}"


def _flat(value: Any) -> Any:
    if isinstance(value, list):
        return " | ".join(value)
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else value
