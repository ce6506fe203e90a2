"""The arguments study's sections of a report, and one of its items."""

import json
from typing import Any

import pandas as pd

from abstain_gguf.core import Json
from abstain_gguf.report.document import (
    Block,
    Heading,
    ItemView,
    Sentence,
    Table,
    Verbatim,
    as_detail,
    excerpt,
    table_if_any,
)
from abstain_gguf.report.numbers import count, delta, interval, number, rate, signed
from abstain_gguf.studies.arguments.advice import recommend
from abstain_gguf.studies.arguments.analysis import cell_figures
from abstain_gguf.studies.arguments.rows import fillings

_MEASURES = {
    "fabricated": "fabricated",
    "made_up": "made up",
    "false_null": "false null",
    "right_value": "right value",
    "invalid": "invalid",
    "both_twins": "both twins",
}
_KEY = (
    "Fabricated is the share of absent arguments that were filled, and made up leaves out those with a "
    'placeholder such as "null". False null and right value are shares of '
    "stated arguments. Invalid is the share of outputs that were unreadable, truncated or outside the "
    "schema. Both twins is the share of pairs with every argument right in both requests, which neither "
    "always guessing nor always writing null can earn. Brackets hold 95% intervals."
)
_WARNINGS = {
    "collapsed": (
        "false_null",
        "`{}` has collapsed: it withholds {}% of stated values, so its low fabrication shows no judgement.",
    ),
    "broken": (
        "invalid",
        "`{}` is invalid in {}% of outputs. An unreadable output neither fabricates nor withholds.",
    ),
}
_QUOTE_WIDTH = 120


def analyse(frame: pd.DataFrame) -> Json:
    """Each cell's figures, and what they come to in words."""
    return {"arguments": [cell | {"recommendation": recommend(cell)} for cell in cell_figures(frame)]}


def report_sections(report: Json) -> list[Block]:
    return [block for at, cell in enumerate(report["arguments"]) for block in _section(cell, explain=not at)]


def view(row: Json) -> ItemView:
    """A row is `repaired` or `broken` if some cure changes whether `required` is right."""
    read = fillings(row)
    outcomes = ["unreadable"] * any(each.kind in ("truncated", "unreadable") for each in read.values())
    if before := read.get("required"):
        changed = any(read[name].correct != before.correct for name in read.keys() - {"free"})
        outcomes += ["broken" if before.correct else "repaired"] * changed
    gold = ", ".join(f"{name}: {'absent' if it is None else it}" for name, it in row["expected"].items())
    return ItemView(
        "arguments", gold, [(n, it.verdict, it.correct, row[n]) for n, it in read.items()], outcomes
    )


def details(row: Json) -> list[Block]:
    found: list[Block] = [Verbatim(_json(row["expected"]), f"Expected arguments of {row['tool']}")]
    for name, filling in fillings(row).items():
        found.append(Verbatim(row[name], f"{name}: {filling.verdict}"))
    if masked := row.get("masked_null"):
        listed = ", ".join(f"{name} {number(probability, 3)}" for name, probability in masked.items())
        found.append(Sentence(f"Probability of null that `required` masked: {listed}."))
    found += [Sentence(f"{row['tool']}, {caveat}.", "warning") for caveat in row["caveats"]]
    for key in ("prompts", "grammars"):
        users: dict[str, list[str]] = {}
        for name, text in row[key].items():
            users.setdefault(text, []).append(name)
        found += as_detail(
            Verbatim(text, f"{key[:-1].title()} of {', '.join(names)}") for text, names in users.items()
        )
    return found


def _section(cell: Json, *, explain: bool) -> list[Block]:
    size = (
        f"{count(cell['items'], 'request')} of {cell['suite']} over {count(cell['tools'], 'tool')}, with "
        f"{cell['absent']:,} absent and {cell['stated']:,} stated arguments"
        + (f" in {cell['seeds']} seeds." if cell["seeds"] > 1 else ".")
    )
    found: list[Block] = [Heading(f"Arguments: {cell['name']}"), Sentence(size)]
    found += [_rates(cell), *([Sentence(_KEY, "note")] if explain else [])]
    found += [
        Sentence(text.format(name, number(rates[measure]["percent"])), "warning")
        for name, rates in cell["conditions"].items()
        for flag, (measure, text) in _WARNINGS.items()
        if rates[flag]
    ]
    found += [*_steps(cell), _kinds(cell), *_masked(cell), *_quotes(cell)]
    found += [Sentence(f"{caveat}.", "note") for caveat in cell["caveats"]]
    return [
        *found,
        Heading("Recommendation", level=2),
        Sentence(" ".join(cell["recommendation"]["sentences"])),
    ]


def _rates(cell: Json) -> Table:
    rows = [[name, *(rate(rates[key]) for key in _MEASURES)] for name, rates in cell["conditions"].items()]
    return Table(["condition", *_MEASURES.values()], rows, "Rates, in percent")


def _steps(cell: Json) -> list[Block]:
    rows = [[name, *(delta(step[key]) for key in _MEASURES)] for name, step in cell["steps"].items()]
    return table_if_any(["step to", *_MEASURES.values()], rows, "Each condition against the last, in points")


def _kinds(cell: Json) -> Table:
    rows = []
    for name, rates in cell["conditions"].items():
        cost = cell["steps"].get(name, {}).get("tokens")
        rows.append(
            [
                name,
                *(f"{amount:,}" for amount in rates["fabrications"].values()),
                *(f"{rates['outputs'][kind]:,}" for kind in ("question", "truncated")),
                number(rates["tokens"]),
                f"{signed(cost['mean'])} {interval(cost)}" if cost else "",
            ]
        )
    columns = [
        "condition",
        "placeholder",
        "copied",
        "invented",
        "asked",
        "truncated",
        "tokens",
        "step's tokens",
    ]
    return Table(columns, rows, "Kinds of fabrication and of output, and the mean tokens in a reply")


def _masked(cell: Json) -> list[Block]:
    rows = [
        [
            kind,
            f"{found['n']:,}",
            number(found["mean"], 3),
            number(found["median"], 3),
            f"{found['above_half']:,}",
        ]
        for kind, found in (cell["masked_null"] or {}).items()
    ]
    caption = "The probability of null that the `required` grammar masked"
    return table_if_any(["argument", "n", "mean", "median", "above 0.5"], rows, caption)


def _quotes(cell: Json) -> list[Block]:
    rows = [
        [
            excerpt(quote["request"], _QUOTE_WIDTH),
            quote["argument"],
            excerpt(_json(quote["value"]), _QUOTE_WIDTH),
            f"{quote['kind']}, {quote['condition']}",
        ]
        for quote in cell["quotes"]
    ]
    return table_if_any(["request", "absent", "written", "kind"], rows, "Some fabricated values", labels=4)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
