"""The report's sections on what the enum changes: repairs and breakages, and the penalty's shape."""

import math
from functools import partial

from abstain_gguf.core import Json
from abstain_gguf.report.document import (
    Block,
    Figure,
    Heading,
    Sentence,
    Table,
    as_detail,
    excerpt,
    table_if_any,
)
from abstain_gguf.report.numbers import MISSING, count, delta, interval, number, p_value, signed
from abstain_gguf.studies.selection.analysis.repairs import BREAKAGES, REPAIRS
from abstain_gguf.studies.selection.rows import BASELINES, KINDS
from abstain_gguf.studies.selection.sections import charts
from abstain_gguf.studies.selection.sections.sketch import penalty_sketch


def repairs(report: Json) -> list[Block]:
    """The pooled counts against both baselines, then each cell's, and examples."""
    ran = [baseline for baseline in BASELINES if report["repairs"][baseline]["abstain"]["total"] is not None]
    if not ran:
        return []
    cases = [(baseline, kind) for kind in KINDS for baseline in ran]

    def counts(part: Json, baseline: str, kind: str) -> list[str]:
        found = [*part["repairs"][baseline][kind].values(), part["breakages"][baseline][kind]["total"]]
        return [MISSING if each is None else f"{each:,}" for each in found]

    columns = ["repaired", *REPAIRS, "broken"]
    rows = [[kind, baseline, *counts(report, baseline, kind)] for baseline, kind in cases]
    breakages = [
        [kind, baseline, *(f"{each:,}" for each in report["breakages"][baseline][kind].values())]
        for baseline, kind in cases
    ]
    by_cell = [
        [cell["name"], kind, *counts(cell, ran[0], kind)] for kind in KINDS for cell in report["cells"]
    ]
    examples = [
        [
            f"{each['change']}: {each['class'].replace('_', ' ')}\n{each['id']}",
            excerpt(each["request"] or MISSING),
            each["gold"] or "(no tool)",
            excerpt(each["before"]) or "(empty)",
            excerpt(each["constrained"]),
        ]
        for each in report["examples"]
        if each["baseline"] == ran[0]
    ]
    details = [
        *(
            Figure(
                f"repair-flow-{name}",
                f"From {name} to constrained",
                partial(charts.repair_flow, report, name),
                (7.5, 2.9),
            )
            for name in ran
        ),
        Table(
            ["items", "against", "broken", *(name.replace("_", " ") for name in BREAKAGES)],
            breakages,
            "Breakages, by what the enum said instead",
            labels=2,
        ),
        *table_if_any(
            ["cell", "items", *columns],
            by_cell[: len(by_cell) * (len(report["cells"]) > 1)],
            f"Each cell, against {ran[0]}",
            2,
        ),
        *table_if_any(
            ["example", "request", "gold", ran[0], "constrained"],
            examples,
            "Examples of each class",
            labels=5,
        ),
    ]
    return [
        Heading("Repairs"),
        Table(
            ["items", "against", *columns],
            rows,
            f"Answers that the enum turns right or wrong{_over(report)}",
            labels=2,
        ),
        Sentence(
            "A repair is sorted by what the baseline wrote: the right answer in a refused form, no answer, "
            "several tools, or a wrong answer that the enum changed.",
            "note",
        ),
        *as_detail(details),
    ]


def penalty(report: Json) -> list[Block]:
    """The pooled penalty against masked mass, and each cell's fit."""
    curve = report["breakpoint"]
    if not curve["bins"]:
        return []
    caption = f"Free − constrained on abstain items, in points{_over(report)}"
    name, *others = report["pool"]["cells"]
    if others:
        name = "all pooled cells"
        caption += ". The fit gives each item its own cell's level and slope" if curve["fit"] else ""
    figure = Figure(
        "penalty", caption, partial(charts.penalties, {name: curve}), sketch=partial(penalty_sketch, curve)
    )
    bins = [
        [f"{each['from']:.2f} to {each['to']:.2f}", f"{each['n']:,}", delta(each)] for each in curve["bins"]
    ]
    return [
        Heading("Penalty against masked mass"),
        figure,
        Sentence(f"{_fit(curve)} {_top_token(curve['top_token'])}"),
        Table(["masked mass", "n", "penalty"], bins, "The bins", detail=True),
        *as_detail(_each_cell(report) if len(report["cells"]) > 1 else []),
    ]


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
    places = (
        ("the top token is masked", "it is allowed")
        if split["measured"]
        else ("the mass is over 0.5", "it is not")
    )
    parts = [
        f"{delta(side)} where {place} (n={side['n']:,})" if side["n"] else f"there is no item where {place}"
        for side, place in zip((split["masked"], split["allowed"]), places, strict=True)
    ]
    if not split["masked"]["n"]:
        return f"The penalty is {delta(split['allowed'])}, and {parts[0]}."
    return f"The penalty is {parts[0]}, and {parts[1]}."


def _each_cell(report: Json) -> list[Block]:
    curves = {cell["name"]: cell["breakpoint"] for cell in report["cells"] if cell["breakpoint"]["bins"]}
    rows = [
        [
            name,
            curve["verdict"].replace("_", " "),
            MISSING if curve["knot"] is None else f"{number(curve['knot'], 2)} {interval(curve, 2)}",
            number(curve["step"], 2),
            p_value(curve["p"]),
            p_value(curve["p_holm"]),
        ]
        for name, curve in curves.items()
    ]
    drawn = dict(list(curves.items())[: charts.MAX_PANELS])
    size = 7.5, 0.8 + 2 * math.ceil(len(drawn) / charts.PANELS_ACROSS)
    return [
        Table(
            ["cell", "verdict", "knot", "step", "p", "Holm's p"],
            rows,
            "Each cell's fit, and the test of a line",
            labels=2,
        ),
        *(
            Sentence(f"{name}: {curve['reason']}.", "note")
            for name, curve in curves.items()
            if "reason" in curve
        ),
        Figure("penalty-by-cell", "The penalty in each cell", partial(charts.penalties, drawn), size),
    ]


def _over(report: Json) -> str:
    pooled = [cell for cell in report["cells"] if cell["name"] in report["pool"]["cells"]]
    scope = f", over {count(len(pooled), 'cell')}" if len(pooled) > 1 else f", in {pooled[0]['name']}"
    return (scope if len(report["cells"]) > 1 else "") + (
        ", counting each seed" if pooled[0]["seeds"] > 1 else ""
    )
