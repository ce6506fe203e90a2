"""`abstain-gguf fetch`."""

from pathlib import Path

import click

from abstain_gguf.cli import options
from abstain_gguf.core import AbstainError
from abstain_gguf.models.lock import QUANTS
lazy from abstain_gguf.models.fetch import fetch
lazy from abstain_gguf.models.lock import chosen_entries
lazy from abstain_gguf.report.document import Table
lazy from abstain_gguf.report.numbers import size
lazy from abstain_gguf.report.terminal import to_terminal
lazy from abstain_gguf.report.text import printable

_QUANTS = click.Choice(QUANTS, case_sensitive=False)


@click.command("fetch")
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--from", "folder", type=options.FOLDER, help="Find the files here by hash, with no network.")
@click.option("--quant", "quants", multiple=True, type=_QUANTS, help="Convert to this, not q8_0. Repeatable.")
@click.pass_context
def command(ctx: click.Context, names: tuple[str, ...], folder: Path | None, quants: tuple[str, ...]) -> None:
    """Download and verify models and public suites.

    With no NAME it gets smollm2-135m, the three Qwen3 sizes, two embedders and metatool, 8 GB in all. It
    prints each local path, carries on past a failure, and exits 1 if there was one.
    `abstain-gguf list` shows the names.

    \b
    abstain-gguf fetch qwen3-0.6b metatool
    abstain-gguf fetch smollm2-135m --quant bf16 --quant q4_0
    abstain-gguf fetch --from /media/usb
    """

    rows, failed = [], False
    for entry in chosen_entries(names, quants):
        try:
            paths = fetch(entry, folder)
        except AbstainError as error:
            click.echo(f"Error: {entry.name}: {printable(str(error))}", err=True)
            rows.append((entry.name, "FAILED", ""))
            failed = True
        else:
            for path in paths:
                click.echo(path)
            rows.append((entry.name, "ready", size(sum(path.stat().st_size for path in paths))))
    table = Table(("Name", "Result", "Size"), rows, labels=2)
    click.echo(to_terminal([table], full=True), nl=False, err=True)
    ctx.exit(1 if failed else 0)
