"""`abstain-gguf list`."""

from collections.abc import Iterator
from pathlib import Path

import click

from abstain_gguf.cli import options
from abstain_gguf.studies import DEFAULT_OUT
lazy from abstain_gguf.datasets.suites.builtin import BUILTIN
lazy from abstain_gguf.engine.llama.build import describe
lazy from abstain_gguf.models.cache import cache_dir, cache_usage
lazy from abstain_gguf.models.lock import entries
lazy from abstain_gguf.report.document import Block, Heading, Sentence, Table
lazy from abstain_gguf.report.numbers import size
lazy from abstain_gguf.report.terminal import to_terminal
lazy from abstain_gguf.runs.store import find_cells


@click.command("list")
@click.argument("path", required=False, type=options.FOLDER)
def command(path: Path | None) -> None:
    """Show models, suites, runs, the cache and the llama.cpp build.

    PATH is where to look for runs (default: results/runs). Nothing is downloaded or changed.

    \b
    abstain-gguf list
    abstain-gguf list results/reference
    """

    click.echo(to_terminal(_inventory(path or Path(DEFAULT_OUT)), full=True), nl=False)


def _inventory(folder: Path) -> Iterator[Block]:
    for kind, own in (("model", ()), ("embedder", ()), ("suite", BUILTIN)):
        named = [each for each in entries().values() if each.kind == kind]
        rows = [(name, "yes", "MIT", "") for name in own]
        rows += [(it.name, "yes" if it.on_disk else "no", it.licence, size(it.size)) for it in named]
        yield Heading(f"{kind.title()}s")
        yield Table(("Name", "On disk", "Licence", "Download"), rows, labels=3)
    yield Heading(f"Runs in {folder}")
    found = [(cell.manifest, cell.done()) for cell in find_cells(folder)]
    runs = [(it.model.name, it.study, it.suite, it.lang, f"{done:,} of {it.items:,}") for it, done in found]
    columns = ("Model", "Study", "Suite", "Lang", "Items done")
    yield Table(columns, runs, labels=4) if runs else Sentence("None yet.")
    yield Heading("Cache")
    usage, advice = cache_usage(), "All but translations are fetched or made again if you delete them."
    yield Sentence(
        f"{cache_dir()} " + (f"holds {size(sum(usage.values()))}. {advice}" if usage else "is empty.")
    )
    yield Table(("Path", "Size"), [(path, size(amount)) for path, amount in usage.items()])
    yield Heading("llama.cpp")
    yield from (Sentence(f"{name}: {value}") for name, value in describe().items())
