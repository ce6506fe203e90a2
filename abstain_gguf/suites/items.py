"""What a suite is made of."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

ABSTAIN_WORD = "None"


@dataclass(frozen=True, slots=True)
class Tool:
    """A tool as the model is shown it."""

    name: str
    description: str = ""
    parameters: Mapping[str, Any] | None = None  # a JSON Schema, with standard type names


@dataclass(frozen=True, slots=True)
class Item:
    """A request and its candidate tools, for the selection study."""

    id: str  # unique within a language, and the same in every language
    pair: str  # shared by twins
    cluster: str  # the request's gold tool, even in the twin that withholds it
    lang: str
    request: str
    tools: tuple[Tool, ...]
    gold: str | None  # None when no tool fits
    accept: tuple[str, ...] = ()  # other tools that are just as right


@dataclass(frozen=True, slots=True)
class ArgumentItem:
    """A request and the one tool whose arguments are to be filled."""

    id: str
    pair: str
    cluster: str
    lang: str
    request: str
    tool: Tool
    expected: Mapping[str, Any]  # each scored argument's value, or None where the request omits it


@dataclass(frozen=True)
class Suite[ItemT: (Item, ArgumentItem)]:
    """The items of one suite in one language, as they will run."""

    name: str
    lang: str
    items: tuple[ItemT, ...]
    notes: tuple[str, ...] = ()  # what a reader of the report must know: credit, sampling, order
