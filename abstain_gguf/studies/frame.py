"""Scored rows as a frame, and the cells within it. `cell_name` is unique to a cell of a study."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import pandas as pd

from abstain_gguf.core import InputError, Json
from abstain_gguf.studies import studies
from abstain_gguf.studies.rows import Row

_IDENTITY = ("study", "suite", "model", "lang", "precision", "model_sha256", "cell")
_NUMBERS = ("masked_mass", "log_masked", "log_allowed", "_correct")


def records(frame: pd.DataFrame) -> Iterator[Json]:
    """The rows of a frame, without the gaps that pandas fills in. A missing `gold` means no tool."""
    columns = [str(column) for column in frame.columns]
    for values in frame.itertuples(index=False, name=None):
        row = {key: value for key, value in zip(columns, values, strict=True) if not _is_gap(value)}
        if "gold" in columns and "tools" in row:
            row.setdefault("gold", None)
        yield row


def scored(rows: Iterable[Row], *, brief: bool = False) -> pd.DataFrame:
    """Score complete rows."""
    return gathered(each.columns(brief=brief) for each in rows)


def gathered(scores: Iterable[Json]) -> pd.DataFrame:
    """The frame of some rows' `columns`. A row that turns up twice is kept once."""
    found: dict[tuple[str, ...], dict[tuple[str, int], Json]] = defaultdict(dict)
    sources: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    for row in scores:
        key = (*[row.get(name) or "" for name in _IDENTITY], settings_key(row["settings"]))
        sources[row.get("read_from", "")].add(key)
        earlier = found[key].setdefault((row["id"], row["seed"]), row)
        answers = () if earlier is row else (*studies()[row["study"]].CONDITIONS, "gold", "tools", "request")
        if any(earlier.get(name) != row.get(name) for name in answers):
            raise InputError(
                f"{place_of(row)} appears twice with different contents. Report the runs separately, "
                'or tell them apart by "model" or "seed".'
            )
    if not found:
        raise InputError("There are no finished rows to read. Make some with: abstain-gguf run")

    by_key = {key: [rows[at] for at in sorted(rows, key=_padded)] for key, rows in sorted(found.items())}
    groups = list(by_key.values())
    for source, keys in sources.items():  # a cell's name depends on the cells that are read with it
        own = [by_key[key] for key in sorted(keys)] if source and len(keys) > 1 else []
        for name, group in zip(_names(own), own, strict=True):
            for row in (row for row in group if row.get("read_from") == source):
                row.setdefault("name_there", name)
    for name, group in zip(_names(groups), groups, strict=True):
        _check_conditions(group)
        studies()[group[0]["study"]].Row.complete_cell(group)
        for row in group:
            row["cell_name"] = name
    # As objects, None stays None and no text is taken for a missing value.
    frame = pd.DataFrame([row for group in groups for row in group], dtype=object)
    numbers = [name for name in map(str, frame) if name.endswith(_NUMBERS)]
    return frame.astype({"seed": int} | dict.fromkeys(numbers, float))


def cells(frame: pd.DataFrame) -> list[pd.DataFrame]:
    """The rows of each cell of a scored frame of one study."""
    return [rows for _, rows in frame.groupby("cell_name", sort=False)]


def describe(rows: pd.DataFrame) -> Json:
    """What a report says about a cell before any result: what ran, how, and how much of it is done."""
    first = {key: value for key, value in rows.iloc[0].items() if not _is_gap(value)}
    return {
        "name": first["cell_name"],
        **{key: first.get(key) for key in ("model", "suite", "lang", "model_sha256", "precision")},
        "settings": first["settings"],
        "items": len(set(rows["id"].to_numpy())),
        "planned": int(first["planned"]) if first.get("planned") else None,
        "clusters": len(set(rows["cluster"].to_numpy())),
        "clustered": bool((rows["cluster"].to_numpy() != rows["pair"].to_numpy()).any()),
        "thoughts_cut": 100 * float(rows["thought_cut"].mean()) if has(rows, "thought_cut") else None,
        "seeds": len(set(rows["seed"].to_numpy())),
        "notes": list(first.get("notes") or ()),
    }


def settings_key(settings: Json) -> str:
    """The same text for the same settings. A temperature of 0 is one of 0.0."""
    return repr(sorted([(key, float(it) if type(it) is int else it) for key, it in settings.items()]))


def has(rows: pd.DataFrame, column: str) -> bool:
    """Whether every row has a value in `column`."""
    return column in rows and bool(pd.notna(rows[column].to_numpy()).all())


def seeds_of(rows: pd.DataFrame) -> float:
    """The mean number of rows for each item of a cell."""
    return len(rows) / max(1, len(set(rows["id"].to_numpy())))


def _check_conditions(group: list[Json]) -> None:
    for name in studies()[group[0]["study"]].CONDITIONS:
        lacking = [row for row in group if name not in row]
        if 0 < len(lacking) < len(group):
            raise InputError(
                f'{place_of(lacking[0])} has no "{name}" output, though other items of that cell do. '
                "A failed generation is not an answer: run it again, or remove the row."
            )


def _names(groups: list[list[Json]]) -> Iterator[str]:
    """Model and language, and whatever else it takes to tell two cells of a study apart."""
    places = [tuple(group[0][key] for key in ("study", "model", "suite", "lang")) for group in groups]
    for index, (study, model, suite, lang) in enumerate(places):
        one_suite = all(other[2] == suite for other in places if other[0] == study)
        name = f"{model}/{lang}" if one_suite else f"{model}/{suite}/{lang}"
        traits = {at: _traits(groups[at]) for at, other in enumerate(places) if other == places[index]}
        differing = [
            f"{k}={v}" for k, v in traits[index].items() if any(it.get(k) != v for it in traits.values())
        ]
        if list(traits.values()).count(traits[index]) > 1:
            differing.append(f"run {list(traits).index(index) + 1}")
        yield f"{name} ({', '.join(differing)})" if differing else name


def _traits(group: list[Json]) -> Json:
    row, items = group[0], group[0].get("planned") or len({each["id"] for each in group})
    file = row.get("model_sha256", "")[:8]
    return {**row["settings"], "precision": row.get("precision"), "file": file, "items": items}


@lru_cache(maxsize=16384)
def _padded(place: tuple[str, int]) -> tuple[str, str, int]:
    """An id and seed, so that item 9 sorts before item 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), place[0]), *place


def place_of(row: Json) -> str:
    return f"Item {row['id']!r} (seed {row['seed']}) of {row['model']}/{row['suite']}/{row['lang']}"


def _is_gap(value: Any) -> bool:
    return value is pd.NA or (isinstance(value, float) and value != value)
