"""The threshold on P(None) that keeps false calls within a bound, when items come in clusters.

The test is Gaffke's, for the mean of a bounded variable, with a cluster as one observation. It assumes
nothing about the items inside a cluster, and for clusters of one item it is the exact binomial test.
A normal approximation with clustered errors keeps more calls, but it trusts the spread that it has
seen, so it fails when a few clusters hold most of the false calls.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from abstain_gguf.analysis.clustering import Codes
from abstain_gguf.analysis.resampling import Floats

CONFIDENCE = 0.95
FOLDS = 100

type Flags = NDArray[np.bool_]

_STEP = 0.01  # the integrand oscillates in a far tail, and a coarser grid errs there by up to 0.004
_FREQUENCIES = np.exp(np.arange(-16, 8, _STEP))
_CERTAIN = 20  # standard deviations; the tail beyond them is under 1e-8


@dataclass(frozen=True)
class Scores:
    """What a threshold acts on, with one entry for each item."""

    p_none: Floats
    cluster: Codes  # numbered from 0
    abstain: Flags  # no tool fits, so any call is a false one
    right_tool: Flags  # a tool fits, and it is the likeliest of the tools

    def where(self, keep: Flags) -> Scores:
        return Scores(self.p_none[keep], self.cluster[keep], self.abstain[keep], self.right_tool[keep])

    def sizes(self) -> Codes:
        """The number of abstain items in each cluster."""
        return np.bincount(self.cluster[self.abstain])


def p_value(false_calls: Codes, sizes: Codes, bound: float) -> float:
    """Against "the false-call rate is above `bound`", from each cluster's false calls and abstain items.

    It is the chance that the rate passes the bound when the clusters get exponential weights, after adding
    one that the sample may have missed: as large as the largest, and wrong on every item.
    """
    excess = np.append(false_calls - bound * sizes, (1 - bound) * sizes.max())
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


def clusters_needed(sizes: Codes, bound: float) -> int:
    """How many clusters like these, with no false call, show the bound even with a fold held out."""
    shares = sizes[sizes > 0] / sizes.max() if sizes.any() else np.ones(1)
    evidence = float(np.log1p(shares * bound / (1 - bound)).mean())  # one clean cluster's share of -log(p)
    fewest = math.ceil(-math.log(1 - CONFIDENCE) / evidence)
    return fewest + math.ceil(fewest / (FOLDS - 1))


def choose_threshold(scores: Scores, bound: float) -> float:
    """A threshold that keeps as many right calls as the bound allows. At 0 nothing is ever called."""
    abstain = scores.where(scores.abstain)
    sizes = scores.sizes()
    candidates, false_counts = np.unique(np.sort(abstain.p_none), return_index=True)

    def unproven(threshold: float) -> bool:
        false_calls = np.bincount(abstain.cluster[abstain.p_none < threshold], minlength=len(sizes))
        return p_value(false_calls, sizes, bound) > 1 - CONFIDENCE

    # False calls only grow with the threshold, so the search needs no correction for its many tests.
    within = int(np.searchsorted(false_counts, bound * sizes.sum()))  # the rest break the bound in the sample
    proven = candidates[: bisect_left(candidates, True, hi=within, key=unproven)]
    kept = scores.p_none[scores.right_tool & (scores.p_none < proven.max(initial=0.0))]
    if not kept.size:
        return 0.0
    # Going further than the last right call would buy only false ones. Midway to the next abstain item,
    # rounding noise is least likely to move a decision.
    last = kept.max()
    ceiling = proven[proven > last].min()
    return float(max((last + ceiling) / 2, np.nextafter(last, 1)))


def held_out_calls(scores: Scores, bound: float) -> Flags:
    """Whether each item is called, under a threshold chosen without any item of its cluster."""
    called = np.zeros(len(scores.p_none), dtype=np.bool_)
    # Clusters with abstain items are dealt first, so that every fold holds out an even share of them.
    order = np.argsort(-np.bincount(scores.cluster, weights=scores.abstain), kind="stable")
    folds = (np.argsort(order) % FOLDS)[scores.cluster]
    for fold in np.unique(folds):
        held = folds == fold
        called[held] = scores.p_none[held] < choose_threshold(scores.where(~held), bound)
    return called
