"""`abstain-gguf list`."""

from pathlib import Path

import click

from abstain_gguf.studies import DEFAULT_OUT
lazy from abstain_gguf.cli import inventory
lazy from abstain_gguf.engine.llama.build import describe
lazy from abstain_gguf.models.cache import cache_dir, cache_usage
lazy from abstain_gguf.models.lock import entries
lazy from abstain_gguf.report.terminal import to_terminal


@click.command("list")
@click.argument("path", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
def command(path: Path | None) -> None:
    """Show models, suites, runs, the cache and the llama.cpp build.

    PATH is where to look for runs (default: results/runs). Nothing is downloaded or changed.

    \b
    abstain-gguf list
    abstain-gguf list results/reference
    """

    blocks = [
        *inventory.downloads(list(entries().values())),
        *inventory.runs(path or Path(DEFAULT_OUT)),
        *inventory.cache(cache_dir(), cache_usage()),
        *inventory.build(describe()),
    ]
    click.echo(to_terminal(blocks, full=True), nl=False)
