"""`abstain-gguf list`."""

from pathlib import Path

import click

from abstain_gguf.runs import DEFAULT_OUT


@click.command("list")
@click.argument("path", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
def command(path: Path | None) -> None:
    """Show models, suites, runs, the cache and the llama.cpp build.

    PATH is where to look for runs (default: results/runs). Nothing is downloaded or changed.

    \b
    abstain-gguf list
    abstain-gguf list results/reference
    """
    from abstain_gguf.engine.build import describe
    from abstain_gguf.models.cache import cache_dir, cache_usage
    from abstain_gguf.models.lock import entries
    from abstain_gguf.render import inventory
    from abstain_gguf.render.terminal import to_terminal
    from abstain_gguf.runs.store import find_cells

    runs = path or Path(DEFAULT_OUT)
    blocks = [
        *inventory.downloads(list(entries().values())),
        *inventory.runs(runs, [(cell.manifest, cell.done()) for cell in find_cells(runs)]),
        *inventory.cache(cache_dir(), cache_usage()),
        *inventory.build(describe()),
    ]
    click.echo(to_terminal(blocks, full=True), nl=False)
