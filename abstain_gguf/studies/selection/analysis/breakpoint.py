"""The enum's penalty on abstain items against masked mass: is there a threshold, and where?"""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from abstain_gguf.core import Json
from abstain_gguf.stats.clustering import Codes, cluster_codes, coarsest
from abstain_gguf.stats.hinge import HingeScan
from abstain_gguf.stats.resampling import ALPHA, Floats, paired_delta
from abstain_gguf.studies.frame import has
from abstain_gguf.studies.selection.rows import clusters_of
lazy from abstain_gguf.stats.fits import best_step, final_fit

BINS = 10
SATURATED = 0.02  # a mass this near to 0 or 1 says little about where a knot lies
_SIDE = 10  # items on each side of a knot or a step
_MIN_ITEMS = 40
_MIN_CLUSTERS = 10
_MIN_DISCORDANT = 5
_MIN_MASSES = 5
_POINTS = 41
_FIGURES = ("knot", "low", "high", "p", "smooth", "step", "step_levels", "fit", "lines")


def penalty_curve(rows: pd.DataFrame) -> Json:
    """The fit, the binned means and the split by top token, for one cell or a pool. All are in points."""
    needed = ("free_correct", "constrained_correct", "masked_mass")
    usable = (
        rows.reindex(columns=needed).notna().to_numpy().all(axis=1) & (rows["kind"] == "abstain").to_numpy()
    )
    if not usable.any():
        reason = "it needs abstain items with masked mass, run under free and constrained"
        return {**_not_estimable(reason), "n": 0, "range": None, "edges": [], "bins": [], "top_token": None}
    rows = rows[usable]
    mass = rows["masked_mass"].to_numpy(float).clip(0, 1)
    penalty = (rows["free_correct"] - rows["constrained_correct"]).to_numpy(float)
    clusters, cells = clusters_of(rows), cluster_codes(rows["cell_name"])
    items = len(set(zip(cells.tolist(), rows["id"].tolist(), strict=True)))
    seeds = len(rows) / items

    edges = _edges(mass)
    bins = np.searchsorted(edges[1:-1], mass, side="right")
    units = coarsest(clusters)
    found = find_bend(mass, penalty, cells, units, seeds)
    if "reason" not in found:
        fit = final_fit(mass, 100 * penalty, cells, units, found["knot"])
        found["fit"] = {"level": fit.level, "below": fit.slopes[0], "above": fit.slopes[-1]}
        step = found["step"] = best_step(mass, fit.levelled, round(_SIDE * seeds))
        sides = {"below": mass < step, "above": mass > step} if step else {}
        found["step_levels"] = {side: 100 * float(penalty[at].mean()) for side, at in sides.items()} or None
        found["lines"] = _pooled_lines(found, mass, fit.fitted, bins) if cells.any() else _lines(found, mass)

    def mean_of(chosen: Any) -> Json:
        return {"n": int(chosen.sum()), **paired_delta(penalty[chosen], clusters[chosen], seeds)}

    # Above one half, the masked tokens outweigh the rest; that is the nearest stand-in for a missing flag.
    measured = has(rows, "top_masked")
    top_masked = rows["top_masked"].to_numpy(bool) if measured else mass > 0.5
    return {
        **found,
        "n": items,
        "range": [float(mass.min()), float(mass.max())],
        "edges": edges,
        "bins": [
            {"from": edges[at], "to": edges[at + 1], "mass": float(mass[bins == at].mean())}
            | mean_of(bins == at)
            for at in np.unique(bins).tolist()
        ],
        "top_token": {"measured": measured, "allowed": mean_of(~top_masked), "masked": mean_of(top_masked)},
    }


def find_bend(mass: Floats, penalty: Floats, cells: Codes, clusters: Codes, seeds: float = 1) -> Json:
    """The verdict, with the knot and its interval where a line is rejected. `penalty` is -1, 0 or 1."""
    side = round(_SIDE * seeds)
    if reason := _obstacle(mass, penalty, cells, clusters, side, seeds):
        return _not_estimable(reason)
    ordered = np.sort(mass)
    scan = HingeScan(mass, 100 * penalty, cells, clusters, ordered[side - 1], ordered[-side])
    p = scan.line_p()
    if p > ALPHA:
        return {"verdict": "none", **dict.fromkeys(_FIGURES), "p": p}
    smooth = scan.smooth()
    verdict = "curved" if smooth.fits_better else "breakpoint"
    return {"verdict": verdict, **asdict(scan.bend()), "p": p, "smooth": asdict(smooth)}


def _lines(curve: Json, mass: Floats) -> dict[str, list[float]]:
    """Points on a cell's hinge, or its line where there is no bend, and on its logistic curve."""
    fit, smooth, knot = curve["fit"], curve["smooth"], curve["knot"] or mass.min()
    across = np.union1d(np.linspace(mass.min(), mass.max(), _POINTS), knot)
    below, above = fit["below"]["points"], fit["above"]["points"]
    lines = {
        "mass": across,
        "fit": fit["level"] + below * across + (above - below) * np.maximum(across - knot, 0),
    }
    if smooth:
        lines["smooth"] = smooth["level"] + smooth["rise"] * expit(
            (across - smooth["midpoint"]) / smooth["width"]
        )
    return {name: values.tolist() for name, values in lines.items()}


def _pooled_lines(curve: Json, mass: Floats, fitted: Floats, bins: Codes) -> dict[str, list[float]]:
    """What the fit gives the items of each bin. Cells differ in level, so the pool has none of its own."""
    for part in filter(None, (curve["fit"], curve["smooth"])):
        part["level"] = None
    means = pd.DataFrame({"mass": mass, "fit": fitted}).groupby(bins).mean()
    return {name: means[name].tolist() for name in ("mass", "fit")}


def _edges(mass: Floats) -> list[float]:
    """Equal bins from 0 to 1, or narrower ones where the masses crowd into part of that."""
    for width in (1, 2, 5, 10):  # hundredths
        start = min(int(100 * mass.min()) // width * width, 100 - BINS * width)
        if 100 * mass.max() <= start + BINS * width:
            break
    return [(start + at * width) / 100 for at in range(BINS + 1)]


def _not_estimable(reason: str) -> Json:
    return {"verdict": "not_estimable", **dict.fromkeys(_FIGURES), "reason": reason}


def _obstacle(mass: Floats, penalty: Floats, cells: Codes, clusters: Codes, side: int, seeds: float) -> str:
    if len(np.unique(clusters)) < _MIN_CLUSTERS:
        return f"it needs {_MIN_CLUSTERS} clusters of abstain items, and has {len(np.unique(clusters))}"
    if len(mass) < _MIN_ITEMS * seeds:
        return f"it needs {_MIN_ITEMS} abstain items, and has {round(len(mass) / seeds)}"
    discordant = int(np.count_nonzero(penalty))
    if discordant < _MIN_DISCORDANT:
        return f"free and constrained differ on {discordant or 'none'} of the abstain items"
    if all(np.ptp(penalty[cells == cell]) == 0 for cell in np.unique(cells)):
        return "the penalty is the same on every item of a cell"
    if np.count_nonzero((mass > SATURATED) & (mass < 1 - SATURATED)) < side:
        return f"the masses are saturated, nearly all within {SATURATED} of 0 or 1"
    ordered = np.sort(mass)
    spread = max(len(np.unique(mass[cells == cell].round(2))) for cell in np.unique(cells))
    if ordered[-side] - ordered[side - 1] < 0.05:
        return f"nearly all the masses lie between {ordered[side - 1]:.2f} and {ordered[-side]:.2f}"
    if spread < _MIN_MASSES:
        return "the masses take too few values to place a knot among them"
    return ""
