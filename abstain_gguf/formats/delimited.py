"""The rows of CSV and TSV."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from abstain_gguf.core import InputError
from abstain_gguf.formats.columns import HEADER_WITHIN, Wanted, folded
from abstain_gguf.formats.documents import notify

_SEPARATORS = ",;\t|"
_QUOTING = (
    "A field that starts with a quote mark must end with one, and quote marks inside it must be doubled."
)


def delimited_rows(
    text: str, path: Path, wanted: Wanted, labels: Collection[str]
) -> Iterator[tuple[str, dict[str, str], dict[str, str]]]:
    """Each row's place, fields and other columns. `labels` end or begin a row, and betray a swallowed one."""
    lines = [line + "\n" for line in text.split("\n")]
    skipped, separator, headings = _header(lines, path, wanted)
    fields, others = wanted.fields(headings, f"{path}, line {skipped}"), wanted.others(headings)
    wanted.name_unused(headings, str(path))
    width = max(at for at, heading in enumerate(headings) if heading.strip()) + 1
    needed = max(at for field, at in fields.items() if wanted.needs(field)) + 1
    reader = csv.reader(lines[skipped:], delimiter=separator, skipinitialspace=True, strict=True)
    known, doubtful = set(map(folded, labels)), []
    while True:
        start = skipped + reader.line_num
        place = f"{path}, line {start + 1}"
        try:
            entries = next(reader, None)
        except csv.Error as error:
            raise InputError(f"{place} cannot be read ({error}). {_QUOTING}") from error
        if entries is None:
            break
        end = skipped + reader.line_num
        # Two stray quote marks make one well-formed field of the rows between them.
        if sum(line.count(separator) >= needed - 1 for line in lines[start:end]) > 1:
            if separator == "\t" or _holds_a_label(entries, separator, known):
                raise InputError(
                    f"{place} opens a quote that runs to line {end}, over what look like rows of their own. "
                    f"{_QUOTING} If it is one text, save the table as .xlsx or JSON Lines."
                )
            doubtful.append(f"{start + 1}-{end}")
        if not "".join(entries).strip() or [entries[0].lstrip("\ufeff"), *entries[1:]] == headings:
            continue  # an empty row, or the header again where files were joined
        if len(entries) < needed or "".join(entries[width:]).strip():
            raise InputError(
                f"{place} has {len(entries)} field{'s' * (len(entries) != 1)} where the header has {width}. "
                f"Quote any text that holds {separator!r}, and keep the separator before an empty field."
            )
        values, rest = (
            {key: entries[at] for key, at in it.items() if at < len(entries)} for it in (fields, others)
        )
        yield place, values, rest
    if doubtful:
        spans = ", ".join(doubtful[:10]) + ", ..." * (len(doubtful) > 10)
        notify(f"{path}: quote marks make one row of lines {spans}. If they are strays, remove them.")


def _holds_a_label(entries: Sequence[str], separator: str, labels: Collection[str]) -> bool:
    lines = [line for entry in entries if "\n" in entry for line in entry.split("\n") if separator in line]
    return any(folded(part) in labels for line in lines for part in re.split(f"[{_SEPARATORS}]", line))


def _header(lines: Sequence[str], path: Path, wanted: Wanted) -> tuple[int, str, list[str]]:
    """The first line that names every required column, under whichever separator makes it do so."""
    tried = []
    for number, line in enumerate(lines[:HEADER_WITHIN], 1):
        for separator in _SEPARATORS:
            reader = csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True)
            headings = next(reader, [])
            if not wanted.missing(headings):
                return number, separator, headings
            tried.append((headings, f"{path}, line {number}"))
    raise wanted.no_column(*max(tried, key=lambda each: wanted.likeness(each[0])))
