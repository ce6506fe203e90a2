"""Intervals and tests that treat the cluster, not the row, as the independent unit."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal, TypedDict, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri, stdtrit

from abstain_gguf.stats.clustering import Codes, crossing, ways

ALPHA = 0.05
DRAWS = 4000
SEED = 0
_LATTICE = 64  # fractional differences are rounded to this many steps for the exact test
_LEAST_P = 1e-12  # the transform's rounding error hides anything smaller
_NUMBERS_PER_CHUNK = 2_000_000
# Weights for the imagined items of `_bootstrap`. The second takes them in reverse, to favour neither end.
_IMAGINED = np.random.default_rng(SEED + 1).exponential(size=(DRAWS, 1))

type Floats = NDArray[np.float64]


class Estimate(TypedDict, total=False):
    """A figure with its 95% interval, as the JSON report has it. What cannot be estimated is None."""

    percent: float | None  # of a rate
    points: float | None  # of a difference
    low: float | None
    high: float | None
    p: float | None
    p_holm: float | None
    reason: str  # why something is None


def paired_deltas(
    differences: Mapping[str, ArrayLike], clusters: ArrayLike, seeds: float = 1
) -> dict[str, Estimate]:
    """The mean of each column of paired differences (-1, 0 or 1), from one set of draws.

    `clusters` has a label for each row, or a column of them for each way in which rows are alike.
    `seeds` is the number of rows that one item contributes.
    """
    columns = [np.asarray(column, dtype=float) for column in differences.values()]
    results = _estimates("points", columns, clusters, -1.0, seeds)
    groupings = ways(clusters)
    for result, column in zip(results, columns, strict=True):
        tests = (_flip_test(np.bincount(codes, column).astype(float)) for codes in groupings)
        result["p"] = None if result["low"] is None else max(tests)
    return dict(zip(differences, results, strict=True))


def paired_delta(difference: ArrayLike, clusters: ArrayLike, seeds: float = 1) -> Estimate:
    """`paired_deltas` for one column."""
    return paired_deltas({"": difference}, clusters, seeds)[""]


def rate(hits: ArrayLike, clusters: ArrayLike, seeds: float = 1) -> Estimate:
    """The share of rows that are hits."""
    return rates({"": hits}, clusters, seeds)[""]


def rates(hits: Mapping[str, ArrayLike], clusters: ArrayLike, seeds: float = 1) -> dict[str, Estimate]:
    """`rate` for several columns, from one set of draws."""
    columns = [np.asarray(column, dtype=float) for column in hits.values()]
    return dict(zip(hits, _estimates("percent", columns, clusters, 0.0, seeds), strict=True))


def no_delta(reason: str) -> Estimate:
    """A delta that cannot be estimated."""
    return {"points": None, "low": None, "high": None, "p": None, "reason": reason}


def resampled_totals(totals: Floats) -> Floats:
    """Column totals of (clusters, columns) in each resample of the clusters."""
    count = len(totals)
    if count * DRAWS <= _NUMBERS_PER_CHUNK:
        return np.asarray(_kept_weights(count) @ totals.astype(np.float32), float)
    # Clusters with the same totals are interchangeable, so the cost need not grow with their number.
    kinds, copies = np.unique(totals, axis=0, return_counts=True)
    drawn: Floats = np.random.default_rng(SEED).multinomial(count, copies / count, size=DRAWS) @ kinds
    return drawn


def percentile_bounds(draws: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """The 95% bounds of each column of bootstrap draws, given the sizes of the clusters that were drawn."""
    tail = int(len(draws) * ALPHA / 2)
    low, middle, high = np.sort(draws, axis=0)[[tail, len(draws) // 2, -1 - tail]]
    # With few or uneven clusters the bootstrap is too narrow, by about the ratio of t to z.
    effective = sizes.sum() ** 2 / (sizes**2).sum()
    freedom = max(effective - 1, 0.1)
    stretch = stdtrit(freedom, 1 - ALPHA / 2) / ndtri(1 - ALPHA / 2) * np.sqrt(effective / freedom)
    return middle + stretch * (low - middle), middle + stretch * (high - middle)


def cluster_weights(clusters: int, draws: int = DRAWS) -> Iterator[Floats]:
    """How often each cluster is drawn, in chunks of (draws, clusters), for a statistic that is no mean."""
    generator = np.random.default_rng(SEED)
    step = max(1, _NUMBERS_PER_CHUNK // clusters)
    for done in range(0, draws, step):
        size = min(step, draws - done)
        drawn = generator.integers(clusters, size=(size, clusters)) + clusters * np.arange(size)[:, None]
        yield np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(float)


def holm(estimates: Sequence[Estimate]) -> None:
    """Add `p_holm` to each of a family of estimates: its `p`, corrected for the size of the family."""
    tested = sorted((p, at) for at, each in enumerate(estimates) if (p := each["p"]) is not None)
    for each in estimates:
        each["p_holm"] = None
    floor = 0.0
    for rank, (p, at) in enumerate(tested):
        floor = estimates[at]["p_holm"] = min(1.0, max(floor, p * (len(tested) - rank)))


def direction(delta: Estimate, *, corrected: bool = False) -> int:
    """1 or -1 where a delta's interval and its test both rule out zero. Else 0."""
    p = delta["p_holm"] if corrected else delta["p"]
    if p is None or p > ALPHA:
        return 0
    return int((delta["low"] or 0) > 0) - int((delta["high"] or 0) < 0)


@lru_cache(maxsize=64)
def _kept_weights(clusters: int) -> NDArray[np.float32]:
    return next(cluster_weights(clusters)).astype(np.float32)


def _estimates(
    key: Literal["percent", "points"],
    columns: Sequence[Floats],
    clusters: ArrayLike,
    floor: float,
    seeds: float,
) -> list[Estimate]:
    groupings = ways(clusters)
    rows = len(groupings[0])

    def estimate(mean: float | None, **rest: Any) -> Estimate:
        return cast("Estimate", {key: mean, "low": None, "high": None} | rest)

    if rows == 0 or not columns:
        return [estimate(None, reason="no items") for _ in columns]
    means = np.array([100 * float(column.sum()) / rows for column in columns])
    if groupings[0].max() == 0:
        return [estimate(mean, reason="only one cluster") for mean in means.tolist()]

    units = len(np.unique(np.asarray(clusters).reshape(rows, -1)[:, 0]))

    def reaches(codes: Codes) -> Floats:
        """The squared distances from each mean down to its lower bound, and up to its upper one."""
        sums = np.column_stack([np.bincount(codes, column) for column in columns]).astype(float)
        low, high = _bootstrap(sums, np.bincount(codes).astype(float), floor, seeds, units)
        return np.asarray(np.maximum([means - 100 * low, 100 * high - means], 0) ** 2)

    first, *others = map(reaches, groupings)
    if others:  # Variances add, less what has been counted twice (Cameron, Gelbach and Miller).
        shared = reaches(crossing(groupings))
        first = np.max([first + sum(np.maximum(each - shared, 0) for each in others), *others], axis=0)
    lows, highs = np.clip([means - np.sqrt(first[0]), means + np.sqrt(first[1])], 100 * floor, 100).round(12)
    return [
        estimate(mean, low=min(mean, low), high=max(mean, high))
        for mean, low, high in zip(means.tolist(), lows.tolist(), highs.tolist(), strict=True)
    ]


def _bootstrap(sums: Floats, sizes: Floats, floor: float, seeds: float, units: int) -> tuple[Floats, Floats]:
    """Bounds on the mean of each column, for values between `floor` and 1."""
    drawn = resampled_totals(np.column_stack([sizes, sums]))
    # A resample cannot hold an outcome that the sample lacks, which makes rare outcomes look too certain.
    # One imagined item at each end of the scale cures that, and is lost in the noise otherwise.
    worst, best = seeds * _IMAGINED, seeds * _IMAGINED[::-1]
    means = (drawn[:, 1:] + floor * worst + best) / (drawn[:, :1] + worst + best)
    low, high = percentile_bounds(means, sizes)

    # Where no cluster differs from another, bound the share of clusters that could and went unseen.
    # Coarser ways count as the `units` of the first, or no change would look far less sure than one change.
    alike = np.ptp(sums / sizes[:, None], axis=0) == 0
    mean, unseen = sums.sum(axis=0) / sizes.sum(), 1 - ALPHA ** (1 / max(len(sizes), units))
    low = np.where(alike, np.minimum(low, mean - unseen * (mean - floor)), low)
    high = np.where(alike, np.maximum(high, mean + unseen * (1 - mean)), high)
    return np.maximum(low, floor), np.minimum(high, 1)


def _flip_test(sums: Floats) -> float:
    """The exact two-sided p for a mean of zero, over every way of flipping the signs of whole clusters."""
    if not np.array_equal(sums, sums.round()):
        sums = (sums * _LATTICE / np.abs(sums).max()).round()
    sizes, copies = np.unique(np.abs(sums), return_counts=True)
    # The total lies on the integers, and its characteristic function is a product of cosines.
    length = 1 << int(2 * sizes @ copies + 1).bit_length()
    angles = 2 * np.pi * np.fft.rfftfreq(length)
    spectrum = np.ones_like(angles)
    for size, times in zip(sizes, copies, strict=True):
        spectrum *= np.cos(size * angles) ** times
    tail = np.fft.irfft(spectrum)[int(abs(sums.sum())) : length // 2].sum()
    return min(1.0, max(_LEAST_P, round(2 * float(tail), 12)))
