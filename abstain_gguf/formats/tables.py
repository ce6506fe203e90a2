"""Rows of CSV, TSV, JSON and JSON Lines, as people really save them."""

import csv
import io
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from abstain_gguf.core import InputError
from abstain_gguf.formats.documents import json_values, read_text

MAX_ROWS = 1_000_000

type Columns = Mapping[str, Sequence[str]]  # each field, and the headings that it may have

_SEPARATORS = ",;\t|"
_STANDS_FOR = {"messages": "request"}
_HEADER_WITHIN = 50  # lines


class TableRow(NamedTuple):
    """One row. A field that it does not have is absent from `values`."""

    place: str
    values: dict[str, Any]

    def text(self, field: str) -> str:
        """A field that must be plain text, stripped. A missing one is empty."""
        value = self.values.get(field)
        if isinstance(value, str):
            return value.strip()
        if isinstance(value, (dict, list)):
            raise InputError(f"{self.place}: the {field} must be text, not a JSON list or object.")
        return "" if value is None or value != value else str(value)  # NaN is how pandas says "empty"


@lru_cache(maxsize=4096)
def folded(text: str) -> str:
    """`text` without the differences that a person does not see or mean: case, width, padding."""
    return unicodedata.normalize("NFKC", text).casefold().strip(" \t\n\ufeff\u200b")


def read_table(path: Path, columns: Columns, required: Collection[str]) -> list[TableRow]:
    """The rows of a file, with only the fields in `columns`. Empty rows are left out."""
    text = read_text(path)
    if not text.strip():
        raise InputError(f"{path} is empty.")
    suffix = path.suffix.lower()
    is_json = suffix in (".json", ".jsonl", ".ndjson") or (
        suffix not in (".csv", ".tsv") and text.lstrip().startswith(("[", "{"))
    )
    rows = []
    for row in (_json_rows if is_json else _delimited_rows)(text, path, columns, required):
        rows.append(row)
        if len(rows) > MAX_ROWS:
            raise InputError(f"{path} has more than the limit of {MAX_ROWS:,} rows. Split or trim it.")
    if not rows:
        raise InputError(f"{path} has no rows.")
    return rows


def _missing(present: Collection[str], required: Collection[str]) -> list[str]:
    return [field for field in required if field not in {_STANDS_FOR.get(each, each) for each in present}]


def _positions(headings: Iterable[str], columns: Columns) -> dict[str, list[int]]:
    names = [folded(heading).lstrip("# ") for heading in headings]
    found = {field: [at for at, name in enumerate(names) if name in columns[field]] for field in columns}
    return {field: places for field, places in found.items() if places}


def _fields(headings: Sequence[str], columns: Columns, place: str) -> dict[str, int]:
    found = _positions(headings, columns)
    for field, (first, *others) in found.items():
        if others:
            raise InputError(
                f"{place}: both {headings[first]!r} and {headings[others[0]]!r} could be the {field} column. "
                "Rename one."
            )
    return {field: places[0] for field, places in found.items()}


def _no_column(place: str, field: str, columns: Columns, headings: Iterable[str]) -> InputError:
    seen = ", ".join(repr(heading[:40]) for heading in list(headings)[:12]) or "nothing"
    names = " or ".join(repr(name) for name in columns[field])
    return InputError(f"{place} has no {field} column. It has {seen}; name one {names}.")


def _json_rows(text: str, path: Path, columns: Columns, required: Collection[str]) -> Iterator[TableRow]:
    @cache
    def fields(keys: tuple[str, ...]) -> dict[str, str]:
        return {field: keys[at] for field, at in _fields(keys, columns, place).items()}

    known: set[str] = set()
    partial: dict[tuple[str, ...], str] = {}
    for place, record in _json_records(text, path, columns):
        if not isinstance(record, dict):
            raise InputError(f"{place} must be a JSON object with the keys {', '.join(required)}.")
        keys = tuple(record)
        found = fields(keys)
        if not _missing(found, required):
            known.update(keys)
        elif keys:
            partial.setdefault(keys, place)
        if any(value not in (None, "") for value in record.values()):
            yield TableRow(place, {field: record[key] for field, key in found.items()})
    # A key may be left out in place of null, but not where it looks misspelt.
    for keys, place in partial.items():
        if not known.issuperset(keys):
            raise _no_column(place, _missing(fields(keys), required)[0], columns, keys)


def _json_records(text: str, path: Path, columns: Columns) -> Iterator[tuple[str, Any]]:
    for place, value in json_values(text, path):
        if place == str(path) and isinstance(value, dict):
            lists = [inner for inner in value.values() if isinstance(inner, list)]
            if len(lists) == 1 and _is_table(lists[0], columns):  # {"cases": [...]}
                value = lists[0]
        if isinstance(value, list):
            yield from ((f"{place}, row {number}", each) for number, each in enumerate(value, 1))
        else:
            yield place, value


def _is_table(values: list[Any], columns: Columns) -> bool:
    first = list(columns)[:1]
    return (
        bool(values) and isinstance(values[0], dict) and not _missing(_positions(values[0], columns), first)
    )


def _delimited_rows(text: str, path: Path, columns: Columns, required: Collection[str]) -> Iterator[TableRow]:
    lines = io.StringIO(text)
    skipped, separator, headings = _header(lines, path, columns, required)
    fields = _fields(headings, columns, f"{path}, line {skipped}")
    width = max(at for at, heading in enumerate(headings) if heading.strip()) + 1
    needed = max(at for field, at in fields.items() if _STANDS_FOR.get(field, field) in required) + 1
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        place = f"{path}, line {skipped + reader.line_num + 1}"
        try:
            entries = next(reader, None)
        except csv.Error as error:
            raise InputError(
                f"{place} cannot be read ({error}). A field that starts with a quote mark must end with one, "
                "and quote marks inside it must be doubled."
            ) from error
        if entries is None:
            return
        if not "".join(entries).strip() or [entries[0].lstrip("\ufeff"), *entries[1:]] == headings:
            continue  # an empty row, or the header again where files were joined
        if len(entries) < needed or "".join(entries[width:]).strip():
            raise InputError(
                f"{place} has {len(entries)} field{'s' * (len(entries) != 1)} where the header has {width}. "
                f"Quote any text that holds {separator!r}, and keep the separator before an empty field."
            )
        yield TableRow(place, {field: entries[at] for field, at in fields.items() if at < len(entries)})


def _header(
    lines: io.StringIO, path: Path, columns: Columns, required: Collection[str]
) -> tuple[int, str, list[str]]:
    """The first line that names every required column, under whichever separator makes it do so."""
    nearest: tuple[tuple[int, int], int, list[str]] = ((0, 0), 1, [])
    for number in range(1, _HEADER_WITHIN + 1):
        line = lines.readline()[: csv.field_size_limit()]
        for separator in _SEPARATORS:
            headings = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            present = _positions(headings, columns)
            score = len(required) - len(_missing(present, required))
            if score == len(required):
                return number, separator, headings
            likeness = score, min(len(headings), 2)
            if likeness > nearest[0]:
                nearest = likeness, number, headings
    _, number, headings = nearest
    missing = _missing(_positions(headings, columns), required)[0]
    raise _no_column(f"{path}, line {number}", missing, columns, headings)
