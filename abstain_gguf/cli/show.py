"""`abstain-gguf show`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from abstain_gguf.cli import options
from abstain_gguf.cli.output import check_output, emit, format_of
from abstain_gguf.report.numbers import count
from abstain_gguf.studies import DEFAULT_OUT
lazy from abstain_gguf.api import load
lazy from abstain_gguf.report.spreadsheet import to_csv
lazy from abstain_gguf.report.terminal import to_terminal
lazy from abstain_gguf.studies import items

_SUFFIXES = {".jsonl": "jsonl", ".csv": "csv"}
_LISTED = 20


@click.command()
@options.paths
@click.option("--item", "id", multiple=True, metavar="ID", help="Show this item in full. Repeatable.")
@click.option("--only", type=click.Choice(["repaired", "broken", "unreadable"]), help="Only such items.")
@click.option("--against", type=click.Choice(["short", "free"]), help="For --only. Default: short if it ran.")
@options.only_model
@options.only_suite
@options.only_lang
@click.option("--kind", type=click.Choice(["abstain", "call"]), multiple=True, help="Only this kind of item.")
@click.option("--limit", type=options.COUNT, metavar="N", help=f"Default: {_LISTED} in a terminal, or all.")
@click.option("--format", "form", type=click.Choice(["terminal", "jsonl", "csv"]), help=options.FORMAT_HELP)
@options.output
def command(paths: Sequence[Path], form: str | None, output: Path | None, **wanted: Any) -> None:
    """Show what the model wrote and how it was read, or export the rows.

    A PATH is a folder of runs (by default results/runs) or a file of rows, as for `report`.

    \b
    abstain-gguf show --only broken --against free
    abstain-gguf show --item p017-abstain --lang ko
    abstain-gguf show --format jsonl > rows.jsonl
    abstain-gguf show -o items.csv
    """

    paths = paths or [Path(DEFAULT_OUT)]
    check_output(output, "listing", paths)
    form = format_of(form, output, _SUFFIXES)
    only, against, limit = map(wanted.pop, ("only", "against", "limit"))
    matching = frame = items.narrowed(load(paths), wanted)
    if only:
        matching = items.only_those(frame, only, against or ("short" if "short" in frame else "free"))
    rows = matching.iloc[: limit or (_LISTED if form == "terminal" else None)]

    if form == "jsonl":
        text = items.json_lines(rows)
    elif form == "csv":
        # Excel needs the byte-order mark to read Hangul; a pipe is better without it.
        text = ("\ufeff" if output else "") + to_csv(items.flat_table(rows))
    else:
        blocks = items.item_blocks(rows) if wanted["id"] else items.list_blocks(rows)
        text = to_terminal(blocks, full=True, plain=bool(output))
    emit(text, output)
    if rows.empty:
        click.echo(f"None of {count(len(frame), 'row')} is {only}.", err=True)
    elif len(rows) < len(matching):
        click.echo(f"That is {len(rows):,} of {len(matching):,} rows. See --limit, and --item ID.", err=True)
