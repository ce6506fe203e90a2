"""What example requests have taught: a score for each of their tools. A policy stores it whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from abstain_gguf.matching.spelling import Spellings

type Matrix = NDArray[np.float32]
type HeadKind = Literal["ridge", "centroid"]

NO_TOOL = -1  # the label of an example that no tool fits
_SPELLING = 0.3  # its share of a likeness; the rest is the embedder's cosine
_SLOPE = 6.0  # log-odds for each unit of score


class Landmarks:
    """The examples that a request is compared with, in the order of their labels."""

    def __init__(self, texts: Sequence[str], labels: NDArray[np.intp], vectors: Matrix) -> None:
        self.texts, self.labels, self.vectors = texts, labels, vectors
        self._spellings = Spellings(texts, by_rarity=True)
        self.starts = np.flatnonzero(np.diff(labels, prepend=NO_TOOL))  # of each tool's examples

    def compare(self, texts: Sequence[str], vectors: Matrix) -> tuple[Matrix, Matrix]:
        """The cosines of some texts with each landmark, and their likenesses."""
        cosines = vectors @ self.vectors.T
        spelling = self._spellings.cosines(texts).astype(np.float32)
        return cosines, np.asarray((1 - _SPELLING) * cosines + _SPELLING * spelling, np.float32)


def kernel(likeness: Matrix) -> Matrix:
    return np.asarray(np.exp(1.5 * (likeness - 1)), np.float32)


@dataclass(frozen=True, eq=False)
class Head:
    """`ridge` is kernel ridge regression, plus half the nearest example and half the centroid."""

    kind: HeadKind
    tools: tuple[str, ...]
    landmarks: Landmarks
    weights: Matrix  # of the regression: a row for each landmark, and a column for each tool
    spans: Matrix  # the length of the sum of each tool's landmarks
    centre: float  # the score at which a call is as likely right as not

    @cached_property
    def columns(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.tools)}

    def scores(self, cosines: Matrix, likeness: Matrix) -> Matrix:
        starts = self.landmarks.starts
        centroid: Matrix = np.add.reduceat(likeness, starts, axis=1) / self.spans
        if self.kind == "centroid":
            return 2 * centroid
        nearest = np.maximum.reduceat(cosines, starts, axis=1)
        return np.asarray(kernel(likeness) @ self.weights + (nearest + centroid) / 2, np.float32)

    def log_odds(self, cosines: Matrix, likeness: Matrix) -> Matrix:
        return _SLOPE * (self.scores(cosines, likeness) - np.float32(self.centre))

    def nearest(self, tool: str, likeness: Matrix, count: int) -> list[str]:
        """The tool's examples that are most like one request."""
        own = np.flatnonzero(self.landmarks.labels == self.columns[tool])
        return [self.landmarks.texts[at] for at in own[np.argsort(-likeness[own], kind="stable")[:count]]]
