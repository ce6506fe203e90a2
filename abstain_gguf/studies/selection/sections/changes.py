"""The report's sections on what the enum changes: repairs and breakages, and the penalty's shape."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import product

from abstain_gguf.core import Json
from abstain_gguf.report.document import Block, Figure, Heading, Sentence, Table, as_detail, excerpt
from abstain_gguf.report.numbers import MISSING, amounts, count, delta, interval, number, p_value, signed
from abstain_gguf.studies.selection.analysis.repairs import BREAKAGES, REPAIRS
from abstain_gguf.studies.selection.rows import BASELINES, KINDS
from abstain_gguf.studies.selection.sections import charts
from abstain_gguf.studies.selection.sections.sketch import penalty_sketch


def repairs(report: Json) -> Iterator[Block]:
    """The pooled counts against both baselines, then each cell's, and examples."""
    if not (ran := [name for name in BASELINES if report["repairs"][name]["abstain"]["total"] is not None]):
        return
    cases, columns = list(product(KINDS, ran)), ["repaired", *REPAIRS, "broken"]

    def counts(part: Json, kind: str, baseline: str) -> list[str]:
        return amounts(*part["repairs"][baseline][kind].values(), part["breakages"][baseline][kind]["total"])

    yield Heading("Repairs")
    rows = [[*case, *counts(report, *case)] for case in cases]
    caption = f"Answers that the enum turns right or wrong{_over(report)}"
    yield Table(["items", "against", *columns], rows, caption, labels=2)
    key = "A repair is sorted by what the baseline wrote: the right answer in a refused form, no answer,"
    yield Sentence(f"{key} several tools, or a wrong answer that the enum changed.", "note")
    for name in ran:
        draw, about = partial(charts.repair_flow, report, name), charts.about(_pooled(report))
        yield Figure(
            f"repair-flow-{name}", f"From {name} to constrained", draw, (7.5, 2.9), about=about, detail=True
        )
    rows = [[kind, name, *amounts(*report["breakages"][name][kind].values())] for kind, name in cases]
    headings = ["items", "against", "broken", *(name.replace("_", " ") for name in BREAKAGES)]
    yield Table(headings, rows, "Breakages, by what the enum said instead", labels=2, detail=True)
    if len(report["cells"]) > 1:
        rows = [[it["name"], kind, *counts(it, kind, ran[0])] for kind in KINDS for it in report["cells"]]
        yield Table(["cell", "items", *columns], rows, f"Each cell, against {ran[0]}", labels=2, detail=True)
    rows = []
    for it in (each for each in report["examples"] if each["baseline"] == ran[0]):
        texts = (
            it["request"] or MISSING,
            it["gold"] or "(no tool)",
            it["before"] or "(empty)",
            it["constrained"],
        )
        rows.append([f"{it['change']}: {it['class'].replace('_', ' ')}\n{it['id']}", *map(excerpt, texts)])
    headings = ["example", "request", "gold", ran[0], "constrained"]
    yield Table(headings, rows, "Examples of each class", labels=5, detail=True)


def penalty(report: Json) -> Iterator[Block]:
    """The pooled penalty against masked mass, and each cell's fit."""
    if not (curve := report["breakpoint"])["bins"]:
        return
    caption = f"Free − constrained on abstain items, in points{_over(report)}"
    name, *others = report["pool"]["cells"]
    caption += ". The fit gives each item its own cell's level and slope" if others and curve["fit"] else ""
    draw = partial(charts.penalties, {"all pooled cells" if others else name: curve})
    yield Heading("Penalty against masked mass")
    yield Figure(
        "penalty", caption, draw, sketch=partial(penalty_sketch, curve), about=charts.about(_pooled(report))
    )
    yield Sentence(f"{_fit(curve)} {_top_token(curve['top_token'])}")
    bins = [[f"{it['from']:.2f} to {it['to']:.2f}", f"{it['n']:,}", delta(it)] for it in curve["bins"]]
    yield Table(["masked mass", "n", "penalty"], bins, "The bins", detail=True)
    yield from as_detail(_each_cell(report) if len(report["cells"]) > 1 else [])


def _fit(curve: Json) -> str:
    if curve["fit"] is None:
        return "No fit is drawn."
    knot = "" if curve["knot"] is None else f", knot {number(curve['knot'], 3)} {interval(curve, 3)}"
    text = f"Verdict: {curve['verdict'] if knot else 'no bend'}{knot}."
    if curve["knot"] is not None and (levels := curve["step_levels"]):
        below, above = map(signed, levels.values())
        text += f" The best step is at {number(curve['step'], 2)}, from {below} to {above}."
    return text


def _top_token(split: Json) -> str:
    flagged = ("the top token is masked", "it is allowed")
    places = flagged if split["measured"] else ("the mass is over 0.5", "it is not")
    parts = [
        f"{delta(side)} where {place} (n={side['n']:,})" if side["n"] else f"there is no item where {place}"
        for side, place in zip((split["masked"], split["allowed"]), places, strict=True)
    ]
    if not split["masked"]["n"]:
        return f"The penalty is {delta(split['allowed'])}, and {parts[0]}."
    return f"The penalty is {parts[0]}, and {parts[1]}."


def _each_cell(report: Json) -> Iterator[Block]:
    curves = {cell["name"]: cell["breakpoint"] for cell in report["cells"] if cell["breakpoint"]["bins"]}
    rows = []
    for name, curve in curves.items():
        knot = MISSING if curve["knot"] is None else f"{number(curve['knot'], 2)} {interval(curve, 2)}"
        tests = p_value(curve["p"]), p_value(curve["p_holm"])
        rows.append([name, curve["verdict"].replace("_", " "), knot, number(curve["step"], 2), *tests])
    columns = ["cell", "verdict", "knot", "step", "p", "Holm's p"]
    yield Table(columns, rows, "Each cell's fit, and the test of a line", labels=2)
    yield from (Sentence(f"{name}: {it['reason']}.", "note") for name, it in curves.items() if "reason" in it)
    drawn = dict(list(curves.items())[: charts.MAX_PANELS])
    size = 7.5, 0.8 + 2 * math.ceil(len(drawn) / charts.PANELS_ACROSS)
    about = charts.about([cell for cell in report["cells"] if cell["name"] in drawn])
    yield Figure(
        "penalty-by-cell", "The penalty in each cell", partial(charts.penalties, drawn), size, about=about
    )


def _pooled(report: Json) -> list[Json]:
    return [cell for cell in report["cells"] if cell["name"] in report["pool"]["cells"]]


def _over(report: Json) -> str:
    pooled = _pooled(report)
    scope = f", over {count(len(pooled), 'cell')}" if len(pooled) > 1 else f", in {pooled[0]['name']}"
    return scope * (len(report["cells"]) > 1) + (", counting each seed" if pooled[0]["seeds"] > 1 else "")
