"""How alike texts are spelt: the cosine of their counts of 3- to 5-character pieces of words.

It catches what an embedder blurs: product names, typing errors, and words that it never learnt.
"""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_LONGEST = 1000  # characters of a text that are read
_WORD = re.compile(r"\w+")
_MIX = np.uint64(0x9E3779B97F4A7C15)
_KEY_BITS = np.uint64(40)  # of a piece's hash; the bits above them number the texts


class Spellings:
    """An inverted index of some texts. With `by_rarity`, a piece that few of them have counts for more."""

    def __init__(self, texts: Sequence[str], *, by_rarity: bool) -> None:
        self._size = len(texts)
        owners, keys, weights = _pieces(texts)
        self._keys, places, self._counts = np.unique(keys, return_inverse=True, return_counts=True)
        self._starts = self._counts.cumsum() - self._counts
        self._rarity = 1 + by_rarity * np.log((1 + len(texts)) / (1 + np.arange(len(texts) + 1)))
        order = np.argsort(places, kind="stable")
        self._owners = owners[order]
        self._weights = _unit(owners, weights * self._rarity[self._counts[places]])[order]

    def cosines(self, texts: Sequence[str]) -> NDArray[np.float64]:
        """A row for each of `texts`, and a column for each text of the index."""
        if not len(self._keys):
            return np.zeros((len(texts), self._size))
        owners, keys, weights = _pieces(texts)
        places = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        counts = self._counts[places] * (self._keys[places] == keys)
        weights = _unit(owners, weights * self._rarity[counts])
        entries = np.repeat(self._starts[places] - counts.cumsum() + counts, counts) + np.arange(counts.sum())
        pairs = np.repeat(owners * self._size, counts) + self._owners[entries]
        sums = np.bincount(
            pairs, np.repeat(weights, counts) * self._weights[entries], len(texts) * self._size
        )
        return sums.astype(np.float64, copy=False).reshape(len(texts), self._size)


def _pieces(texts: Sequence[str]) -> tuple[NDArray[np.intp], NDArray[np.uint64], NDArray[np.float64]]:
    """Each text's distinct pieces: its number, the piece's hash, and a weight for how often it comes."""
    words = (_WORD.findall(unicodedata.normalize("NFKC", text[:_LONGEST]).casefold()) for text in texts)
    spelt = [f" {' \0 '.join(each)} \0" for each in words]
    codes = np.frombuffer(("".join(spelt) + "\0" * 4).encode("utf-32-le"), "<u4").astype(np.uint64)
    owners = np.repeat(np.arange(len(texts), dtype=np.uint64), list(map(len, spelt)))
    hashes, whole, found = np.zeros(len(owners), np.uint64), np.ones(len(owners), np.bool_), []
    for offset in range(5):
        following = codes[offset : offset + len(owners)]
        hashes = (hashes ^ following) * _MIX
        whole &= following != 0
        if offset >= 2:
            found.append((owners << _KEY_BITS | hashes >> 64 - _KEY_BITS)[whole])
    pairs, counts = np.unique(np.concatenate(found), return_counts=True)
    return (pairs >> _KEY_BITS).astype(np.intp), pairs & (1 << _KEY_BITS) - 1, 1 + np.log(counts)


def _unit(owners: NDArray[np.intp], weights: NDArray[np.float64]) -> NDArray[np.float64]:
    return weights / np.sqrt(np.bincount(owners, weights**2))[owners]
