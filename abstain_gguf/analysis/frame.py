"""Rows as a scored frame, and the cells within it.

Scoring adds `cell_name`, which is unique to a cell, and to selection rows `kind` ("abstain" or "call"),
`tool_list` and, for each condition C that was run, `C_kind` and `C_tool` (its reading) and
`C_correct` (1.0 or 0.0).
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from sys import intern
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from abstain_gguf.analysis.clustering import cluster_codes
from abstain_gguf.errors import InputError
from abstain_gguf.formats.thinking import open_thought
from abstain_gguf.runs.foreign import complete
from abstain_gguf.runs.manifest import digest
from abstain_gguf.runs.rows import read_rows
from abstain_gguf.studies.lenient import read_leniently
from abstain_gguf.studies.native import read_native
from abstain_gguf.studies.reading import read_answer
from abstain_gguf.studies.study import Row

DECOMPOSED = ("free", "short", "constrained")
CONDITIONS = (*DECOMPOSED, "ranked", "drafted", "native")
KINDS = ("abstain", "call")

_FIXED_LISTS = 4
_IDENTITY = ("study", "suite", "model", "lang", "precision", "model_sha256", "cell")
_ANSWERS = (*CONDITIONS, "gold", "tools", "request")
_BULKY = ("prompt", "native_prompt", "grammar", "steps", "likeliest")
_REPEATED = ("tools", "descriptions", "accept", "notes")
_SCORES = {name: (f"{name}_kind", f"{name}_tool", f"{name}_correct") for name in CONDITIONS}
_NUMBERS = ("masked_mass", "log_masked", "log_allowed", *(f"{name}_correct" for name in CONDITIONS))

type PathLike = str | os.PathLike[str]


def load(paths: PathLike | Iterable[PathLike], *, brief: bool = False) -> pd.DataFrame:
    """Read run folders or files of rows into a scored frame, with a row for each item and seed.

    `brief` leaves out the prompts, grammars and per-token figures of selection rows, which no analysis needs.
    """
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    return scored(read_rows([Path(path) for path in listed]), brief=brief)


def rescored(frame: pd.DataFrame) -> pd.DataFrame:
    """Check and score a frame that may have been built, filtered or edited by hand."""
    rows = (complete(row, f"row {index} of the frame") for index, row in enumerate(records(frame)))
    return scored(rows, brief=True)


def records(frame: pd.DataFrame) -> Iterator[Row]:
    """The rows of a frame, without the gaps that pandas fills in. A missing `gold` means no tool."""
    columns = [str(column) for column in frame.columns]
    for values in frame.itertuples(index=False, name=None):
        row = {key: value for key, value in zip(columns, values, strict=True) if not _is_gap(value)}
        if "gold" in columns and "tools" in row:
            row.setdefault("gold", None)
        yield row


def scored(rows: Iterable[Row], *, brief: bool = False) -> pd.DataFrame:
    """Score complete rows. One that turns up twice is kept once."""
    found: dict[tuple[str, ...], dict[tuple[str, int], Row]] = defaultdict(dict)
    shared: dict[tuple[str, ...], list[str]] = {}
    for row in rows:
        row = _score(row, brief, shared) if row["study"] == "selection" else dict(row)
        key = (*[row.get(name) or "" for name in _IDENTITY], settings_key(row["settings"]))
        earlier = found[key].setdefault((row["id"], row["seed"]), row)
        if earlier is not row and any(earlier.get(name) != row.get(name) for name in _ANSWERS):
            raise InputError(
                f"{_place(row)} appears twice with different contents. Report the runs separately, "
                'or tell them apart by "model" or "seed".'
            )
    if not found:
        raise InputError("There are no finished rows to read. Make some with: abstain-gguf run")

    groups = [sorted(found[key].values(), key=_row_order) for key in sorted(found)]
    for name, group in zip(_names(groups), groups, strict=True):
        _check_conditions(group)
        for row in group:
            row["cell_name"] = name
        if group[0]["study"] == "selection":
            _name_tool_lists(group)
    # As objects, None stays None and no text is taken for a missing value.
    frame = pd.DataFrame([row for group in groups for row in group], dtype=object)
    return frame.astype({"seed": int} | {name: float for name in _NUMBERS if name in frame})


def cells(frame: pd.DataFrame) -> list[pd.DataFrame]:
    """The rows of each cell of a scored frame of one study."""
    return [rows for _, rows in frame.groupby("cell_name", sort=False)]


def describe(rows: pd.DataFrame) -> dict[str, Any]:
    """What a report says about a cell before any result: what ran, how, and how much of it is done."""
    first = {key: value for key, value in rows.iloc[0].items() if not _is_gap(value)}
    return {
        "name": first["cell_name"],
        **{key: first.get(key) for key in ("model", "suite", "lang", "model_sha256", "precision")},
        "settings": first["settings"],
        "items": len(set(rows["id"].to_numpy())),
        "planned": int(first["planned"]) if first.get("planned") else None,
        "clusters": len(set(rows["cluster"].to_numpy())),
        "shared_lists": shared_lists(rows),
        "seeds": len(set(rows["seed"].to_numpy())),
        "notes": list(first.get("notes") or ()),
    }


def shared_lists(rows: pd.DataFrame) -> int:
    """The number of tool lists, where requests for different tools share them. Otherwise 0."""
    if not has(rows, "tool_list"):
        return 0
    kinds = set(zip(rows["kind"], rows["tool_list"], strict=True))
    uses = set(zip(rows["kind"], rows["tool_list"], rows["cluster"], strict=True))
    return len({name for _, name in kinds}) if len(uses) > len(kinds) else 0


def settings_key(settings: Mapping[str, Any]) -> str:
    """The same text for the same settings. A temperature of 0 is one of 0.0."""
    return repr(
        sorted([(key, float(value) if type(value) is int else value) for key, value in settings.items()])
    )


def has(rows: pd.DataFrame, column: str) -> bool:
    """Whether every row has a value in `column`."""
    return column in rows and bool(pd.notna(rows[column].to_numpy()).all())


def conditions_of(rows: pd.DataFrame) -> list[str]:
    """The selection conditions that were run on all of these rows."""
    return [name for name in CONDITIONS if has(rows, f"{name}_correct")]


def clusters_of(rows: pd.DataFrame) -> NDArray[np.intp]:
    """What selection rows can share, for `rates` and its like: their request's gold tool, and their list."""
    return np.column_stack([cluster_codes(rows[key]) for key in ("cluster", "tool_list")])


def seeds_of(rows: pd.DataFrame) -> float:
    """The mean number of rows for each item of a cell."""
    return len(rows) / max(1, len(set(rows["id"].to_numpy())))


def _score(source: Row, brief: bool, shared: dict[tuple[str, ...], list[str]]) -> Row:
    row = _slimmed(source, shared) if brief else dict(source)
    row["kind"] = "abstain" if row["gold"] is None else "call"
    prompt = source.get("prompt") or ""
    # Only the rest of `free` may show that its first line was a thought.
    prompts = {"short": prompt + open_thought("", row.get("free") or "")}
    for name, (kind, tool, correct) in _SCORES.items():
        text = row.get(name)
        if text is None:
            for stale in (kind, tool, correct):
                row.pop(stale, None)
            continue
        if name == "native":
            asked = source.get("native_prompt") or ""
            reading = read_native(text, row["tools"], prompt=asked, request=row.get("request") or "")
        else:
            reading = read_answer(text, row["tools"], row["abstain_word"], prompt=prompts.get(name, prompt))
        row[kind], row[tool] = reading.kind, reading.tool
        row[correct] = 1.0 if reading.is_right(row["gold"], row["accept"]) else 0.0
    for name in DECOMPOSED[:2]:
        if row.get(f"{name}_correct") == 0 and row.get("constrained_correct"):
            lenient = read_leniently(
                row[name], row["tools"], row["abstain_word"], prompt=prompts.get(name, prompt)
            )
            row[f"{name}_refused"] = lenient.is_right(row["gold"], row["accept"])
    return row


def _slimmed(source: Row, shared: dict[tuple[str, ...], list[str]]) -> Row:
    """The row without its bulk. A JSON parser makes each key and name afresh, so those are shared as well."""
    row = {intern(key): value for key, value in source.items() if key not in _BULKY}
    for key in _REPEATED:
        if (texts := row.get(key)) is not None:
            if (kept := shared.get(tuple(texts))) is None:
                kept = [intern(str(text)) for text in texts]
                shared[tuple(kept)] = kept
            row[key] = kept
    if row.get("label_probs"):
        row["label_probs"] = {intern(str(label)): value for label, value in row["label_probs"].items()}
    return row


def _name_tool_lists(group: list[Row]) -> None:
    """Items that show the same tools tend to go right or wrong together, so a list is a cluster too.

    But a few lists, less any withheld tools, are the ones that the user will ship, and no sample.
    """
    shown = {tools: frozenset(tools) for tools in {tuple(row["tools"]) for row in group}}
    whole: list[frozenset[str]] = []
    for tools in sorted(set(shown.values()), key=len, reverse=True):
        if len(whole) <= _FIXED_LISTS and not any(tools <= other for other in whole):
            whole.append(tools)
    sampled = len(whole) > _FIXED_LISTS
    names = {key: f"list {digest(sorted(tools))[:12]}" for key, tools in shown.items() if tools and sampled}
    for row in group:
        row["tool_list"] = names.get(tuple(row["tools"]), row["cluster"])


def _check_conditions(group: list[Row]) -> None:
    for name in CONDITIONS if group[0]["study"] == "selection" else ():
        lacking = [row for row in group if row.get(name) is None]
        if 0 < len(lacking) < len(group):
            raise InputError(
                f'{_place(lacking[0])} has no "{name}" output, though other items of that cell do. '
                "A failed generation is not an answer: run it again, or remove the row."
            )


def _names(groups: list[list[Row]]) -> list[str]:
    """Model and language, and whatever else it takes to tell two cells of a study apart."""
    firsts = [group[0] for group in groups]
    names = []
    for index, row in enumerate(firsts):
        peers = [at for at, other in enumerate(firsts) if other["study"] == row["study"]]
        one_suite = all(firsts[at]["suite"] == row["suite"] for at in peers)
        name = "/".join(row[key] for key in (("model", "lang") if one_suite else ("model", "suite", "lang")))
        twins = [at for at in peers if all(firsts[at][key] == row[key] for key in ("model", "suite", "lang"))]
        traits = [_traits(groups[at]) for at in twins]
        mine = traits[twins.index(index)]
        differing = [f"{k}={v}" for k, v in mine.items() if any(other.get(k) != v for other in traits)]
        if traits.count(mine) > 1:
            differing.append(f"run {twins.index(index) + 1}")
        names.append(f"{name} ({', '.join(differing)})" if differing else name)
    return names


def _traits(group: list[Row]) -> dict[str, Any]:
    row = group[0]
    return {
        **row["settings"],
        "precision": row.get("precision"),
        "file": (row.get("model_sha256") or "")[:8],
        "items": row.get("planned") or len({each["id"] for each in group}),
    }


def _row_order(row: Row) -> tuple[str, str, int]:
    return _padded(row["id"]), row["id"], row["seed"]


@lru_cache(maxsize=16384)
def _padded(name: str) -> str:
    """`name` so that item 9 sorts before item 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)


def _place(row: Row) -> str:
    return f"Item {row['id']!r} (seed {row['seed']}) of {row['model']}/{row['suite']}/{row['lang']}"


def _is_gap(value: Any) -> bool:
    return value is pd.NA or (isinstance(value, float) and value != value)
