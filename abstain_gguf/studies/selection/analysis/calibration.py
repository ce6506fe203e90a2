"""Calibrating one cell: the threshold, and how the procedure does on clusters that it has not seen."""

import math
from dataclasses import replace
from itertools import repeat
from typing import NotRequired, TypedDict

import numpy as np
import pandas as pd

from abstain_gguf.core import Decision, Tool
from abstain_gguf.deciders import probabilities_key
from abstain_gguf.stats.bound import (
    CONFIDENCE,
    Flags,
    Scores,
    choose_threshold,
    clusters_needed,
    held_out_thresholds,
)
from abstain_gguf.stats.clustering import Codes, cluster_codes
from abstain_gguf.stats.resampling import Estimate, paired_delta, rate
from abstain_gguf.stats.roc import gains_at
from abstain_gguf.studies.frame import has, seeds_of
from abstain_gguf.studies.selection.rows import shared_lists

HARDLY = 20.0  # percent of the requests that have a tool
NEGATIVES = ("out_of_scope", "twins")  # the two kinds of abstain item, which are bounded apart

type _Outcomes = dict[str, tuple[Flags, Flags]]  # where each happens, and the items that it is a share of


class Evidence(TypedDict):
    units: int
    units_needed: int


class Calibration(Evidence):
    """Its own `units` are those of the kind that has fewest to spare. The last keys need a threshold."""

    max_false_calls: float
    confidence: float
    unit: str
    only_these_lists: int
    kinds: dict[str, Evidence]
    abstain_items: int
    call_items: int
    threshold: float | None
    held_out: NotRequired[dict[str, Estimate]]
    enum: NotRequired[dict[str, Estimate] | None]
    change: NotRequired[dict[str, Estimate] | None]
    hardly_calls: NotRequired[bool]
    right_calls_in_hindsight: NotRequired[float]


def calibrate_cell(rows: pd.DataFrame, bound: float, confidence: float = CONFIDENCE) -> Calibration:
    return Calibrator(rows).at(bound, confidence)


class Calibrator:
    """A cell with usable label probabilities, to be calibrated at any bound.

    The threshold is chosen on every item, since a bound from half of them would cost many right calls.
    The results are cross-validated instead: each item is judged by a threshold chosen without its cluster.
    """

    def __init__(self, rows: pd.DataFrame) -> None:
        self._rows, (self._unit, units) = rows, _units(rows)
        groupings = [units] if self._unit == "request" else [units, rows["tool_list"]]
        self._clusters = np.column_stack([cluster_codes(each) for each in groupings])
        best = decisions(rows, math.inf)
        self._named = np.array([each.tool is not None for each in best], bool)
        self.scores, self._lists = _scores(rows, best, self._clusters[:, 0]), shared_lists(rows)

    def at(self, bound: float, confidence: float = CONFIDENCE) -> Calibration:
        """With too few items, `threshold` is None."""
        rows, unit, scores = self._rows, self._unit, self.scores
        if self._lists and unit != "request":
            # Lists are the units where there are enough. Otherwise the bound is for these lists alone.
            by_list = replace(scores, cluster=self._clusters[:, 1])
            enough = all(
                it["units"] >= it["units_needed"] for it in _kinds(by_list, bound, confidence).values()
            )
            if enough and np.count_nonzero(by_list.sizes()) < np.count_nonzero(scores.sizes()):
                unit, scores = "tool list", by_list
        kinds = _kinds(scores, bound, confidence)
        if unit == "request" or not kinds:  # twins are no stand-in for what a fixed list's users will ask
            needed = clusters_needed(np.zeros(0, np.intp), bound, confidence)
            kinds.setdefault(NEGATIVES[0], {"units": 0, "units_needed": needed})
        shortest = min(kinds.values(), key=lambda kind: kind["units"] - kind["units_needed"])
        found: Calibration = {
            "max_false_calls": bound,
            "confidence": CONFIDENCE,
            "unit": unit,
            "only_these_lists": self._lists if unit == "cluster" else 0,
            "units": shortest["units"],
            "units_needed": shortest["units_needed"],
            "kinds": kinds,
            "abstain_items": len(set(rows["id"].to_numpy()[scores.negative])),
            "call_items": len(set(rows["id"].to_numpy()[~scores.negative])),
            "threshold": None,
        }
        if found["units"] < found["units_needed"] or not found["call_items"]:
            return found

        called = self._named & (scores.score < held_out_thresholds(scores, bound, confidence))
        held_out = _outcomes(scores, called, called & scores.useful)
        enum = (
            _outcomes(scores, *condition_calls(rows, "constrained"))
            if has(rows, "constrained_kind")
            else None
        )
        clusters, seeds = self._clusters, seeds_of(rows)

        def rates(outcomes: _Outcomes) -> dict[str, Estimate]:
            return {
                name: rate(hits[among], clusters[among], seeds) for name, (hits, among) in outcomes.items()
            }

        def changes(before: _Outcomes) -> dict[str, Estimate]:
            return {
                name: paired_delta((hits.astype(float) - before[name][0])[among], clusters[among], seeds)
                for name, (hits, among) in held_out.items()
            }

        found["threshold"] = choose_threshold(scores, bound, confidence)
        found["held_out"] = rates(held_out)
        found["enum"], found["change"] = (rates(enum), changes(enum)) if enum else (None, None)
        found["hardly_calls"] = bool(100 * called[~scores.negative].mean() < HARDLY)
        found["right_calls_in_hindsight"] = gains_at(scores, bound)
        return found


def scored_by(rows: pd.DataFrame, decider: str) -> pd.DataFrame:
    """The rows with that decider's probabilities as their `label_probs`."""
    return rows.assign(label_probs=rows[probabilities_key(decider)])


def unusable(rows: pd.DataFrame) -> str | None:
    """Why a cell's label probabilities cannot be analysed, if they cannot."""
    columns = (rows[key].tolist() for key in ("id", "label_probs", "abstain_word", "tools"))
    for name, labels, word, tools in zip(*columns, strict=True):
        if not isinstance(labels, dict):
            return f'item {name!r} has no "label_probs", though other items do'
        if word not in labels:
            return f'the "label_probs" of item {name!r} leave out {word!r}'
        if strangers := labels.keys() - {word, *tools}:
            return f'the "label_probs" of item {name!r} hold {min(strangers)!r}, which is not in its "tools"'
    if all(len(set(labels.values())) == 1 for labels in rows["label_probs"]):
        return "every label of every item has the same probability, so the scoring that made them failed"
    return None


def decisions(rows: pd.DataFrame, threshold: float | None) -> list[Decision]:
    """What the router would do with each usable row."""
    return list(
        map(Decision.of, rows["label_probs"].tolist(), rows["abstain_word"].tolist(), repeat(threshold))
    )


def label_scores(rows: pd.DataFrame, clusters: Codes) -> Scores:
    """What a threshold acts on. Rows of one cluster count as one observation."""
    return _scores(rows, decisions(rows, math.inf), clusters)


def _scores(rows: pd.DataFrame, best: list[Decision], clusters: Codes) -> Scores:
    right = [
        each.tool is not None and (each.tool == gold or each.tool in accept)
        for each, gold, accept in zip(best, rows["gold"].tolist(), rows["accept"].tolist(), strict=True)
    ]
    abstain = (rows["kind"] == "abstain").to_numpy()
    twins = rows["pair"].isin(set(rows["pair"][~abstain])).to_numpy().astype(np.intp)
    p_none = np.clip([each.p_none for each in best], 0.0, 1.0)
    return Scores(p_none, clusters, abstain, np.array(right) & ~abstain, twins)


def fixed_tools(rows: pd.DataFrame) -> tuple[Tool, ...] | None:
    """The list that every call item shows, if the abstain items show it too, less any withheld tools."""
    described = has(rows, "descriptions")
    descriptions = rows["descriptions"] if described else [[""] * len(names) for names in rows["tools"]]
    shown: dict[str, set[tuple[tuple[str, str], ...]]] = {"call": set(), "abstain": set()}
    lists = {
        (kind, id(a), id(b)): (a, b)
        for kind, a, b in zip(rows["kind"], rows["tools"], descriptions, strict=True)
    }
    for (kind, *_), (names, about) in lists.items():  # many rows share one long list
        shown[kind].add(tuple(zip(names, about, strict=True)))
        if len(shown["call"]) > 1:
            break
    if len(shown["call"]) != 1:
        return None
    (whole,) = shown["call"]
    for part in shown["abstain"]:
        if tuple(filter(set(part).__contains__, whole)) != part:
            return None
    return tuple(Tool(*tool) for tool in whole)


def condition_calls(rows: pd.DataFrame, condition: str) -> tuple[Flags, Flags]:
    """Which rows name a tool under a condition, and which name the right one."""
    called = rows[f"{condition}_kind"].isin(["tool", "multiple"]).to_numpy()
    return called, called & (rows[f"{condition}_correct"] == 1).to_numpy()


def _units(rows: pd.DataFrame) -> tuple[str, pd.Series]:
    """What counts as one independent observation: its name, and a key for each row."""
    names = [tool.name for tool in fixed_tools(rows) or ()]
    # A router with a fixed list meets only these tools again, so they are no sample; their requests are.
    own = rows["cluster"].isin(names)
    if not own.any():
        return "cluster", rows["cluster"]
    # In a run, a request that was pasted twice has two ids and is still one observation.
    requests = rows["request"] if has(rows, "cell") and has(rows, "request") else rows["pair"]
    alone = own | (rows["cluster"] == rows["pair"])
    return "request", ("request " + requests).where(alone, "cluster " + rows["cluster"])


def _outcomes(scores: Scores, called: Flags, right: Flags) -> _Outcomes:
    kinds = {NEGATIVES[group]: scores.negative & (scores.group == group) for group in scores.negatives()}
    return {
        "false_calls": (called, scores.negative),
        "right_calls": (right, ~scores.negative),
        "wrong_tool": (called & ~right, ~scores.negative),
    } | {f"false_calls_{kind}": (called, among) for kind, among in kinds.items()}


def _kinds(scores: Scores, bound: float, confidence: float) -> dict[str, Evidence]:
    sizes = {NEGATIVES[group]: each.sizes() for group, each in scores.negatives().items()}
    return {
        kind: {"units": int(np.count_nonzero(each)), "units_needed": clusters_needed(each, bound, confidence)}
        for kind, each in sizes.items()
    }
