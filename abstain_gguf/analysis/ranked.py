"""What whole-label probabilities show: judgement apart from the boundary, and where the boundary could go."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit, stdtrit

from abstain_gguf.analysis.calibration import calibrate_cell, condition_calls, right_calls_at
from abstain_gguf.analysis.calibration_bound import Flags, Scores
from abstain_gguf.analysis.clustering import coarsest
from abstain_gguf.analysis.frame import clusters_of, conditions_of, has, seeds_of
from abstain_gguf.analysis.label_scores import best_tools, label_scores, unusable
from abstain_gguf.analysis.resampling import ALPHA, Floats, cluster_weights, paired_delta, rate

PREVIEW_BOUNDS = (0.05, 0.1)  # the report tries a calibration at the first that it has the items for
_CURVE_POINTS = 200
_DRAWS = 400  # enough for a standard error


def ranked_summary(rows: pd.DataFrame) -> dict[str, Any] | None:
    """The `ranked` part of a cell's report: None without label probabilities, only `reason` with bad ones."""
    if "label_probs" not in rows or rows["label_probs"].isna().all():
        return None
    if reason := unusable(rows):
        return {"reason": reason}
    clusters = clusters_of(rows)
    scores = label_scores(rows, coarsest(clusters))
    winners = _winners(rows, scores)
    called = np.array([winner is not None for winner in winners])
    correct = np.where(scores.abstain, ~called, called & scores.right_tool)
    kinds = {"abstain": scores.abstain, "call": ~scores.abstain}
    seeds = seeds_of(rows)
    summary: dict[str, Any] = {
        "accuracy": {kind: rate(correct[at], clusters[at], seeds) for kind, at in kinds.items()},
        "likeliest_tool": rate(scores.right_tool[kinds["call"]], clusters[kinds["call"]], seeds),
        "largest_cut": float(rows["ranked_cut"].max()) if has(rows, "ranked_cut") else None,
        "auroc": auroc(scores),
    } | dict.fromkeys(("against_enum", "masking_missed", "curve", "marks", "calibration"))

    if has(rows, "constrained_kind"):
        gain = correct - rows["constrained_correct"].to_numpy()
        summary["against_enum"] = {k: paired_delta(gain[at], clusters[at], seeds) for k, at in kinds.items()}
        if not rows["settings"].iloc[0].get("temperature"):  # a sampled label is meant to vary
            same = [ours == theirs for ours, theirs in zip(winners, rows["constrained_tool"], strict=True)]
            missed = ~(np.array(same) & rows["constrained_kind"].isin(["tool", "abstain"]).to_numpy())
            summary["masking_missed"] = rate(missed, clusters, seeds)

    if scores.abstain.any() and not scores.abstain.all():
        calls = {name: condition_calls(rows, name) for name in conditions_of(rows)}
        calls["ranked"] = called, called & scores.right_tool
        summary["curve"] = curve(scores)
        summary["marks"] = {name: _mark(scores, *each) for name, each in calls.items()}
        for bound in PREVIEW_BOUNDS:
            summary["calibration"] = calibrate_cell(rows, bound)
            if summary["calibration"]["threshold"] is not None:
                break
    return summary


def auroc(scores: Scores) -> dict[str, Any]:
    """The chance that an abstain item has a higher P(None) than a call item, with ties as half."""
    if scores.abstain.all() or not scores.abstain.any():
        return {"value": None, "low": None, "high": None, "reason": "it needs both kinds of item"}
    count = int(scores.cluster.max()) + 1
    value = float(_weighted_auroc(scores, np.ones((1, count)))[0])
    fewest = min(len(np.unique(scores.cluster[at])) for at in (scores.abstain, ~scores.abstain))
    if fewest < 2:
        return {"value": value, "low": None, "high": None, "reason": "only one cluster"}
    error = np.nanstd(np.concatenate([_weighted_auroc(scores, w) for w in cluster_weights(count, _DRAWS)]))
    if error < 1e-9:  # no cluster differs from another, so bound the share of those that could, unseen
        seen = ALPHA ** (1 / fewest)
        return {"value": value, "low": value * seen, "high": 1 - (1 - value) * seen}
    # On the logit scale the interval stays inside (0, 1) and leans away from the nearer end.
    reach = (
        stdtrit(fewest - 1, 1 - ALPHA / 2) * error * np.sqrt(fewest / (fewest - 1)) / (value * (1 - value))
    )
    return {
        "value": value,
        "low": float(expit(logit(value) - reach)),
        "high": float(expit(logit(value) + reach)),
    }


def curve(scores: Scores) -> dict[str, list[float]]:
    """False and right calls in percent, from never calling to always, at thresholds spread over the items."""
    distinct = np.unique(scores.p_none)
    picks = np.unique(np.linspace(0, len(distinct) - 1, _CURVE_POINTS).round().astype(int))
    thresholds = np.append(distinct[picks], np.nextafter(distinct[-1], 2))

    def below(chosen: Floats, total: int) -> list[float]:
        return list(map(float, 100 * np.searchsorted(np.sort(chosen), thresholds) / total))

    return {
        "threshold": list(map(float, thresholds)),
        "false_calls": below(scores.p_none[scores.abstain], int(scores.abstain.sum())),
        "right_calls": below(scores.p_none[scores.right_tool], int((~scores.abstain).sum())),
    }


def _weighted_auroc(scores: Scores, weights: Floats) -> Floats:
    """The AUROC for each row of cluster weights. It is NaN where they leave out one kind of item."""
    calls, abstains = scores.where(~scores.abstain), scores.where(scores.abstain)
    order = np.argsort(calls.p_none)
    lower, upper = (np.searchsorted(calls.p_none[order], abstains.p_none, side) for side in ("left", "right"))
    below = np.pad(weights[:, calls.cluster[order]].cumsum(axis=1), ((0, 0), (1, 0)))
    theirs = weights[:, abstains.cluster]
    wins = (theirs * (below[:, lower] + below[:, upper])).sum(axis=1) / 2
    with np.errstate(invalid="ignore"):
        return np.asarray(wins / (theirs.sum(axis=1) * below[:, -1]))


def _winners(rows: pd.DataFrame, scores: Scores) -> list[str | None]:
    """The likeliest label of each row, with None for the abstain word."""
    return [
        tool if tool is not None and labels[tool] >= p_none else None
        for tool, labels, p_none in zip(best_tools(rows), rows["label_probs"], scores.p_none, strict=True)
    ]


def _mark(scores: Scores, called: Flags, right: Flags) -> dict[str, float]:
    false_calls = float(called[scores.abstain].mean())
    return {
        "false_calls": 100 * false_calls,
        "right_calls": 100 * float(right[~scores.abstain].mean()),
        "right_calls_on_curve": right_calls_at(scores, false_calls),
    }
