"""Whether a response bends, and where: a hinge against a straight line and against a smooth curve.

Every test here flips the signs of whole clusters' residuals and takes the largest score over knots, so it
pays both for the clustering and for having searched. An F test at the best knot pays for neither.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import expit

from abstain_gguf.stats.clustering import Codes
from abstain_gguf.stats.resampling import ALPHA, SEED, Floats

_KNOTS = 61
_MIDPOINTS = np.linspace(-0.25, 1.25, 31)  # as shares of the range of x, like the widths
_WIDTHS = np.geomspace(0.015, 0.5, 9)
_FLIPS = 1999
_INVERSION_FLIPS = 499
_MAX_CLUSTERS = 256  # more are merged, which keeps the test valid and its cost flat


@dataclass(frozen=True)
class Smooth:
    """The best logistic curve, `level + rise * expit((x - midpoint) / width)`."""

    level: float
    rise: float
    midpoint: float
    width: float
    fits_better: bool  # than the hinge, which has as many parameters
    p: float  # of the hinge doing so well against it, if this curve were true


@dataclass(frozen=True)
class Bend:
    """The best knot, with the range of knots that the data do not reject."""

    knot: float
    low: float
    high: float


class WithinCells:
    """Takes out how the cells' own straight lines differ from their common one, and its level.

    Otherwise straight cells, over different ranges of `x`, would add up to a bend.
    """

    def __init__(self, x: Floats, cells: Codes):
        self._cells, self._by_cell = cells, _summing(cells)
        self.line = _unit(self._levelled(x[:, None].copy()))

    def __call__(self, columns: Floats) -> Floats:
        """Changes `columns` in place."""
        columns = self._levelled(columns)
        if self._by_cell.shape[0] > 1:
            spreads = self._by_cell @ self.line**2
            own = self._by_cell @ (self.line * columns) / np.where(spreads > 1e-16, spreads, np.inf)
            columns -= self.line * (own - self.line.T @ columns)[self._cells]
        return columns

    def _levelled(self, columns: Floats) -> Floats:
        columns -= (self._by_cell @ columns / np.bincount(self._cells)[:, None])[self._cells]
        return columns


class HingeScan:
    """`y` against `x` with a line for each cell, and a knot anywhere from `first` to `last`."""

    def __init__(self, x: Floats, y: Floats, cells: Codes, clusters: Codes, first: float, last: float):
        self._x, self._centred = x, WithinCells(x, cells)
        self._by_cluster = _summing(clusters % _MAX_CLUSTERS)
        self._mean = float(y.mean())
        self._y = self._centred(y[:, None].copy())[:, 0]
        self._line = self._centred.line
        self._off_line = self._y - self._line[:, 0] * (self._line[:, 0] @ self._y)
        self._knots = np.linspace(first, last, _KNOTS)
        self._hinges = self._hinge_basis(self._knots)
        self._overlaps = self._hinges.T @ self._hinges
        self._scores = self._off_line @ self._hinges

    def line_p(self) -> float:
        """The p-value of a straight line in each cell."""
        flipped = self._flipped(self._hinges, self._off_line, _FLIPS)
        return _p_value((flipped**2).max(axis=1), (self._scores**2).max())

    def bend(self) -> Bend:
        """The least-squares knot, and its interval by inverting the test at each knot of the grid."""
        best = int(np.abs(self._scores).argmax())
        # The best value of x lies beside the best point of the grid, or fits no better than it does.
        near = np.unique(self._x[np.abs(self._x - self._knots[best]) < self._knots[1] - self._knots[0]])
        candidates = np.append(near[:: len(near) // _KNOTS + 1], self._knots[best])
        knot = float(candidates[np.abs(self._off_line @ self._hinge_basis(candidates)).argmax()])

        lowest = next(at for at in range(best + 1) if at == best or self._accepts(at))
        highest = next(at for at in range(_KNOTS - 1, best - 1, -1) if at == best or self._accepts(at))
        # The interval runs out to the nearest rejected knot, or to the end of the data if there is none.
        edges = [self._x.min(), *self._knots, self._x.max()]
        return Bend(knot, min(knot, float(edges[lowest])), max(knot, float(edges[highest + 2])))

    def smooth(self) -> Smooth:
        """The best logistic curve, and how it compares with the best hinge."""
        span = np.ptp(self._x)
        midpoints, widths = (grid.ravel() for grid in np.meshgrid(_MIDPOINTS, _WIDTHS))
        inside = np.abs(midpoints - 0.5) <= 0.5 + 2 * widths  # the rest are flat, or a spike at one end
        midpoints, widths = self._x.min() + span * midpoints[inside], span * widths[inside]
        curves = np.subtract.outer(self._x, midpoints)
        curves /= widths
        curves = _unit(self._centred(expit(curves, out=curves)))
        scores = self._y @ curves
        best = int(np.abs(scores).argmax())
        fitted = scores[best] * curves[:, best]

        def explained(basis: Floats) -> Floats:
            """The largest sum of squares of any one column: in the data first, then in each flip."""
            flipped = fitted @ basis + self._flipped(basis, self._y - fitted, _INVERSION_FLIPS)
            largest: Floats = (np.vstack([self._y @ basis, flipped]) ** 2).max(axis=1)
            return largest

        lead = explained(self._line) + explained(self._hinges) - explained(curves)
        shape = expit((self._x - midpoints[best]) / widths[best])
        rise = float(scores[best] / (shape @ curves[:, best]))
        return Smooth(
            level=self._mean - rise * float(shape.mean()),
            rise=rise,
            midpoint=float(midpoints[best]),
            width=float(widths[best]),
            fits_better=bool(lead[0] < 0),
            p=_p_value(lead[1:], lead[0]),
        )

    def _accepts(self, at: int) -> bool:
        """Whether the best knot beats knot `at` by no more than it would if that one were true."""
        fitted = self._scores[at] * self._hinges[:, at]
        flipped = self._flipped(self._hinges, self._off_line - fitted, _INVERSION_FLIPS)
        squares = np.vstack([self._scores, self._scores[at] * self._overlaps[at] + flipped]) ** 2
        lead = squares.max(axis=1) - squares[:, at]
        return _p_value(lead[1:], lead[0]) > ALPHA

    def _flipped(self, basis: Floats, residuals: Floats, flips: int) -> Floats:
        """The score of each column of `basis`, for each way of flipping the clusters' residuals."""
        summing = self._by_cluster.copy()
        count = summing.shape[0]
        # Fitting a level and a slope has left the residuals of a few clusters too small, by about this much.
        summing.data = residuals[summing.indices] * np.sqrt(count / (count - 2))
        scores: Floats = _signs()[:flips, :count] @ (summing @ basis).astype(np.float32)
        return scores

    def _hinge_basis(self, knots: Floats) -> Floats:
        """For each knot, the part of its hinge that the cells' lines cannot express."""
        hinges = self._centred(np.maximum(np.subtract.outer(self._x, knots), 0))
        hinges -= self._line @ (self._line.T @ hinges)
        return _unit(hinges)


def _summing(codes: Codes) -> csr_array:
    """The matrix that adds up the rows that share a code."""
    return csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))


def _unit(columns: Floats) -> Floats:
    """Scale each column to length 1, or to 0 where it holds nothing but rounding error."""
    lengths = np.sqrt(np.einsum("ij,ij->j", columns, columns))
    columns /= np.where(lengths > 1e-8, lengths, np.inf)
    return columns


@cache
def _signs() -> NDArray[np.float32]:
    return np.random.default_rng(SEED).choice([-1, 1], size=(_FLIPS, _MAX_CLUSTERS)).astype(np.float32)


def _p_value(flipped: Floats, observed: float) -> float:
    return (1 + int((flipped >= observed - 1e-5 * abs(observed)).sum())) / (1 + len(flipped))
