"""What has been said. A request is a conversation of one turn."""

import json
from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace
from typing import Any, Literal, Self


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # a JSON object


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str = ""  # of the call that a tool's result answers

    def as_json(self) -> dict[str, Any]:
        """OpenAI's form, with the arguments as an object, which is what chat templates take."""
        calls = [
            {"id": id, "type": "function", "function": {"name": name, "arguments": json.loads(arguments)}}
            for id, name, arguments in map(astuple, self.tool_calls)
        ]
        extras = {"tool_calls": calls, "tool_call_id": self.tool_call_id}
        return {"role": self.role, "content": self.content} | {key: it for key, it in extras.items() if it}


@dataclass(frozen=True, slots=True)
class Conversation:
    """The user's latest turn, and the messages before and after it."""

    request: str
    history: tuple[Message, ...] = ()
    since: tuple[Message, ...] = ()  # calls that were made for the request, and their results

    @property
    def messages(self) -> tuple[Message, ...]:
        return (*self.history, Message("user", self.request), *self.since)

    @property
    def spoken(self) -> list[str]:
        """The turns of the user and the assistant, without the system prompt and tools' results."""
        return [message.content for message in self.history if message.role in ("user", "assistant")] + [
            self.request
        ]

    def reworded(self, spoken: Iterable[str]) -> Self:
        """With other words for each of `spoken`."""
        texts = iter(spoken)
        history = [
            replace(m, content=next(texts)) if m.role in ("user", "assistant") else m for m in self.history
        ]
        return replace(self, history=tuple(history), request=next(texts))

    def with_system(self, system: str | None) -> Self:
        """With this system prompt in place of its own. None changes nothing, and "" leaves it with none."""
        if system is None:
            return self
        rest = tuple(message for message in self.history if message.role != "system")
        return replace(self, history=(Message("system", system), *rest) if system else rest)
