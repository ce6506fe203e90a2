"""What to ship for one cell: a calibrated router, a condition as it stands, or nothing."""

from typing import Any

import numpy as np
import pandas as pd

from abstain_gguf.core import Json
from abstain_gguf.stats.resampling import direction, paired_deltas, rates
from abstain_gguf.stats.roc import gains_at
from abstain_gguf.studies.frame import seeds_of
from abstain_gguf.studies.selection.analysis.calibration import HARDLY, condition_calls, scored_by, unusable
from abstain_gguf.studies.selection.analysis.choosing import best_at, calibrators, deciders_of, fault_of
from abstain_gguf.studies.selection.rows import KINDS, clusters_of

BOUNDS = (0.05, 0.1)  # tried in this order
TODAY = ("constrained", "native", "free")  # what a user has without this tool
USABLE = 25.0  # points by which right calls must exceed false calls, where nothing bounds those


def balance(way: Json) -> float:
    """Right calls less false calls, in points. No fixed answer scores above zero."""
    return float(way["right_calls"]["percent"] - way["false_calls"]["percent"])


def recommend(cell: Json, rows: pd.DataFrame) -> Json:
    """`ship` is a key of `ways`, or None. `router` says what `calibrate` would make of these rows."""
    if not all(cell[kind]["n"] for kind in KINDS):
        return {"ship": None, "reason": "one_kind", "ways": {}, "router": None}
    abstain = rows["kind"].to_numpy() == "abstain"
    names = [name for name in cell["conditions"] if name != "short" or cell["conditions"] == [name]]
    called = {name: condition_calls(rows, name)[0][abstain] for name in names}
    false_calls = rates(called, clusters_of(rows)[abstain], seeds_of(rows))
    ways = {
        name: {"false_calls": false_calls[name], "right_calls": cell["call"]["interval"][name]}
        for name in names
    }
    if (words := cell["rules"]["word_overlap"])["call"] is not None:
        shares = {"false_calls": 100 - words["abstain"], "right_calls": words["call"]}
        ways["words"] = {key: {"percent": it, "low": None, "high": None} for key, it in shares.items()}
    router = _router(rows, ways.get("words"))
    if router and "held_out" in router["calibration"]:
        ways["router"] = {
            key: router["calibration"]["held_out"][key] for key in ("false_calls", "right_calls")
        }

    sound = [name for name in names if name not in cell["collapsed"] and balance(ways[name]) >= USABLE]
    if cell["items"] < (cell["planned"] or 0):
        ship, reason = None, "unfinished"
    elif router and not router["fault"]:
        kept = [name for name in TODAY if name in sound and _needs_no_router(ways, name, router)]
        ship, reason = (
            (max(kept, key=lambda it: balance(ways[it])), "enough") if kept else ("router", "bounded")
        )
    else:
        ship, reason = _unbounded(rows, ways, sound)
        if ship and (ways[ship]["right_calls"]["low"] or 0) <= (ways[ship]["false_calls"]["high"] or 100):
            reason = "unsure"
    return {"ship": ship, "reason": reason, "ways": ways, "router": router}


def _router(rows: pd.DataFrame, words: Json | None) -> Json | None:
    """The tightest bound that gives a router worth shipping, or else the tightest with enough items."""
    deciders = deciders_of(rows)
    if not deciders or rows["settings"].iloc[0].get("thinking"):
        return None
    if any(unusable(scored_by(rows, name)) for name in deciders):
        return None
    tried: list[Json] = []
    each_decider = calibrators(rows, deciders)
    for bound in BOUNDS:
        reach = max(gains_at(each.scores, bound) for each in each_decider.values())
        if reach < HARDLY and any(each["fault"] != "too_few" for each in tried):
            break  # not even in hindsight would a looser bound help
        decider, found, rivals = best_at(each_decider, bound)
        tried.append(
            {"decider": decider, "fault": _fault(found, words), "rivals": rivals, "calibration": found}
        )
        if not tried[-1]["fault"]:
            return tried[-1]
    return next((each for each in tried if each["fault"] != "too_few"), tried[-1])


def _fault(found: Any, words: Json | None) -> str | None:
    """What `calibrate` refuses, and two things that it lets pass."""
    if found["threshold"] is None:
        return "too_few"
    if fault := fault_of(found):
        return fault
    ours = found["held_out"]
    if ours["wrong_tool"]["percent"] > ours["right_calls"]["percent"]:
        return "wrong_tools"
    return "loses_to_words" if words and balance(words) > balance(ours) else None


def _needs_no_router(ways: Json, name: str, router: Json) -> bool:
    """It is no worse on either count, or is within the bound already and not clearly worse on right calls."""
    (false, right), (our_false, our_right) = ways[name].values(), ways["router"].values()
    if false["percent"] <= our_false["percent"] and right["percent"] > our_right["percent"]:
        return True
    within = (false["high"] or 100) <= 100 * router["calibration"]["max_false_calls"]
    return bool(within and right["percent"] >= (our_right["low"] or 0))


def _unbounded(rows: pd.DataFrame, ways: Json, sound: list[str]) -> tuple[str | None, str]:
    """The best condition, but what the user has today stays unless another is clearly better."""
    if not sound:
        return None, "unfit"
    best = max(sound, key=lambda name: balance(ways[name]))
    words = balance(ways["words"]) if "words" in ways else -np.inf
    if words > balance(ways[best]):
        return None, "loses_to_words"
    today = next((name for name in TODAY if name in sound and balance(ways[name]) >= words), best)
    if today == best:
        return best, "best"
    abstain = rows["kind"].to_numpy() == "abstain"
    (called, right), (called_today, right_today) = (condition_calls(rows, name) for name in (best, today))
    gains = np.where(abstain, 1.0 * called_today - called, 1.0 * right - right_today)
    gain = paired_deltas({"": gains}, clusters_of(rows), seeds_of(rows))[""]
    return (best, "best") if direction(gain) > 0 else (today, "none_clearly_better")
