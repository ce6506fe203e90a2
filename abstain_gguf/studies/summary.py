"""The whole report: each study's part, and what ran. Every format is drawn from the one dictionary."""

from collections.abc import Sequence

import pandas as pd

from abstain_gguf.core import Json
from abstain_gguf.report.document import Block, Heading, Sentence, Table, listed
from abstain_gguf.report.numbers import MISSING, count
from abstain_gguf.studies import studies


def summarize(frame: pd.DataFrame, unstarted: Sequence[Json] = ()) -> Json:
    """The JSON report of a scored frame, and of any cells that have no rows yet."""
    parts = (study.analyse(frame[frame["study"] == name]) for name, study in studies().items())
    return {key: value for part in parts for key, value in part.items()} | {"unstarted": list(unstarted)}


def report_blocks(report: Json) -> list[Block]:
    cells = [cell for study in studies().values() for cell in report[study.CELLS]]
    found: list[Block] = []
    if partial := [cell for cell in (*cells, *report["unstarted"]) if cell["items"] < (cell["planned"] or 0)]:
        sizes = listed(
            [f"{cell['name']} has {cell['items']:,} of {cell['planned']:,} items" for cell in partial]
        )
        found.append(Sentence(f"This is part of a run: {sizes}. The figures cover only those.", "warning"))
    for study in studies().values():
        found += study.report_sections(report) if report[study.CELLS] else ()
    return found + _runs(cells)


def _runs(cells: Sequence[Json]) -> list[Block]:
    rows = [
        [
            cell["name"],
            cell["precision"] or MISSING,
            (cell["model_sha256"] or MISSING)[:12],
            ", ".join(f"{key}={value}" for key, value in cell["settings"].items() if value is not None)
            or MISSING,
            f"{cell['items']:,}" + (f" of {cell['planned']:,}" if cell["planned"] else ""),
            f"{cell['clusters']:,}",
        ]
        for cell in cells
    ]
    suites = listed(list(dict.fromkeys(cell["suite"] for cell in cells)))
    summary = (
        f"{count(sum(cell['items'] for cell in cells), 'item')} of {suites} in {count(len(cells), 'cell')}"
    )
    if precisions := sorted({cell["precision"] for cell in cells} - {None}):
        summary += f", at {listed(precisions)} precision"
    if temperatures := sorted({str(t) for cell in cells if (t := cell["settings"].get("temperature"))}):
        summary += f", sampled at temperature {listed(temperatures)}"
    notes = dict.fromkeys(note for cell in cells for note in cell["notes"])
    return [
        Heading("What ran"),
        Sentence(" ".join([f"{summary}.", *notes])),
        Table(["cell", "precision", "sha256", "settings", "items", "clusters"], rows, labels=4, detail=True),
    ]
