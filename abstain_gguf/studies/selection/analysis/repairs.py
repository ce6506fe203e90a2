"""Which answers the enum turned right or wrong, and what they were before."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from abstain_gguf.core import Json
from abstain_gguf.studies.selection.rows import BASELINES, KINDS

REPAIRS = ("refused", "unreadable", "multiple", "changed")
BREAKAGES = ("false_call", "false_abstention", "wrong_tool", "unreadable")


def count_changes(rows: pd.DataFrame) -> Json:
    """`repairs`, `breakages` and `unchanged`, each by baseline and kind of item.

    Counts are of rows, so with several seeds an item counts once for each. They are None where no row has
    both the baseline and `constrained`.
    """
    counts: Json = {
        key: {baseline: {} for baseline in BASELINES} for key in ("repairs", "breakages", "unchanged")
    }
    for baseline in BASELINES:
        correct = (
            rows.reindex(columns=[f"{baseline}_correct", "constrained_correct"]).to_numpy(float).sum(axis=1)
        )
        ran = not np.isnan(correct).all()
        for kind in KINDS:
            chosen = rows["kind"].to_numpy() == kind
            found = {
                "repairs": _tally(rows[f"{baseline}_repair"].to_numpy()[chosen], REPAIRS),
                "breakages": _tally(rows[f"{baseline}_breakage"].to_numpy()[chosen], BREAKAGES),
                "unchanged": {
                    "right": int((correct[chosen] == 2).sum()),
                    "wrong": int((correct[chosen] == 0).sum()),
                },
            }
            for key, tally in found.items():
                counts[key][baseline][kind] = tally if ran else dict.fromkeys(tally)
    return counts


def examples(rows: pd.DataFrame, each: int = 2) -> list[Json]:
    """The first rows of each class of repair and breakage, for each baseline and kind of item."""
    found = []
    for baseline in BASELINES:
        for change in ("repair", "breakage"):
            column = f"{baseline}_{change}"
            firsts = rows[rows[column] != ""].groupby(["kind", column]).head(each)
            found += [
                {
                    "baseline": baseline,
                    "change": change,
                    "class": row[column],
                    "cell": row["cell_name"],
                    **{key: row[key] for key in ("kind", "id", "gold", "constrained")},
                    "request": row["request"] if isinstance(row.get("request"), str) else None,
                    "before": row[baseline],
                }
                for row in firsts.sort_values(["kind", column], kind="stable").to_dict("records")
            ]
    return found


def _tally(classes: Any, names: tuple[str, ...]) -> dict[str, int]:
    seen = Counter(classes)
    return {"total": sum(seen[name] for name in names), **{name: seen[name] for name in names}}
