"""Where a cell's errors gather: by tool, by pair of tools, and by the gold tool's place in the list."""

import math
from collections import Counter, defaultdict
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from abstain_gguf.core import Json
from abstain_gguf.studies.selection.rows import conditions_of

_POSITION_GROUPS = 10


def false_calls(rows: pd.DataFrame) -> list[Json]:
    """Each tool that was called where none fits: how often it was `offered` there, and its `calls`.

    `in_place_of` is the tool that those requests most often needed, where one was withheld.
    """
    abstain = rows["kind"].to_numpy() == "abstain"
    offered = Counter(chain.from_iterable(rows["tools"].to_numpy()[abstain]))
    calls = {name: Counter(rows[f"{name}_tool"].to_numpy()[abstain]) for name in conditions_of(rows)}
    pairs = rows["pair"].to_numpy()
    needs = dict(zip(pairs[~abstain], rows["gold"].to_numpy()[~abstain], strict=True))
    replaced: dict[str | None, Counter[str | None]] = defaultdict(Counter)
    for name in calls:
        drawn = Counter(
            zip(rows[f"{name}_tool"].to_numpy()[abstain], map(needs.get, pairs[abstain]), strict=True)
        )
        for (tool, needed), times in drawn.items():
            replaced[tool][needed] += times
    found = [
        {"tool": tool, "offered": times, "calls": {name: seen[tool] for name, seen in calls.items()}}
        | {"in_place_of": replaced[tool].most_common(1)[0][0]}
        for tool, times in sorted(offered.items())
        if any(seen[tool] for seen in calls.values())
    ]
    return sorted(found, key=lambda each: _commonest_first(each["calls"]))


def confusion(rows: pd.DataFrame) -> list[Json]:
    """How often each gold answer drew each wrong one, by condition. Gold is None where no tool fits."""
    ran, golds = conditions_of(rows), rows["gold"].to_numpy()
    counts: dict[tuple[Any, ...], dict[str, int]] = defaultdict(lambda: dict.fromkeys(ran, 0))
    for name in ran:
        wrong = rows[f"{name}_correct"].to_numpy() == 0
        readings, named = (rows[f"{name}_{part}"].to_numpy()[wrong] for part in ("kind", "tool"))
        for key in zip(golds[wrong], readings, named, strict=True):
            counts[key][name] += 1
    items = Counter(golds)
    found = [
        {"gold": gold, "items": items[gold], "reading": reading, "tool": tool, "count": count}
        for (gold, reading, tool), count in counts.items()
    ]
    return sorted(found, key=lambda each: _commonest_first(each["count"]))


def by_position(rows: pd.DataFrame) -> list[Json]:
    """Accuracy on call items by the place of the first right tool, counted from 1. Long lists are grouped."""
    call = rows["kind"].to_numpy() == "call"
    items = zip(*(rows[key].to_numpy()[call] for key in ("tools", "gold", "accept")), strict=True)
    places = np.array(
        [min(tools.index(name) for name in (gold, *accept) if name in tools) for tools, gold, accept in items]
    )
    if len(places) == 0:
        return []
    width = math.ceil((places.max() + 1) / _POSITION_GROUPS)
    groups = places // width
    correct = {name: rows[f"{name}_correct"].to_numpy()[call] for name in conditions_of(rows)}
    return [
        {
            "from": group * width + 1,
            "to": min((group + 1) * width, int(places.max()) + 1),
            "n": int((groups == group).sum()),
            "accuracy": {name: 100 * float(right[groups == group].mean()) for name, right in correct.items()},
        }
        for group in np.unique(groups).tolist()
    ]


def _commonest_first(counts: dict[str, int]) -> tuple[int, int]:
    return -counts.get("constrained", 0), -sum(counts.values())
