"""The smallest paired difference that a design could show, before any data."""

import numpy as np
from scipy.special import stdtrit

from abstain_gguf.stats.clustering import Codes
from abstain_gguf.stats.resampling import ALPHA

POWER = 0.8
CHANGING = 0.2  # the share of items on which two conditions are taken to differ
CORRELATION = 0.2  # between the differences of two items of a cluster
_FEWEST = 6  # clusters; with fewer, no flipping of their signs is rare enough


def smallest_effect(clusters: Codes) -> float | None:
    """In points, for items in these clusters. None if not even a change in every item would be enough."""
    sizes = np.bincount(clusters)
    effective = sizes.sum() ** 2 / (sizes**2).sum()
    if effective < _FEWEST:
        return None
    inflation = 1 + (sizes.sum() / effective - 1) * CORRELATION
    reach = stdtrit(effective - 1, 1 - ALPHA / 2) + stdtrit(effective - 1, POWER)
    scale = float(reach**2 * inflation / sizes.sum())
    # An effect needs at least its own size in changed items, so a small design assumes more of them.
    effect = max((scale * CHANGING) ** 0.5, scale)
    return 100 * effect if effect <= 1 else None
