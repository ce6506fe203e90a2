"""The built-in suites. For selection they are sibling lists of tools, with one request for each tool."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from abstain_gguf.core import Conversation, Invocation, Item, Json, Tool, Wanted
from abstain_gguf.datasets.source import Source, argument_twins, twins

BUILTIN = ("builtin", "builtin-hard")
MODEL_WRITTEN = "The built-in suite is model-written and model-labelled."
_DATA = Path(__file__).parent / "data"
_LANGS = ("en", "ko")


def read_builtin(name: str) -> Source:
    """A call item shows its request's own list. Its twin shows that list's sibling, or a distant one."""
    domains = [json.loads(path.read_bytes())["lists"] for path in sorted((_DATA / name).glob("*.json"))]
    siblings = [pair for one, other in domains for pair in ((one, other), (other, one))]
    items: list[Item] = []
    for lang in _LANGS:
        shown = {
            own["id"]: tuple(Tool(tool["name"], tool["description"][lang]) for tool in own["tools"])
            for own, _ in siblings
        }
        requests = [(own, sibling, tool) for own, sibling in siblings for tool in own["tools"]]
        for number, (own, sibling, tool) in enumerate(requests, 1):
            other = own["distant"] if tool.get("withheld") == "distant" else sibling["id"]
            request = Conversation(tool["request"][lang])
            items += twins(f"p{number:03}", lang, request, [tool["name"]], shown[own["id"]], shown[other])
    return Source(name, tuple(items), (MODEL_WRITTEN,))


def builtin_arguments() -> Source:
    """Each pair in English and Korean."""
    items: list[Item] = []
    for lang in _LANGS:
        document = json.loads((_DATA / "arguments.json").read_bytes(), object_hook=partial(_in, lang))
        for entry in document["tools"]:
            tool = Tool(entry["name"], entry["description"], entry["parameters"])
            for number, pair in enumerate(entry["pairs"], 1):
                text = pair[lang]
                omitted = Conversation(text["omitted"]), text["values"] | {pair["omit"]: None}
                stated = Conversation(text["stated"]), text["values"]
                items += argument_twins(f"{tool.name}-{number}", lang, tool, stated, omitted)
    return Source("builtin", tuple(items), (MODEL_WRITTEN,))


def builtin_turns() -> Source:
    """The same pairs as whole turns: a call, and its twin that needs a question."""
    source, items = builtin_arguments(), []
    for item in source.items:
        values = item.expected or {}
        wanted = Wanted("ask" if None in values.values() else "call", (Invocation(str(item.gold), values),))
        items.append(replace(item, expected=None, wanted=wanted))
    return replace(source, items=tuple(items))


def _in(lang: str, node: Json) -> Any:
    return node[lang] if node.keys() == {"en", "ko"} else node
