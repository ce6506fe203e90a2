"""The `native` condition: the model's own tool-calling template, and reading the calls that it writes."""

import json
import re
from collections.abc import Sequence

from abstain_gguf.engine.tasks import Chat
from abstain_gguf.studies.reading import Reading, without_thinking
from abstain_gguf.suites.items import Item

_NO_ARGUMENTS = {"type": "object", "properties": {}}
_TAGGED = re.compile(r"<tool_call>(.*?)</tool_call>", re.DOTALL)  # Qwen3 and Hermes
_XML_CALL = re.compile(r"\s*<function=([^>\n]+)>.*</function>\s*", re.DOTALL)  # Qwen3-Coder and Qwen3.5
_LEAD = re.compile(r"^(?:\[TOOL_CALLS\]|<\|python_tag\|>)")  # Mistral and Llama 3
_ATTEMPT = re.compile(r"""(?i)tool_calls?|<function|python_tag|["']name["']\s*:|^\{|^\[\s*\{""")


def native_chat(item: Item) -> Chat:
    """The bare request, with the tools handed to the template as a deployment would."""
    functions = (
        {"name": tool.name, "description": tool.description, "parameters": tool.parameters or _NO_ARGUMENTS}
        for tool in item.tools
    )
    return Chat(item.request, tuple({"type": "function", "function": function} for function in functions))


def read_native(text: str, tools: Sequence[str]) -> Reading:
    """Prose with no call is an abstention. No text, a malformed call or an unknown tool is unreadable."""
    text = without_thinking(text).strip()
    if bodies := _TAGGED.findall(text):
        if "<tool_call>" in _TAGGED.sub("", text):
            return Reading("unreadable")
    elif _ATTEMPT.search(text) or any(f"{tool}(" in text for tool in tools):
        bodies = [_LEAD.sub("", text)]
    else:
        return Reading("abstain" if text else "unreadable")
    names = {name for body in bodies for name in _called(body)}
    if not names <= set(tools):
        return Reading("unreadable")
    return Reading("tool", names.pop()) if len(names) == 1 else Reading("multiple")


def _called(body: str) -> list[str | None]:
    """The name in each call, or None for a malformed one."""
    if found := _XML_CALL.fullmatch(body):
        return [found[1]]
    try:
        parsed = json.loads(body)
    except ValueError, RecursionError:
        return [None]
    return [_name(call) for call in (parsed if isinstance(parsed, list) and parsed else [parsed])]


def _name(call: object) -> str | None:
    if not isinstance(call, dict) or not isinstance(call.get("arguments", call.get("parameters", {})), dict):
        return None
    name = call.get("name")
    return name if isinstance(name, str) else None
