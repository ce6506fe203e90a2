"""A suite as it was read, before it is translated, sampled or reordered."""

from collections.abc import Sequence
from dataclasses import dataclass

from abstain_gguf.core import Conversation, Item, Json, Tool, Wanted
from abstain_gguf.formats.documents import read_json_values
from abstain_gguf.models.resolve import suite_file
from abstain_gguf.schemas.harden import arguments
from abstain_gguf.schemas.roles import is_composed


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
    request: Conversation,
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


def argument_item(
    name: str, pair: str, cluster: str, lang: str, said: Conversation, tool: Tool, expected: Json
) -> Item:
    """An item of the arguments study offers only the tool whose arguments are to be filled."""
    return Item(name, pair, cluster, lang, said, (tool,), tool.name, expected=expected)


def suite_rows(suite: str, path: str) -> list[Json]:
    """The lines of one of a public suite's files."""
    return [row for _, row in read_json_values(suite_file(suite, path))]


def turn_item(
    name: str, cluster: str, lang: str, said: Conversation, tools: tuple[Tool, ...], wanted: Wanted
) -> Item:
    gold = wanted.calls[0].name if wanted.calls else None
    return Item(name, name, cluster, lang, said, tools, gold, wanted=wanted)


def supplied_values(tool: Tool, values: Json) -> Json:
    """Those that have one right answer: required, and not text that the model composes."""
    schema = tool.parameters or {}
    own = {each.name: each.schema for each in arguments(schema) if each.required}
    return {
        name: it for name, it in values.items() if name in own and not is_composed(name, own[name], schema)
    }


def argument_twins(pair: str, lang: str, tool: Tool, *twins: tuple[Conversation, Json]) -> list[Item]:
    """The twin that states an argument, and the one that omits it."""
    return [
        argument_item(f"{pair}-{kind}", pair, tool.name, lang, said, tool, expected)
        for kind, (said, expected) in zip(("stated", "omitted"), twins, strict=True)
    ]


def required_values(tool: Tool, values: Json) -> Json:
    return {name: values[name] for name in (tool.parameters or {})["required"] if name in values}
