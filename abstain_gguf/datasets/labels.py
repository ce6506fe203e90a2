"""What users' request files and suite files share: their conversations, languages, ids and tools."""

import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from abstain_gguf.core import Conversation, InputError, Tool
from abstain_gguf.formats.columns import Columns, folded
from abstain_gguf.formats.documents import parse_json
from abstain_gguf.formats.languages import guess_language, language_code
from abstain_gguf.formats.messages import read_conversation
from abstain_gguf.formats.tables import TableRow, read_table

# How people, R and pandas write "no tool". A tool that really has such a name wins.
_NO_TOOL = {"", "none", "null", "na", "n/a", "nan", "-"}
UNLABELLED = "?"  # what `serve --log` leaves for the user to fill in
_BETWEEN_NAMES = re.compile(r"[|;,\n]")


class Line(NamedTuple):
    """A row of a user's file, with what every such row has."""

    row: TableRow
    id: str
    lang: str
    conversation: Conversation


def read_lines(
    path: Path,
    columns: Columns,
    required: Collection[str],
    prefix: str,
    tools: Sequence[Tool] = (),
    *,
    results: bool = False,
) -> tuple[list[Line], bool]:
    """The rows of a file, and whether their language was guessed because no row names one.

    With `results`, messages may end with a tool's result. Rows are numbered through the whole file, so that
    only a given id links them across languages.
    """
    labels = [*(tool.name for tool in tools), *_NO_TOOL - {""}]
    rows = read_table(path, {**columns, "messages": ("messages",), "id": ("id",)}, required, labels)
    conversations = [_conversation(row, results) for row in rows]
    named = [row.text("lang") for row in rows]
    if any(named) and not all(named):
        raise InputError(f"{rows[named.index('')].place} has no language, though other rows do. Fill it in.")
    guess = "" if any(named) else guess_language([each.request for each in conversations])
    places: dict[tuple[str, str], str] = {}
    lines = []
    for number, (row, name, conversation) in enumerate(zip(rows, named, conversations, strict=True), 1):
        id = row.text("id") or f"{prefix}{number:03}"
        line = Line(row, id, guess or language_code(name, row.place), conversation)
        if (earlier := places.setdefault((line.lang, line.id), row.place)) != row.place:
            raise InputError(f"{row.place}: the id {line.id!r} is already taken by {earlier}.")
        lines.append(line)
    return lines, bool(guess)


def _conversation(row: TableRow, results: bool) -> Conversation:
    if not (messages := row.values.get("messages")):
        return read_conversation(row.text("request"), row.place)
    found = read_conversation(
        parse_json(messages, row.place) if isinstance(messages, str) else messages, row.place, results=results
    )
    if row.text("request") not in ("", found.request):
        raise InputError(f"{row.place} has messages, and a request that is not their last. Keep one.")
    return found


def named_tools(entry: Any, tools: Sequence[Tool], abstain_word: str, place: str) -> tuple[str, ...]:
    """The tools that an entry names: none, one, or several that are all acceptable."""
    if entry is None:
        return ()
    names = [tool.name for tool in tools]
    if entry in names:
        return (entry,)
    found: list[str | None] = []
    for part in _parts(entry, names, place):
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


def _parts(entry: Any, names: list[str], place: str) -> list[str]:
    if isinstance(entry, str) and not _alike(entry.strip(), names):
        # A list in a CSV entry is JSON, or Python's spelling of it if pandas wrote the file.
        listed = entry.lstrip().startswith("[")
        entry = parse_json(entry.replace("'", '"'), place) if listed else _BETWEEN_NAMES.split(entry)
    named = entry if isinstance(entry, list) else [entry]
    parts = (TableRow(place, {"tool": part}).text("tool") for part in named)
    return [part for part in parts if part]


def _unknown(name: str, names: list[str], place: str) -> InputError:
    if name == UNLABELLED:
        return InputError(
            f"{place} is not labelled yet. Put the right tool, or none, in place of the {name}."
        )
    nearest = get_close_matches(name[:300], names, n=1, cutoff=0)
    hint = f"The nearest is {nearest[0]!r}." if nearest else "No tools are offered."
    return InputError(f"{place}: there is no tool called {name[:80]!r}. {hint}")
