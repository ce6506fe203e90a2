"""The rows of an Excel workbook, as its user sees them."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

lazy import openpyxl
lazy from openpyxl.utils.escape import unescape

from abstain_gguf.core import InputError
from abstain_gguf.formats.columns import HEADER_WITHIN, Wanted
from abstain_gguf.formats.documents import MAX_BYTES

SIGNATURE = b"PK\x03\x04"


def workbook_rows(
    data: bytes, path: Path, wanted: Wanted
) -> Iterator[tuple[str, dict[str, str], dict[str, str]]]:
    """Each row, with its place, of the one visible sheet that has the required columns."""
    shown, typed = _load(data, path, values=True), _load(data, path, values=False)
    sheet, header, headings = _table(shown, path, wanted)
    where = f"{path}, sheet {sheet.title!r}"
    fields, others = wanted.fields(headings, f"{where}, row {header}"), wanted.others(headings)
    wanted.name_unused(headings, where)
    # Only the first of some merged cells holds their value. An empty tool cell would mean no tool.
    merged = {
        (row, area.min_col): (area.min_row, area.min_col)
        for area in sheet.merged_cells.ranges
        for row in range(area.min_row, area.max_row + 1)
    }
    for row in range(header + 1, sheet.max_row + 1):
        values = {}
        for field, at in fields.items():
            position = merged.get((row, at + 1), (row, at + 1))
            cell, formula = sheet.cell(*position), typed[sheet.title].cell(*position).data_type == "f"
            if cell.data_type == "e" and (formula or cell.value != "#N/A"):
                raise InputError(f"{where}, cell {cell.coordinate} holds the error {cell.value}. Correct it.")
            if formula and cell.value is None and cell.data_type == "n":
                raise InputError(
                    f"{where}, cell {cell.coordinate} holds a formula that was never calculated. "
                    "Open the file in a spreadsheet and save it, or make the cell text."
                )
            values[field] = _text(cell.value)
        if "".join(values.values()).strip() and values != {
            field: headings[at] for field, at in fields.items()
        }:
            rest = {
                name: sheet.cell(*merged.get((row, at + 1), (row, at + 1))) for name, at in others.items()
            }
            yield f"{where}, row {row}", values, {name: _text(cell.value) for name, cell in rest.items()}


def _load(data: bytes, path: Path, *, values: bool) -> Any:
    try:
        if sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist()) > MAX_BYTES:
            raise ValueError(f"it unpacks to more than the limit of {MAX_BYTES >> 20} MiB")
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions that it drops
            return openpyxl.load_workbook(io.BytesIO(data), data_only=values, keep_links=False)
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise InputError(
            f"{path} is not a workbook that can be read ({error}). Save it as .xlsx or as CSV."
        ) from error


def _table(book: Any, path: Path, wanted: Wanted) -> tuple[Any, int, list[str]]:
    found, tried = [], [([""], str(path))]
    for sheet in (each for each in book.worksheets if each.sheet_state == "visible"):
        for number, row in enumerate(islice(sheet.values, HEADER_WITHIN), 1):
            headings = list(map(_text, row))
            if not wanted.missing(headings):
                found.append((sheet, number, headings))
                break
            tried.append((list(filter(None, headings)), f"{path}, sheet {sheet.title!r}, row {number}"))
    if len(found) > 1:
        raise InputError(
            f"{path}: the sheets {found[0][0].title!r} and {found[1][0].title!r} both have the columns. "
            "Join them, or hide one."
        )
    if not found:
        raise wanted.no_column(*max(tried, key=lambda each: wanted.likeness(each[0])))
    return found[0]


def _text(value: Any) -> str:
    match value:
        case None:
            return ""
        case str():
            # Excel writes a control character as `_x000D_`, and an emoji sometimes as two of those.
            text = unescape(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            return text.replace("\r\n", "\n")
        case float():
            return f"{value:.15g}"  # Excel's own precision
        case datetime():
            return value.isoformat(" ").removesuffix(" 00:00:00")
    return str(value)
