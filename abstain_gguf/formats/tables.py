"""Rows of CSV, TSV, Excel, JSON and JSON Lines, as people really save them."""

from collections.abc import Collection, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from abstain_gguf.core import InputError
from abstain_gguf.formats.columns import Columns, Wanted, folded
from abstain_gguf.formats.delimited import delimited_rows
from abstain_gguf.formats.documents import decoded, json_values, read_bytes
from abstain_gguf.formats.workbooks import SIGNATURE, workbook_rows

__all__ = ["Columns", "TableRow", "folded", "read_table"]

MAX_ROWS = 1_000_000

type _Rows = Iterator[tuple[str, dict[str, Any], dict[str, Any]]]


class TableRow(NamedTuple):
    """One row. A field that it does not have is absent from `values`."""

    place: str
    values: dict[str, Any]
    others: Mapping[str, str] = {}  # the columns that name no field

    def text(self, field: str) -> str:
        """A field that must be plain text, stripped. A missing one is empty."""
        value = self.values.get(field)
        if isinstance(value, str):
            return value.strip()
        if isinstance(value, (dict, list)):
            raise InputError(f"{self.place}: the {field} must be text, not a JSON list or object.")
        return "" if value is None or value != value else str(value)  # NaN is how pandas says "empty"


def read_table(
    path: Path, columns: Columns, required: Collection[str], labels: Collection[str] = ()
) -> list[TableRow]:
    """The rows of a file, with only the fields in `columns`. Empty rows are left out.

    `labels` are values that whole fields are known to have. One inside quoted text shows a stray quote mark.
    """
    rows = []
    for place, values, others in _rows(path, Wanted(columns, required), labels):
        texts = {
            name: str(it).strip() for name, it in others.items() if not isinstance(it, dict | list | None)
        }
        rows.append(TableRow(place, values, texts))
        if len(rows) > MAX_ROWS:
            raise InputError(f"{path} has more than the limit of {MAX_ROWS:,} rows. Split or trim it.")
    if not rows:
        raise InputError(f"{path} has no rows.")
    return rows


def _rows(path: Path, wanted: Wanted, labels: Collection[str]) -> _Rows:
    if (data := read_bytes(path)).startswith(SIGNATURE):
        return workbook_rows(data, path, wanted)
    if not (text := decoded(data, path)).strip():
        raise InputError(f"{path} is empty.")
    suffix = path.suffix.lower()
    is_json = suffix in (".json", ".jsonl", ".ndjson") or (
        suffix not in (".csv", ".tsv") and text.lstrip().startswith(("[", "{"))
    )
    return _json_rows(text, path, wanted) if is_json else delimited_rows(text, path, wanted, labels)


def _json_rows(text: str, path: Path, wanted: Wanted) -> _Rows:
    known: dict[str, None] = {}
    partial: dict[tuple[str, ...], str] = {}

    @cache
    def fields(keys: tuple[str, ...]) -> dict[str, str]:
        if not wanted.missing(keys):
            known.update(dict.fromkeys(keys))
        elif keys:
            partial[keys] = place
        return {field: keys[at] for field, at in wanted.fields(keys, place).items()}

    for place, record in _json_records(text, path, wanted):
        if not isinstance(record, dict):
            raise InputError(f"{place} must be a JSON object with the keys {', '.join(wanted.required)}.")
        found = fields(tuple(record))
        if any(value not in (None, "") for value in record.values()):
            others = {key: value for key, value in record.items() if key not in found.values()}
            yield place, {field: record[key] for field, key in found.items()}, others
    # A key may be left out in place of null, but not where another stands in its place.
    for keys, place in partial.items():
        if not known.keys() >= set(keys):
            raise wanted.no_column(keys, place)
    wanted.name_unused(list(known), str(path))


def _json_records(text: str, path: Path, wanted: Wanted) -> Iterator[tuple[str, Any]]:
    first = Wanted(wanted.columns, list(wanted.columns)[:1])
    for place, value in json_values(text, path):
        if place == str(path) and isinstance(value, dict):
            match [inner for inner in value.values() if isinstance(inner, list)]:
                case [[dict() as row, *_] as rows] if not first.missing(row):  # {"cases": [...]}
                    value = rows
        if isinstance(value, list):
            yield from ((f"{place}, row {number}", each) for number, each in enumerate(value, 1))
        else:
            yield place, value
