"""Fitting a head to examples. Its kind and centre are cross-validated on the examples alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from abstain_gguf.matching.head import NO_TOOL, Head, HeadKind, Landmarks, Matrix, kernel

MOST_LANDMARKS = 4000  # past this the regression is Nyström's: all examples teach, and these are kept
_RIDGE = 0.1
_CHUNK = 256
_FOLDS = 5
_MOST_VALIDATED = 2000
_KINDS: tuple[HeadKind, ...] = ("ridge", "centroid")
_CLEARLY = 0.02  # of the area under the curve, by which a centroid must win


@dataclass(frozen=True)
class Examples:
    """Requests, their tools' numbers (or `NO_TOOL`), and their vectors."""

    tools: tuple[str, ...]
    texts: Sequence[str]
    labels: NDArray[np.intp]
    vectors: Matrix

    def take(self, rows: NDArray[np.intp]) -> Self:
        """Those rows, with only the tools that they have."""
        labels = self.labels[rows]
        kept = np.unique(labels[labels != NO_TOOL])
        numbers = np.where(labels == NO_TOOL, NO_TOOL, np.searchsorted(kept, labels))
        texts = [self.texts[at] for at in rows]
        return type(self)(tuple(self.tools[at] for at in kept), texts, numbers, self.vectors[rows])

    def turns(self) -> NDArray[np.intp]:
        """Each row's place in a seeded order of the examples of its tool."""
        order = np.lexsort((np.random.default_rng(0).random(len(self.labels)), self.labels))
        turns = np.empty(len(order), np.intp)
        turns[order] = np.arange(len(order)) - np.searchsorted(self.labels[order], self.labels[order])
        return turns

    def even_sample(self, size: int) -> Self:
        """Each tool gives one example before any gives a second. They are in the order of their labels."""
        rows = np.argsort(self.turns(), kind="stable")[:size]
        return self.take(rows[np.argsort(self.labels[rows], kind="stable")])


def learn(examples: Examples) -> Head:
    """The kind that best tells examples that were left out from those of whole tools that were left out."""
    found: dict[HeadKind, list[tuple[float, bool, bool]]] = {kind: [] for kind in _KINDS}
    sample = examples.even_sample(_MOST_VALIDATED)
    if len(sample.tools) > _MOST_VALIDATED // 10:  # fewer tools, so that each keeps enough examples
        sample = examples.take(np.flatnonzero(examples.labels < _MOST_VALIDATED // 10))
        sample = sample.even_sample(_MOST_VALIDATED)
    for taught, tested in _folds(sample):
        head = fit(taught)
        compared = head.landmarks.compare(tested.texts, tested.vectors)
        golds = [head.columns.get(tested.tools[at], -1) if at != NO_TOOL else -1 for at in tested.labels]
        for kind, rows in found.items():
            scores = replace(head, kind=kind).scores(*compared)
            rows += zip(scores.max(axis=1), np.less(golds, 0), scores.argmax(axis=1) == golds, strict=True)
    (ridge, centre), (centroid, other) = (_judged(found[kind]) for kind in _KINDS)
    if centroid > ridge + _CLEARLY:
        return replace(fit(examples), kind="centroid", centre=other)
    return replace(fit(examples), centre=centre)


def fit(examples: Examples) -> Head:
    """A ridge head, with a centre that is only a guess."""
    kept = examples.even_sample(MOST_LANDMARKS)
    vectors = kept.vectors.astype(np.float16).astype(np.float32)  # as a policy stores them
    landmarks = Landmarks(kept.texts, kept.labels, vectors)
    likeness = np.concatenate([each for each, _ in _compared(landmarks, kept)])
    sums = np.add.reduceat(np.add.reduceat(likeness, landmarks.starts, axis=0), landmarks.starts, axis=1)
    gram = kernel(likeness).astype(np.float64)
    del likeness
    targets = np.eye(len(kept.tools) + 1)[:, :-1]  # so that `NO_TOOL` is a row of zeros
    if len(kept.texts) == len(examples.texts):
        moments = targets[kept.labels]
        gram[np.diag_indices_from(gram)] += _RIDGE
    else:
        moments = np.zeros((len(gram), len(kept.tools)))
        gram *= _RIDGE
        gram[np.diag_indices_from(gram)] += _RIDGE**2  # or repeated examples would make it singular
        for each, labels in _compared(landmarks, examples, 8 * _CHUNK):
            features = kernel(each).astype(np.float64)
            gram += features.T @ features
            np.add.at(moments.T, labels[labels != NO_TOOL], features[labels != NO_TOOL])
    weights = np.linalg.solve(gram, moments).astype(np.float32)
    return Head("ridge", kept.tools, landmarks, weights, np.sqrt(np.maximum(sums.diagonal(), 1e-6)), 0.9)


def _compared(
    landmarks: Landmarks, examples: Examples, size: int = _CHUNK
) -> Iterator[tuple[Matrix, NDArray[np.intp]]]:
    """Likenesses and labels, `size` examples at a time."""
    for first in range(0, len(examples.texts), size):
        last = min(first + size, len(examples.texts))
        parts = (slice(at, at + _CHUNK) for at in range(first, last, _CHUNK))
        found = [landmarks.compare(examples.texts[part], examples.vectors[part])[1] for part in parts]
        yield np.concatenate(found), examples.labels[first:last]


def _folds(examples: Examples) -> Iterator[tuple[Examples, Examples]]:
    """Each leaves out a fifth of the tools, to stand for near misses, and a fifth of the others' examples."""
    turns, labels = examples.turns(), examples.labels
    for fold in range(_FOLDS):
        whole = (labels % _FOLDS == fold) & (labels != NO_TOOL) & (len(examples.tools) > 1)
        out = whole | ((turns % _FOLDS == fold) & (turns > 0))
        if out.any():
            yield examples.take(np.flatnonzero(~out)), examples.take(np.flatnonzero(out))


def _judged(rows: list[tuple[float, bool, bool]]) -> tuple[float, float]:
    """How often a call is right and outscores a near miss, and the score that parts the two best."""
    scores, negative, right = np.array(rows, np.float64).reshape(-1, 3).T
    misses, hits = np.sort(scores[negative > 0]), np.sort(scores[right > 0])
    if not (len(misses) and len(hits)):
        return 0.0, 0.9
    beaten, calls = np.searchsorted(misses, hits) / len(misses), np.count_nonzero(negative == 0)
    best = int(np.argmax(beaten - np.arange(len(hits)) / calls))
    return float(beaten.sum() / calls), float(hits[best])
