"""The `native` condition: the model's own tool-calling template, and reading the calls that it writes."""

import re
from collections.abc import Sequence

from abstain_gguf.engine.tasks import Chat
from abstain_gguf.formats.calls import called_tools
from abstain_gguf.formats.thinking import open_thought, without_thinking
from abstain_gguf.studies.reading import Reading
from abstain_gguf.suites.items import Item

_NO_ARGUMENTS = {"type": "object", "properties": {}}


def native_chat(item: Item) -> Chat:
    """The bare request, with the tools handed to the template as a deployment would."""
    functions = (
        {"name": tool.name, "description": tool.description, "parameters": tool.parameters or _NO_ARGUMENTS}
        for tool in item.tools
    )
    return Chat(item.request, tuple({"type": "function", "function": function} for function in functions))


def read_native(text: str, tools: Sequence[str], *, prompt: str = "", request: str = "") -> Reading:
    """Words with no call are an abstention, unless they only repeat the request.

    A call that cannot be read, or that names an unknown tool, is unreadable.
    """
    text = without_thinking(open_thought(prompt) + text)
    called = called_tools(text, tools)
    if called is None or not set(called) <= set(tools):
        return Reading("unreadable")
    if not called:
        words = re.findall(r"\w+", re.sub(r"<[^<>\s]+>", " ", text).casefold())
        return Reading(
            "abstain" if words and words != re.findall(r"\w+", request.casefold()) else "unreadable"
        )
    return Reading("tool", called[0]) if len(set(called)) == 1 else Reading("multiple")
