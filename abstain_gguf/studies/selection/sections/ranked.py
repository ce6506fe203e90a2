"""The report's section on whole-label probabilities."""

from collections.abc import Sequence
from functools import partial
from itertools import cycle

lazy import matplotlib.figure

from abstain_gguf.core import Json
from abstain_gguf.report.document import Block, Figure, Heading, Sentence, Table, as_detail
from abstain_gguf.report.numbers import MISSING, delta, interval, number, rate

_KEY = (
    "`ranked` takes the likeliest whole label. Missed is the share of items on which the enum, token by "
    "token, ended on another. AUROC is the chance that an abstain item has a higher P(None) than a call "
    "item: 0.5 is no judgement and 1 is perfect, wherever the boundary lies."
)
_OUTCOMES = {"false_calls": "false calls", "right_calls": "right calls", "wrong_tool": "wrong tool"}
_MARKERS = "osD^vP"


def blocks(cells: Sequence[Json]) -> list[Block]:
    """A table for all cells that have label probabilities, and each one's curve as detail."""
    ranked = [cell for cell in cells if cell.get("ranked")]
    if not ranked:
        return []
    usable = [cell for cell in ranked if "reason" not in cell["ranked"]]
    found: list[Block] = [Heading("Whole-label probabilities")]
    found += [
        Sentence(f"The label probabilities of {cell['name']} are left out: {reason}.", "warning")
        for cell in ranked
        if (reason := cell["ranked"].get("reason"))
    ]
    if usable:
        found += [_summary(usable), Sentence(_KEY, "note"), *as_detail(_against_enum(usable))]
    for index, cell in enumerate(usable, 1):
        if cell["ranked"]["curve"]:
            found += as_detail(_boundary(cell["name"], cell["ranked"], index))
    return found


def _summary(cells: Sequence[Json]) -> Table:
    rows = []
    for cell in cells:
        accuracy, auroc = cell["ranked"]["accuracy"], cell["ranked"]["auroc"]
        missed = cell["ranked"]["masking_missed"]
        rows.append(
            [
                cell["name"],
                *(number(accuracy[kind]["percent"]) for kind in ("abstain", "call")),
                rate(missed),
                MISSING if auroc["value"] is None else f"{number(auroc['value'], 2)} {interval(auroc, 2)}",
            ]
        )
    return Table(["cell", "abstain", "call", "missed", "AUROC"], rows, "Accuracy of `ranked`, in percent")


def _against_enum(cells: Sequence[Json]) -> list[Block]:
    rows = [
        [cell["name"], delta(gain["abstain"]), delta(gain["call"]), number(cell["ranked"]["largest_cut"], 4)]
        for cell in cells
        if (gain := cell["ranked"]["against_enum"])
    ]
    caption = "`ranked` less `constrained` in points, and the most probability that any item left unscored"
    return [Table(["cell", "abstain", "call", "largest cut"], rows, caption)] if rows else []


def _boundary(name: str, ranked: Json, index: int) -> list[Block]:
    keys = ("false_calls", "right_calls", "right_calls_on_curve")
    marks = [[condition, *(number(mark[key]) for key in keys)] for condition, mark in ranked["marks"].items()]
    found: list[Block] = [
        Heading(f"False calls against right calls: {name}", level=2),
        Figure(
            f"calls-{index}",
            "Each point of the curve is a threshold on P(None). Up and to the left is better.",
            partial(_draw, ranked),
            size=(6.0, 3.6),
        ),
        Table(
            ["condition", "false calls", "right calls", "on the curve"],
            marks,
            "Percent. On the curve: the right calls of a threshold with no more false calls, in hindsight",
        ),
    ]
    if ranked["calibration"]["threshold"] is not None:
        found.append(held_out_table(ranked["calibration"]))
    return found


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


def held_out_table(found: Json) -> Table:
    """The calibrated threshold beside the plain enum."""
    rows = [["calibrated", *(rate(found["held_out"][key]) for key in _OUTCOMES)]]
    if found["enum"]:
        rows.append(["plain enum", *(rate(found["enum"][key]) for key in _OUTCOMES)])
        rows.append(["difference", *(delta(found["change"][key]) for key in _OUTCOMES)])
    caption = (
        f"On held-out {found['unit']}s, at a bound of {100 * found['max_false_calls']:g}%: "
        "percent, with 95% intervals"
    )
    return Table(["decoding", *_OUTCOMES.values()], rows, caption)
