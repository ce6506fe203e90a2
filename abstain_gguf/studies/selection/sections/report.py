"""The study's part of the report: the findings, the tables behind them, and what to ship."""

from collections.abc import Iterator, Sequence

import pandas as pd

from abstain_gguf.core import Json
from abstain_gguf.report.document import Block, Heading, Sentence, as_detail, listed
from abstain_gguf.studies.selection.analysis.summary import figures
from abstain_gguf.studies.selection.sections import accuracy, changes, contrasts, ranked
from abstain_gguf.studies.selection.sections.advice import advice
from abstain_gguf.studies.selection.sections.claims import claims
from abstain_gguf.studies.selection.sections.findings import cautions, findings
from abstain_gguf.studies.selection.sections.mistakes import mistakes


def analyse(frame: pd.DataFrame) -> Json:
    """The figures, and what each cell's figures come to in words."""
    report = figures(frame)
    for cell in report["cells"]:
        cell |= {"advice": advice(cell), "notes": _notes(cell)}
    return report


def report_sections(report: Json) -> list[Block]:
    cells = report["cells"]
    labels = ranked.blocks(cells)
    return [
        Heading("Findings"),
        *cautions(report),
        *findings(report),
        *accuracy.accuracy(cells),
        *accuracy.decomposition(cells),
        *changes.repairs(report),
        *changes.penalty(report),
        *mistakes(cells),
        *(labels if len(cells) == 1 else as_detail(labels)),
        *as_detail(accuracy.boundary(cells)),
        *as_detail(contrasts.languages(report["language"])),
        *as_detail(contrasts.comparisons(report["comparisons"])),
        *as_detail(claims(report["claims"])),
        *_advice(cells),
    ]


def _advice(cells: Sequence[Json]) -> Iterator[Block]:
    """Cells with the same advice share it. Of many cells, the default report gives only the verdicts."""
    lead = None if len(cells) <= accuracy.FEW_CELLS else 1
    advised: dict[str, list[Json]] = {}
    for cell in cells:
        advised.setdefault(" ".join(cell["advice"][:lead]), []).append(cell)
    yield Heading("What to ship")
    for text, group in advised.items():
        yield Sentence(f"{listed([it['name'] for it in group])}: " * (len(cells) > 1) + text, "finding")
        for cell in (cell for cell in group if lead and cell["advice"][1:]):
            yield Sentence(f"{cell['name']}: {' '.join(cell['advice'][1:])}", "note", detail=True)


def _notes(cell: Json) -> list[str]:
    notes, suite = list(cell["notes"]), cell["suite"]
    always_first = [each["to"] for each in cell["positions"]] == [1] and cell["call"]["n"] > 5
    if always_first and not any("first" in note or "position" in note for note in notes):
        notes.append(f"In {suite} the gold tool is always first, which rewards a bias to that place.")
    if cell["shared_lists"]:
        notes.append(f"The items of {suite} share tool lists, so intervals resample whole lists.")
    return notes
