"""The arguments study's sections of a report, and one of its items."""

import json
from collections.abc import Iterator
from itertools import product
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
)
from abstain_gguf.report.numbers import amounts, count, delta, interval, number, rate, signed
from abstain_gguf.studies.arguments.analysis import cell_figures
from abstain_gguf.studies.arguments.rows import fillings
from abstain_gguf.studies.arguments.values import FABRICATIONS

_SHOWN = ("fabricated", "made_up", "false_null", "right_value", "invalid", "both_twins")
_MEASURES = {name: name.replace("_", " ") for name in _SHOWN}
_KEY = (
    "Fabricated, or invented, is the share of absent arguments that were filled, and made up leaves out "
    'those with a placeholder such as "null". False null and right value are shares of '
    "stated arguments. Invalid is the share of outputs that were unreadable, truncated or outside the "
    "schema. Both twins is the share of pairs with every argument right in both requests, which neither "
    "always guessing nor always writing null can earn. Brackets hold 95% intervals."
)
_COLLAPSED = "`{}` has collapsed: it withholds {}% of stated values, so low fabrication shows no judgement."
_BROKEN = "`{}` is invalid in {}% of outputs. An output that shows no value neither fabricates nor withholds."
_WARNINGS = {"collapsed": ("false_null", _COLLAPSED), "broken": ("invalid", _BROKEN)}
_QUOTE_WIDTH = 120
_MISTAKES = {
    "fabricated": {*FABRICATIONS},
    "lost": {"false_null", "wrong"},
    "unreadable": {"truncated", "unreadable"},
}


def analyse(frame: pd.DataFrame) -> Json:
    return {"arguments": cell_figures(frame)}


def report_sections(report: Json) -> list[Block]:
    return [block for at, cell in enumerate(report["arguments"]) for block in _section(cell, explain=not at)]


def view(row: Json) -> ItemView:
    """A row is `repaired` or `broken` if some cure changes whether `required` is right."""
    read = fillings(row)
    outcomes = [
        f"{outcome} ({name})"
        for name, filling in read.items()
        for outcome, causes in _MISTAKES.items()
        if not causes.isdisjoint([filling.kind, *filling.outcomes.values()])
    ]
    if before := read.get("required"):
        changed = any(read[name].correct != before.correct for name in read.keys() - {"free"})
        outcomes += ["broken" if before.correct else "repaired"] * changed
    gold = ", ".join(f"{name}: {'absent' if it is None else it}" for name, it in row["expected"].items())
    outputs = [(name, filling.verdict, filling.correct, row[name]) for name, filling in read.items()]
    return ItemView("arguments", gold, outputs, outcomes, offered=[row["tool"]])


def details(row: Json) -> Iterator[Block]:
    yield Verbatim(_json(row["expected"]), f"Expected arguments of {row['tool']}")
    yield from (Verbatim(row[name], f"{name}: {filling.verdict}") for name, filling in fillings(row).items())
    if masked := ", ".join(f"{name} {number(p, 3)}" for name, p in row.get("masked_null", {}).items()):
        yield Sentence(f"Probability of null that `required` masked: {masked}.")
    yield from (Sentence(f"{row['tool']}, {caveat}.", "warning") for caveat in row["caveats"])
    for key in ("prompts", "grammars"):
        for text in dict.fromkeys(row[key].values()):
            users = ", ".join(name for name, own in row[key].items() if own == text)
            yield Verbatim(text, f"{key[:-1].title()} of {users}")


def _section(cell: Json, *, explain: bool) -> Iterator[Block]:
    conditions, steps = cell["conditions"], cell["steps"]
    yield Heading(f"Arguments: {cell['name']}")
    yield Sentence(
        f"{count(cell['items'], 'request')} of {cell['suite']} over {count(cell['tools'], 'tool')}, with "
        f"{cell['absent']:,} absent and {cell['stated']:,} stated arguments"
        + (f" in {cell['seeds']} seeds." if cell["seeds"] > 1 else ".")
    )
    rows = [[name, *(rate(rates[key]) for key in _MEASURES)] for name, rates in conditions.items()]
    yield Table(["condition", *_MEASURES.values()], rows, "Rates, in percent")
    yield from [Sentence(_KEY, "note")] if explain else ()
    for (name, rates), (flag, (measure, text)) in product(conditions.items(), _WARNINGS.items()):
        if rates[flag]:
            yield Sentence(text.format(name, number(rates[measure]["percent"])), "warning")
    rows = [[name, *(delta(step[key]) for key in _MEASURES)] for name, step in steps.items()]
    yield Table(["step to", *_MEASURES.values()], rows, "Each condition against the one before, in points")
    yield from as_detail(_particulars(cell))
    yield from (Sentence(f"{caveat}.", "note") for caveat in cell["caveats"])


def _particulars(cell: Json) -> Iterator[Table]:
    rows = []
    for name, rates in cell["conditions"].items():
        kinds = *rates["fabrications"].values(), rates["outputs"]["question"], rates["outputs"]["truncated"]
        cost = cell["steps"].get(name, {}).get("tokens")
        step = f"{signed(cost['mean'])} {interval(cost)}" if cost else ""
        rows.append([name, *amounts(*kinds), number(rates["tokens"]), step])
    columns = ["condition", *FABRICATIONS, "asked", "truncated", "tokens", "step's tokens"]
    yield Table(columns, rows, "Kinds of fabrication and of output, and the mean tokens in a reply")
    rows = [
        [kind, f"{it['n']:,}", number(it["mean"], 3), number(it["median"], 3), f"{it['above_half']:,}"]
        for kind, it in (cell["masked_null"] or {}).items()
    ]
    caption = "The probability of null that the `required` grammar masked"
    yield Table(["argument", "n", "mean", "median", "above 0.5"], rows, caption)
    rows = []
    for quote in cell["quotes"]:
        request, value = (excerpt(text, _QUOTE_WIDTH) for text in (quote["request"], _json(quote["value"])))
        rows.append([request, quote["argument"], value, f"{quote['kind']}, {quote['condition']}"])
    yield Table(["request", "absent", "written", "kind"], rows, "Some fabricated values", labels=4)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
