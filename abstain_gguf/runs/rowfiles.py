"""Rows from wherever the user points: stored runs, or a file from another engine."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice, product
from pathlib import Path
from typing import Any

import pandas as pd

from abstain_gguf.core import InputError, Json
from abstain_gguf.formats.documents import MAX_BYTES, parse_json
from abstain_gguf.runs.store import find_cells
from abstain_gguf.studies import DEFAULT_STUDY
from abstain_gguf.studies.frame import gathered, scored
from abstain_gguf.studies.origin import COLUMNS
from abstain_gguf.studies.rows import Row, parse_row
from abstain_gguf.studies.sharing import processes, shared

WORTH_SHARING = 10 << 20  # bytes


def read_frame(paths: Sequence[Path], *, brief: bool) -> pd.DataFrame:
    """The scored rows. Where they are many, each core reads a share of every path."""
    files = [*(path.rglob("records-*") if path.is_dir() else [path]) for path in paths]
    regular = all(file.is_file() for file in files)  # a pipe can be read only once
    if regular and sum(file.stat().st_size for file in files) > WORTH_SHARING and (among := processes()) > 1:

        def read(part: tuple[Path, int]) -> list[Json]:
            return [row.columns(brief=brief) for row in read_rows([part[0]], slice(part[1], None, among))]

        with suppress(InputError):  # reading in order then finds the first fault
            return gathered(chain(*shared(read, list(product(paths, range(among))), among)))
    return scored(read_rows(paths), brief=brief)


def read_rows(paths: Iterable[Path], share: slice = slice(None)) -> Iterator[Row]:
    """The rows of every cell under a folder, and of every file of rows."""
    remedy = "Make a run with `abstain-gguf run`, or name another path."
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist. {remedy}")
        if not path.is_dir():
            yield from _read_file(path, share)
        elif cells := find_cells(path):
            yield from (row for cell in cells[share] for row in cell.rows())
        else:
            raise InputError(f"{path} holds no runs. {remedy}")


def unstarted_cells(
    paths: Sequence[Path], started: Collection[str], wanted: Mapping[str, Sequence[str]]
) -> list[Json]:
    """The stored cells that pass the filters and have no rows, which a frame cannot show."""
    found = {}
    for each in (cell.manifest for path in paths if path.is_dir() for cell in find_cells(path)):
        identity = {"model": each.model.name, "suite": each.suite, "lang": each.lang}
        if each.name not in started and all(
            identity.get(key) in some for key, some in wanted.items() if some
        ):
            name = "/".join(identity.values()) + f" ({each.study})" * (each.study != DEFAULT_STUDY)
            found[each.name] = {"name": name, "study": each.study, "items": 0, "planned": each.items}
    return list(found.values())


def _read_file(path: Path, share: slice) -> Iterator[Row]:
    """The checked rows of a JSON Lines file, or of a JSON list."""
    empty, here = True, dict.fromkeys(COLUMNS) | {"read_from": str(path) if path.is_file() else None}
    for place, value in islice(_values(path), share.start, None, share.step):
        empty, value = False, value() if callable(value) else value
        if not isinstance(value, dict):
            raise InputError(f"{place} must be a JSON object: one row.")
        value |= here
        yield parse_row(value, place)
    if empty:
        raise InputError(f"{path} has no rows.")


def _values(path: Path) -> Iterator[tuple[str, Any]]:
    """Line by line, since rows with prompts can run to gigabytes. A line is a function that parses it."""
    name = str(path)
    try:
        with path.open(encoding="utf-8-sig") as file:
            started = False
            for number, line in enumerate(iter(lambda: file.readline(MAX_BYTES), ""), 1):
                place, line = f"{name}, line {number}", line.removeprefix("\ufeff").strip()
                if not started and line.startswith("["):
                    listed = parse_json(f"{line}\n{file.read(MAX_BYTES)}", str(path))
                    yield from ((f"{path}, row {at}", value) for at, value in enumerate(listed, 1))
                elif line.startswith("{") and line != "{":
                    yield place, partial(parse_json, line, place)
                elif line:
                    raise InputError(
                        f"{place} is not a row. Each line must be one JSON object, "
                        "as `abstain-gguf show --format jsonl` writes them."
                    )
                started = started or bool(line)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8, uncompressed.") from error
