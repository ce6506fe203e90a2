"""The whole report: each study's part, and what ran. Every format is drawn from the one dictionary."""

from collections.abc import Iterator, Sequence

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
    cells = [*report[study.CELLS] for study in studies().values()]
    partial = [cell for cell in (*cells, *report["unstarted"]) if cell["items"] < (cell["planned"] or 0)]
    sizes = listed([f"{cell['name']} has {cell['items']:,} of {cell['planned']:,} items" for cell in partial])
    caution = Sentence(f"This is part of a run: {sizes}. The figures cover only those.", "warning")
    sections = [*study.report_sections(report) for study in studies().values() if report[study.CELLS]]
    return [*([caution] if partial else []), *sections, *_runs(cells)]


def _runs(cells: Sequence[Json]) -> Iterator[Block]:
    suites, items = listed([*dict.fromkeys(it["suite"] for it in cells)]), sum(it["items"] for it in cells)
    summary = f"{count(items, 'item')} of {suites} in {count(len(cells), 'cell')}"
    if precisions := sorted({cell["precision"] for cell in cells} - {None}):
        summary += f", at {listed(precisions)} precision"
    if temperatures := sorted({str(t) for cell in cells if (t := cell["settings"].get("temperature"))}):
        summary += f", sampled at temperature {listed(temperatures)}"
    yield Heading("What ran")
    yield Sentence(" ".join([f"{summary}.", *dict.fromkeys([*cell["notes"] for cell in cells])]))
    rows = []
    for cell in cells:
        settings = ", ".join(f"{key}={value}" for key, value in cell["settings"].items() if value is not None)
        done = f"{cell['items']:,}" + (f" of {cell['planned']:,}" if cell["planned"] else "")
        row = cell["name"], cell["precision"], (cell["model_sha256"] or "")[:12], settings, done
        rows.append([*(entry or MISSING for entry in row), f"{cell['clusters']:,}"])
    yield Table(["cell", "precision", "sha256", "settings", "items", "clusters"], rows, labels=4, detail=True)
