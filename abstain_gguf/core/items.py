"""What a suite is made of."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from abstain_gguf.core.conversation import Conversation
from abstain_gguf.core.outcomes import Invocation

type Json = dict[str, Any]  # a document: a JSON Schema, a report, or outputs that only their study reads

ABSTAIN_WORD = "None"


@dataclass(frozen=True, slots=True)
class Tool:
    """A tool as the model is shown it."""

    name: str
    description: str = ""
    parameters: Mapping[str, Any] | None = field(default=None, hash=False)  # a JSON Schema
    examples: tuple[str, ...] = field(default=(), hash=False)  # requests that it fits, for an embedder


@dataclass(frozen=True, slots=True)
class Wanted:
    """What a whole turn should come to. A call names only the arguments that are scored."""

    outcome: Literal["call", "ask", "decline"]
    calls: tuple[Invocation, ...] = ()  # for `ask`, the call that lacks a value, if that is known


@dataclass(frozen=True, slots=True)
class Item:
    """A conversation, the tools on offer, and the right answer."""

    id: str  # unique within a language, and the same in every language
    pair: str  # shared by twins
    cluster: str  # the request's gold tool, even in the twin that withholds it
    lang: str
    conversation: Conversation
    tools: tuple[Tool, ...]
    gold: str | None  # None when no tool fits
    accept: tuple[str, ...] = ()  # other tools that are just as right
    # Each scored argument, or None if it is not given.
    expected: Json | None = field(default=None, hash=False)
    wanted: Wanted | None = field(default=None, hash=False)
    columns: Mapping[str, str] = field(default_factory=dict, compare=False)  # the rest of the user's row

    @property
    def request(self) -> str:
        return self.conversation.request


@dataclass(frozen=True)
class Suite:
    """The items of one suite in one language, as they will run."""

    name: str
    lang: str
    items: tuple[Item, ...]
    notes: tuple[str, ...] = ()  # what a reader of the report must know: credit, sampling, order
    own_text: bool = False  # from the user's files or translation, and not from a release
