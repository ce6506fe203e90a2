"""A selection suite as it was read, before it is translated, sampled or reordered."""

from collections.abc import Sequence
from dataclasses import dataclass

from abstain_gguf.suites.items import Item, Tool


@dataclass(frozen=True)
class Source:
    """Every item, in every language that the suite has."""

    name: str
    items: tuple[Item, ...]
    notes: tuple[str, ...] = ()
    keep_order: bool = False  # not shuffled by default, wherever the gold tool stands
    lang_guessed: bool = False  # the file named no language
    translated_by: str = ""  # the model, if the text is machine-translated

    @property
    def langs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(item.lang for item in self.items))

    def in_lang(self, lang: str) -> list[Item]:
        return [item for item in self.items if item.lang == lang]


def twins(
    pair: str,
    lang: str,
    request: str,
    right: Sequence[str],
    offered: tuple[Tool, ...],
    withheld: tuple[Tool, ...],
) -> tuple[Item, Item]:
    """A request's call item and its abstain item. `right` names the gold tool, then any that also fit."""
    gold, *accept = right
    return (
        Item(f"{pair}-call", pair, gold, lang, request, offered, gold, tuple(accept)),
        Item(f"{pair}-abstain", pair, gold, lang, request, withheld, None),
    )
