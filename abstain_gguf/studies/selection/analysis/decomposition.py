"""Accuracy under each condition, and the total effect of the enum split into length and mask."""

import pandas as pd

from abstain_gguf.core import Json
from abstain_gguf.stats.resampling import no_delta, paired_deltas, rates
from abstain_gguf.studies.frame import seeds_of
from abstain_gguf.studies.selection.rows import DECOMPOSED, clusters_of, conditions_of

DELTAS = {"length": ("short", "free"), "mask": ("constrained", "short"), "total": ("constrained", "free")}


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
