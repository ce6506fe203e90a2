"""Which answers the enum turned right or wrong, and what they were before."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from abstain_gguf.analysis.frame import KINDS

BASELINES = ("short", "free")
REPAIRS = ("refused", "unreadable", "multiple", "changed")
BREAKAGES = ("false_call", "false_abstention", "wrong_tool", "unreadable")


def with_changes(frame: pd.DataFrame) -> pd.DataFrame:
    """Add `B_repair` and `B_breakage` for each baseline B: the class of the change, or an empty string."""
    added = {}
    for baseline in BASELINES:
        repairs, breakages = np.full((2, len(frame)), "", dtype=object)
        if f"{baseline}_correct" in frame and "constrained_correct" in frame:
            gain = (frame["constrained_correct"] - frame[f"{baseline}_correct"]).to_numpy()
            before = frame.reindex(columns=[f"{baseline}_refused", f"{baseline}_kind"])
            repairs[gain > 0] = [_repair_class(*row) for row in before.to_numpy()[gain > 0]]
            after = frame[["constrained_kind", "kind"]]
            breakages[gain < 0] = [_breakage_class(*row) for row in after.to_numpy()[gain < 0]]
        added[f"{baseline}_repair"] = pd.Series(repairs, frame.index, dtype=object)
        added[f"{baseline}_breakage"] = pd.Series(breakages, frame.index, dtype=object)
    return frame.assign(**added)


def count_changes(rows: pd.DataFrame) -> dict[str, Any]:
    """`repairs`, `breakages` and `unchanged`, each by baseline and kind of item.

    Counts are of rows, so with several seeds an item counts once for each. They are None where no row has
    both the baseline and `constrained`.
    """
    counts: dict[str, Any] = {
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


def examples(rows: pd.DataFrame, each: int = 2) -> list[dict[str, Any]]:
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


def _repair_class(refused: bool, reading: str) -> str:
    if refused:
        return "refused"
    return reading if reading in ("unreadable", "multiple") else "changed"


def _breakage_class(reading: str, kind: str) -> str:
    if reading == "abstain":
        return "false_abstention"
    if reading == "tool":
        return "false_call" if kind == "abstain" else "wrong_tool"
    return "unreadable"  # no enum allows it, but a budget can cut a name short


def _tally(classes: Any, names: tuple[str, ...]) -> dict[str, int]:
    seen = Counter(classes)
    return {"total": sum(seen[name] for name in names), **{name: seen[name] for name in names}}
