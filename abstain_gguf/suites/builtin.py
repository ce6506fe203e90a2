"""The built-in selection suite: 20 lists of ten tools, and one request for each tool."""

import json
from pathlib import Path

from abstain_gguf.suites.items import Item, Tool
from abstain_gguf.suites.source import Source, twins

_FOLDER = Path(__file__).parent / "data" / "builtin"
_LANGS = ("en", "ko")


def read_builtin() -> Source:
    """A call item shows its request's own list. Its twin shows that list's sibling, or a distant one."""
    domains = [json.loads(path.read_bytes())["lists"] for path in sorted(_FOLDER.glob("*.json"))]
    siblings = [pair for one, other in domains for pair in ((one, other), (other, one))]
    items: list[Item] = []
    for lang in _LANGS:
        shown = {
            own["id"]: tuple(Tool(tool["name"], tool["description"][lang]) for tool in own["tools"])
            for own, _ in siblings
        }
        requests = [(own, sibling, tool) for own, sibling in siblings for tool in own["tools"]]
        for number, (own, sibling, tool) in enumerate(requests, 1):
            other = sibling["id"] if tool["withheld"] == "sibling" else own["distant"]
            request = tool["request"][lang]
            items += twins(f"p{number:03}", lang, request, [tool["name"]], shown[own["id"]], shown[other])
    return Source("builtin", tuple(items), ("The built-in suite is model-written and model-labelled.",))
