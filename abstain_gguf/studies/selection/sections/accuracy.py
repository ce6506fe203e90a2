"""The report's sections on accuracy: what each condition scores, and how the enum's effect splits."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import batched

from abstain_gguf.core import Json
from abstain_gguf.report.document import Block, Figure, Heading, Sentence, Table
from abstain_gguf.report.numbers import MISSING, count, delta, number, p_value, rate, with_interval
from abstain_gguf.studies.selection.analysis.effects import DELTAS
from abstain_gguf.studies.selection.rows import DECOMPOSED, KINDS
from abstain_gguf.studies.selection.sections import charts

FEW_CELLS = 2  # up to this many, the default report has room for each one's details
_MEASURED = (*KINDS, "pair")
_RULES = {"always_abstain": "always {word}", "always_first": "always first", "word_overlap": "word overlap"}
_PANELS = 6


def accuracy(cells: Sequence[Json]) -> list[Block]:
    """One table for each of a few cells, or one for all of many."""
    key = Sentence(
        "Abstain items have no fitting tool and call items have one. A pair is one request shown both ways, "
        "and is right when both are. The rules use no model. Brackets hold 95% intervals.",
        "note",
    )
    scorecards = [_scorecard(cell) for cell in cells]
    if len(cells) <= FEW_CELLS:
        return [Heading("Accuracy"), *scorecards, key]
    return [Heading("Accuracy"), _overview(cells), key, *scorecards]


def decomposition(cells: Sequence[Json]) -> Iterator[Block]:
    """Length, mask and total for every cell, abstention first."""
    if not (cells := [cell for cell in cells if any(_estimated(cell, kind) for kind in KINDS)]):
        return
    yield Heading("Decomposition")
    for kind in KINDS:
        rows = [[it["name"], *map(delta, it[kind]["delta"].values())] for it in cells if _estimated(it, kind)]
        yield Table(["cell", *DELTAS], rows, f"{kind.title()} items: change in accuracy, in points")
    key = "Length is short − free: what stopping at the first line costs. Mask is constrained − short:"
    alone = " Each cell is judged by itself; the claims use Holm's correction." * (len(cells) > 1)
    yield Sentence(f"{key} what the enum adds. Total is their sum.{alone}", "note")
    every = [(cell["name"], kind, cell[kind]["delta"].values()) for kind in KINDS for cell in cells]
    if gaps := {each["reason"] for *_, deltas in every for each in deltas if "reason" in each}:
        yield Sentence(f"{MISSING} is not estimable: {'; '.join(sorted(gaps))}.", "note")
    for at, group in enumerate(batched(cells[: charts.MAX_PANELS], _PANELS, strict=False)):
        name, draw = "decomposition" + (f"-{at + 1}" if at else ""), partial(charts.decomposition, group)
        size = min(7.5, 1.8 + 2.6 * len(group)), 0.6 + 2.2 * math.ceil(len(group) / charts.PANELS_ACROSS)
        yield Figure(
            name, "Length, mask and total, with 95% intervals", draw, size, about=charts.about(group)
        )
    size = 7.5, 1.3 + 0.42 * len(cells)
    caption, draw = "Every cell on one scale, with 95% intervals", partial(charts.forest, cells)
    yield Figure("forest", caption, draw, size, about=charts.about(cells), detail=True)
    tests = [[name, kind, *(p_value(each["p_holm"]) for each in deltas)] for name, kind, deltas in every]
    caption = "P-values against no change, with Holm's correction across cells"
    yield Table(["cell", "items", *DELTAS], tests, caption, labels=2, detail=True)


def boundary(cells: Sequence[Json]) -> list[Block]:
    """How often each condition calls, and whether the enum moves judgement or only the boundary."""
    levels, shifts, reasons = [], [], set()
    for cell in cells:
        for at, (name, each) in enumerate(cell["boundary"]["conditions"].items()):
            calls = [number(each["calls"][kind]) for kind in KINDS]
            measures = [number(each[measure], 2) for measure in ("sensitivity", "criterion")]
            levels.append(["" if at else cell["name"], name, *calls, *measures])
            reasons |= {each["reason"]} if "reason" in each else set()
        for baseline, shift in cell["boundary"]["shift"].items():
            shifts.append([cell["name"], baseline, *(with_interval(it, "shift") for it in shift.values())])
    if not levels:
        return []
    columns = ["cell", "condition", "abstain items", "call items", "d′", "c"]
    key = "d′ is how well the two kinds of item are told apart. c falls as the model leans toward calling."
    key += f" {MISSING} is not estimable: {'; '.join(sorted(reasons))}." if reasons else ""
    return [
        Heading("Boundary"),
        Table(columns, levels, "The share of readable answers that call a tool, in percent", labels=2),
        Sentence(key, "note"),
        Table(["cell", "against", "d′", "c"], shifts, "How the enum shifts them", labels=2),
    ]


def _estimated(cell: Json, kind: str) -> bool:
    return any(each["points"] is not None for each in cell[kind]["delta"].values())


def _scorecard(cell: Json) -> Table:
    rows = [[name, *(rate(cell[it]["interval"][name]) for it in _MEASURED)] for name in cell["conditions"]]
    for rule, label in _RULES.items():
        figures = (number(cell["rules"][rule][kind]) for kind in _MEASURED)
        rows.append([f"rule: {label.format(word=cell['abstain_word'])}", *figures])
    columns = ["condition", *(f"{kind} (n={cell[kind]['n']:,})" for kind in _MEASURED)]
    seeds = f", over {count(cell['seeds'], 'seed')}" if cell["seeds"] > 1 else ""
    return Table(columns, rows, f"{cell['name']}, in percent{seeds}")


def _overview(cells: Sequence[Json]) -> Table:
    def steps(part: Json, names: Sequence[str]) -> str:
        return " → ".join(number(part["accuracy"].get(name)) for name in names)

    rows = []
    for cell in cells:
        best = max((it["pair"] for it in cell["rules"].values() if it["pair"] is not None), default=None)
        pair = steps(cell["pair"], ("free", "constrained"))
        rows.append([cell["name"], *(steps(cell[kind], DECOMPOSED) for kind in KINDS), pair, number(best)])
    caption = "Percent, free → short → constrained. For pairs, free → constrained, and the best rule"
    return Table(["cell", *_MEASURED, "rule"], rows, caption)
