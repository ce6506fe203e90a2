"""`abstain-gguf show`."""

from collections.abc import Sequence
from pathlib import Path

import click

from abstain_gguf.cli.output import check_output, emit, format_of
from abstain_gguf.render.numbers import count
from abstain_gguf.runs import DEFAULT_OUT
lazy from abstain_gguf.analysis.frame import load
lazy from abstain_gguf.analysis.items import chosen_rows, flat_table, narrowed
lazy from abstain_gguf.render.item import item_blocks, json_line, list_blocks
lazy from abstain_gguf.render.spreadsheet import to_csv
lazy from abstain_gguf.render.terminal import to_terminal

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
    matching = chosen_rows(frame, only, against or ("short" if "short" in frame else "free"))
    rows = matching[: limit or (_LISTED if form == "terminal" else None)]

    if form == "jsonl":
        text = "".join(json_line(row) + "\n" for row in rows)
    elif form == "csv":
        # Excel needs the byte-order mark to read Hangul; a pipe is better without it.
        text = ("\ufeff" if output else "") + to_csv(flat_table(rows))
    else:
        blocks = [block for row in rows for block in item_blocks(row)] if wanted["id"] else list_blocks(rows)
        text = to_terminal(blocks, full=True, plain=output is not None)
    emit(text, output)
    if not rows:
        click.echo(f"None of {count(len(frame), 'row')} is {only}.", err=True)
    elif len(rows) < len(matching):
        click.echo(
            f"That is {len(rows):,} of {count(len(matching), 'row')}. See --limit, and --item ID.", err=True
        )
