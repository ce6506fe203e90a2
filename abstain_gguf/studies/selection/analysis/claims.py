"""The paper's claims, each held against these runs."""

from collections.abc import Sequence
from typing import Any

from abstain_gguf.core import Json
from abstain_gguf.stats.resampling import ALPHA, Estimate, direction

PAPER_KNOT = 0.48
_PAPER_MODELS = ("qwen3-0.6b", "qwen3-1.7b", "qwen3-4b")
_PAPER_SUITE = "metatool"
_PAPER_LANGS = ("en", "ko")
_PAPER_ABSTAIN_ITEMS = 1200
# A wide interval around zero refutes nothing. To count as "no effect", one must exclude these sizes.
_SMALL_DELTA = 5
_SMALL_LANGUAGE_GAP = 10
_SMALL_LOG_ODDS = 0.25
_FEW_REFUSED = 5  # percent of the repairs
_WIDE_KNOT = 0.4

type Outcome = tuple[str, Json | None]  # the verdict, and our figures
_UNTESTED: Outcome = ("not_tested", None)


def claims(report: Json) -> Json:
    """A verdict for each claim, from the pooled cells, and the ways in which they are not the paper's."""
    cells = [cell for cell in report["cells"] if cell["name"] in report["pool"]["cells"]]
    korean = next((test for test in report["language"]["tests"] if test["lang"] == "ko"), None)
    outcomes = {
        "abstain_total_negative": _total(cells, "abstain", -1, every=False),
        "opposite_signs": _opposite_signs(cells),
        "form_not_judgement": _form(report),
        "call_total_positive": _total(cells, "call", 1, every=True),
        "breakpoint": _breakpoint(report["breakpoint"]),
        "no_language_gap": _language_gap(korean["within_items"]) if korean else _UNTESTED,
        "language_coefficient": _language_coefficient(korean["regression"]) if korean else _UNTESTED,
        "gold_first": _gold_first(cells),
    }
    paper = {"model": _PAPER_MODELS, "suite": (_PAPER_SUITE,), "lang": _PAPER_LANGS}
    return {
        "not_the_papers": {
            key: sorted({cell[key] for cell in cells} - set(own)) for key, own in paper.items()
        },
        "table": [
            {"claim": key, "verdict": verdict, "ours": ours} for key, (verdict, ours) in outcomes.items()
        ],
    }


def _verdict(agrees: bool, disagrees: bool) -> str:
    return "disagrees" if disagrees else "agrees" if agrees else "too_few_items"


def _is_small(delta: Estimate, sign: int) -> bool:
    """Whether the interval rules out a sizeable effect in the direction of `sign`."""
    if delta["low"] is None or direction(delta) == sign:
        return False
    return bool(max(sign * delta["low"], sign * (delta["high"] or 0)) < _SMALL_DELTA)


def _total(cells: Sequence[Json], kind: str, sign: int, every: bool) -> Outcome:
    totals = [total for cell in cells if (total := cell[kind]["delta"]["total"])["points"] is not None]
    if not totals:
        return _UNTESTED
    directions = [direction(total, corrected=True) for total in totals]
    points = [total["points"] for total in totals]
    agrees = (all if every else any)(each == sign for each in directions)
    disagrees = -sign in directions or all(_is_small(total, sign) for total in totals)
    bounded = [total for total in totals if total["low"] is not None]
    ours = {
        "cells": len(totals),
        "below": sum(total["high"] < 0 for total in bounded),
        "above": sum(total["low"] > 0 for total in bounded),
        "below_corrected": directions.count(-1),
        "above_corrected": directions.count(1),
        "worst": min(points),
    }
    return _verdict(agrees, disagrees), ours


def _opposite_signs(cells: Sequence[Json]) -> Outcome:
    deltas = {cell["name"]: cell["abstain"]["delta"] for cell in cells}
    deltas = {
        name: parts for name, parts in deltas.items() if all(d["points"] is not None for d in parts.values())
    }
    if not deltas:
        return _UNTESTED
    shown = {
        name
        for name, each in deltas.items()
        if tuple(direction(each[part], corrected=True) for part in ("length", "mask")) == (-1, 1)
    }
    absent = all(_is_small(each["length"], -1) or _is_small(each["mask"], 1) for each in deltas.values())
    name = max(
        deltas,
        key=lambda at: (at in shown, min(-deltas[at]["length"]["points"], deltas[at]["mask"]["points"])),
    )
    return _verdict(bool(shown), absent), {
        "cell": name,
        **{key: each["points"] for key, each in deltas[name].items()},
    }


def _form(report: Json) -> Outcome:
    counts, share = report["repairs"]["short"]["abstain"], report["unreadable_share"]
    if counts["total"] is None:
        return _UNTESTED
    known = share["low"] is not None
    # The paper found none that was already right in another form, where only the scorer gains.
    refused = report["refused_share"]
    agrees = known and share["low"] > 50 and refused["high"] < _FEW_REFUSED
    return _verdict(agrees, known and (share["high"] < 50 or refused["low"] > _FEW_REFUSED)), counts


def _breakpoint(curve: Json) -> Outcome:
    if not curve["n"]:
        return _UNTESTED
    ours = {key: curve[key] for key in ("verdict", "knot", "low", "high")}
    if curve["knot"] is None:
        return _verdict(False, curve["verdict"] == "none" and curve["n"] >= _PAPER_ABSTAIN_ITEMS), ours
    below, above = (curve["fit"][arm]["points"] for arm in ("below", "above"))
    like_it = above > abs(below) and curve["low"] <= PAPER_KNOT <= curve["high"]
    sharp = curve["verdict"] == "breakpoint" and curve["high"] - curve["low"] <= _WIDE_KNOT
    return _verdict(sharp, not like_it), ours


def _language_gap(gap: Any) -> Outcome:
    narrow = gap["low"] is not None and max(-gap["low"], gap["high"]) < _SMALL_LANGUAGE_GAP
    return _verdict(narrow, direction(gap) != 0), {key: gap[key] for key in ("points", "low", "high")}


def _language_coefficient(regression: Json) -> Outcome:
    term = regression["language"]
    if term is None:
        return "too_few_items", None
    apart = term["p"] <= ALPHA
    return _verdict(apart, not apart and max(-term["low"], term["high"]) < _SMALL_LOG_ODDS), term


def _gold_first(cells: Sequence[Json]) -> Outcome:
    places = [place for cell in cells if cell["suite"] == _PAPER_SUITE for place in cell["positions"]]
    if not places:
        return _UNTESTED
    share = (
        100 * sum(place["n"] for place in places if place["to"] == 1) / sum(place["n"] for place in places)
    )
    return ("agrees" if share == 100 else "not_tested"), {"percent": share}
