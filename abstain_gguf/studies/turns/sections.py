"""The turns study's sections of a report, and one of its items."""

import json
from collections.abc import Iterator

import pandas as pd

from abstain_gguf.core import Json
from abstain_gguf.report.document import Block, Heading, ItemView, Sentence, Table, Verbatim
from abstain_gguf.report.numbers import amounts, count, delta, rate
from abstain_gguf.studies.frame import cells
from abstain_gguf.studies.turns.analysis import KINDS, MEASURES, cell_figures
from abstain_gguf.studies.turns.rows import MISTAKES, Taken, taken

_KEY = (
    "Invented is the share of turns with a value missing that got a call, and needless questions the share "
    "of complete requests that got a question. Where no tool fits, any `native` reply in words is right."
)
_OUTCOMES = (*KINDS, "unreadable")
_DID = {"call": "called", "ask": "asked", "decline": "declined", "unreadable": "unreadable"}


def analyse(frame: pd.DataFrame) -> Json:
    return {"turns": [cell_figures(rows) for rows in cells(frame)]}


def report_sections(report: Json) -> Iterator[Block]:
    for at, cell in enumerate(report["turns"]):
        conditions = cell["conditions"]
        needs = ", ".join(f"{size:,} to {kind}" for kind, size in cell["wanted"].items())
        yield Heading(f"Turns: {cell['name']}")
        yield Sentence(f"{count(cell['items'], 'turn')} of {cell['suite']}: {needs}.")
        rows = [
            [key.replace("_", " "), *(rate(it[key]) for it in conditions.values())]
            + ([delta(cell["change"][key])] if cell["change"] else [])
            for key in MEASURES
        ]
        yield Table(["measure", *conditions, *["change"] * bool(cell["change"])], rows, "Rates, in percent")
        yield from [Sentence(_KEY, "note")] * (not at)
        rows = [
            [name, kind, *amounts(*(it["outcomes"][kind].get(each, 0) for each in _OUTCOMES))]
            for name, it in conditions.items()
            for kind in KINDS
            if cell["wanted"][kind]
        ]
        yield Table(["condition", "should", *_DID.values()], rows, "What each kind of turn got", labels=2)
        faults = sorted({fault for it in conditions.values() for fault in it["faults"]})
        rows = [[why, *amounts(*(it["faults"].get(why, 0) for it in conditions.values()))] for why in faults]
        yield Table(["fault", *conditions], rows, "Why calls were wrong")


def view(row: Json) -> ItemView:
    """A row is `repaired` or `broken` if the router changes whether it is right."""
    read = taken(row)
    outcomes = [f"{_mistake(each)} ({name})" for name, each in read.items() if not each.correct]
    if len({each.correct for each in read.values()}) > 1:
        outcomes.append("repaired" if read["routed"].correct else "broken")
    calls = (
        f"{it['name']} {json.dumps(it['arguments'], ensure_ascii=False)}" for it in row["wanted"]["calls"]
    )
    outputs = [(name, _said(each), each.correct, row[name]) for name, each in read.items()]
    return ItemView(
        "turns", " ".join([row["wanted"]["outcome"], *calls]), outputs, outcomes, offered=row["offered"]
    )


def details(row: Json) -> Iterator[Block]:
    yield Verbatim(view(row).gold, "Wanted")
    yield from (Verbatim(row[name], f"{name}: {_said(each)}") for name, each in taken(row).items())
    yield from [Verbatim(row["prompt"], "Prompt of native")] * bool(row["prompt"])


def _mistake(each: Taken) -> str:
    return MISTAKES.get(each.fault or "") or {"decline": "missed", "ask": "needless"}.get(
        each.outcome, "unreadable"
    )


def _said(each: Taken) -> str:
    return _DID.get(each.outcome, each.outcome) + (f", {each.fault}" if each.fault else "")
