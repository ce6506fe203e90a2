"""The enum's penalty on abstain items against masked mass: is there a threshold, and where?"""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
lazy from ruptures import Binseg
lazy from statsmodels.regression.linear_model import OLS

from abstain_gguf.analysis.clustering import Codes, cluster_codes, coarsest
from abstain_gguf.analysis.frame import clusters_of, has
from abstain_gguf.analysis.hinge import HingeScan, WithinCells
from abstain_gguf.analysis.resampling import ALPHA, Floats, paired_delta
lazy from abstain_gguf.analysis.step_cost import WeightedL2

BINS = 10
SATURATED = 0.02  # a mass this near to 0 or 1 says little about where a knot lies
_SIDE = 10  # items on each side of a knot or a step
_MIN_ITEMS = 40
_MIN_CLUSTERS = 10
_MIN_DISCORDANT = 5
_MIN_MASSES = 5
_POINTS = 41
_FIGURES = ("knot", "low", "high", "p", "smooth", "step", "step_levels", "fit", "lines")


def penalty_curve(rows: pd.DataFrame) -> dict[str, Any]:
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
        found["fit"], levelled, fitted = _final_fit(mass, 100 * penalty, cells, units, found["knot"])
        found |= _best_step(mass, levelled, 100 * penalty, round(_SIDE * seeds))
        found["lines"] = _pooled_lines(found, mass, fitted, bins) if cells.any() else _lines(found, mass)

    def mean_of(chosen: Any) -> dict[str, Any]:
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


def find_bend(
    mass: Floats, penalty: Floats, cells: Codes, clusters: Codes, seeds: float = 1
) -> dict[str, Any]:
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


def _lines(curve: dict[str, Any], mass: Floats) -> dict[str, list[float]]:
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


def _pooled_lines(curve: dict[str, Any], mass: Floats, fitted: Floats, bins: Codes) -> dict[str, list[float]]:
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


def _not_estimable(reason: str) -> dict[str, Any]:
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


def _final_fit(
    mass: Floats, penalty: Floats, cells: Codes, clusters: Codes, knot: float | None
) -> tuple[dict[str, Any], Floats, Floats]:
    """The hinge at `knot`, or else the line; the penalties less the cells' differences; the fitted ones."""

    arms = [mass] if knot is None else [np.minimum(mass, knot), np.maximum(mass - knot, 0)]
    # This gives the slopes of a fit with terms for each cell, without columns for each.
    centred = WithinCells(mass, cells)(np.column_stack([penalty, *arms]))
    fitted = OLS(centred[:, 0], centred[:, 1:]).fit(
        cov_type="cluster", cov_kwds={"groups": clusters}, use_t=True
    )
    slopes = [
        {"points": float(slope), "low": float(low), "high": float(high)}
        for slope, (low, high) in zip(fitted.params, fitted.conf_int(ALPHA), strict=True)
    ]
    trend = np.column_stack(arms) @ fitted.params
    level = float(penalty.mean() - trend.mean())
    fit = {"level": level, "below": slopes[0], "above": slopes[-1]}
    return fit, level + trend + fitted.resid, penalty - fitted.resid


def _best_step(mass: Floats, levelled: Floats, penalty: Floats, side: int) -> dict[str, Any]:
    """The one jump that fits best. Tied masses are one weighted row, so that it cannot fall among them."""

    masses, which, counts = np.unique(mass, return_inverse=True, return_counts=True)
    signal = np.column_stack([np.bincount(which, levelled) / counts, counts])
    split = Binseg(custom_cost=WeightedL2(side), min_size=1, jump=1).fit(signal).predict(n_bkps=1)[0]
    below = which < split
    if min(below.sum(), (~below).sum()) < side:
        return {"step": None, "step_levels": None}
    return {
        "step": float(masses[split - 1 : split + 1].mean()),
        "step_levels": {"below": float(penalty[below].mean()), "above": float(penalty[~below].mean())},
    }
