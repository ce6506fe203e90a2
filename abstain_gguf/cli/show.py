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

_SUFFIXES = {".json": "json", ".jsonl": "jsonl", ".csv": "csv"}
_LISTED = 20
_MISTAKES = ("false-calls", "missed", "wrong-tool", "fabricated", "lost", "needless")
_OUTCOMES = click.Choice([*_MISTAKES, "unreadable", "repaired", "broken"])


@click.command()
@options.paths
@click.option("--item", "id", multiple=True, metavar="ID", help="Show this item in full. Repeatable.")
@click.option("--only", type=_OUTCOMES, metavar="OUTCOME", help="Only such items. See above.")
@click.option(
    "--condition", multiple=True, metavar="NAME", help="Whose answers. For --only: constrained by default."
)
@click.option(
    "--against", type=click.Choice(["short", "free"]), help="The baseline. Default: short if it ran."
)
@options.only_model
@options.only_suite
@options.only_lang
@options.only_cell
@click.option("--kind", type=click.Choice(["abstain", "call"]), multiple=True, help="Only this kind of item.")
@click.option(
    "--limit", type=options.COUNT, metavar="N", help=f"Default: all, or {_LISTED} unfiltered in a terminal."
)
@click.option(
    "--format", "form", type=click.Choice(["terminal", *_SUFFIXES.values()]), help=options.FORMAT_HELP
)
@options.output
def command(paths: Sequence[Path], form: str | None, output: Path | None, **wanted: Any) -> None:
    """Show what the model wrote and how it was read, or export the rows.

    A PATH is a folder of runs (by default results/runs) or a file of rows, as for `report`.

    \b
    --only takes:
      false-calls  called a tool, none fitted
      missed       called no tool, one fitted
      wrong-tool   called the wrong tool
      fabricated   filled in an argument that was never given
      lost         left out or changed an argument that was given
      needless     asked a question that was not needed
      unreadable   gave no readable answer
      repaired     wrong in the baseline, right under the grammar
      broken       right in the baseline, wrong under the grammar

    \b
    abstain-gguf show --only false-calls
    abstain-gguf show --only missed --condition ranked
    abstain-gguf show --only broken --against free
    abstain-gguf show --item p017-abstain --lang ko
    abstain-gguf show --format jsonl > rows.jsonl
    abstain-gguf show -o items.csv
    """

    paths = paths or [Path(DEFAULT_OUT)]
    check_output(output, "listing", paths)
    form = format_of(form, output, _SUFFIXES)
    only, conditions, against, limit = map(wanted.pop, ("only", "condition", "against", "limit"))
    matching = frame = items.narrowed(load(paths), wanted)
    items.check_conditions(frame, conditions)
    if only:
        matching = items.only_those(
            frame, only, conditions, against or ("short" if "short" in frame else "free")
        )
    rows = matching.iloc[: limit or (_LISTED if form == "terminal" and not only else None)]

    if form == "jsonl":
        text = items.json_lines(rows)
    elif form == "json":
        text = "[\n" + items.json_lines(rows).replace("\n{", ",\n{") + "]\n"
    elif form == "csv":
        # Excel needs the byte-order mark to read Hangul; a pipe is better without it.
        text = ("\ufeff" if output else "") + to_csv(items.flat_table(rows))
    else:
        whose = conditions if conditions or only in _MISTAKES else None
        blocks = items.item_blocks(rows) if wanted["id"] else items.list_blocks(rows, whose)
        text = to_terminal(blocks, full=True, plain=bool(output))
    emit(text, output)
    if only:
        click.echo(f"--only {only} keeps {len(matching):,} of {count(len(frame), 'row')}.", err=True)
    if len(rows) < len(matching):
        click.echo(f"That is {len(rows):,} of {len(matching):,} rows. See --limit, and --item ID.", err=True)
