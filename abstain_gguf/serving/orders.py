"""What a client asks for and what it gets, in no protocol's words."""

import json
import secrets
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field

from abstain_gguf.core import Conversation, InputError, Invocation, Json
from abstain_gguf.engine.tasks import Sampling
from abstain_gguf.formats.messages import read_conversation

MOST_MESSAGES = MOST_TOOLS = 1000
_MOST_STOPS, _LONGEST_STOP = 16, 256

type Messages = Annotated[list[Json], Field(max_length=MOST_MESSAGES)]
type ToolList = Annotated[list[Json], Field(max_length=MOST_TOOLS)]
type Penalty = Annotated[float, Field(ge=-2, le=2)]
type Share = Annotated[float, Field(ge=0, le=1)]


class Body(BaseModel, extra="forbid", allow_inf_nan=False):
    """Part of a request, in which an unknown key is an error."""


class Style(Body):
    """The sampling options, which both protocols spell alike."""

    temperature: Annotated[float, Field(ge=0, le=5)] | None = None
    seed: int | None = None
    top_k: int = 0
    top_p: Share = 1.0
    min_p: Share = 0.0
    presence_penalty: Penalty = 0.0
    frequency_penalty: Penalty = 0.0
    repeat_penalty: Annotated[float, Field(ge=0.01, le=10)] = 1.0
    repeat_last_n: int = 64
    stop: Annotated[
        list[Annotated[str, Field(max_length=_LONGEST_STOP)]],
        BeforeValidator(lambda it: [it] if isinstance(it, str) else it),
        Field(max_length=_MOST_STOPS),
    ] = []

    def drawn(self) -> tuple[float, int]:
        """The temperature and seed. With nothing set, a reply is the likeliest one, and so repeats."""
        samples = self.top_k > 0 or self.top_p < 1 or self.min_p > 0
        seed = secrets.randbits(63) if self.seed in (None, -1) else (self.seed or 0) % 2**64
        temperature = float(samples) if self.temperature is None else self.temperature
        return temperature * (temperature > 1e-4), seed

    def sampling(self) -> Sampling:
        same = self.model_dump(include=set(Sampling.__dataclass_fields__))
        return replace(Sampling(**same), top_k=max(self.top_k, 0))


@dataclass(frozen=True)
class Order:
    said: Conversation
    style: Style
    stream: bool
    tools: list[Json] = field(default_factory=list)
    choice: Literal["auto", "none", "required"] = "auto"
    allowed: tuple[str, ...] | None = None  # the tools that `choice` is about, if not all
    one_at_a_time: bool = False
    max_tokens: int | None = None
    context: int | None = None
    schema: Json | None = None  # of a reply in JSON; empty for any object
    bias: tuple[tuple[int, float], ...] = ()


@dataclass(frozen=True)
class Done:
    """The end of an answer. Its text has gone before."""

    calls: tuple[Invocation, ...]
    cut: bool  # by the token limit
    prompt_tokens: int  # in the longest prompt that the model read
    completion_tokens: int
    decision: Json  # the extra field


def supported(body: Json, ignored: Collection[str], unsupported: Mapping[str, Sequence[Any]]) -> Json:
    """Without nulls or the `ignored` keys. An `unsupported` one is an error, but for the values it lists."""
    given = {key: value for key, value in body.items() if value is not None and key not in ignored}
    for key, harmless in unsupported.items():
        if key in given and given.pop(key) not in harmless:
            other = f", or set it to {json.dumps(harmless[0])}" if harmless else ""
            raise InputError(f'The request: "{key}" is not supported. Leave it out{other}.')
    return given


def conversation_of(messages: list[Json]) -> Conversation:
    """A lone system prompt is taken as the request."""
    if any(message.get(key) for message in messages for key in ("images", "audio", "function_call")):
        raise InputError("The request: only text and tool calls are supported in messages.")
    if len(messages) == 1 and messages[0].get("role") in ("system", "developer"):
        messages = [messages[0] | {"role": "user"}]
    return read_conversation(messages, "The request", results=True)
