"""Token sequences, held as strings with one character for each token.

Strings are hashed, sorted, sliced and searched in C, which keeps Python out of the hot loop.
"""

from bisect import bisect_left
from collections.abc import Iterable

type Tokens = str


def pack(ids: Iterable[int]) -> Tokens:
    return "".join(map(chr, ids))


def shared_length(a: Tokens, b: Tokens) -> int:
    """The length of the common prefix."""
    return bisect_left(range(1, min(len(a), len(b)) + 1), True, key=lambda n: not a.startswith(b[:n]))


def distinct_length(sequences: Iterable[Tokens]) -> int:
    """The tokens in all sequences, with each shared prefix counted once."""
    ordered = sorted(sequences)
    return sum(len(b) - shared_length(a, b) for a, b in zip(["", *ordered], ordered, strict=False))
