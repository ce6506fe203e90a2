"""Telling a mistyped key from one that is merely unknown."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher


def meant(key: str, known: Iterable[str]) -> str | None:
    """The known key that `key` is a slip of the fingers away from, if any."""
    typed = bare(key[:100])

    def likeness(name: str) -> float:
        if sorted(typed) == sorted(right := bare(name)):  # letters changed places
            return 1
        # Every short word is close to `id`.
        return SequenceMatcher(None, typed, right).ratio() if len(right) > 2 else 0

    nearest = max(known, key=likeness, default=None)
    return nearest if nearest and likeness(nearest) >= 0.8 else None


def bare(key: str) -> str:
    """A key without its case and the marks between its words."""
    return re.sub(r"[-_ ]", "", str(key).casefold())
