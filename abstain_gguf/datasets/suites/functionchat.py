"""FunctionChat-Bench's call decisions, written in Korean."""

import json
from typing import Any

from abstain_gguf.core import Item
from abstain_gguf.datasets.argumentfiles import ANY_OF
from abstain_gguf.datasets.source import Source, argument_twins, required_values, suite_rows, twins
from abstain_gguf.formats.messages import read_conversation
from abstain_gguf.formats.toolfiles import parse_tools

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
    rows = suite_rows("functionchat")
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
    rows = suite_rows("functionchat")
    calls, slots = ([row for row in rows if row["category"] == kind] for kind in ("CALL", "SLOT-all"))
    items: list[Item] = []
    for call, slot in zip(calls, slots, strict=True):
        pair, truth = f"p{call['serial_num']:03}", call["ground_truth"]["tool_calls"][0]["function"]
        tool = next(tool for tool in parse_tools(call["input_tools"], pair) if tool.name == truth["name"])
        remark = call["acceptable_arguments"] or ""
        others = json.loads(remark) if remark.startswith("{") else {}
        values = {
            name: _with_others(value, others.get(name))
            for name, value in required_values(tool, json.loads(truth["arguments"])).items()
        }
        stated, omitted = (read_conversation(row["input_messages"], pair) for row in (call, slot))
        items += argument_twins(pair, "ko", tool, (stated, values), (omitted, dict.fromkeys(values)))
    notes = (
        CREDIT,
        "Each omitted twin lacks every required argument. The suite's system prompt forbids inventing "
        "values under every condition; --system with an empty file leaves it out.",
    )
    return Source("functionchat", tuple(items), notes)


def _with_others(value: Any, others: Any) -> Any:
    """FunctionChat lists other right values, but in places gives an instruction to a judge instead."""
    if others is None or others == value or str(others).startswith(("Only ", "The ")):
        return value
    return {ANY_OF: [value, *(others if isinstance(others, list) else [others])]}
