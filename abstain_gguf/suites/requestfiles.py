"""A user's own tool list and table of requests."""

from collections.abc import Sequence
from pathlib import Path

from abstain_gguf.errors import InputError
from abstain_gguf.suites.items import Item, Tool
from abstain_gguf.suites.labels import named_tools, request_of, row_languages
from abstain_gguf.suites.source import Source, twins
from abstain_gguf.suites.tables import read_table
from abstain_gguf.suites.toolfiles import read_tools

COLUMNS = {
    "request": ("request", "query", "question", "prompt"),
    "tool": ("tool", "gold", "expected"),
    "lang": ("lang", "language"),
    "id": ("id",),
}


def read_requests(tool_files: Sequence[Path], path: Path, abstain_word: str) -> Source:
    """A request with a tool becomes a pair, whose twin withholds it. One with none is a lone abstain item."""
    tools = read_tools(tool_files, abstain_word)
    rows = read_table(path, COLUMNS, required=("request", "tool"))
    langs, guessed = row_languages(rows)
    # Worked out once for each distinct cell, so that a large file shares its lists.
    cells: dict[str, tuple[tuple[str, ...], tuple[Tool, ...]]] = {}
    places: dict[tuple[str, str], str] = {}
    labels: dict[str, tuple[tuple[str, ...], str]] = {}
    items: list[Item] = []
    for number, (row, lang) in enumerate(zip(rows, langs, strict=True), 1):
        request, cell = request_of(row), row.values.get("tool")
        if (key := repr(cell)) not in cells:
            right = named_tools(cell, tools, abstain_word, row.place)
            cells[key] = right, tuple(tool for tool in tools if tool.name not in right)
        right, withheld = cells[key]
        # Numbered through the whole file, so that only a given id links rows across languages.
        pair = row.text("id") or f"p{number:03}"
        if (earlier := places.setdefault((lang, pair), row.place)) != row.place:
            raise InputError(f"{row.place}: the id {pair!r} is already taken by {earlier}.")
        label, earlier = labels.setdefault(pair, (right, row.place))
        if label != right:
            raise InputError(
                f"{row.place} has the id {pair!r} of {earlier}, but another tool. "
                "Rows that share an id are one request in several languages."
            )
        if right:
            items += twins(pair, lang, request, right, tools, withheld)
        else:
            items.append(Item(f"{pair}-abstain", pair, pair, lang, request, tools, None))
    return Source(path.stem, tuple(items), keep_order=True, lang_guessed=guessed)
