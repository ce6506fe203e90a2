"""Files of whole items, one on each line: users' own suites, and translations."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from abstain_gguf.core import Conversation, InputError, Item, Tool
from abstain_gguf.datasets.labels import Line, named_tools, read_lines
from abstain_gguf.datasets.source import Source
from abstain_gguf.formats.documents import parse_json
from abstain_gguf.formats.messages import conversation_fields
from abstain_gguf.formats.toolfiles import parse_tools, tool_json

_REQUIRED = ("request", "tools", "gold")
_OPTIONAL = ("pair", "cluster", "lang", "accept", "translated_by")


def read_items(path: Path, abstain_word: str) -> Source:
    """The items of a file. Ids, pairs and clusters that it leaves out are worked out."""
    lines, guessed = read_lines(path, {key: (key,) for key in _REQUIRED + _OPTIONAL}, _REQUIRED, "i")
    lists = offered(lines, abstain_word)
    items = [_item(line, tools, abstain_word) for line, tools in zip(lines, lists, strict=True)]
    models = ", ".join(sorted({line.row.text("translated_by") for line in lines} - {""}))
    notes = (f"The text is machine-translated by {models}.",) if models else ()
    return Source(path.stem, _grouped(items), notes, lang_guessed=guessed, translated_by=models)


def offered(lines: Iterable[Line], abstain_word: str) -> Iterator[tuple[Tool, ...]]:
    """The `tools` of each line. Lines with the same list share it."""
    lists: dict[str, tuple[Tool, ...]] = {}
    for row, *_ in lines:
        if (key := repr(shown := row.values.get("tools"))) not in lists:
            listed = parse_json(shown, f"{row.place}: the tools") if isinstance(shown, str) else shown
            lists[key] = parse_tools(listed, row.place, abstain_word)
        yield lists[key]


def item_lines(items: Iterable[Item], translated_by: str = "") -> str:
    """The JSON Lines that `read_items` reads back as these items."""
    lines = []
    for item in items:
        tools = list(map(tool_json, item.tools))
        row = {"id": item.id, "pair": item.pair, "cluster": item.cluster, "lang": item.lang}
        labels = {"gold": item.gold} | ({"accept": item.accept} if item.accept else {})
        credit = {"translated_by": translated_by} if translated_by else {}
        said = dict([conversation_fields(item.conversation).popitem()])  # one key, for a person to edit
        whole = {**row, **said, "tools": tools, **labels, **credit}
        lines.append(json.dumps(whole, ensure_ascii=False) + "\n")
    return "".join(lines)


def _item(line: Line, tools: tuple[Tool, ...], abstain_word: str) -> Item:
    row, item_id, lang, conversation = line
    gold = named_tools(row.values.get("gold"), tools, abstain_word, row.place)
    accept = named_tools(row.values.get("accept"), tools, abstain_word, row.place)
    if accept and not gold:
        raise InputError(f"{row.place} accepts {accept[0]!r} but has no gold tool.")
    first, *others = dict.fromkeys(gold + accept) if gold else [None]
    also = tuple(name for name in others if name)
    pair, cluster = row.text("pair"), row.text("cluster")
    return Item(item_id, pair, cluster, lang, conversation, tools, first, also, columns=row.others)


def _grouped(items: list[Item]) -> tuple[Item, ...]:
    """With no `pair` given, a request that is there once with a tool and once without is a pair."""
    unpaired: dict[tuple[str, Conversation], list[Item]] = defaultdict(list)
    for item in items:
        if not item.pair:
            unpaired[item.lang, item.conversation].append(item)

    def pair_of(item: Item) -> str:
        same = unpaired.get((item.lang, item.conversation), [])
        are_twins = len(same) == 2 and (same[0].gold is None) != (same[1].gold is None)
        return item.pair or (same[0].id if are_twins else item.id)

    pairs = [pair_of(item) for item in items]
    golds = {pair: item.gold for pair, item in zip(pairs, items, strict=True) if item.gold}
    clusters = golds | {pair: item.cluster for pair, item in zip(pairs, items, strict=True) if item.cluster}
    return tuple(
        replace(item, pair=pair, cluster=clusters.get(pair, pair))
        for pair, item in zip(pairs, items, strict=True)
    )
