"""The enum's effect: on accuracy, split into length and mask, and on judgement against calling more often."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from abstain_gguf.core import Json
from abstain_gguf.stats.clustering import coarsest
from abstain_gguf.stats.resampling import (
    DRAWS,
    SEED,
    Floats,
    no_delta,
    paired_deltas,
    percentile_bounds,
    rates,
    resampled_totals,
)
from abstain_gguf.studies.frame import seeds_of
from abstain_gguf.studies.selection.rows import DECOMPOSED, clusters_of, conditions_of

_MIN_READABLE = 10
_HALF_ITEMS = np.random.default_rng(SEED + 1).gamma(0.5, size=(DRAWS, 8))  # four outcomes in two conditions
MEASURES = ("sensitivity", "criterion")
DELTAS = {"length": ("short", "free"), "mask": ("constrained", "short"), "total": ("constrained", "free")}


def boundary(rows: pd.DataFrame) -> Json:
    """For each condition the share of readable answers that call, d′ and c; and how the enum shifts them."""
    is_call, codes = rows["kind"].to_numpy() == "call", coarsest(clusters_of(rows))
    totals, conditions = {}, {}
    for name in conditions_of(rows):
        readings = rows[f"{name}_kind"].to_numpy()
        called, declined = (readings == "tool") | (readings == "multiple"), readings == "abstain"
        outcomes = (is_call & called, is_call & declined, ~is_call & called, ~is_call & declined)
        totals[name] = np.column_stack([np.bincount(codes, outcome) for outcome in outcomes])
        conditions[name] = _condition(totals[name].sum(axis=0))

    estimable = [name for name, each in conditions.items() if "reason" not in each]
    shifts = {}
    for baseline in ("free", "short"):
        if baseline in estimable and "constrained" in estimable:
            bounds = _shift_bounds(np.hstack([totals[baseline], totals["constrained"]]), np.bincount(codes))
            shifts[baseline] = {
                measure: {
                    "shift": conditions["constrained"][measure] - conditions[baseline][measure],
                    **bound,
                }
                for measure, bound in zip(MEASURES, bounds, strict=True)
            }
    return {"conditions": conditions, "shift": shifts}


def _condition(counts: Floats) -> Json:
    hits, misses, false_calls, declines = counts.tolist()
    readable = {"abstain": int(false_calls + declines), "call": int(hits + misses)}
    found: Json = {
        "readable": readable,
        "calls": {
            kind: 100 * calls / readable[kind] if readable[kind] else None
            for kind, calls in (("abstain", false_calls), ("call", hits))
        },
        **dict.fromkeys(MEASURES),
    }
    if min(readable.values()) < _MIN_READABLE:
        return found | {"reason": f"fewer than {_MIN_READABLE} readable answers on one kind of item"}
    if hits + false_calls == 0 or misses + declines == 0:
        return found | {"reason": "every readable answer falls on the same side"}
    # Half an item in each outcome keeps a share of 0 or 1 finite.
    return found | dict(zip(MEASURES, _measures(counts + 0.5).tolist(), strict=True))


def _measures(counts: Floats) -> Floats:
    """d′ and c along the last axis, from hits, misses, false calls and right abstentions."""
    calls, declines = counts[..., ::2], counts[..., 1::2]
    z = ndtri((calls / (calls + declines)).clip(1e-9, 1 - 1e-9))
    return np.stack([z[..., 0] - z[..., 1], -z.mean(axis=-1)], axis=-1)


def _shift_bounds(totals: Floats, sizes: Any) -> list[Json]:
    if len(sizes) == 1:
        return [{"low": None, "high": None, "p": None, "reason": "only one cluster"}] * len(MEASURES)
    # The added half item is drawn too, or an empty outcome would seem to be known exactly.
    drawn = resampled_totals(totals) + _HALF_ITEMS
    shifts = _measures(drawn[:, 4:]) - _measures(drawn[:, :4])
    lows, highs = percentile_bounds(shifts, sizes.astype(float))
    tails = np.minimum((shifts <= 0).sum(axis=0), (shifts >= 0).sum(axis=0))
    return [
        {"low": float(low), "high": float(high), "p": min(1.0, (1 + 2 * int(tail)) / (1 + DRAWS))}
        for low, high, tail in zip(lows, highs, tails, strict=True)
    ]


def decompose(cell: pd.DataFrame, kind: str) -> Json:
    """The accuracies and deltas on a cell's abstain items or on its call items."""
    ran = conditions_of(cell)
    chosen = cell["kind"].to_numpy() == kind
    correct = {name: cell[f"{name}_correct"].to_numpy()[chosen] for name in ran}
    clusters, seeds = clusters_of(cell)[chosen], seeds_of(cell)
    differences = {
        name: correct[after] - correct[before]
        for name, (after, before) in DELTAS.items()
        if after in ran and before in ran
    }
    deltas = paired_deltas(differences, clusters, seeds)
    intervals = rates(correct, clusters, seeds)
    return {
        "n": len(set(cell["id"].to_numpy()[chosen])),
        "accuracy": dict.fromkeys(DECOMPOSED) | {name: each["percent"] for name, each in intervals.items()},
        "interval": intervals,
        "delta": {
            name: deltas.get(name) or no_delta(f"it needs {before} and {after}")
            for name, (after, before) in DELTAS.items()
        },
    }
