"""The study's part of the report: the findings, and the tables behind them."""

import pandas as pd

from abstain_gguf.core import Json
from abstain_gguf.report.document import Block, Heading, Sentence, as_detail
from abstain_gguf.studies.selection.analysis.summary import figures
from abstain_gguf.studies.selection.sections import accuracy, changes, contrasts, ranked
from abstain_gguf.studies.selection.sections.claims import claims
from abstain_gguf.studies.selection.sections.findings import cautions, findings
from abstain_gguf.studies.selection.sections.mistakes import mistakes
from abstain_gguf.studies.selection.sections.sweeps import sweeps

_TERMS = (
    "The enum is a grammar that allows only a tool's name or None, on one line (`constrained`). It is set "
    "against the same prompt with no grammar (`free`), and that cut at its first line (`short`). A cell is "
    "one model on one suite and language. No tool fits an abstain item, and one fits a call item; a pair is "
    "one request shown both ways. Points are differences of percentages. Masked mass is the probability "
    "that the model gave to first tokens that the enum forbids. The penalty is what the enum costs on "
    "abstain items, and the breakpoint, or knot, is a mass at which that starts to climb."
)


def analyse(frame: pd.DataFrame) -> Json:
    """The figures, and what a reader must know about each cell's suite."""
    report = figures(frame)
    for cell in report["cells"]:
        cell["notes"] = _notes(cell)
    return report


def report_sections(report: Json) -> list[Block]:
    cells = report["cells"]
    return [
        Heading("What the grammar does"),
        Sentence(_TERMS, "note"),
        *cautions(report),
        *findings(report),
        *accuracy.decomposition(cells),
        *changes.repairs(report),
        *changes.penalty(report),
        *sweeps(report["sweeps"]),
        *mistakes(cells),
        *as_detail(accuracy.accuracy(cells)),
        *as_detail(ranked.blocks(cells)),
        *as_detail(accuracy.boundary(cells)),
        *as_detail(contrasts.languages(report["language"])),
        *as_detail(contrasts.comparisons(report["comparisons"])),
        *as_detail(claims(report["claims"])),
    ]


def _notes(cell: Json) -> list[str]:
    notes, suite = list(cell["notes"]), cell["suite"]
    always_first = [each["to"] for each in cell["positions"]] == [1] and cell["call"]["n"] > 5
    if always_first and not any("first" in note or "position" in note for note in notes):
        notes.append(f"In {suite} the gold tool is always first, which rewards a bias to that place.")
    if cell["shared_lists"]:
        notes.append(f"The items of {suite} share tool lists, so intervals resample whole lists.")
    return notes
