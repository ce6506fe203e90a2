"""A conversation as OpenAI's API writes it."""

import json
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator

from abstain_gguf.core import Conversation, InputError, Json, Message, ToolCall
from abstain_gguf.formats.documents import parse_json
from abstain_gguf.formats.validation import validated

MAX_REQUEST = 131_072  # characters: the csv module's own limit


def _arguments(given: Any) -> Any:
    """A call with none may have an empty string."""
    return (
        parse_json(given or "{}", "The arguments of an earlier call")
        if isinstance(given, str)
        else given or {}
    )


class _Function(BaseModel):
    name: str
    arguments: Annotated[Json, BeforeValidator(_arguments)] = {}


class _Call(BaseModel):
    id: str = ""
    function: _Function


class _Text(BaseModel):
    type: Literal["text"]
    text: str


def _parts(content: Any) -> Any:
    return [{"type": "text", "text": content or ""}] if isinstance(content, str | None) else content


class _Message(BaseModel):
    role: Annotated[
        Literal["system", "user", "assistant", "tool"],
        BeforeValidator(lambda role: str(role).strip().lower().replace("developer", "system")),
    ]
    content: Annotated[list[_Text], BeforeValidator(_parts)] = []
    tool_calls: list[_Call] | None = None
    tool_call_id: str | None = None

    def message(self) -> Message:
        calls = (
            ToolCall(call.id, call.function.name, json.dumps(call.function.arguments, ensure_ascii=False))
            for call in self.tool_calls or ()
        )
        text = "\n".join(part.text for part in self.content).strip()
        return Message(self.role, text, tuple(calls), self.tool_call_id or "")


class _Conversation(BaseModel):
    messages: list[_Message]


def read_messages(value: Any, place: str) -> tuple[Message, ...]:
    """Whatever they say, it is text."""
    return tuple(each.message() for each in validated(_Conversation, {"messages": value}, place).messages)


def read_conversation(value: Any, place: str, *, results: bool = False) -> Conversation:
    """From a request, or from messages that end with one or, with `results`, with a tool's result."""
    if isinstance(value, str):
        conversation = Conversation(value.strip())
    else:
        messages = read_messages(value, place)
        latest = max((at for at, message in enumerate(messages) if message.role == "user"), default=0)
        # An instruction that follows the user's turn is one that stood before it.
        after = sorted(messages[latest:], key=lambda message: message.role != "system")
        messages = (*messages[:latest], *after)
        users = [at for at, message in enumerate(messages) if message.role == "user"]
        if not users or messages[-1].role not in ("user", "tool" if results else "user"):
            raise InputError(
                f'{place}: the last of the "messages" must be the user\'s{", or a result" * results}.'
            )
        conversation = Conversation(
            messages[users[-1]].content, messages[: users[-1]], messages[users[-1] + 1 :]
        )
    if not conversation.request:
        raise InputError(f"{place} has no request. It must be text, and not empty.")
    if len(conversation.request) > MAX_REQUEST:
        raise InputError(f"{place}: the request is longer than the limit of {MAX_REQUEST:,} characters.")
    return conversation


def conversation_fields(conversation: Conversation) -> Json:
    """`request`, and `messages` too if there is more than that."""
    messages = (
        {"messages": [each.as_json() for each in conversation.messages]}
        if conversation.history or conversation.since
        else {}
    )
    return {"request": conversation.request, **messages}
