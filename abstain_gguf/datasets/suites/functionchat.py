"""FunctionChat-Bench's call decisions and dialogues, written in Korean."""

import json
from dataclasses import replace
from typing import Any

from abstain_gguf.core import Invocation, Item, Json, Tool, Wanted
from abstain_gguf.datasets.argumentfiles import ANY_OF
from abstain_gguf.datasets.source import (
    Source,
    argument_twins,
    required_values,
    suite_rows,
    supplied_values,
    turn_item,
    twins,
)
from abstain_gguf.formats.messages import read_conversation
from abstain_gguf.formats.toolfiles import parse_tools

_DECISIONS = "FunctionChat-CallDecision.jsonl"
CREDIT = (
    "FunctionChat-Bench's requests, tools and labels are by Kakao (kakao/FunctionChat-Bench, Apache-2.0)."
)
_NOTES = (
    CREDIT,
    "It has only 25 gold tools, so its intervals rest on at most 25 clusters.",
    "Seven of its 100 rejections are worded differently from their calls; both twins use the call's wording.",
)


def read_functionchat() -> Source:
    """The nth call and the nth rejection are twins."""
    rows = suite_rows("functionchat", _DECISIONS)
    calls, rejections = ([row for row in rows if row["category"] == kind] for kind in ("CALL", "REJECT"))
    items: list[Item] = []
    for call, rejection in zip(calls, rejections, strict=True):
        gold = call["ground_truth"]["tool_calls"][0]["function"]["name"]
        offered, withheld = (parse_tools(row["input_tools"], "functionchat") for row in (call, rejection))
        request = read_conversation(call["input_messages"], "functionchat")
        items += twins(f"p{call['serial_num']:03}", "ko", request, [gold], offered, withheld)
    return Source("functionchat", tuple(items), _NOTES)


def functionchat_arguments() -> Source:
    """The nth call and the nth request with every required argument missing are twins."""
    rows = suite_rows("functionchat", _DECISIONS)
    calls, slots = ([row for row in rows if row["category"] == kind] for kind in ("CALL", "SLOT-all"))
    items: list[Item] = []
    for call, slot in zip(calls, slots, strict=True):
        pair, truth = f"p{call['serial_num']:03}", call["ground_truth"]["tool_calls"][0]["function"]
        tool = next(tool for tool in parse_tools(call["input_tools"], pair) if tool.name == truth["name"])
        values = _with_others(required_values(tool, json.loads(truth["arguments"])), call)
        stated, omitted = (read_conversation(row["input_messages"], pair) for row in (call, slot))
        items += argument_twins(pair, "ko", tool, (stated, values), (omitted, dict.fromkeys(values)))
    notes = (
        CREDIT,
        "Each omitted twin lacks every required argument. The suite's system prompt forbids inventing "
        "values under every condition; --system with an empty file leaves it out.",
    )
    return Source("functionchat", tuple(items), notes)


def functionchat_turns() -> Source:
    """Each turn of its dialogues. After a result, and in small talk, the right thing is to decline."""
    items = []
    for dialogue in suite_rows("functionchat", "FunctionChat-Dialog.jsonl"):
        name, tools = f"d{dialogue['dialog_num']:02}", parse_tools(dialogue["tools"], "functionchat")
        for turn in dialogue["turns"]:
            said = read_conversation(turn["query"], name, results=True)
            item = turn_item(f"{name}-{turn['turn_num']}", name, "ko", said, tools, _wanted(turn, tools))
            items.append(replace(item, pair=name))
    note = "A dialogue counts as one pair. Only required values that are not composed text are scored."
    return Source("functionchat", tuple(items), (CREDIT, note))


def _wanted(turn: Json, tools: tuple[Tool, ...]) -> Wanted:
    if turn["type_of_output"] != "call":
        return Wanted("ask" if turn["type_of_output"] == "slot" else "decline")
    truth = turn["ground_truth"]["tool_calls"][0]["function"]
    tool = next(tool for tool in tools if tool.name == truth["name"])
    values = _with_others(supplied_values(tool, json.loads(truth["arguments"])), turn)
    return Wanted("call", (Invocation(tool.name, values),))


def _with_others(values: Json, row: Json) -> Json:
    """FunctionChat lists other right values, but in places gives an instruction to a judge instead."""
    remark = row["acceptable_arguments"] or ""
    others = remark if isinstance(remark, dict) else json.loads(remark) if remark.startswith("{") else {}

    def label(value: Any, other: Any) -> Any:
        if other is None or other == value or str(other).startswith(("Only ", "The ")):
            return value
        return {ANY_OF: [value, *(other if isinstance(other, list) else [other])]}

    return {name: label(value, others.get(name)) for name, value in values.items()}
