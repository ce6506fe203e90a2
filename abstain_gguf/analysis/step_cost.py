"""A ruptures cost for rows that stand for several items each. Its own L2 cost has no weights."""

from typing import Self

import numpy as np
from ruptures.base import BaseCost

from abstain_gguf.analysis.resampling import Floats


class WeightedL2(BaseCost):  # type: ignore[misc]
    """Squared error about a segment's mean, for rows of (mean, count)."""

    model = "weighted_l2"
    min_size = 1

    def __init__(self, min_count: int):
        self._min_count = min_count

    def fit(self, signal: Floats) -> Self:
        self.signal = signal
        means, counts = signal.T
        self._counts, self._sums, self._squares = (
            np.append(0, np.cumsum(counts * means**power)).tolist() for power in range(3)
        )
        return self

    def error(self, start: int, end: int) -> float:
        count = self._counts[end] - self._counts[start]
        if count < self._min_count:
            return np.inf
        total = self._sums[end] - self._sums[start]
        return float(self._squares[end] - self._squares[start] - total**2 / count)
