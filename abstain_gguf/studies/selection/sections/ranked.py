"""The report's section on whole-label probabilities."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import cycle
from typing import Any

lazy import matplotlib.figure

from abstain_gguf.core import Json
from abstain_gguf.report.document import Block, Figure, Heading, Sentence, Table
from abstain_gguf.report.numbers import MISSING, delta, interval, number, rate
from abstain_gguf.studies.selection.analysis.calibration import NEGATIVES
from abstain_gguf.studies.selection.rows import KINDS
from abstain_gguf.studies.selection.sections.charts import about

_KEY = (
    "`ranked` takes the likeliest whole label. Missed is the share of items on which the enum, token by "
    "token, ended on another. AUROC is the chance that an abstain item has a higher P(None) than a call "
    "item: 0.5 is no judgement and 1 is perfect, wherever the boundary lies."
)
_OUTCOMES = {"false_calls": "false calls", "right_calls": "right calls", "wrong_tool": "wrong tool"}
_MARKERS = "osD^vP"


def blocks(cells: Sequence[Json]) -> Iterator[Block]:
    """A table for all cells that have label probabilities, and each one's curve."""
    if not (ranked := [cell for cell in cells if cell["ranked"]]):
        return
    yield Heading("Whole-label probabilities")
    rows, gains, curves = [], [], list[Block]()
    for cell in ranked:
        name, each = cell["name"], cell["ranked"]
        if reason := each.get("reason"):
            yield Sentence(f"The label probabilities of {name} are left out: {reason}.", "warning")
            continue
        auroc, accuracies = each["auroc"], (number(each["accuracy"][kind]["percent"]) for kind in KINDS)
        area = MISSING if auroc["value"] is None else f"{number(auroc['value'], 2)} {interval(auroc, 2)}"
        rows.append([name, *accuracies, rate(each["masking_missed"]), area])
        if gain := each["against_enum"]:
            gains.append([name, delta(gain["abstain"]), delta(gain["call"]), number(each["largest_cut"], 4)])
        curves += _boundary(cell, len(rows)) if each["curve"] else ()
    yield Table(["cell", *KINDS, "missed", "AUROC"], rows, "Accuracy of `ranked`, in percent")
    yield from [Sentence(_KEY, "note")] if rows else ()
    caption = "`ranked` less `constrained` in points, and the most probability that any item left unscored"
    yield Table(["cell", *KINDS, "largest cut"], gains, caption, detail=True)
    yield from curves


def _boundary(cell: Json, index: int) -> Iterator[Block]:
    ranked, router = cell["ranked"], cell["recommendation"]["router"]
    yield Heading(f"False calls against right calls: {cell['name']}", level=2)
    caption = "Each point of the curve is a threshold on P(None). Up and to the left is better."
    yield Figure(f"calls-{index}", caption, partial(_draw, ranked), size=(6.0, 3.6), about=about([cell]))
    marks = [[condition, *map(number, mark.values())] for condition, mark in ranked["marks"].items()]
    caption = "Percent. On the curve: the right calls of a threshold with no more false calls, in hindsight"
    yield Table(["condition", "false calls", "right calls", "on the curve"], marks, caption)
    if router and router["fault"] != "too_few":
        yield Sentence(f"The router's decider is `{router['decider']}`.")
        yield held_out_table(router["calibration"])


def _draw(ranked: Json, figure: matplotlib.figure.Figure) -> None:
    axes = figure.subplots()
    curve = ranked["curve"]
    axes.plot(curve["false_calls"], curve["right_calls"], color="0.35", label="threshold")
    # Hollow, and each a little larger, since conditions often land on the same point.
    for at, ((name, mark), marker) in enumerate(zip(ranked["marks"].items(), cycle(_MARKERS))):
        point = mark["false_calls"], mark["right_calls"]
        axes.plot(*point, marker, color=f"C{at}", fillstyle="none", markersize=6 + at, mew=1.5, label=name)
    axes.set(xlim=(-3, 103), ylim=(-3, 103), xlabel="false calls, %", ylabel="right calls, %")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)


def held_out_table(found: Mapping[str, Any]) -> Table:
    """The calibrated threshold beside the plain enum."""
    names = _OUTCOMES
    if len(found["kinds"]) > 1:
        kinds = {f"false_calls_{kind}": f"false calls, {kind.replace('_', ' ')}" for kind in NEGATIVES}
        names = kinds | {key: name for key, name in names.items() if key != "false_calls"}
    rows = [["calibrated", *(rate(found["held_out"][key]) for key in names)]]
    if found["enum"]:
        rows.append(["plain enum", *(rate(found["enum"][key]) for key in names)])
        rows.append(["difference", *(delta(found["change"][key]) for key in names)])
    bound = f"{100 * found['max_false_calls']:g}%"
    caption = f"On held-out {found['unit']}s, at a bound of {bound}: percent, with 95% intervals"
    return Table(["decoding", *names.values()], rows, caption)
