"""The final fits of a response against one variable: a hinge or a line, and the best single step."""

from typing import NamedTuple, Self

import numpy as np
from ruptures import Binseg
from ruptures.base import BaseCost
from statsmodels.regression.linear_model import OLS

from abstain_gguf.stats.clustering import Codes
from abstain_gguf.stats.hinge import WithinCells
from abstain_gguf.stats.resampling import ALPHA, Estimate, Floats


class WeightedL2(BaseCost):  # type: ignore[misc]
    """Squared error about a segment's mean, for rows of (mean, count). ruptures' own has no weights."""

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


class Fit(NamedTuple):
    level: float
    slopes: list[Estimate]  # below and above the knot, or the one of a line
    levelled: Floats  # the response, less the differences between cells
    fitted: Floats


def final_fit(x: Floats, y: Floats, cells: Codes, clusters: Codes, knot: float | None) -> Fit:
    """The hinge at `knot`, or else the line, with clustered errors."""
    arms = [x] if knot is None else [np.minimum(x, knot), np.maximum(x - knot, 0)]
    # This gives the slopes of a fit with terms for each cell, without columns for each.
    centred = WithinCells(x, cells)(np.column_stack([y, *arms]))
    fit = OLS(centred[:, 0], centred[:, 1:]).fit(
        cov_type="cluster", cov_kwds={"groups": clusters}, use_t=True
    )
    table = np.column_stack([fit.params, fit.conf_int(ALPHA)]).tolist()
    trend = np.column_stack(arms) @ fit.params
    level = float(y.mean() - trend.mean())
    slopes = [Estimate(points=slope, low=low, high=high) for slope, low, high in table]
    return Fit(level, slopes, level + trend + fit.resid, y - fit.resid)


def best_step(x: Floats, y: Floats, side: int) -> float | None:
    """Where one jump fits best. Tied values are one weighted row, so that it cannot fall among them."""
    values, which, counts = np.unique(x, return_inverse=True, return_counts=True)
    signal = np.column_stack([np.bincount(which, y) / counts, counts])
    split = Binseg(custom_cost=WeightedL2(side), min_size=1, jump=1).fit(signal).predict(n_bkps=1)[0]
    return (
        float(values[split - 1 : split + 1].mean())
        if side <= (which < split).sum() <= len(x) - side
        else None
    )
