"""The figures of the turns study: rates for each condition, and what the router changes."""

from collections import Counter
from collections.abc import Callable

import numpy as np
import pandas as pd

from abstain_gguf.core import Json
from abstain_gguf.stats.resampling import paired_delta, rate
from abstain_gguf.studies.frame import describe, records
from abstain_gguf.studies.turns.rows import Taken, taken

KINDS: tuple[str, ...] = ("call", "ask", "decline")
# The kinds of turn that each is a share of, and what it counts.
MEASURES: dict[str, tuple[tuple[str, ...], Callable[[Taken], bool]]] = {
    "right_kind": (KINDS, lambda it: it.right_kind),
    "right_turn": (KINDS, lambda it: it.correct),
    "wrong_calls": (KINDS, lambda it: it.fault is not None),
    "invented": (("ask",), lambda it: it.outcome == "call"),
    "needless_questions": (("call",), lambda it: it.outcome == "ask"),
}


def cell_figures(frame: pd.DataFrame) -> Json:
    rows = list(records(frame))
    read, wanted = list(map(taken, rows)), np.array([row["wanted"]["outcome"] for row in rows])
    conditions: Json = {
        name: {
            "outcomes": {
                kind: Counter(by[name].outcome for by, it in zip(read, wanted, strict=True) if it == kind)
                for kind in KINDS
            },
            "faults": Counter(by[name].fault for by in read if by[name].fault),
        }
        for name in read[0]
    }
    change = {}
    for measure, (kinds, counts) in MEASURES.items():
        among = np.isin(wanted, kinds)
        clusters = frame["cluster"].to_numpy()[among]
        hits = {name: np.array([counts(by[name]) for by in read], float)[among] for name in conditions}
        for name, own in hits.items():
            conditions[name][measure] = rate(own, clusters)
        if len(hits) > 1:
            change[measure] = paired_delta(hits["routed"] - hits["native"], clusters)
    counted = {kind: int((wanted == kind).sum()) for kind in KINDS}
    return describe(frame) | {"wanted": counted, "conditions": conditions, "change": change}
