"""Whether an accuracy was earned: pair accuracy, rules that need no model, and answers that never vary."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from abstain_gguf.core import Json
from abstain_gguf.stats.clustering import cluster_codes
from abstain_gguf.stats.resampling import Floats, rates
from abstain_gguf.studies.frame import has, seeds_of
from abstain_gguf.studies.selection.rows import clusters_of, conditions_of

COLLAPSED = 0.85  # the share of answers, on every kind of item, at which one answer has taken over
_MIN_ROWS = 3
_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])|[^\W\dA-Za-z_]{2,}")
_COMMON = re.compile(
    "about|all|and|any|are|can|could|for|from|get|has|have|how|into|its|like|need|not|one|please|some|that|"
    "the|their|them|this|use|want|what|when|where|which|will|with|would|you|your"
)
_OVERLAPS = (1, 2, 3)


class Twins:
    """The pairs of a cell that have both an abstain item and a call item, one for each seed."""

    def __init__(self, rows: pd.DataFrame):
        self.is_call = rows["kind"].to_numpy() == "call"
        seeds = cluster_codes(rows["seed"])
        self._codes = cluster_codes(cluster_codes(rows["pair"]) * (seeds.max() + 1) + seeds)
        calls = np.bincount(self._codes, self.is_call)
        self._whole = (calls > 0) & (calls < np.bincount(self._codes))
        # For each pair, the row of a call item and of an abstain item.
        self.calls, self.abstains = np.zeros((2, len(calls)), np.intp)
        self.calls[self._codes[self.is_call]] = np.flatnonzero(self.is_call)
        self.abstains[self._codes[~self.is_call]] = np.flatnonzero(~self.is_call)
        self.calls, self.abstains = self.calls[self._whole], self.abstains[self._whole]

    def both_right(self, correct: Floats) -> Floats:
        """1 for each pair in which every item is right."""
        right: Floats = (np.bincount(self._codes, 1 - correct) == 0)[self._whole].astype(float)
        return right


def pair_accuracy(rows: pd.DataFrame, twins: Twins) -> Json:
    """The share of pairs with both twins right. No fixed answer can score on it."""
    right = {name: twins.both_right(rows[f"{name}_correct"].to_numpy()) for name in conditions_of(rows)}
    clusters = clusters_of(rows)
    intervals = rates(right, np.hstack([clusters[twins.calls], clusters[twins.abstains]]), seeds_of(rows))
    return {
        "n": len(set(rows["pair"].to_numpy()[twins.calls])),
        "accuracy": {name: each["percent"] for name, each in intervals.items()},
        "interval": intervals,
    }


def loses_to_words(cell: Json, condition: str) -> bool:
    """Whether matching words gets more pairs right than the top of a condition's interval."""
    rule, own = cell["rules"]["word_overlap"]["pair"], cell["pair"]["interval"].get(condition)
    return bool(rule and own and rule > (own["high"] or 100))


def rules(rows: pd.DataFrame, twins: Twins) -> dict[str, Json]:
    """What always abstaining, always taking the first tool, and matching words would score."""
    golds, accepts, tools = (rows[key].tolist() for key in ("gold", "accept", "tools"))

    def score(answers: Sequence[str | None]) -> Json:
        right = np.array(
            [a == gold or a in accept for a, gold, accept in zip(answers, golds, accepts, strict=True)]
        )
        parts = {
            "abstain": right[~twins.is_call],
            "call": right[twins.is_call],
            "pair": twins.both_right(right),
        }
        return {key: 100 * float(part.mean()) if len(part) else None for key, part in parts.items()}

    found = {
        "always_abstain": score([None] * len(rows)),
        "always_first": score([names[0] if names else None for names in tools]),
        "word_overlap": {"abstain": None, "call": None, "pair": None, "reason": "the rows hold no requests"},
    }
    if has(rows, "request"):
        texts = rows["descriptions"].tolist() if has(rows, "descriptions") else tools
        closest = list(
            map(_closest, rows["request"].tolist(), map(tuple, tools), map(tuple, texts), strict=True)
        )
        # The rule gets whichever threshold suits it best here, so that beating it means something.
        tried = [
            {**score([name if shared >= least else None for shared, name in closest]), "shared_words": least}
            for least in _OVERLAPS
        ]
        found["word_overlap"] = max(
            tried, key=lambda each: each["pair"] or (each["abstain"] or 0) + (each["call"] or 0) - 200
        )
    return found


def collapses(rows: pd.DataFrame) -> dict[str, Json]:
    """The conditions that give one answer whatever the item: `answer`, its `tool` and `percent`."""
    offered = np.array([bool(names) for names in rows["tools"]])  # with no tools, abstaining is no choice
    is_call = rows["kind"].to_numpy() == "call"
    kinds = {"abstain": ~is_call & offered, "call": is_call}
    kinds = {kind: chosen for kind, chosen in kinds.items() if chosen.sum() >= _MIN_ROWS}
    first = np.array([names[0] if names else "" for names in rows["tools"]], dtype=object)
    found = {}
    for name in conditions_of(rows) if kinds else ():
        readings, named = rows[f"{name}_kind"].to_numpy(), rows[f"{name}_tool"].to_numpy()
        favourite = next(iter(rows[f"{name}_tool"].mode()), "")
        # Each answer, with the kind of item on which it is wrong and so shows a collapse.
        habits = {
            "unreadable": (readings == "unreadable", next(iter(kinds))),
            "abstain": (readings == "abstain", "call"),
            "first": (named == first, "abstain"),
            "one_tool": (named == favourite, "abstain"),
            "call": ((readings == "tool") | (readings == "multiple"), "abstain"),
        }
        for answer, (given, telling) in habits.items():
            if telling in kinds and all(given[chosen].mean() >= COLLAPSED for chosen in kinds.values()):
                tool = favourite if answer == "one_tool" else None
                found[name] = {"answer": answer, "tool": tool, "percent": 100 * float(given[offered].mean())}
                break
    return found


@lru_cache(maxsize=16384)  # models meet the same items
def _closest(request: str, names: Sequence[str], descriptions: Sequence[str]) -> tuple[int, str | None]:
    wanted = _stems(request)
    shared = [len(wanted & _stems(name, text)) for name, text in zip(names, descriptions, strict=True)]
    return (max(shared), names[shared.index(max(shared))]) if names else (0, None)


@lru_cache(maxsize=16384)
def _stems(*texts: str) -> frozenset[str]:
    """Each word's first five letters or two Hangul syllables, which drops most endings and particles."""
    words = {word.lower() for text in texts for word in _WORD.findall(text)}
    words = {word for word in words if not _COMMON.fullmatch(word)}
    return frozenset(word[:2] if "가" <= word[0] <= "힣" else word.removesuffix("s")[:5] for word in words)
