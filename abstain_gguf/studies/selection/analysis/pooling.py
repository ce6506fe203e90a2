"""Which cells may be added together, and which rows of two cells are the same item."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from abstain_gguf.core import Json
from abstain_gguf.stats.clustering import Codes
from abstain_gguf.studies.frame import has, settings_key

# How a file's name gives its quantisation: Q4_K_M, IQ3_XXS, UD-Q8_K_XL, bf16...
_QUANTISATION = re.compile(
    r"[-_.:](?:ud-|i1-)?(?:[it]?q\d(?:[-_](?:\d|k|nl|x{0,2}[slm]))*|b?fp?(?:16|32)|mxfp4)\b"
)


def choose_pool(cells: Sequence[Json]) -> Json:
    """The largest set of cells with the same settings in which no model meets the same items twice.

    Quantisations of one model err alike, so they count as one model.
    Returns the names of its `cells`, and a `reason` for each cell that is `left_out`.
    """
    items: Counter[str] = Counter()
    for cell in cells:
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
            left_out.append({"cell": cell["name"], "reason": f"it differs in {', '.join(differing)}"})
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
