"""Paired differences between cells that ran on the same items: two models, quantisations or prompts."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

import pandas as pd

from abstain_gguf.core import Json
from abstain_gguf.stats.resampling import holm, paired_deltas
from abstain_gguf.studies.frame import seeds_of
from abstain_gguf.studies.selection.analysis.pooling import differing_settings, same_items
from abstain_gguf.studies.selection.rows import KINDS, clusters_of, conditions_of

ALL_PAIRS_UP_TO = 8  # cells of one suite and language; past that, each is compared with the first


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
