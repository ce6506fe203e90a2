"""Seeded choices of pairs, tools and orders. They depend only on ids and names, never on the language."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from abstain_gguf.core import Item

DEFAULT_PAIRS = 200
_ENOUGH_TO_TELL = 10  # call items
_GIVEAWAY_SHARE = 0.9


def lot(*words: str) -> bytes:
    """A sort key that looks random and is the same on every machine and Python version."""
    return hashlib.blake2b("\0".join(words).encode(), digest_size=8).digest()


def sample(items: Sequence[Item], pairs: int | None) -> tuple[Item, ...]:
    """`pairs` pairs (None means 200), in their given order. An item with no twin counts as a pair.

    Each cluster gives one pair before any gives a second, and a larger sample holds every smaller one.
    """
    wanted = DEFAULT_PAIRS if pairs is None else pairs
    twins: dict[str, list[Item]] = defaultdict(list)
    for item in items:
        twins[item.pair].append(item)
    if len(twins) <= wanted:
        return tuple(items)
    # A lone abstain item is a cluster of its own, so such items would crowd the pairs out of one draw.
    # Each kind is drawn apart, and keeps its share.
    kinds: dict[frozenset[bool], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for pair, members in twins.items():
        kinds[frozenset(map(_abstains, members))][members[0].cluster].append(pair)
    queue: list[tuple[float, int, str]] = []
    for kind, clusters in kinds.items():
        drawn = _by_turns(clusters)
        queue += [(at / len(drawn), -len(kind), pair) for at, pair in enumerate(drawn[:wanted])]
    chosen = {pair for *_, pair in sorted(queue)[:wanted]}
    return tuple(item for item in items if item.pair in chosen)


def sample_notes(items: Sequence[Item], chosen: Sequence[Item]) -> tuple[str, ...]:
    """What the report must say when `chosen` is only part of `items`."""
    if len(chosen) == len(items):
        return ()
    some, every = (len({item.pair for item in group}) for group in (chosen, items))
    return (f"This is a seeded sample of {some:,} of {every:,} requests; --pairs {every} runs them all.",)


def _abstains(item: Item) -> bool:
    return item.gold is None or None in (item.expected or {}).values()


def _by_turns(clusters: dict[str, list[str]]) -> list[str]:
    turns: list[tuple[int, bytes, str]] = []
    for cluster, pairs in clusters.items():
        place = lot("cluster", cluster)
        turns += [(turn, place, pair) for turn, pair in enumerate(sorted(pairs, key=lot))]
    return [pair for *_, pair in sorted(turns)]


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
