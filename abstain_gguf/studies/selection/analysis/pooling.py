"""Cells together: which may be pooled, and the paired differences of those that share items."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from abstain_gguf.core import Json
from abstain_gguf.stats.clustering import Codes
from abstain_gguf.stats.resampling import holm, paired_deltas
from abstain_gguf.studies.frame import has, seeds_of, settings_key
from abstain_gguf.studies.selection.rows import KINDS, clusters_of, conditions_of

# How a file's name gives its quantisation: Q4_K_M, IQ3_XXS, UD-Q8_K_XL, bf16...
_QUANTISATION = re.compile(
    r"[-_.:](?:ud-|i1-)?(?:[it]?q\d(?:[-_](?:\d|k|nl|x{0,2}[slm]))*|b?fp?(?:16|32)|mxfp4)\b"
)
ALL_PAIRS_UP_TO = 8  # cells of one suite and language; past that, each is compared with the first


def choose_pool(cells: Sequence[Json]) -> Json:
    """The largest set of cells with the same settings in which no model meets the same items twice.

    Quantisations of one model err alike, so they count as one model.
    Returns the names of its `cells`, and a `reason` for each cell that is `left_out`.
    """
    items: Counter[str] = Counter()
    for cell in sorted(cells, key=lambda cell: cell["settings"].get("prompt", "default") != "default"):
        items[settings_key(cell["settings"])] += cell["items"]
    commonest = max(items, key=items.__getitem__, default=None)
    kept: dict[tuple[str, ...], Json] = {}
    left_out = []
    runs = Counter(cell["model"] for cell in cells)

    def preference(cell: Json) -> tuple[bool, int, int, int]:
        odd = settings_key(cell["settings"]) != commonest
        return odd, -cell["items"], -runs[cell["model"]], len(cell["model"])

    weights: dict[str, str] = {}  # a file that was run under two names is one model too
    for cell in sorted(cells, key=preference):
        model = _QUANTISATION.sub("", cell["model"].lower())
        key = weights.setdefault(cell["model_sha256"] or model, model), cell["suite"], cell["lang"]
        if settings_key(cell["settings"]) != commonest:
            differing = differing_settings(cell, next(iter(kept.values())))
            swept = {"repeats": True, "swept": True} if differing == ["prompt"] and key in kept else {}
            left_out.append(
                {"cell": cell["name"], "reason": f"it differs in {', '.join(differing)}", **swept}
            )
        elif key in kept:
            left_out.append(
                {"cell": cell["name"], "reason": f"it repeats {kept[key]['name']}", "repeats": True}
            )
        else:
            kept[key] = cell
    names = {cell["name"] for cell in kept.values()}
    return {"cells": [cell["name"] for cell in cells if cell["name"] in names], "left_out": left_out}


def differing_settings(first: Json, second: Json) -> list[str]:
    """The names of the settings that two cells do not share."""
    one, other = first["settings"], second["settings"]
    return sorted(
        key for key in {*one, *other} if key not in one or key not in other or one[key] != other[key]
    )


def same_items(first: pd.DataFrame, second: pd.DataFrame, *, translated: bool = False) -> tuple[Codes, Codes]:
    """The positions, in each cell, of the rows that are the same item and seed.

    An id is not enough: two runs of a suite can order its tools differently, or be of different files.
    """
    keys = ["id", "seed", "gold"]
    if not translated and has(first, "request") and has(second, "request"):
        keys.append("request")

    def identities(rows: pd.DataFrame) -> list[tuple[Any, ...]]:
        return list(
            zip(*(rows[key].tolist() for key in keys), map(tuple, rows["tools"].tolist()), strict=True)
        )

    places = {identity: at for at, identity in enumerate(identities(second))}
    matches = np.array([places.get(identity, -1) for identity in identities(first)], dtype=np.intp)
    return np.flatnonzero(matches >= 0), matches[matches >= 0]


def comparisons(cells: Sequence[tuple[Json, pd.DataFrame]]) -> list[Json]:
    """The accuracy of `second` minus that of `first`, by kind of item and condition."""
    groups = defaultdict(list)
    for cell in cells:
        groups[cell[0]["suite"], cell[0]["lang"]].append(cell)
    found = []
    for group in groups.values():
        few = len(group) <= ALL_PAIRS_UP_TO
        for (one, first), (other, second) in (
            combinations(group, 2) if few else ((group[0], g) for g in group[1:])
        ):
            if differences := _differences(first, second):
                names = {"first": one["name"], "second": other["name"]}
                found.append({**names, "settings_differ": differing_settings(one, other), **differences})
    return found


def _differences(first: pd.DataFrame, second: pd.DataFrame) -> Json:
    here, there = same_items(first, second)
    if len(here) == 0:
        return {}
    gains = {
        name: second[f"{name}_correct"].to_numpy()[there] - first[f"{name}_correct"].to_numpy()[here]
        for name in conditions_of(first)
        if name in conditions_of(second)
    }
    shared = first[["kind", "id", "cluster", "tool_list"]].iloc[here]
    found: Json = {}
    for kind in KINDS if gains else ():
        chosen = shared["kind"].to_numpy() == kind
        rows = shared[chosen]
        deltas = paired_deltas(
            {name: gain[chosen] for name, gain in gains.items()}, clusters_of(rows), seeds_of(rows)
        )
        found[kind] = {"n": int(rows["id"].nunique()), "delta": deltas}
    # The family is this comparison, so that its verdicts are the same whatever else is reported.
    holm([delta for each in found.values() for delta in each["delta"].values()])
    return found
