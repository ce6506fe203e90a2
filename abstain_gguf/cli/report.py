"""`abstain-gguf report`."""

import atexit
import gc
import json
import os
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import click

from abstain_gguf.cli import options
from abstain_gguf.cli.output import check_output, emit, format_of
from abstain_gguf.core import InputError, Json, whole_file
from abstain_gguf.report.numbers import count, number
from abstain_gguf.report.text import printable
from abstain_gguf.studies import DEFAULT_OUT
lazy from abstain_gguf.api import load
lazy from abstain_gguf.report.charts import chart_files
lazy from abstain_gguf.report.document import Figure, Sentence
lazy from abstain_gguf.report.html import MAX_ITEMS, to_html
lazy from abstain_gguf.report.latex import to_latex
lazy from abstain_gguf.report.markdown import to_markdown
lazy from abstain_gguf.report.terminal import to_terminal
lazy from abstain_gguf.runs.rowfiles import unstarted_cells
lazy from abstain_gguf.studies.breakdown import breakdown
lazy from abstain_gguf.studies.gate import Requirement, check
lazy from abstain_gguf.studies.items import OUTCOMES, narrowed, views
lazy from abstain_gguf.studies.summary import report_blocks, summarize
lazy from abstain_gguf.studies.verdicts import leading

_FORMATS = ("terminal", "json", "markdown", "html", "latex")
_SUFFIXES = {".json": "json", ".md": "markdown", ".html": "html", ".htm": "html", ".tex": "latex"}
_CHARTS = ("svg", "pdf")
_MORE = "More: `report --full`, `report --by tool`, and `report -o report.html` for charts and search."


@click.command()
@options.paths
@click.option("--format", "form", type=click.Choice(_FORMATS), help=options.FORMAT_HELP)
@options.output
@click.option("--full", is_flag=True, help="Print every section in the terminal. Other formats always do.")
@click.option(
    "--figures", type=click.Path(file_okay=False), help="Also save each chart here, as SVG and PDF."
)
@options.only_model
@options.only_suite
@options.only_lang
@options.only_cell
@click.option(
    "--by", multiple=True, metavar="COLUMN", help="Count mistakes by `tool`, or a column of your file."
)
@click.option(
    "--condition", multiple=True, metavar="NAME", help="For --by. Default: constrained, or required."
)
@click.option("--require", multiple=True, metavar="RULE", help="Exit 3 if any cell misses this. Repeatable.")
def command(paths: Sequence[Path], form: str | None, output: Path | None, full: bool, **given: Any) -> None:
    """Say what to ship and where it goes wrong, from runs or any other engine's rows. Loads no model.

    A PATH is a folder of runs (by default results/runs) or a JSON Lines file. Each row of a file has model,
    suite, lang, id, pair, cluster, tools, gold, free, short, constrained and masked_mass.

    \b
    abstain-gguf report --full
    abstain-gguf report --by tool
    abstain-gguf report -o report.html
    abstain-gguf report -o report.tex --figures figures/
    abstain-gguf report rows.jsonl --format json
    abstain-gguf report --require 'abstain.constrained>=80' --require 'call.constrained>=80'
    """

    paths = paths or [Path(DEFAULT_OUT)]
    figures, requirements = given.pop("figures"), list(map(Requirement.parse, given.pop("require")))
    by, conditions, form = given.pop("by"), given.pop("condition"), format_of(form, output, _SUFFIXES)
    if conditions and not by:
        raise InputError("--condition applies only to --by. The rest of a report covers every condition.")
    check_output(output, "report", paths)
    frame, report = _analysed(paths, given, by, conditions)
    if requirements:
        report["gate"] = check(report, requirements)

    if form == "json":
        text = json.dumps(report, ensure_ascii=False, allow_nan=False, indent=1) + "\n"
    elif form == "terminal":
        text = _for_terminal(report, full=full, plain=output is not None)
    elif form == "html":
        later = ~frame["cell_name"].isin([each["cell"] for each in leading(report["verdicts"])])
        first = frame.iloc[later.to_numpy().argsort(kind="stable")[:MAX_ITEMS]]
        text = to_html(report_blocks(report), views(first), len(frame), OUTCOMES)
    else:
        text = (to_markdown if form == "markdown" else to_latex)(report_blocks(report))
    emit(text, output)
    if figures:
        _save_figures(report, Path(figures))
    for result in report.get("gate", ()):
        click.echo(printable(_gate_line(result)), err=True)
    click.get_current_context().exit(0 if all(result["met"] for result in report.get("gate", ())) else 3)


def print_report(paths: Sequence[Path]) -> None:
    """Print the default terminal report of some runs."""
    emit(_for_terminal(_analysed(paths, {})[1], full=False, plain=False), None)


def _analysed(
    paths: Sequence[Path],
    wanted: Mapping[str, Sequence[str]],
    by: Sequence[str] = (),
    conditions: Sequence[str] = (),
) -> tuple[Any, Json]:
    """The frame and its report."""
    # The matrices are small, and on a busy machine BLAS threads that wait for each other double the time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The libraries and the rows are millions of objects that all stay alive, so look for garbage seldom.
    atexit.register(gc.freeze)
    thresholds = gc.get_threshold()
    gc.set_threshold(50_000, 100, 100)
    try:
        frame = narrowed(load(paths, brief=True), wanted)
        counted = {"by": breakdown(frame, by, conditions)} if by else {}
        return frame, summarize(frame, unstarted_cells(paths, set(frame.get("cell", ())), wanted)) | counted
    finally:
        gc.set_threshold(*thresholds)


def _for_terminal(report: Json, *, full: bool, plain: bool) -> str:
    more = [] if full else [Sentence(_MORE, "note")]
    return to_terminal([*report_blocks(report), *more], full=full, plain=plain)


def _save_figures(report: Json, folder: Path) -> None:
    charts = {it.name: it for it in report_blocks(report) if isinstance(it, Figure)}
    for name, form in product(charts, _CHARTS):
        check_output(folder / f"{name}.{form}", "chart", ())
    for name, chart in charts.items():
        for form, data in chart_files(chart, _CHARTS).items():
            with whole_file(folder / f"{name}.{form}") as scratch:
                scratch.write_bytes(data)
    click.echo(f"Wrote {count(len(charts), 'chart')} to {click.format_filename(folder)}", err=True)


def _gate_line(result: Json) -> str:
    found = result.get("reason") or number(result["value"], 2)
    line = f"{'Met' if result['met'] else 'Missed'}: {result['requirement']} in {result['cell']}: {found}"
    return line + (f". But {result['caution']}." if "caution" in result else "")
