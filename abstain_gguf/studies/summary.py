"""The whole report: each study's part, and what ran. Every format is drawn from the one dictionary."""

from collections.abc import Iterator, Sequence

import pandas as pd

from abstain_gguf.core import Json
from abstain_gguf.report.document import Block, Heading, Sentence, Table, listed
from abstain_gguf.report.numbers import MISSING, count, percent
from abstain_gguf.studies import studies
from abstain_gguf.studies.breakdown import breakdown_blocks
from abstain_gguf.studies.frame import cells
from abstain_gguf.studies.origin import COLUMNS, Origin
from abstain_gguf.studies.verdicts import judged, verdict_blocks

_NO_SCHEMA = "Which schema to use for a tool's arguments is measured by `abstain-gguf run --study arguments`."


def summarize(frame: pd.DataFrame, unstarted: Sequence[Json] = ()) -> Json:
    """The JSON report of a scored frame, and of any cells that have no rows yet."""
    report: Json = {"verdicts": []}
    for name, study in studies().items():
        own = frame[frame["study"] == name]
        report |= study.analyse(own)
        places = own.reindex(columns=["cell_name", *COLUMNS])
        origins = {rows["cell_name"].iloc[0]: Origin.of(rows) for rows in cells(places)}
        for cell in report[study.CELLS]:
            if verdict := judged(name, cell, origins[cell["name"]]):
                report["verdicts"].append(verdict)
                cell["advice"] = verdict["sentences"]
    return report | {"unstarted": list(unstarted)}


def report_blocks(report: Json) -> list[Block]:
    every = [*report[study.CELLS] for study in studies().values()]
    partial = [cell for cell in (*every, *report["unstarted"]) if cell["items"] < (cell["planned"] or 0)]
    sizes = listed([f"{cell['name']} has {cell['items']:,} of {cell['planned']:,} items" for cell in partial])
    caution = Sentence(f"This is part of a run: {sizes}. The figures cover only those.", "warning")
    return [
        *([caution] if partial else []),
        *verdict_blocks(report["verdicts"]),
        *([Sentence(_NO_SCHEMA, "note")] if report["verdicts"] and not report["arguments"] else []),
        *_cautions(every),
        *breakdown_blocks(report.get("by", ())),
        *[*study.report_sections(report) for study in studies().values() if report[study.CELLS]],
        *_runs(every),
    ]


def _cautions(every: Sequence[Json]) -> Iterator[Block]:
    if loose := [it["name"] for it in every if not (it["clustered"] or it.get("shared_lists"))]:
        yield Sentence(
            f"The items of {listed(loose)} are in no clusters, so the intervals assume independent "
            "items, but for twins. If several requests are for one tool, give those the same `cluster`.",
            "warning",
        )
    if cut := [f"{percent(it['thoughts_cut'])} in {it['name']}" for it in every if it["thoughts_cut"]]:
        yield Sentence(
            f"Some thoughts ran out of tokens, and were closed for the model: {listed(cut)}. "
            "`--thinking` takes a larger budget.",
            "warning",
        )


def _runs(every: Sequence[Json]) -> Iterator[Block]:
    suites, items = listed([*dict.fromkeys(it["suite"] for it in every)]), sum(it["items"] for it in every)
    summary = f"{count(items, 'item')} of {suites} in {count(len(every), 'cell')}"
    if precisions := sorted({cell["precision"] for cell in every} - {None}):
        summary += f", at {listed(precisions)} precision"
    if temperatures := sorted({str(t) for cell in every if (t := cell["settings"].get("temperature"))}):
        summary += f", sampled at temperature {listed(temperatures)}"
    yield Heading("What ran")
    yield Sentence(" ".join([f"{summary}.", *dict.fromkeys([*cell["notes"] for cell in every])]))
    rows = []
    for cell in every:
        settings = ", ".join(f"{key}={value}" for key, value in cell["settings"].items() if value is not None)
        done = f"{cell['items']:,}" + (f" of {cell['planned']:,}" if cell["planned"] else "")
        row = cell["name"], cell["precision"], (cell["model_sha256"] or "")[:12], settings, done
        rows.append([*(entry or MISSING for entry in row), f"{cell['clusters']:,}"])
    yield Table(["cell", "precision", "sha256", "settings", "items", "clusters"], rows, labels=4, detail=True)
