"""The tool calls in a model's reply, in the syntax of any family. A syntax is one function in `_SYNTAXES`."""

import ast
import json
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from abstain_gguf.core import Invocation


class _Call(NamedTuple):
    name: str
    arguments: dict[str, Any]
    start: int
    end: int


_NAME = r"(?P<name>[^\s<>\[\]{}|｜\"'`]{1,256}?)"
_JSON = json.JSONDecoder()
_NAME_KEYS = ("name", "tool_name", "function", "tool")
_ARGUMENT_KEYS = ("arguments", "parameters", "args")
_ELEMENTS = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        r"<function=(?P<name>[^>\n]+)>(?:(?!<function=).)*?</function>",  # Qwen3-Coder, Seed, Functionary
        r'<([^\s<>]{0,12}?(?:invoke|function)) name="(?P<name>[^"]+)">.*?</\1>',  # MiniMax, DeepSeek V3.2
        r'<\|open\|>call tool="(?P<name>[^"]+)".*?<\|close\|>call',  # Kimi-K3
        rf"<(tool_call(?::\w+)?)>\s*{_NAME}\s*(?:<(?:arg_key|tool_sep).*?)?</\1>",  # GLM, Hunyuan
        rf"<\|tool_call>call:{_NAME}\{{.*?\}}<tool_call\|>",  # Gemma 4
        rf"<start_function_call>call:{_NAME}\{{.*?\}}<end_function_call>",  # FunctionGemma
        rf"(?<![\w>])call:{_NAME}\{{[^{{}}]*\}}",  # either, from an engine that drops control tokens
    )
]
_MEMBER = re.compile(
    r"<parameter=([^>\n]+)>(.*?)</parameter>"
    r'|(?:param\w* name|argument key)="([^"]+)"[^>]*>(?:<!\[CDATA\[)?(.*?)(?:\]\]>)?'
    r"(?:</[^<>]*param|<\|close)"
    r"|<arg_key[^>]*>(.*?)</arg_key[^>]*>\s*<arg_value[^>]*>(.*?)</arg_value"
    r'|(?<=[{,])(\w+):(?:<\|"\|>|<escape>)(.*?)(?:<\|"\|>|<escape>)|(?<=[{,])(\w+):(\[.*?\]|[^,}]*)',
    re.DOTALL,
)
_HEADS = [
    re.compile(pattern + r"\s*(?=\{)")
    for pattern in (
        rf"\[TOOL_CALLS\]{_NAME}(?:\[CALL_ID\]\w+)?\[ARGS\]",  # Mistral
        rf"to=functions\.{_NAME}(?=[\s<])[^{{\n]{{0,80}}?",  # gpt-oss
        rf"<｜tool▁call▁begin｜>(?:function<｜tool▁sep｜>)?{_NAME}(?:<｜tool▁sep｜>|\s*```json)",  # DeepSeek
        rf"<\|tool_call_begin\|>functions\.{_NAME}:\d+<\|tool_call_argument_begin\|>",  # Kimi-K2
        rf"<\|tool_call:begin\|>\w*<\|tool_call:name\|>{_NAME}<\|tool_call:args\|>",  # Solar
        rf"<\|tools_prefix\|>\[\{{\"{_NAME}\":",  # Apertus
        rf"(?:\A|>>>){_NAME}\n(?!\{{\s*\"name\")",  # Functionary 3.2
    )
]
_PYTHON = re.compile(r"(?:\A\s*|<\|tool_call_start\|>)(\[.*?\)\s*\])(?:\s*\Z|<\|tool_call_end\|>)", re.DOTALL)
# Outside the calls that were read, each of these is the start of one that could not be.
_BEGUN = re.compile(
    r"""["'](?:tool_)?name["']\s*:|<function[= ]|invoke name=|call tool=|\bcall:[\w.-]+\s*\{|\bto=functions"""
    r"|\[TOOL_CALLS\](?!\s*\[)|tool.call.begin|<(\|?tool_call)>(?!.*(?:</tool_call>|<tool_call\|>))",
    re.DOTALL,
)
_MARKUP = re.compile(
    r"[<\[][^<>\s\[\]]{0,24}(?:tool|call|function|invoke|action|python_tag)[^<>\s\[\]]{0,24}(?:>|\](?!\())"
    r"|\btool_calls?\b|\A\s*(?:\{|\[\s*\{|\[?[\w.]+\(|```tool_code|Action:)",
    re.IGNORECASE,
)


def calls_in(text: str, offered: Sequence[str]) -> list[Invocation] | None:
    """Each call of a reply with no thoughts in it. None if a call cannot be read."""
    found = []
    for syntax in _SYNTAXES:
        calls = sorted(syntax(text), key=lambda call: call.start)
        found += [Invocation(call.name, call.arguments) for call in calls]
        for call in calls:  # so that no other syntax reads its arguments as a call
            text = text[: call.start] + " " * (call.end - call.start) + text[call.end :]
    if found:  # A tool list, recited beside a call, is no second call.
        text = re.sub(r"(?s)<tools>(?:(?!<tool).)*</tools>", " ", text)
    if _BEGUN.search(text) or (found and re.search(r"<tool_call>\s*\{", text)):
        return None
    if not found and (_MARKUP.search(text) or any(_is_used(name, text) for name in offered if name in text)):
        return None
    return found


def _elements(text: str) -> Iterator[_Call]:
    """A call that has marks of its own around it, whatever form its arguments take."""
    for pattern in _ELEMENTS:
        for found in pattern.finditer(text):
            yield _Call(found["name"], _members(text[found.end("name") : found.end()]), *found.span())


def _members(body: str) -> dict[str, Any]:
    """The arguments inside an element: a JSON object, or each in marks of its own."""
    whole = _json_at(body, start.end())[0] if (start := re.match(r'[">\s]*(?=\{)', body)) else None
    if isinstance(whole, dict):
        return whole
    members = {}
    for found in _MEMBER.finditer(body):
        key, value = (part.strip() for part in found.groups() if part is not None)
        decoded, end = _json_at(value, 0)
        members[key] = decoded if end == len(value) and (decoded is not None or value == "null") else value
    return members


def _headed(text: str) -> Iterator[_Call]:
    """A name, and then the arguments as a JSON object."""
    for found in (found for pattern in _HEADS for found in pattern.finditer(text)):
        value, end = _json_at(text, found.end())
        if isinstance(value, dict):
            yield _Call(found["name"], value, found.start(), end)


def _python(text: str) -> Iterator[_Call]:
    """A list of Python calls, from Llama 3.2 and 4, and LFM2."""
    for found in _PYTHON.finditer(text):
        try:
            with warnings.catch_warnings(action="ignore"):
                listed = ast.parse(found[1], mode="eval").body
        except SyntaxError, ValueError, RecursionError, MemoryError:
            continue
        members = listed.elts if isinstance(listed, ast.List) else []
        if len(calls := [each for each in members if isinstance(each, ast.Call)]) == len(members):
            yield from (_Call(ast.unparse(call.func), _keywords(call), *found.span()) for call in calls)


def _keywords(call: ast.Call) -> dict[str, Any]:
    found = {}
    for keyword in call.keywords:
        try:
            found[str(keyword.arg)] = ast.literal_eval(keyword.value)
        except ValueError, TypeError:  # such as `true`, which is JSON's
            found[str(keyword.arg)] = ast.unparse(keyword.value)
    return found


def _objects(text: str) -> Iterator[_Call]:
    """A JSON object with a name and arguments, from Qwen, SmolLM3, Llama 3, Cohere and most others."""
    at = 0
    while (start := text.find("{", at)) >= 0:
        value, at = _json_at(text, start)
        if call := _call_in(value):
            yield _Call(call.name, dict(call.arguments), start, at)


_SYNTAXES: tuple[Callable[[str], Iterator[_Call]], ...] = (_elements, _headed, _python, _objects)


def _call_in(value: Any) -> Invocation | None:
    if not isinstance(value, dict):
        return None
    if isinstance(value.get("function"), dict):  # OpenAI's own form
        return _call_in(value["function"])
    arguments = next((value[key] for key in _ARGUMENT_KEYS if key in value), None)
    if isinstance(arguments, str):
        arguments = _json_at(arguments.strip(), 0)[0]
    elif arguments is None and len(value) == 1:
        arguments = {}
    # A tool's definition, copied from the prompt, has a name and parameters too.
    if not isinstance(arguments, dict) or "description" in value:
        return None
    name = next((value[key] for key in _NAME_KEYS if isinstance(value.get(key), str)), None)
    return Invocation(name, arguments) if name else None


def _json_at(text: str, start: int) -> tuple[Any, int]:
    """The value that starts here and where it ends, or else None and where it goes wrong."""
    try:
        return _JSON.raw_decode(text, start)
    except json.JSONDecodeError as error:
        return None, max(error.pos, start + 1)
    except RecursionError, ValueError:
        return None, len(text)


def _is_used(name: str, text: str) -> bool:
    """Whether a tool's name stands as code does, and not in a sentence."""
    spelt = re.escape(name)
    return bool(
        re.search(rf"""\A\W*{spelt}\W*\Z|{spelt}(?:\(|["']?\s*[{{<]|\[)|[>=\[]["']?{spelt}\b""", text)
        or re.search(rf"""["']\s*:\s*["']{spelt}["']|["']{spelt}["']\s*:""", text)
    )
