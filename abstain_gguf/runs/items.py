"""Items as a cell stores them. A tool is written once, and items name it by its number."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from typing import Any

from abstain_gguf.runs.manifest import encode
from abstain_gguf.suites.items import ArgumentItem, Item, Tool


def dump_items(items: Sequence[Item] | Sequence[ArgumentItem]) -> bytes:
    return b"".join(_lines(items))


def _lines(items: Iterable[Item | ArgumentItem]) -> Iterator[bytes]:
    numbers: dict[bytes, int] = {}
    known: dict[int, int] = {}  # by identity, to spare encoding a long list again for every item
    for item in items:
        tools = item.tools if isinstance(item, Item) else (item.tool,)
        for tool in tools:
            if id(tool) not in known:
                if (line := encode(_values(tool))) not in numbers:
                    numbers[line] = len(numbers)
                    yield line
                known[id(tool)] = numbers[line]
        shown = [known[id(tool)] for tool in tools]
        yield encode(_values(item) | ({"tools": shown} if isinstance(item, Item) else {"tool": shown[0]}))


def _values(record: Tool | Item | ArgumentItem) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(record)}


def load_items(data: bytes) -> list[Any]:
    tools: list[Tool] = []
    items: list[Item | ArgumentItem] = []
    for values in map(json.loads, data.splitlines()):
        if "tools" in values:
            shown = tuple(tools[number] for number in values["tools"])
            items.append(Item(**values | {"tools": shown, "accept": tuple(values["accept"])}))
        elif "tool" in values:
            items.append(ArgumentItem(**values | {"tool": tools[values["tool"]]}))
        else:
            tools.append(Tool(**values))
    return items


def item_columns(item: Item | ArgumentItem) -> dict[str, Any]:
    """What an item contributes to a row."""
    if isinstance(item, Item):
        return _values(item) | {
            "tools": [tool.name for tool in item.tools],
            "descriptions": [tool.description for tool in item.tools],
            "accept": list(item.accept),
        }
    tool = item.tool
    return _values(item) | {"tool": tool.name, "description": tool.description, "parameters": tool.parameters}
