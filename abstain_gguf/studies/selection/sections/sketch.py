"""The penalty against masked mass, drawn in characters."""

import numpy as np

from abstain_gguf.core import Json
from abstain_gguf.report.numbers import signed
from abstain_gguf.studies.selection.analysis.breakpoint import BINS

_MARGIN = 7
_MAX_ROWS = 9
_ROW_HEIGHTS = (1, 2, 5, 10, 20, 25, 50)  # in points


def penalty_sketch(curve: Json, width: int) -> str:
    """Each bin's mean as a dot over its count, with the fit dotted behind and a mark at the knot."""
    step = max(2, min(9, (width - _MARGIN - 3) // BINS))
    columns, edges = step * BINS, curve["edges"]
    start, span = edges[0], edges[-1] - edges[0]

    def column_of(mass: float) -> int:
        return min(columns - 1, int((mass - start) / span * columns))

    marks: list[tuple[int, float, str]] = []
    if curve["fit"]:
        masses, points = curve["lines"]["mass"], curve["lines"]["fit"]
        across = np.arange(column_of(masses[0]), column_of(masses[-1]) + 1)
        fitted = np.interp(start + span * (across + 0.5) / columns, masses, points).clip(-100, 100)
        marks += [(int(at), float(value), "·") for at, value in zip(across, fitted, strict=True)]
    marks += [(column_of(each["mass"]), each["points"], "●") for each in curve["bins"]]

    values = [0, *(value for _, value, _ in marks)]
    height = next(h for h in _ROW_HEIGHTS if round(max(values) / h) - round(min(values) / h) < _MAX_ROWS)
    levels = range(round(max(values) / height), round(min(values) / height) - 1, -1)
    grid = {level: [" "] * columns for level in levels}
    for at, value, mark in marks:
        grid[round(value / height)][at] = mark

    axis = ["┴" if at % step == 0 else "─" for at in range(columns)]
    if curve["knot"] is not None:
        axis[column_of(curve["knot"])] = "▲"
    counts = {edges.index(each["from"]): each["n"] for each in curve["bins"]}
    ticks = "".join(f"{edge:<{2 * step}g}" for edge in edges[::2])
    lines = [f"{signed(level * height, 0):>{_MARGIN - 2}} ┤{''.join(row)}" for level, row in grid.items()]
    lines += [
        f"{'└':>{_MARGIN}}{''.join(axis)}┘",
        f"{'mass':>{_MARGIN - 2}} {ticks}",
        f"{'n':>{_MARGIN - 2}}  {''.join(f'{counts.get(at, 0):^{step}}' for at in range(BINS))}",
    ]
    key = [
        "● mean of a bin",
        *(["· fit"] if curve["fit"] else []),
        *(["▲ knot"] if curve["knot"] is not None else []),
    ]
    return "\n".join(line.rstrip() for line in (*lines, " " * _MARGIN + "   ".join(key)))
