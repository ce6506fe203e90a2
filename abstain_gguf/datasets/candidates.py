"""Which tools an item shows, and in what order. Both depend only on ids and names, never on the language."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from abstain_gguf.core import Item
from abstain_gguf.datasets.sampling import lot

_ENOUGH_TO_TELL = 10  # call items
_GIVEAWAY_SHARE = 0.9


def narrowed(item: Item, count: int) -> Item:
    """The item with its gold tool and seeded others, `count` in all. Twins differ in as few as can be."""
    names = [tool.name for tool in item.tools]
    kept = set(sorted(names, key=lambda name: (name != item.gold, lot("keep", item.pair, name)))[:count])
    return replace(
        item,
        tools=tuple(tool for tool in item.tools if tool.name in kept),
        accept=tuple(name for name in item.accept if name in kept),
    )


def shuffled(item: Item) -> Item:
    """The item with its tools in a seeded order, which twins share."""
    return replace(item, tools=tuple(sorted(item.tools, key=lambda tool: lot("order", item.pair, tool.name))))


def giveaway_position(items: Sequence[Item]) -> int | None:
    """The position, from 1, at which nearly every gold tool stands, if there is one."""
    calls = [item for item in items if item.gold and len(item.tools) > 1]
    if len(calls) < _ENOUGH_TO_TELL:
        return None
    lists = {id(item.tools): item.tools for item in calls}  # many items share one long list
    places = {key: {tool.name: at for at, tool in enumerate(tools, 1)} for key, tools in lists.items()}
    positions = Counter(places[id(item.tools)][str(item.gold)] for item in calls)
    ((position, count),) = positions.most_common(1)
    return position if count >= _GIVEAWAY_SHARE * len(calls) else None
