"""A user's own tool list and table of requests."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from abstain_gguf.core import InputError, Item, Tool
from abstain_gguf.datasets.labels import named_tools, read_lines
from abstain_gguf.datasets.source import Source, twins
from abstain_gguf.formats.toolfiles import read_tools

COLUMNS = {
    "request": ("request", "query", "question", "prompt"),
    "tool": ("tool", "gold", "expected"),
    "lang": ("lang", "language"),
}


def read_requests(tool_files: Sequence[Path], path: Path, abstain_word: str) -> Source:
    """A request with a tool becomes a pair, whose twin withholds it. One with none is a lone abstain item."""
    tools = read_tools(tool_files, abstain_word)
    lines, guessed = read_lines(path, COLUMNS, ("request", "tool"), "p", tools)
    # Worked out once for each distinct entry, so that a large file shares its lists.
    known: dict[str, tuple[tuple[str, ...], tuple[Tool, ...]]] = {}
    labels: dict[str, tuple[tuple[str, ...], str]] = {}
    items: list[Item] = []
    for row, pair, lang, request in lines:
        if (key := repr(named := row.values.get("tool"))) not in known:
            right = named_tools(named, tools, abstain_word, row.place)
            known[key] = right, tuple(tool for tool in tools if tool.name not in right)
        right, withheld = known[key]
        label, earlier = labels.setdefault(pair, (right, row.place))
        if label != right:
            raise InputError(
                f"{row.place} has the id {pair!r} of {earlier}, but another tool. "
                "Rows that share an id are one request in several languages."
            )
        if right:
            items += (
                replace(it, columns=row.others) for it in twins(pair, lang, request, right, tools, withheld)
            )
        else:
            items.append(Item(f"{pair}-abstain", pair, pair, lang, request, tools, None, columns=row.others))
    return Source(path.stem, tuple(items), keep_order=True, lang_guessed=guessed)
