"""The charts of the selection study. Each function draws on a matplotlib figure that it is given."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from abstain_gguf.core import Json
from abstain_gguf.report.document import listed
from abstain_gguf.report.numbers import number, signed
from abstain_gguf.report.text import printable
from abstain_gguf.studies.selection.analysis.repairs import REPAIRS
from abstain_gguf.studies.selection.rows import KINDS

PANELS_ACROSS = 3
MAX_PANELS = 24
_TITLE_WIDTH = 26
# Okabe and Ito's colours, which stay apart under colour blindness.
_BLUE, _ORANGE, _GREEN, _RED, _PINK, _SKY = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9"
_INK, _GREY = "#333333", "#b8bec4"
_DELTAS = {"length": (_ORANGE, "s"), "mask": (_BLUE, "^"), "total": (_INK, "o")}
_REPAIR_COLOURS = dict(zip(REPAIRS, (_PINK, _BLUE, _SKY, _GREEN), strict=True))
_TITLES = {"abstain": "Abstain items: no tool fits", "call": "Call items: a tool fits"}


def about(cells: Sequence[Json]) -> str:
    """What a chart of these cells is of."""
    models, suites, langs = (
        listed([*dict.fromkeys(it[key] for it in cells)]) for key in ("model", "suite", "lang")
    )
    return f"Model: {models}. Suite: {suites}. Language: {langs}."


def decomposition(cells: Sequence[Json], figure: Figure) -> None:
    """Length, mask and total as bars, with a panel for each cell."""
    for axes, cell in zip(_panels(figure, len(cells)), cells, strict=True):
        for offset, kind in zip((0, 3.7), KINDS, strict=True):
            for at, (name, (colour, _)) in enumerate(_DELTAS.items()):
                delta = cell[kind]["delta"][name]
                if delta["points"] is None:
                    continue
                axes.bar(offset + at, delta["points"], color=colour, alpha=0.8, label=name)
                _whisker(axes, offset + at, delta, color="black", linewidth=0.9)
                down = delta["points"] < 0
                end = delta["points"] if delta["low"] is None else delta["low" if down else "high"]
                _label(axes, signed(delta["points"]), offset + at, end, -9 if down else 3)
        axes.axhline(0, color=_INK, linewidth=0.7)
        axes.set(title=_wrapped(cell["name"], _TITLE_WIDTH), xlim=(-0.8, 6.5))
        axes.set_xticks((1, 4.7), [f"{kind} items" for kind in KINDS])
        axes.tick_params(axis="x", length=0)
        axes.margins(y=0.14)
        axes.use_sticky_edges = False
    figure.supylabel("change in accuracy, points", fontsize=9)
    _legend(figure)


def forest(cells: Sequence[Json], figure: Figure) -> None:
    """Every cell's deltas with their intervals, on one scale."""
    panels = figure.subplots(1, 2, sharex=True, sharey=True)
    for axes, kind in zip(panels, KINDS, strict=True):
        axes.axvline(0, color=_GREY, linewidth=1)
        for shift, (name, (colour, marker)) in zip((-0.24, 0, 0.24), _DELTAS.items(), strict=True):
            deltas = {at + shift: cell[kind]["delta"][name] for at, cell in enumerate(cells)}
            points, lows, highs = (
                np.array([d[key] for d in deltas.values()], float) for key in ("points", "low", "high")
            )
            axes.hlines(list(deltas), lows, highs, color=colour, linewidth=1.3)
            axes.plot(points, list(deltas), marker, color=colour, markersize=4.5, label=name)
        for at in range(0, len(cells), 2):
            axes.axhspan(at - 0.5, at + 0.5, color="#f3f5f7", zorder=0)
        axes.set(title=_TITLES[kind], xlabel="change in accuracy, points", ylim=(len(cells) - 0.5, -0.5))
        axes.tick_params(axis="y", length=0)
    panels[0].set_yticks(range(len(cells)), [_wrapped(cell["name"], 30) for cell in cells])
    _legend(figure)


def repair_flow(report: Json, baseline: str, figure: Figure) -> None:
    """Ribbons from what the baseline wrote to whether the enum was right."""
    for axes, kind in zip(figure.subplots(1, 2), KINDS, strict=True):
        repairs, same = report["repairs"][baseline][kind], report["unchanged"][baseline][kind]
        flows = [
            ("right", "right", same["right"], _GREY),
            ("right", "wrong", report["breakages"][baseline][kind]["total"], _RED),
            *((name, "right", repairs[name], colour) for name, colour in _REPAIR_COLOURS.items()),
            ("wrong in both", "wrong", same["wrong"], _GREY),
        ]
        _ribbons(axes, [flow for flow in flows if flow[2]])
        axes.set(title=_TITLES[kind], xlim=(-0.75, 1.5), yticks=[])
        axes.set_xticks((0, 1), (baseline, "constrained"))
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        axes.invert_yaxis()


def penalties(curves: Mapping[str, Json], figure: Figure) -> None:
    """The binned penalty against masked mass with its fits, with a panel for each curve."""
    for axes, (name, curve) in zip(_panels(figure, len(curves)), curves.items(), strict=True):
        axes.axhline(0, color=_GREY, linewidth=0.8)
        if curve["fit"]:
            _fits(axes, curve)
        for each in curve["bins"]:
            _whisker(axes, each["mass"], each, color=_INK, linewidth=0.9)
            mass, points, label = each["mass"], each["points"], "mean of a bin, with its count"
            axes.plot(mass, points, "o", color=_INK, markersize=4, label=label)
            _label(axes, f"{each['n']:,}", mass, points if each["high"] is None else each["high"], 3)
        start, end = curve["edges"][0], curve["edges"][-1]
        title, margin = _wrapped(name, _TITLE_WIDTH if len(curves) > 1 else 80), 0.03 * (end - start)
        axes.set(title=title, xlim=(start - margin, end + margin))
        axes.margins(y=0.1)
    figure.supylabel("penalty, points", fontsize=9)
    figure.supxlabel("masked mass at the first token", fontsize=9)
    _legend(figure)


def _fits(axes: Axes, curve: Json) -> None:
    first, last = curve["range"]
    lines = curve["lines"]
    if curve["knot"] is None:
        axes.plot(lines["mass"], lines["fit"], color=_SKY, label="fit with no bend")
        return
    axes.axvspan(
        curve["low"], curve["high"], color=_BLUE, alpha=0.1, linewidth=0, label="95% interval of the knot"
    )
    axes.plot(lines["mass"], lines["fit"], color=_BLUE, linewidth=1.8, label="hinge")
    if "smooth" in lines:
        axes.plot(lines["mass"], lines["smooth"], "--", color=_ORANGE, label="logistic curve")
    if levels := curve["step_levels"]:
        heights = levels["below"], levels["above"], levels["above"]
        axes.step((first, curve["step"], last), heights, ":", where="post", color=_GREEN, label="best step")
    place, knot = axes.get_xaxis_transform(), curve["knot"]
    axes.text(knot, 0.98, f"knot {number(knot, 2)}", transform=place, ha="center", va="top", color=_BLUE)


def _ribbons(axes: Axes, flows: Sequence[tuple[str, str, int, str]]) -> None:
    gap = 0.07 * sum(flow[2] for flow in flows)  # room for the label of a node that is a thin line
    tops: list[dict[str, float]] = [{}, {}]
    for side in (0, 1):
        top = 0.0
        nodes = list(dict.fromkeys(flow[1] if side else flow[0] for flow in flows))
        for node in sorted(nodes) if side else nodes:
            size = sum(flow[2] for flow in flows if flow[side] == node)
            tops[side][node] = top
            axes.plot((side, side), (top, top + size), color=_INK, linewidth=3, solid_capstyle="butt")
            place, align = (1.04, "left") if side else (-0.04, "right")
            axes.text(place, top + size / 2, f"{node} {size:,}", ha=align, va="center", fontsize=8.5)
            top += size + gap
    across = np.linspace(0, 1, 40)
    for source, target, size, colour in flows:
        edge = tops[0][source] + (tops[1][target] - tops[0][source]) * across**2 * (3 - 2 * across)
        axes.fill_between(across, edge, edge + size, color=colour, alpha=0.55, linewidth=0)
        tops[0][source] += size
        tops[1][target] += size


def _panels(figure: Figure, count: int) -> list[Axes]:
    across = min(count, PANELS_ACROSS)
    panels = list(figure.subplots(math.ceil(count / across), across, sharey=True, squeeze=False).flat)
    for spare in panels[count:]:
        spare.remove()
    return panels[:count]


def _wrapped(name: str, width: int) -> str:
    """A cell's name, in lines that break after a slash or at a space where they can."""
    spaced = printable(name).replace("/", "/ ")
    lines = textwrap.fill(spaced, width, break_on_hyphens=False, max_lines=4, placeholder="…")
    return lines.replace("/ ", "/")


def _whisker(axes: Axes, at: float, estimate: Json, **style: Any) -> None:
    if estimate["low"] is not None:
        axes.plot((at, at), (estimate["low"], estimate["high"]), **style)


def _label(axes: Axes, text: str, x: float, y: float, lift: float) -> None:
    axes.annotate(text, (x, y), (0, lift), textcoords="offset points", ha="center", fontsize=6.5)


def _legend(figure: Figure) -> None:
    found = (zip(*axes.get_legend_handles_labels(), strict=True) for axes in figure.axes)
    if entries := {label: handle for pairs in found for handle, label in pairs}:
        across = len(entries) if len(entries) <= 5 else 3
        figure.legend(entries.values(), entries.keys(), loc="outside upper center", ncols=across, fontsize=8)
