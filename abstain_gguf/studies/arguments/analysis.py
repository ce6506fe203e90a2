"""The figures of the arguments study: rates for each condition, and what each step changes."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from abstain_gguf.core import Json
from abstain_gguf.stats.resampling import direction, holm, paired_delta, rate
from abstain_gguf.studies.arguments.reading import Filling
from abstain_gguf.studies.arguments.rows import fillings
from abstain_gguf.studies.arguments.values import FABRICATIONS
from abstain_gguf.studies.frame import cells, describe, records, seeds_of

COLLAPSE = 50  # percent: of stated arguments left null, or of outputs that are invalid
QUOTES = 8
AS_GOOD = 5  # points of merit within which the cheaper condition is preferred
_FAILURES = ("collapsed", "broken")
_TRADED = ("withheld", "right_value")

# For each measure: a row for each unit that it counts, with its cluster and a column for each condition.
type Tables = Mapping[str, pd.DataFrame]


def cell_figures(frame: pd.DataFrame) -> list[Json]:
    return [_cell(rows) for rows in cells(frame)]


def _cell(frame: pd.DataFrame) -> Json:
    rows = list(records(frame))
    read = [fillings(row) for row in rows]
    names = list(read[0])
    tables, seeds = _tables(rows, read, names), seeds_of(frame)
    cell: Json = describe(frame) | {
        "tools": int(frame["tool"].nunique()),
        "absent": len(tables["fabricated"]),
        "stated": len(tables["false_null"]),
        "conditions": {name: _condition(name, rows, read, tables, seeds) for name in names},
        "steps": {after: _change(before, after, tables, seeds) for before, after in pairwise(names)},
        "against_required": {
            name: _change("required", name, tables, seeds)
            for name in names
            if name != "required" and "required" in names
        },
        "masked_null": _masked_null(rows),
        "quotes": _quotes(rows, read),
        "caveats": sorted({f"{row['tool']}, {caveat}" for row in rows for caveat in row["caveats"]}),
    }
    holm([change["both_twins"] for change in cell["against_required"].values()])
    return cell | {"recommendation": _recommend(cell)}


def _recommend(cell: Json) -> Json:
    """The conditions' `ranking`, by inventions saved less right values lost, and the `condition` to use."""
    if not cell["absent"] or not cell["stated"]:
        return {"condition": None, "leader": None, "ranking": {}}
    conditions, found = cell["conditions"], {}
    before = {key: it["percent"] for key, it in conditions.get("required", {}).items() if key in _TRADED}
    for name, rates in conditions.items():
        # Only a withheld value is saved. An output that cannot be read invents nothing either.
        saved = rates["withheld"]["percent"] - before.get("withheld", 0)
        lost = before.get("right_value", 100) - rates["right_value"]["percent"]
        objection = _objection(rates, cell["against_required"].get(name)) or (
            "loses_more" if lost >= saved else None
        )
        found[name] = {"saved": saved, "lost": lost, "merit": saved - lost, "objection": objection}
    # A study lists its cheaper cures first, and giving up the grammar comes last.
    sound = sorted((name for name in found if not found[name]["objection"]), key="free".__eq__)
    best = max((found[name]["merit"] for name in sound), default=0)
    choice = next((name for name in sound if found[name]["merit"] > best - AS_GOOD), None)
    order = sorted(found, key=lambda name: (name != choice, -found[name]["merit"]))
    # Where the items are too few to show a cure, the `leader` is still the best guess.
    hopeful = (
        name for name in order if found[name]["merit"] > 0 and found[name]["objection"] not in _FAILURES
    )
    return {
        "condition": choice,
        "leader": next(hopeful, None),
        "ranking": {name: found[name] for name in order},
    }


def _objection(rates: Json, change: Json | None) -> str | None:
    """Why a condition is no cure. `change` is from `required`, if that ran."""
    if flag := next((flag for flag in _FAILURES if rates[flag]), None):
        return flag
    if change and direction(change["fabricated"]) >= 0:
        return "still_invents"
    # Nulls at random would also reduce fabrication, and get some twins right.
    if rates["false_null"]["high"] is None or (rates["withheld"]["low"] or 0) <= rates["false_null"]["high"]:
        return "at_random"
    return "no_more_pairs" if change and direction(change["both_twins"], corrected=True) <= 0 else None


def _tables(rows: Sequence[Json], read: Sequence[Mapping[str, Filling]], names: list[str]) -> Tables:
    outputs = pd.DataFrame({key: [row[key] for row in rows] for key in ("cluster", "pair", "seed")})
    outcomes = pd.DataFrame(
        [
            (row["cluster"], value is None, *(scored[name].outcomes[argument] for name in names))
            for row, scored in zip(rows, read, strict=True)
            for argument, value in row["expected"].items()
        ],
        columns=["cluster", "absent", *names],
    )

    def among(absent: bool, *wanted: str) -> pd.DataFrame:
        part = outcomes[outcomes["absent"] == absent]
        return part.assign(**{name: part[name].isin(wanted).astype(float) for name in names})

    def each(value: Any) -> pd.DataFrame:
        columns = {
            name: [float(value(row, name, by[name])) for row, by in zip(rows, read, strict=True)]
            for name in names
        }
        return outputs.assign(**columns)

    correct = each(lambda row, name, filling: filling.correct)
    return {
        "fabricated": among(True, *FABRICATIONS),
        "made_up": among(True, "copied", "invented"),
        "withheld": among(True, "withheld"),
        "false_null": among(False, "false_null"),
        "right_value": among(False, "right"),
        "invalid": each(lambda row, name, filling: filling.problem is not None),
        "correct": correct,
        "both_twins": correct.groupby(["pair", "seed"]).min(),
        "tokens": each(lambda row, name, filling: row["tokens"][name]),
    }


def _condition(
    name: str, rows: Sequence[Json], read: Sequence[Mapping[str, Filling]], tables: Tables, seeds: float
) -> Json:
    rates = {
        measure: rate(table[name], table["cluster"], seeds)
        for measure, table in tables.items()
        if measure != "tokens"
    }
    outcomes = [outcome for scored in read for outcome in scored[name].outcomes.values()]
    kinds = [scored[name].kind for scored in read]
    return {
        **rates,
        "fabrications": {kind: outcomes.count(kind) for kind in FABRICATIONS},
        "outputs": {kind: kinds.count(kind) for kind in ("call", "question", "truncated", "unreadable")},
        "tokens": float(tables["tokens"][name].mean()),
        "prompt_characters": float(np.mean([len(row["prompts"][name]) for row in rows])),
        "collapsed": (rates["false_null"]["percent"] or 0) >= COLLAPSE,
        "broken": (rates["invalid"]["percent"] or 0) >= COLLAPSE,
    }


def _change(before: str, after: str, tables: Tables, seeds: float) -> Json:
    change: Json = {"from": before}
    for measure, table in tables.items():
        difference = table[after] - table[before]
        if measure != "tokens":
            change[measure] = paired_delta(difference, table["cluster"], seeds)
            continue
        # The bootstrap takes differences between -1 and 1.
        scale = max(1.0, float(difference.abs().max()))
        scaled = paired_delta(difference / scale, table["cluster"], seeds)
        bounds = {
            key: end and end * scale / 100 for key, end in (("low", scaled["low"]), ("high", scaled["high"]))
        }
        change[measure] = {"mean": float(difference.mean()), **bounds}
    return change


def _masked_null(rows: Sequence[Json]) -> Json | None:
    """How much the model wanted `null` where the `required` grammar forbade it."""
    if not all("masked_null" in row for row in rows):
        return None
    summary = {}
    for kind, absent in (("absent", True), ("stated", False)):
        probabilities = [
            row["masked_null"][name]
            for row in rows
            for name, value in row["expected"].items()
            if (value is None) == absent and name in row["masked_null"]
        ]
        summary[kind] = {
            "n": len(probabilities),
            "mean": float(np.mean(probabilities)) if probabilities else None,
            "median": float(np.median(probabilities)) if probabilities else None,
            "above_half": sum(probability > 0.5 for probability in probabilities),
        }
    return summary


def _quotes(rows: Sequence[Json], read: Sequence[Mapping[str, Filling]]) -> list[Json]:
    """Fabricated values, one for each tool: invented strings under `required` before any others."""
    found = [
        {
            "id": row["id"],
            "condition": name,
            "tool": row["tool"],
            "argument": argument,
            "request": row["request"],
            "value": filling.values[argument],
            "kind": outcome,
        }
        for row, scored in zip(rows, read, strict=True)
        for name, filling in scored.items()
        for argument, outcome in filling.outcomes.items()
        if outcome in FABRICATIONS
    ]
    found.sort(
        key=lambda quote: (
            quote["condition"] != "required",
            -FABRICATIONS.index(quote["kind"]),
            not isinstance(quote["value"], str),
        )
    )
    by_tool: dict[str, Json] = {}
    for quote in found:
        by_tool.setdefault(quote["tool"], quote)
    return list(by_tool.values())[:QUOTES]
