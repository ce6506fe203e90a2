"""Every figure of the study, in one dictionary."""

from itertools import product

import pandas as pd

from abstain_gguf.core import Json
from abstain_gguf.stats.resampling import holm, rate
from abstain_gguf.studies.frame import cells, describe, seeds_of
from abstain_gguf.studies.selection.analysis.breakpoint import penalty_curve
from abstain_gguf.studies.selection.analysis.claims import claims
from abstain_gguf.studies.selection.analysis.collapse import Twins, collapses, pair_accuracy, rules
from abstain_gguf.studies.selection.analysis.effects import DELTAS, MEASURES, boundary, decompose
from abstain_gguf.studies.selection.analysis.language import language_tests
from abstain_gguf.studies.selection.analysis.mistakes import by_position, confusion, false_calls
from abstain_gguf.studies.selection.analysis.pooling import choose_pool, comparisons
from abstain_gguf.studies.selection.analysis.ranked import ranked_summary
from abstain_gguf.studies.selection.analysis.repairs import count_changes, examples
from abstain_gguf.studies.selection.analysis.shipping import recommend
from abstain_gguf.studies.selection.analysis.sweeps import sweeps
from abstain_gguf.studies.selection.rows import BASELINES, KINDS, clusters_of, conditions_of, shared_lists
from abstain_gguf.studies.sharing import processes, shared

WORTH_SHARING = 10_000  # rows


def figures(selection: pd.DataFrame) -> Json:
    """The study's keys of the JSON report."""
    if selection.empty:
        columns = ["cell_name", "kind", "cluster", "tool_list", "id"]
        columns += [f"{name}_{change}" for name in BASELINES for change in ("repair", "breakage")]
        selection = pd.DataFrame(columns=columns, dtype=object)
    each_cell = cells(selection)
    found = shared(_cell, each_cell, processes() if len(selection) > WORTH_SHARING else 1)
    parts = list(zip(found, each_cell, strict=True))
    # For statements about the cells together. A verdict on one cell rests on that cell alone.
    for kind, name in product(KINDS, DELTAS):
        holm([cell[kind]["delta"][name] for cell in found])
    for baseline, measure in product(BASELINES, MEASURES):
        holm([shift[measure] for cell in found if (shift := cell["boundary"]["shift"].get(baseline))])
    holm([cell["breakpoint"] for cell in found])

    pool = choose_pool(found)
    members = [(cell, rows) for cell, rows in parts if cell["name"] in pool["cells"]]
    pooled = selection[selection["cell_name"].isin(pool["cells"])]
    repaired = pooled[(pooled["kind"] == "abstain") & (pooled["short_repair"] != "")]
    seeds = max((seeds_of(rows) for _, rows in members), default=1)
    report = {
        "cells": found,
        "pool": pool,
        **count_changes(pooled),
        **{
            f"{name}_share": rate(repaired["short_repair"] == name, clusters_of(repaired), seeds)
            for name in ("unreadable", "refused")
        },
        "examples": examples(pooled),
        "breakpoint": members[0][0]["breakpoint"] if len(members) == 1 else penalty_curve(pooled),
        "language": language_tests([rows for _, rows in members]),
        "comparisons": comparisons(parts),
        "sweeps": sweeps(parts),
    }
    return {**report, "claims": claims(report)}


def _cell(rows: pd.DataFrame) -> Json:
    twins = Twins(rows)
    cell = {
        **describe(rows),
        "abstain_word": rows["abstain_word"].iloc[0],
        "shared_lists": shared_lists(rows),
        "conditions": conditions_of(rows),
        **{kind: decompose(rows, kind) for kind in KINDS},
        "pair": pair_accuracy(rows, twins),
        "rules": rules(rows, twins),
        "collapsed": collapses(rows),
        "boundary": boundary(rows),
        **count_changes(rows),
        "breakpoint": penalty_curve(rows),
        "false_calls": false_calls(rows),
        "confusion": confusion(rows),
        "positions": by_position(rows),
        "several_right": int(rows["id"][[bool(names) for names in rows["accept"]]].nunique()),
        "ranked": ranked_summary(rows),
    }
    return cell | {"recommendation": recommend(cell, rows)}
