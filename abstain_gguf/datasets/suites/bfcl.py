"""The Berkeley Function Calling Leaderboard: choosing among tools, irrelevant tools, and whole calls."""

from collections.abc import Iterator
from typing import Any

from abstain_gguf.core import Conversation, Invocation, Item, Json, Tool, Wanted
from abstain_gguf.datasets.argumentfiles import ANY_OF
from abstain_gguf.datasets.source import Source, suite_rows, turn_item, twins
from abstain_gguf.formats.messages import read_conversation
from abstain_gguf.formats.toolfiles import parse_tools

_CREDIT = "BFCL's requests, tools and labels are by the Gorilla project (ShishirPatil/gorilla, Apache-2.0)."
_NOTES = (
    _CREDIT,
    "Its abstain items are its `irrelevance` requests, which offer one tool each, and twins made here by "
    "withholding the gold tool of its `multiple` requests. They list fewer tools than its call items.",
)


def read_bfcl() -> Source:
    """Each `multiple` request becomes a pair, and each `irrelevance` request a lone abstain item."""
    golds = {name: next(iter(calls[0])) for name, calls in _answers("multiple").items()}
    items: list[Item] = []
    for pair, request, tools in _questions("multiple"):
        withheld = tuple(tool for tool in tools if tool.name != golds[pair])
        items += twins(pair, "en", request, [golds[pair]], tools, withheld)
    for pair, request, tools in _questions("irrelevance"):
        items.append(Item(f"{pair}-abstain", pair, pair, "en", request, tools, None))
    return Source("bfcl", tuple(items), _NOTES)


def bfcl_turns() -> Source:
    """Its `simple` and `parallel` requests. An argument with no label must be absent."""
    items = []
    for category in ("simple_python", "parallel"):
        answers = _answers(category)
        for name, said, tools in _questions(category):
            absent = dict.fromkeys((tools[0].parameters or {})["properties"])
            calls = (Invocation(tools[0].name, absent | _label(*call.values())) for call in answers[name])
            items.append(turn_item(name, name, "en", said, tools, Wanted("call", tuple(calls))))
    return Source(
        "bfcl", tuple(items), (_CREDIT, "Values are compared by this package, not by BFCL's checker.")
    )


def _label(value: Any) -> Any:
    """Each member of an object lists its right values, where "" means that it may be left out."""
    if not isinstance(value, dict):
        return list(map(_label, value)) if isinstance(value, list) else value
    options = {key: each if isinstance(each, list) else [each] for key, each in value.items()}
    return {key: {ANY_OF: [None if it == "" else _label(it) for it in each]} for key, each in options.items()}


def _answers(category: str) -> dict[str, list[Json]]:
    rows = suite_rows("bfcl", f"possible_answer/BFCL_v4_{category}.json")
    return {row["id"]: row["ground_truth"] for row in rows}


def _questions(category: str) -> Iterator[tuple[str, Conversation, tuple[Tool, ...]]]:
    for row in suite_rows("bfcl", f"BFCL_v4_{category}.json"):
        yield row["id"], read_conversation(row["question"][0], "bfcl"), parse_tools(row["function"], "bfcl")
