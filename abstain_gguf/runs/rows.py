"""Rows from wherever the user points."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from abstain_gguf.errors import InputError
from abstain_gguf.runs.foreign import read_row_file
from abstain_gguf.runs.store import find_cells
from abstain_gguf.studies.study import Row


def read_rows(paths: Iterable[Path]) -> Iterator[Row]:
    """The rows of every cell under a folder, and of every file of rows."""
    for path in paths:
        if not path.exists():
            raise InputError(
                f"{path} does not exist. Make a run with `abstain-gguf run`, or name another path."
            )
        if not path.is_dir():
            yield from read_row_file(path)
            continue
        if not (cells := find_cells(path)):
            raise InputError(f"{path} holds no runs. Make one with `abstain-gguf run`, or name another path.")
        for cell in cells:
            yield from cell.rows()
