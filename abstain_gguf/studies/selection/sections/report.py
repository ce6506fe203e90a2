"""The study's part of the report: the findings, the tables behind them, and what to ship."""

from collections.abc import Sequence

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


def _advice(cells: Sequence[Json]) -> list[Block]:
    """Cells with the same advice share it. Of many cells, the default report gives only the verdicts."""
    lead = None if len(cells) <= accuracy.FEW_CELLS else 1
    advised: dict[str, list[Json]] = {}
    for cell in cells:
        advised.setdefault(" ".join(cell["advice"][:lead]), []).append(cell)
    found: list[Block] = [Heading("What to ship")]
    for text, group in advised.items():
        names = listed([cell["name"] for cell in group])
        found.append(Sentence(f"{names}: {text}" if len(cells) > 1 else text, "finding"))
        reasons = {
            cell["name"]: " ".join(cell["advice"][1:]) for cell in group if lead and cell["advice"][1:]
        }
        found += [Sentence(f"{name}: {reason}", "note", detail=True) for name, reason in reasons.items()]
    return found


def _notes(cell: Json) -> list[str]:
    notes: list[str] = cell["notes"]
    if cell["shared_lists"]:
        notes = [*notes, f"The items of {cell['suite']} share tool lists, so intervals resample whole lists."]
    always_first = [(each["from"], each["to"]) for each in cell["positions"]] == [(1, 1)] and cell["call"][
        "n"
    ] > 5
    if always_first and not any("first" in note or "position" in note for note in notes):
        return [
            *notes,
            f"In {cell['suite']} the gold tool is always first, which rewards a bias to that place.",
        ]
    return notes
