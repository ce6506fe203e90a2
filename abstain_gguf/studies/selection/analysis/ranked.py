"""What whole-label probabilities show: judgement apart from the boundary, and where the boundary could go."""

import numpy as np
import pandas as pd

from abstain_gguf.core import Json
from abstain_gguf.stats.bound import Flags, Scores
from abstain_gguf.stats.clustering import coarsest
from abstain_gguf.stats.resampling import paired_delta, rate
from abstain_gguf.stats.roc import auroc, gains_at, roc_curve
from abstain_gguf.studies.frame import has, seeds_of
from abstain_gguf.studies.selection.analysis.calibration import (
    condition_calls,
    decisions,
    label_scores,
    unusable,
)
from abstain_gguf.studies.selection.rows import clusters_of, conditions_of


def ranked_summary(rows: pd.DataFrame) -> Json | None:
    """The `ranked` part of a cell's report: None without label probabilities, only `reason` with bad ones."""
    if "label_probs" not in rows or rows["label_probs"].isna().all():
        return None
    if reason := unusable(rows):
        return {"reason": reason}
    clusters = clusters_of(rows)
    scores = label_scores(rows, coarsest(clusters))
    winners = [each.tool for each in decisions(rows, None)]
    called = np.array([winner is not None for winner in winners])
    correct = np.where(scores.negative, ~called, called & scores.useful)
    kinds = {"abstain": scores.negative, "call": ~scores.negative}
    seeds = seeds_of(rows)
    summary: Json = {
        "accuracy": {kind: rate(correct[at], clusters[at], seeds) for kind, at in kinds.items()},
        "likeliest_tool": rate(scores.useful[kinds["call"]], clusters[kinds["call"]], seeds),
        "largest_cut": float(rows["ranked_cut"].max()) if has(rows, "ranked_cut") else None,
        "auroc": auroc(scores),
    } | dict.fromkeys(("against_enum", "masking_missed", "curve", "marks"))

    if has(rows, "constrained_kind"):
        gain = correct - rows["constrained_correct"].to_numpy()
        summary["against_enum"] = {k: paired_delta(gain[at], clusters[at], seeds) for k, at in kinds.items()}
        if not rows["settings"].iloc[0].get("temperature"):  # a sampled label is meant to vary
            same = [ours == theirs for ours, theirs in zip(winners, rows["constrained_tool"], strict=True)]
            missed = ~(np.array(same) & rows["constrained_kind"].isin(["tool", "abstain"]).to_numpy())
            summary["masking_missed"] = rate(missed, clusters, seeds)

    if scores.negative.any() and not scores.negative.all():
        calls = {name: condition_calls(rows, name) for name in conditions_of(rows)}
        calls["ranked"] = called, called & scores.useful
        summary["curve"] = dict(
            zip(("threshold", "false_calls", "right_calls"), roc_curve(scores), strict=True)
        )
        summary["marks"] = {name: _mark(scores, *each) for name, each in calls.items()}
    return summary


def _mark(scores: Scores, called: Flags, right: Flags) -> dict[str, float]:
    false_calls = float(called[scores.negative].mean())
    return {
        "false_calls": 100 * false_calls,
        "right_calls": 100 * float(right[~scores.negative].mean()),
        "right_calls_on_curve": gains_at(scores, false_calls),
    }
