"""The whole analysis. Every format of the report is drawn from the one dictionary that it returns."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import pandas as pd

from abstain_gguf.analysis.advice import advice
from abstain_gguf.analysis.arguments import analyze_arguments
from abstain_gguf.analysis.boundary import MEASURES, boundary
from abstain_gguf.analysis.breakpoint import penalty_curve
from abstain_gguf.analysis.claims import claims
from abstain_gguf.analysis.collapse import Twins, collapses, pair_accuracy, rules
from abstain_gguf.analysis.comparison import comparisons
from abstain_gguf.analysis.decomposition import DELTAS, decompose
from abstain_gguf.analysis.frame import KINDS, cells, clusters_of, conditions_of, describe, rescored, seeds_of
from abstain_gguf.analysis.language import language_tests
from abstain_gguf.analysis.mistakes import by_position, confusion, false_calls
from abstain_gguf.analysis.pooling import choose_pool
from abstain_gguf.analysis.ranked import ranked_summary
from abstain_gguf.analysis.repairs import BASELINES, count_changes, examples, with_changes
from abstain_gguf.analysis.resampling import holm, rate


def analyze(frame: pd.DataFrame) -> dict[str, Any]:
    """Every figure of the report, as `abstain-gguf report --format json` prints it.

    `frame` has a row for each item and seed: what `load` returns, any part of that, or another engine's
    rows. It is checked and scored afresh, and left as it was.

    >>> frame = abstain_gguf.load("results/runs")
    >>> abstain_gguf.analyze(frame[frame.lang == "ko"])["cells"][0]["abstain"]["delta"]["total"]
    """
    return summarize(rescored(frame))


def summarize(frame: pd.DataFrame, unstarted: Sequence[dict[str, Any]] = ()) -> dict[str, Any]:
    """`analyze`, for a frame that comes straight from `load`, and any cells that have no rows yet."""
    arguments = frame[frame["study"] == "arguments"]
    selection = frame[frame["study"] == "selection"]
    if selection.empty:
        selection = pd.DataFrame(columns=["cell_name", "kind", "cluster", "tool_list", "id"], dtype=object)
    selection = with_changes(selection)
    parts = [(_cell(rows), rows) for rows in cells(selection)]
    found = [cell for cell, _ in parts]
    # For statements about the cells together. A verdict on one cell rests on that cell alone.
    for kind, name in product(KINDS, DELTAS):
        holm([cell[kind]["delta"][name] for cell in found])
    for baseline, measure in product(BASELINES, MEASURES):
        holm([shift[measure] for cell in found if (shift := cell["boundary"]["shift"].get(baseline))])
    holm([cell["breakpoint"] for cell in found])
    for cell in found:
        cell["advice"] = advice(cell)

    pool = choose_pool(found)
    members = [(cell, rows) for cell, rows in parts if cell["name"] in pool["cells"]]
    pooled = selection[selection["cell_name"].isin(pool["cells"])]
    repaired = pooled[(pooled["kind"] == "abstain") & (pooled["short_repair"] != "")]
    seeds = max((seeds_of(rows) for _, rows in members), default=1)
    report = {
        "cells": found,
        "unstarted": list(unstarted),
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
        "arguments": [] if arguments.empty else analyze_arguments(arguments),
    }
    return {**report, "claims": claims(report)}


def _cell(rows: pd.DataFrame) -> dict[str, Any]:
    twins = Twins(rows)
    return {
        **describe(rows),
        "abstain_word": rows["abstain_word"].iloc[0],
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
