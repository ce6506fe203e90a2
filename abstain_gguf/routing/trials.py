"""Putting labelled items to deciders, with nothing stored, and the frame that calibration reads."""

from collections.abc import Iterator, Sequence
from functools import cache

import pandas as pd

from abstain_gguf.core import ABSTAIN_WORD, InputError, Item, Json
from abstain_gguf.deciders import DECIDERS, probabilities_key
from abstain_gguf.deciders.models import Models
from abstain_gguf.deciders.question import answers
from abstain_gguf.deciders.rule import Rule
from abstain_gguf.formats.tables import folded
from abstain_gguf.studies.selection.rows import SelectionRow


def outputs_of(models: Models, rule: Rule, items: Sequence[Item], names: Sequence[str]) -> Iterator[Json]:
    """Each item's columns. `constrained` may follow the deciders, as the enum that they are compared with."""
    works = [DECIDERS[name](rule.question(it.conversation, it.tools)) for it in items for name in names]
    found = iter(answers(works, models.run))
    for item in items:
        row: Json = {}
        for name, answer in zip(names, found, strict=False):
            if name == "constrained" and name != names[0]:
                row["constrained_kind"] = "abstain" if answer.text == ABSTAIN_WORD else "tool"
                row["constrained_correct"] = answer.text in (item.gold or ABSTAIN_WORD, *item.accept)
            elif answer.probabilities:
                row[probabilities_key(name)] = answer.probabilities
            else:
                raise InputError(f"A threshold needs label probabilities, and {name} gives none.")
        yield row


def frame_of(items: Sequence[Item], outputs: Sequence[Json]) -> pd.DataFrame:
    """The columns that calibration reads. Items share their lists, which may be long."""
    lists = {id(item.tools): item.tools for item in items}
    shown = cache(
        lambda key: {
            "tools": tuple(t.name for t in lists[key]),
            "descriptions": [t.description for t in lists[key]],
        }
    )
    rows = [
        {
            "id": f"{item.lang} {item.id}",
            "pair": item.pair,
            "cluster": item.cluster,
            "request": request_key(item.request),
            "cell": "",
        }
        | {"kind": "call" if item.gold else "abstain", "gold": item.gold, "accept": item.accept}
        | {"abstain_word": ABSTAIN_WORD, **shown(id(item.tools)), **own}
        for item, own in zip(items, outputs, strict=True)
    ]
    SelectionRow.complete_cell(rows)
    return pd.DataFrame(rows, dtype=object)


def distinct(items: Sequence[Item]) -> list[Item]:
    """Each request once. A log holds "hello" a hundred times, and that is no more evidence than one."""
    firsts: dict[tuple[object, ...], str] = {}

    def is_first(item: Item) -> bool:
        key = request_key(item.request), item.conversation.history, item.gold, id(item.tools)
        return firsts.setdefault(key, item.pair) == item.pair

    return list(filter(is_first, items))


def request_key(text: str) -> str:
    """The same for two spellings of one request."""
    return " ".join(folded(text).split()).strip(".?! ")
