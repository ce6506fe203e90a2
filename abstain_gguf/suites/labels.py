"""What users' request files and suite files share: their requests, languages and tool cells."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any

from abstain_gguf.errors import InputError
from abstain_gguf.suites.documents import parse_json
from abstain_gguf.suites.items import Tool
from abstain_gguf.suites.languages import guess_language, language_code
from abstain_gguf.suites.tables import Row, folded

MAX_REQUEST = 131_072  # characters: the csv module's own limit on a cell

# How people, R and pandas write "no tool". A tool that really has such a name wins.
_NO_TOOL = {"", "none", "null", "na", "n/a", "nan", "-"}
_BETWEEN_NAMES = re.compile(r"[|;,\n]")


def request_of(row: Row) -> str:
    """The row's request. Whatever it says, `NA` and `null` included, it is text."""
    if not (request := row.text("request")):
        raise InputError(f"{row.place} has no request. Fill it in, or remove the row.")
    if len(request) > MAX_REQUEST:
        raise InputError(f"{row.place}: the request is longer than the limit of {MAX_REQUEST:,} characters.")
    return request


def row_languages(rows: Sequence[Row]) -> tuple[list[str], bool]:
    """Each row's language, and whether it was guessed because no row names one."""
    named = [row.text("lang") for row in rows]
    if not any(named):
        return [guess_language([row.text("request") for row in rows])] * len(rows), True
    if not all(named):
        raise InputError(f"{rows[named.index('')].place} has no language, though other rows do. Fill it in.")
    return [language_code(name, row.place) for row, name in zip(rows, named, strict=True)], False


def named_tools(cell: Any, tools: Sequence[Tool], abstain_word: str, place: str) -> tuple[str, ...]:
    """The tools that a cell names: none, one, or several that are all acceptable."""
    if cell is None:
        return ()
    names = [tool.name for tool in tools]
    if cell in names:
        return (cell,)
    found: list[str | None] = []
    for part in _parts(cell, names, place):
        alike = _alike(part, names)
        if len(alike) == 1:
            found += alike
        elif folded(part) in _NO_TOOL or folded(part) == folded(abstain_word):
            found.append(None)
        else:
            raise _unknown(part, names, place)
    right = tuple(dict.fromkeys(name for name in found if name is not None))
    if right and None in found:
        raise InputError(f"{place} names both {right[0]!r} and no tool. Choose one.")
    return right


def _alike(text: str, names: list[str]) -> list[str]:
    key = folded(text)
    return [text] if text in names else [name for name in names if folded(name) == key]


def _parts(cell: Any, names: list[str], place: str) -> list[str]:
    if isinstance(cell, str) and not _alike(cell.strip(), names):
        # A list in a CSV cell is JSON, or Python's spelling of it if pandas wrote the file.
        listed = cell.lstrip().startswith("[")
        cell = parse_json(cell.replace("'", '"'), place) if listed else _BETWEEN_NAMES.split(cell)
    parts = (Row(place, {"tool": part}).text("tool") for part in (cell if isinstance(cell, list) else [cell]))
    return [part for part in parts if part]


def _unknown(name: str, names: list[str], place: str) -> InputError:
    nearest = get_close_matches(name[:300], names, n=1, cutoff=0)
    hint = f"The nearest is {nearest[0]!r}." if nearest else "No tools are offered."
    return InputError(f"{place}: there is no tool called {name[:80]!r}. {hint}")
