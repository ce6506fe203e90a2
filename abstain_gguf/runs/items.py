"""Items as a cell stores them. A tool is written once, and items name it by its number.

These bytes are part of a cell's identity, so each field is named, and a new one is written only if set.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from pydantic import TypeAdapter

from abstain_gguf.core import Conversation, Item, Json, Tool, Wanted
from abstain_gguf.datasets.source import argument_item
from abstain_gguf.formats.documents import encode
from abstain_gguf.formats.messages import conversation_fields, read_conversation

_WANTED = TypeAdapter(Wanted)


def dump_items(items: Sequence[Item]) -> bytes:
    lines: list[bytes] = []
    numbers: dict[bytes, int] = {}
    known: dict[int, int] = {}  # by identity, to spare encoding a long list again for every item
    for item in items:
        for tool in (tool for tool in item.tools if id(tool) not in known):
            fields = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
            line = encode(fields | ({"examples": tool.examples} if tool.examples else {}))
            lines += [line] * (line not in numbers)
            known[id(tool)] = numbers.setdefault(line, len(numbers))
        shown = [known[id(tool)] for tool in item.tools]
        labels: Json = {"tools": shown, "gold": item.gold, "accept": item.accept}
        if item.expected is not None:
            labels = {"tool": shown[0], "expected": item.expected}
        if item.wanted:
            labels["wanted"] = asdict(item.wanted)
        lines.append(encode(common_columns(item) | labels))
    return b"".join(lines)


def load_items(data: bytes) -> Iterator[Item]:
    tools: list[Tool] = []
    for line in map(json.loads, data.splitlines()):
        if "id" not in line:
            tools.append(Tool(**line | {"examples": tuple(line.get("examples", ()))}))
            continue
        names = line["id"], line["pair"], line["cluster"], line["lang"]
        messages = line.get("messages")
        said = read_conversation(messages, "", results=True) if messages else Conversation(line["request"])
        if "expected" in line:
            yield argument_item(*names, said, tools[line["tool"]], line["expected"])
        else:
            shown = tuple(tools[at] for at in line["tools"])
            wanted = _WANTED.validate_python(line["wanted"]) if "wanted" in line else None
            yield Item(*names, said, shown, line["gold"], tuple(line["accept"]), wanted=wanted)


def common_columns(item: Item) -> Json:
    """What an item of any study adds to its rows."""
    names = {"id": item.id, "pair": item.pair, "cluster": item.cluster, "lang": item.lang}
    return names | conversation_fields(item.conversation)
