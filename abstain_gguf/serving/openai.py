"""OpenAI's Chat Completions."""

import json
import secrets
import time
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field

from abstain_gguf.core import InputError, Json
from abstain_gguf.formats.validation import validated
from abstain_gguf.serving.orders import Done, Messages, Order, Style, ToolList, conversation_of, supported

# These change nothing in an answer.
_IGNORED = (
    "user", "metadata", "store", "service_tier", "safety_identifier", "prediction", "prompt_cache_key",
    "prompt_cache_options", "prompt_cache_retention",
)  # fmt: skip
# These would, but for the values here.
_UNSUPPORTED: dict[str, tuple[Any, ...]] = {
    "n": (1,),
    "logprobs": (False,),
    "top_logprobs": (0,),
    "modalities": (["text"],),
    "reasoning_effort": ("none", "minimal"),
    "verbosity": ("medium",),
    **dict.fromkeys(("audio", "functions", "function_call", "moderation", "web_search_options"), ()),
}


class _Name(BaseModel):
    name: str


class _Function(BaseModel):
    type: Literal["function"] = "function"
    function: _Name


class _Allowed(BaseModel):
    mode: Literal["auto", "none", "required"]
    tools: list[_Function] | None = None


class _Schema(BaseModel):
    held: Json = Field({}, alias="schema")


class _Format(BaseModel):
    type: Literal["text", "json_object", "json_schema"] = "text"
    json_schema: _Schema | None = None


def _as_allowed(choice: Any) -> Any:
    if isinstance(choice, dict):
        return choice.get("allowed_tools") or {"mode": "required", "tools": [choice]}
    return {"mode": choice}


class _Request(Style):
    model: str = ""
    messages: Messages
    tools: ToolList = []
    tool_choice: Annotated[_Allowed, BeforeValidator(_as_allowed)] = _Allowed(mode="auto")
    parallel_tool_calls: bool = True
    stream: bool = False
    stream_options: dict[str, bool | None] = {}
    max_tokens: Annotated[int, Field(ge=1)] | None = None
    max_completion_tokens: Annotated[int, Field(ge=1)] | None = None
    response_format: _Format = _Format()
    logit_bias: Annotated[dict[int, Annotated[float, Field(ge=-100, le=100)]], Field(max_length=1024)] = {}


class OpenAI:
    """One exchange."""

    name, stream_type = "openai", "text/event-stream"

    def __init__(self, body: Json, model: str) -> None:
        given = supported(body, _IGNORED, _UNSUPPORTED)
        asked = validated(_Request, given, "The request")
        if any(tool.get("type", "function") != "function" for tool in asked.tools):
            raise InputError('The request: only tools of the type "function" are supported.')
        form, named = asked.response_format, asked.tool_choice.tools
        if form.type == "json_schema" and not form.json_schema:
            raise InputError('The request: there is no "response_format.json_schema".')
        self.order = Order(
            conversation_of(asked.messages),
            asked,
            asked.stream,
            asked.tools,
            asked.tool_choice.mode,
            None if named is None else tuple(each.function.name for each in named),
            one_at_a_time=not asked.parallel_tool_calls,
            max_tokens=asked.max_completion_tokens or asked.max_tokens,
            schema=None if form.type == "text" else form.json_schema.held if form.json_schema else {},
            bias=tuple(asked.logit_bias.items()),
        )
        self._head = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time()), "model": model}
        self._counts, self._opening = asked.stream_options.get("include_usage"), {"role": "assistant"}

    def whole(self, text: str, done: Done) -> Json:
        message: Json = {"role": "assistant", "content": None if done.calls else text, "refusal": None}
        message |= {"tool_calls": _calls(done)} if done.calls else {}
        choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": _reason(done)}
        ending = {"usage": _usage(done), "abstain": done.decision}
        return self._head | {"object": "chat.completion", "choices": [choice], **ending}

    def part(self, text: str) -> list[Json]:
        return [self._chunk({"content": text})]

    def last(self, done: Done) -> list[Json | str]:
        calls = [self._chunk({"tool_calls": [{"index": at, **it}]}) for at, it in enumerate(_calls(done))]
        end = self._chunk({}, _reason(done)) | {"abstain": done.decision}
        usage = self._chunk({}) | {"choices": [], "usage": _usage(done)}
        return [*calls, end, *[usage] * bool(self._counts), "[DONE]"]

    @staticmethod
    def framed(data: str) -> str:
        return f"data: {data}\n\n"

    @staticmethod
    def error(message: str, status: int, code: str | None = None) -> Json:
        kinds = {401: "authentication_error", 429: "rate_limit_error", 500: "server_error"}
        kind = kinds.get(status, "invalid_request_error")
        return {"error": {"message": message, "type": kind, "param": None, "code": code}}

    def _chunk(self, delta: Json, reason: str | None = None) -> Json:
        opening, self._opening = self._opening, {}
        choice = {"index": 0, "delta": opening | delta, "finish_reason": reason}
        return self._head | {"object": "chat.completion.chunk", "choices": [choice]}


def model_card(name: str, created: float) -> Json:
    return {"id": name, "object": "model", "created": int(created), "owned_by": "abstain-gguf"}


def _calls(done: Done) -> list[Json]:
    functions = (
        {"name": it.name, "arguments": json.dumps(it.arguments, ensure_ascii=False)} for it in done.calls
    )
    return [{"id": f"call_{secrets.token_hex(12)}", "type": "function", "function": it} for it in functions]


def _reason(done: Done) -> str:
    return "length" if done.cut else "tool_calls" if done.calls else "stop"


def _usage(done: Done) -> Json:
    counts = {"prompt_tokens": done.prompt_tokens, "completion_tokens": done.completion_tokens}
    return counts | {"total_tokens": sum(counts.values())}
