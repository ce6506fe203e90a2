"""Rows that are not independent, because they share something: in one way, or in several that cross."""

from itertools import permutations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

type Codes = NDArray[np.intp]


def cluster_codes(clusters: ArrayLike) -> Codes:
    """Number the clusters from 0 in sorted order, so that the order of rows changes nothing."""
    labels = np.asarray(clusters)
    if labels.dtype == np.intp and labels.size and 0 <= labels.min() <= labels.max() < 16 * labels.size:
        return np.asarray((np.cumsum(np.bincount(labels) > 0) - 1)[labels])  # the same, and much quicker
    return np.asarray(pd.factorize(labels, sort=True)[0])


def ways(clusters: ArrayLike) -> list[Codes]:
    """The codes of each column of labels, coarsest first, less any whose clusters lie within another's."""
    labels = np.asarray(clusters)
    found = dict(enumerate(map(cluster_codes, labels.T if labels.ndim == 2 else [labels])))
    for inner, outer in permutations(list(found), 2):
        both = [found[at] for at in (inner, outer) if at in found]
        if len(both) == 2 and _count(crossing(both)) == _count(found[inner]):
            del found[inner]
    return sorted(found.values(), key=lambda codes: -int((np.bincount(codes) ** 2).sum()))


def coarsest(clusters: ArrayLike) -> Codes:
    """The one way to use where only one can be."""
    return ways(clusters)[0]


def crossing(groupings: list[Codes]) -> Codes:
    """The clusters of rows that are together in every way."""
    codes = groupings[0]
    for other in groupings[1:]:
        codes = cluster_codes(codes * _count(other) + other)
    return codes


def _count(codes: Codes) -> int:
    return int(codes.max(initial=-1)) + 1
