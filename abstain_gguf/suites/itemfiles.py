"""Files of whole items, one on each line: users' own suites, and translations."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from abstain_gguf.errors import InputError
from abstain_gguf.suites.items import Item, Tool
from abstain_gguf.suites.labels import named_tools, request_of, row_languages
from abstain_gguf.suites.source import Source
from abstain_gguf.suites.tables import Row, read_table
from abstain_gguf.suites.toolfiles import parse_tools

_REQUIRED = ("request", "tools", "gold")
_OPTIONAL = ("id", "pair", "cluster", "lang", "accept", "translated_by")


def read_items(path: Path, abstain_word: str) -> Source:
    """The items of a file. Ids, pairs and clusters that it leaves out are worked out."""
    rows = read_table(path, {key: (key,) for key in _REQUIRED + _OPTIONAL}, _REQUIRED)
    langs, guessed = row_languages(rows)
    lists: dict[str, tuple[Tool, ...]] = {}
    places: dict[tuple[str, str], str] = {}
    items = []
    for number, (row, lang) in enumerate(zip(rows, langs, strict=True), 1):
        if (key := repr(row.values.get("tools"))) not in lists:
            lists[key] = parse_tools(row.values.get("tools"), row.place, abstain_word)
        item = _item(row, row.text("id") or f"i{number:03}", lang, lists[key], abstain_word)
        if (earlier := places.setdefault((lang, item.id), row.place)) != row.place:
            raise InputError(f"{row.place}: the id {item.id!r} is already taken by {earlier}.")
        items.append(item)
    models = ", ".join(sorted({row.text("translated_by") for row in rows} - {""}))
    notes = (f"The text is machine-translated by {models}.",) if models else ()
    return Source(path.stem, _grouped(items), notes, lang_guessed=guessed, translated_by=models)


def item_lines(items: Iterable[Item], translated_by: str = "") -> str:
    """The JSON Lines that `read_items` reads back as these items."""
    lines = []
    for item in items:
        tools = [
            {"name": tool.name, "description": tool.description}
            | ({"parameters": tool.parameters} if tool.parameters else {})
            for tool in item.tools
        ]
        row = {"id": item.id, "pair": item.pair, "cluster": item.cluster, "lang": item.lang}
        labels = {"gold": item.gold} | ({"accept": item.accept} if item.accept else {})
        credit = {"translated_by": translated_by} if translated_by else {}
        whole = {**row, "request": item.request, "tools": tools, **labels, **credit}
        lines.append(json.dumps(whole, ensure_ascii=False) + "\n")
    return "".join(lines)


def _item(row: Row, item_id: str, lang: str, tools: tuple[Tool, ...], abstain_word: str) -> Item:
    gold = named_tools(row.values.get("gold"), tools, abstain_word, row.place)
    accept = named_tools(row.values.get("accept"), tools, abstain_word, row.place)
    if accept and not gold:
        raise InputError(f"{row.place} accepts {accept[0]!r} but has no gold tool.")
    first, *others = dict.fromkeys(gold + accept) if gold else [None]
    also = tuple(name for name in others if name)
    return Item(item_id, row.text("pair"), row.text("cluster"), lang, request_of(row), tools, first, also)


def _grouped(items: list[Item]) -> tuple[Item, ...]:
    """With no `pair` given, a request that is there once with a tool and once without is a pair."""
    unpaired: dict[tuple[str, str], list[Item]] = defaultdict(list)
    for item in items:
        if not item.pair:
            unpaired[item.lang, item.request].append(item)

    def pair_of(item: Item) -> str:
        same = unpaired.get((item.lang, item.request), [])
        are_twins = len(same) == 2 and (same[0].gold is None) != (same[1].gold is None)
        return item.pair or (same[0].id if are_twins else item.id)

    pairs = [pair_of(item) for item in items]
    golds = {pair: item.gold for pair, item in zip(pairs, items, strict=True) if item.gold}
    clusters = golds | {pair: item.cluster for pair, item in zip(pairs, items, strict=True) if item.cluster}
    return tuple(
        replace(item, pair=pair, cluster=clusters.get(pair, pair))
        for pair, item in zip(pairs, items, strict=True)
    )
