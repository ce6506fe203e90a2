"""What is on this machine, for `list`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from abstain_gguf.datasets.suites.builtin import BUILTIN
from abstain_gguf.models.lock import Entry
from abstain_gguf.report.document import Block, Heading, Sentence, Table
from abstain_gguf.runs.store import find_cells


def size(amount: int) -> str:
    """`640 MB`, in powers of a thousand."""
    for unit, scale in (("GB", 1e9), ("MB", 1e6)):
        if amount >= scale:
            return f"{amount / scale:,.1f} {unit}"
    return f"{amount / 1e3:,.1f} kB"


def downloads(entries: Sequence[Entry]) -> list[Block]:
    """The models and suites that have names."""

    def rows(kind: str) -> list[tuple[str, ...]]:
        return [
            (entry.name, "yes" if entry.on_disk else "no", entry.licence, size(entry.size))
            for entry in entries
            if entry.kind == kind
        ]

    columns = ("Name", "On disk", "Licence", "Download")
    return [
        Heading("Models"),
        Table(columns, rows("model"), labels=3),
        Heading("Suites"),
        Table(columns, [*((name, "yes", "MIT", "") for name in BUILTIN), *rows("suite")], labels=3),
    ]


def runs(folder: Path) -> list[Block]:
    """Each cell, with the number of its items that are finished."""
    found = [(cell.manifest, cell.done()) for cell in find_cells(folder)]
    rows = [(it.model.name, it.study, it.suite, it.lang, f"{done:,} of {it.items:,}") for it, done in found]
    table = Table(("Model", "Study", "Suite", "Lang", "Items done"), rows, labels=4)
    return [Heading(f"Runs in {folder}"), table if rows else Sentence("None yet.")]


def cache(folder: Path, usage: Mapping[str, int]) -> list[Block]:
    """What takes up space in the cache."""
    if not usage:
        return [Heading("Cache"), Sentence(f"{folder} is empty.")]
    total = size(sum(usage.values()))
    return [
        Heading("Cache"),
        Sentence(
            f"{folder} holds {total}. All but translations are fetched or made again if you delete them."
        ),
        Table(("Path", "Size"), [(path, size(amount)) for path, amount in usage.items()]),
    ]


def build(facts: Mapping[str, str]) -> list[Block]:
    """What llama.cpp was built to use."""
    return [Heading("llama.cpp"), *(Sentence(f"{name}: {value}") for name, value in facts.items())]
