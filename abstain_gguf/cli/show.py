"""`abstain-gguf show`."""

from collections.abc import Sequence
from pathlib import Path

import click

from abstain_gguf.cli.output import check_output, emit, format_of
from abstain_gguf.report.numbers import count
from abstain_gguf.studies import DEFAULT_OUT
lazy from abstain_gguf.api import load
lazy from abstain_gguf.report.spreadsheet import to_csv
lazy from abstain_gguf.report.terminal import to_terminal
lazy from abstain_gguf.studies.items import (
    flat_table,
    item_blocks,
    json_lines,
    list_blocks,
    narrowed,
    only_those,
)

_SUFFIXES = {".jsonl": "jsonl", ".csv": "csv"}
_LISTED = 20


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="[PATH]...")
@click.option("--item", "id", multiple=True, metavar="ID", help="Show this item in full. Repeatable.")
@click.option("--only", type=click.Choice(["repaired", "broken", "unreadable"]), help="Only such items.")
@click.option(
    "--against",
    type=click.Choice(["short", "free"]),
    help="The baseline for --only. Default: short, or free if short was not run.",
)
@click.option("--model", multiple=True, metavar="NAME", help="Only this model. Repeatable.")
@click.option("--suite", multiple=True, metavar="NAME", help="Only this suite. Repeatable.")
@click.option("--lang", multiple=True, metavar="CODE", help="Only this language. Repeatable.")
@click.option("--kind", type=click.Choice(["abstain", "call"]), multiple=True, help="Only this kind of item.")
@click.option(
    "--limit",
    type=click.IntRange(min=1),
    metavar="N",
    help=f"Default: {_LISTED} rows in the terminal, and all elsewhere.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["terminal", "jsonl", "csv"]),
    help="Default: terminal, or what the name of -o implies.",
)
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write here, not to stdout."
)
def command(
    paths: Sequence[Path],
    only: str | None,
    against: str | None,
    limit: int | None,
    form: str | None,
    output: Path | None,
    **wanted: Sequence[str],
) -> None:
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
    frame = narrowed(load(paths), wanted)
    matching = (
        only_those(frame, only, against or ("short" if "short" in frame else "free")) if only else frame
    )
    rows = matching.iloc[: limit or (_LISTED if form == "terminal" else None)]

    if form == "jsonl":
        text = json_lines(rows)
    elif form == "csv":
        # Excel needs the byte-order mark to read Hangul; a pipe is better without it.
        text = ("\ufeff" if output else "") + to_csv(flat_table(rows))
    else:
        text = to_terminal(
            (item_blocks if wanted["id"] else list_blocks)(rows), full=True, plain=bool(output)
        )
    emit(text, output)
    if rows.empty:
        click.echo(f"None of {count(len(frame), 'row')} is {only}.", err=True)
    elif len(rows) < len(matching):
        click.echo(
            f"That is {len(rows):,} of {count(len(matching), 'row')}. See --limit, and --item ID.", err=True
        )
