"""How well a score parts two kinds of item, wherever the threshold lies."""

import numpy as np
from scipy.special import expit, logit, stdtrit

from abstain_gguf.stats.bound import Scores
from abstain_gguf.stats.resampling import ALPHA, Estimate, Floats, cluster_weights

_CURVE_POINTS = 200
_DRAWS = 400  # enough for a standard error


class Area(Estimate, total=False):
    value: float | None


def auroc(scores: Scores) -> Area:
    """The chance that a negative has a higher score than another item, with ties as half."""
    if scores.negative.all() or not scores.negative.any():
        return {"value": None, "low": None, "high": None, "reason": "it needs both kinds of item"}
    count = int(scores.cluster.max()) + 1
    value = float(_weighted_auroc(scores, np.ones((1, count)))[0])
    fewest = min(len(np.unique(scores.cluster[at])) for at in (scores.negative, ~scores.negative))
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


def roc_curve(scores: Scores) -> tuple[list[float], list[float], list[float]]:
    """Thresholds spread over the items, with the percentages of false positives and of gains at each."""
    distinct = np.unique(scores.score)
    picks = np.unique(np.linspace(0, len(distinct) - 1, _CURVE_POINTS).round().astype(int))
    thresholds = np.append(distinct[picks], np.nextafter(distinct[-1], 2))

    def below(chosen: Floats, total: int) -> list[float]:
        return list(map(float, 100 * np.searchsorted(np.sort(chosen), thresholds) / total))

    false = below(scores.score[scores.negative], int(scores.negative.sum()))
    return thresholds.tolist(), false, below(scores.score[scores.useful], int((~scores.negative).sum()))


def _weighted_auroc(scores: Scores, weights: Floats) -> Floats:
    """The AUROC for each row of cluster weights. It is NaN where they leave out one kind of item."""
    others, negatives = scores.where(~scores.negative), scores.where(scores.negative)
    order = np.argsort(others.score)
    lower, upper = (np.searchsorted(others.score[order], negatives.score, side) for side in ("left", "right"))
    below = np.pad(weights[:, others.cluster[order]].cumsum(axis=1), ((0, 0), (1, 0)))
    theirs = weights[:, negatives.cluster]
    wins = (theirs * (below[:, lower] + below[:, upper])).sum(axis=1) / 2
    with np.errstate(invalid="ignore"):
        return np.asarray(wins / (theirs.sum(axis=1) * below[:, -1]))


def gains_at(scores: Scores, false_positives: float) -> float:
    """The percentage of gains under the best threshold for these very items. It is optimistic."""
    limits = np.append(np.sort(scores.score[scores.negative]), np.inf)
    threshold = limits[int(false_positives * (len(limits) - 1) + 1e-9)]
    return 100 * float((scores.useful & (scores.score < threshold))[~scores.negative].mean())
