"""The threshold on a score that keeps false positives within a bound, when items come in clusters.

The test is Gaffke's, for the mean of a bounded variable, with a cluster as one observation. It assumes
nothing about the items inside a cluster, and for clusters of one item it is the exact binomial test.
A normal approximation with clustered errors keeps more, but it trusts the spread that it has
seen, so it fails when a few clusters hold most of the false positives.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from abstain_gguf.stats.clustering import Codes
from abstain_gguf.stats.resampling import Floats

CONFIDENCE = 0.95
FOLDS = 100

type Flags = NDArray[np.bool_]

_STEP = 0.01  # the integrand oscillates in a far tail, and a coarser grid errs there by up to 0.004
_FREQUENCIES = np.exp(np.arange(-16, 8, _STEP))
_CERTAIN = 20  # standard deviations; the tail beyond them is under 1e-8


@dataclass(frozen=True)
class Scores:
    """What a threshold acts on, with one entry for each item."""

    score: Floats  # an item is accepted if this is below the threshold
    cluster: Codes  # numbered from 0
    negative: Flags  # accepting it is a false positive
    useful: Flags  # accepting it is a gain
    group: Codes  # of a negative; the bound must hold in each

    def where(self, keep: Flags) -> Scores:
        return Scores(
            self.score[keep], self.cluster[keep], self.negative[keep], self.useful[keep], self.group[keep]
        )

    def negatives(self) -> dict[int, Scores]:
        """The negatives of each group."""
        groups = np.unique(self.group[self.negative]).tolist()
        return {group: self.where(self.negative & (self.group == group)) for group in groups}

    def sizes(self) -> Codes:
        """The number of negatives in each cluster."""
        return np.bincount(self.cluster[self.negative])


def p_value(false_positives: Codes, sizes: Codes, bound: float) -> float:
    """Against "the false-positive rate is above `bound`", from each cluster's false positives and negatives.

    It is the chance that the rate passes the bound when the clusters get exponential weights, after adding
    one that the sample may have missed: as large as the largest, and wrong on every item.
    """
    excess = np.append(false_positives - bound * sizes, (1 - bound) * sizes.max())
    if abs(excess.sum()) > _CERTAIN * np.linalg.norm(excess):
        return float(excess.sum() > 0)
    values, counts = np.unique(excess, return_counts=True)
    return _chance_above_zero(tuple(values.tolist()), tuple(counts.tolist()))


@lru_cache(maxsize=4096)  # the folds of a cell ask nearly the same questions
def _chance_above_zero(values: tuple[float, ...], counts: tuple[int, ...]) -> float:
    """Gil-Pelaez inversion of the weighted sum's characteristic function, on a logarithmic grid."""
    angles = np.outer(_FREQUENCIES, values) / np.sqrt(np.square(values) @ counts)
    imaginary = np.sin(np.arctan(angles) @ counts) * np.exp(-0.5 * np.log1p(angles**2) @ counts)
    return 0.5 + float(imaginary.sum()) * _STEP / math.pi


def clusters_needed(sizes: Codes, bound: float, confidence: float = CONFIDENCE) -> int:
    """How many clusters like these, with no false positive, show the bound even with a fold held out."""
    shares = sizes[sizes > 0] / sizes.max() if sizes.any() else np.ones(1)
    evidence = float(np.log1p(shares * bound / (1 - bound)).mean())  # one clean cluster's share of -log(p)
    fewest = math.ceil(-math.log(1 - confidence) / evidence)
    return fewest + math.ceil(fewest / (FOLDS - 1))


def choose_threshold(scores: Scores, bound: float, confidence: float = CONFIDENCE) -> float:
    """A threshold that keeps as many gains as the bound allows in every group. At 0 nothing is accepted.

    The groups need no correction: a threshold that breaks the bound in any passes the test of the strictest.
    """
    limit = min((_proven(each, bound, confidence) for each in scores.negatives().values()), default=0.0)
    kept = scores.score[scores.useful & (scores.score < limit)]
    if not kept.size:
        return 0.0
    # Going further than the last gain would buy only false positives. Midway to the next negative,
    # rounding noise is least likely to matter.
    last = kept.max()
    ceiling = scores.score[scores.negative & (scores.score > last)].min()
    return float(max((last + ceiling) / 2, np.nextafter(last, 1)))


def _proven(negative: Scores, bound: float, confidence: float) -> float:
    """The highest threshold at which the bound is shown."""
    sizes = negative.sizes()
    candidates, false_counts = np.unique(np.sort(negative.score), return_index=True)

    def unproven(threshold: float) -> bool:
        false_positives = np.bincount(negative.cluster[negative.score < threshold], minlength=len(sizes))
        return p_value(false_positives, sizes, bound) > 1 - confidence

    # False positives only grow with the threshold, so the search needs no correction for its many tests.
    within = int(np.searchsorted(false_counts, bound * sizes.sum()))  # the rest break the bound in the sample
    return float(candidates[: bisect_left(candidates, True, hi=within, key=unproven)].max(initial=0.0))


def held_out_thresholds(scores: Scores, bound: float, confidence: float = CONFIDENCE) -> Floats:
    """For each item, the threshold that is chosen without any item of its cluster."""
    thresholds = np.zeros(len(scores.score))
    # Clusters are dealt by their negatives, so that every fold holds out an even share of each group.
    weights = (scores.negative, scores.negative * scores.group)
    order = np.lexsort([-np.bincount(scores.cluster, weights=each) for each in weights])
    folds = (np.argsort(order) % FOLDS)[scores.cluster]
    for fold in np.unique(folds):
        thresholds[folds == fold] = choose_threshold(scores.where(folds != fold), bound, confidence)
    return thresholds
