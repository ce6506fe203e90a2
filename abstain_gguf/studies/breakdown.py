"""Mistakes counted by tool, or by a column of the user's file."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

import pandas as pd

from abstain_gguf.core import InputError, Json
from abstain_gguf.formats.columns import folded
from abstain_gguf.report.document import Block, Heading, ItemView, Sentence, Table, excerpt, listed
from abstain_gguf.report.numbers import MISSING
from abstain_gguf.studies.frame import records
from abstain_gguf.studies.items import OUTCOMES, check_conditions, usual_condition, view_of

_BRIEF_ROWS = 30
# Each mistake, and the kind of item on which it can be made. None is any kind.
_MISTAKES = {"false-calls": "abstain", "missed": "call", "wrong-tool": "call"} | dict.fromkeys(
    ("fabricated", "lost", "unreadable")
)


def breakdown(frame: pd.DataFrame, columns: Sequence[str], conditions: Sequence[str]) -> list[Json]:
    """For each column, cell and condition, the mistakes of each value's rows, the worst value first."""
    check_conditions(frame, conditions)
    every = [list(records(rows)) for _, rows in frame.groupby(["study", "cell_name"], sort=False)]
    parts = [(rows, list(map(view_of, rows))) for rows in every]
    found = []
    for column in dict.fromkeys(columns):
        valued = [(_values(rows, column), views) for rows, views in parts]
        valued = [(values, views) for values, views in valued if any(values) or column == "tool"]
        if not valued:
            raise _unknown(frame, column)
        for values, views in valued:
            ran = [output[0] for output in views[0].outputs]
            for condition in [name for name in conditions or [usual_condition(views[0])] if name in ran]:
                about = {"by": column, "cell": views[0].cell, "condition": condition}
                found.append(about | {"groups": _groups(values, views, condition, tools=column == "tool")})
    return found


def breakdown_blocks(found: Sequence[Json]) -> Iterator[Block]:
    for column in dict.fromkeys(each["by"] for each in found):
        yield Heading(f"Mistakes by {column}")
        for each in (each for each in found if each["by"] == column):
            made = [name for name in _MISTAKES if any(it[name]["count"] for it in each["groups"])]
            drawn = ["drew"] * any(it.get("drew") for it in each["groups"])
            blank = "(no tool)" if column == "tool" else "(empty)"
            rows = [
                [excerpt(it["value"] or blank), f"{it['rows']:,}", *(_share(it[name]) for name in made)]
                + [f"{it[key]:,}" for key in drawn]
                for it in each["groups"]
            ]
            headings = [
                column,
                "rows",
                *(OUTCOMES[name] for name in made),
                *["drew false calls"] * len(drawn),
            ]
            yield Table(headings, rows, f"{each['cell']}, under `{each['condition']}`", brief=_BRIEF_ROWS)
        if column == "tool":
            yield Sentence(
                "A row counts for the tool that its request needs, even where that was withheld.", "note"
            )


def _values(rows: Sequence[Json], column: str) -> list[str]:
    if column == "tool":
        needs = {row["pair"]: row["gold"] for row in rows if row.get("gold")}
        return [str(row.get("gold") or needs.get(row["pair"]) or row.get("tool") or "") for row in rows]
    owns = ({folded(key): it for key, it in row.get("own_columns", {}).items()} for row in rows)
    values = (own.get(folded(column), row.get(column)) for own, row in zip(owns, rows, strict=True))
    return ["" if value is None else str(value) for value in values]


def _groups(values: Sequence[str], views: Sequence[ItemView], condition: str, *, tools: bool) -> list[Json]:
    counts: dict[str, Counter[str | None]] = defaultdict(Counter)
    for value, view in zip(values, views, strict=True):
        made = [name for name in _MISTAKES if f"{name} ({condition})" in view.outcomes]
        counts[value].update([None, view.kind, *made])
        called = next(output[1] for output in view.outputs if output[0] == condition)
        if tools and "false-calls" in made and called in (view.offered or ()):
            counts[called]["drew"] += 1
    worst = sorted(
        counts, key=lambda value: (-sum(counts[value][key] for key in (*_MISTAKES, "drew")), value)
    )
    return [
        {"value": value, "rows": counts[value][None], **({"drew": counts[value]["drew"]} if tools else {})}
        | {
            name: {"count": counts[value][name], "of": counts[value][kind]}
            for name, kind in _MISTAKES.items()
        }
        for value in worst
    ]


def _share(mistake: Json) -> str:
    times, of = mistake["count"], mistake["of"]
    return f"{times:,} of {of:,} ({times / of:.0%})" if of else MISSING


def _unknown(frame: pd.DataFrame, column: str) -> InputError:
    own = sorted({key for each in frame.get("own_columns", ()) if isinstance(each, dict) for key in each})
    near = get_close_matches(column, map(str, frame), n=1, cutoff=0.8)
    known = listed(list(map(repr, dict.fromkeys(["tool", *near, *own, "cluster"]))))
    return InputError(
        f"No row has a column {column!r}. --by takes {known}. If you added it to your file after the run, "
        "repeat the `run` command: it reads the column and runs nothing again."
    )
