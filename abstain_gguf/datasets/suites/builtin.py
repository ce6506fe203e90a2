"""The built-in selection suites: sibling lists of tools, and one request for each tool."""

import json
from pathlib import Path

from abstain_gguf.core import Conversation, Item, Tool
from abstain_gguf.datasets.source import Source, twins

BUILTIN = ("builtin", "builtin-hard")
MODEL_WRITTEN = "The built-in suite is model-written and model-labelled."
_LANGS = ("en", "ko")


def read_builtin(name: str) -> Source:
    """A call item shows its request's own list. Its twin shows that list's sibling, or a distant one."""
    files = sorted((Path(__file__).parent / "data" / name).glob("*.json"))
    domains = [json.loads(path.read_bytes())["lists"] for path in files]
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
