"""Which decider to calibrate, and whether the result is worth shipping."""

from collections.abc import Mapping, Sequence
from typing import Literal

import pandas as pd

from abstain_gguf.deciders import probabilities_key
from abstain_gguf.stats.bound import CONFIDENCE
from abstain_gguf.studies.selection.analysis.calibration import Calibration, Calibrator, scored_by

PREFERRED = ("checked", "ranked", "embedded")  # where the items are too few to choose by


def deciders_of(rows: pd.DataFrame, wanted: Sequence[str] = PREFERRED) -> list[str]:
    """Those whose label probabilities a cell has."""
    keys = {name: probabilities_key(name) for name in wanted}
    return [name for name, key in keys.items() if key in rows and rows[key].notna().any()]


def best_of(
    rows: pd.DataFrame, deciders: Sequence[str], bound: float
) -> tuple[str, Calibration, dict[str, float]]:
    """The decider with the most held-out right calls, its calibration, and each one's right calls."""
    return best_at(calibrators(rows, deciders), bound)


def calibrators(rows: pd.DataFrame, deciders: Sequence[str]) -> dict[str, Calibrator]:
    return {name: Calibrator(scored_by(rows, name)) for name in deciders}


def best_at(deciders: Mapping[str, Calibrator], bound: float) -> tuple[str, Calibration, dict[str, float]]:
    """They share the risk, so that the bound holds for all at once, and so for whichever is chosen."""
    confidence, first = 1 - (1 - CONFIDENCE) / len(deciders), next(iter(deciders))
    found = {name: each.at(bound, confidence) for name, each in deciders.items()}
    if found[first]["threshold"] is None:
        return best_at({first: deciders[first]}, bound) if len(deciders) > 1 else (first, found[first], {})
    right = {name: each["held_out"]["right_calls"]["percent"] or 0.0 for name, each in found.items()}
    best = max(reversed(right), key=right.__getitem__)  # a tie goes to the cheaper
    return best, found[best], right


def fault_of(found: Calibration) -> Literal["hardly_calls", "worse_than_enum"] | None:
    """The enum wins with more right calls and no more false ones, or clearly more within the bound."""
    if found["hardly_calls"]:
        return "hardly_calls"
    if (enum := found["enum"]) and (change := found["change"]):
        kinds = [f"false_calls_{kind}" for kind in found["kinds"]]
        fewer = all((change[kind]["points"] or 0) >= 0 for kind in kinds)
        within = all((enum[kind]["percent"] or 0) <= 100 * found["max_false_calls"] for kind in kinds)
        gain = change["right_calls"]
        if (fewer and (gain["points"] or 0) < 0) or (within and (gain["high"] or 0) < 0):
            return "worse_than_enum"
    return None
