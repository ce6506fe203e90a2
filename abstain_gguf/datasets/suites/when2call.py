"""When2Call's test questions that call for a tool, or that no tool can answer."""

import json

from abstain_gguf.core import Conversation, Item
from abstain_gguf.datasets.source import Source, suite_rows, twins
from abstain_gguf.formats.toolfiles import parse_tools

CREDIT = "When2Call's requests, tools and labels are by NVIDIA (NVIDIA/When2Call, Apache-2.0)."
_NOTES = (
    CREDIT,
    "17 of its 100 unanswerable requests offer no tools, so the enum leaves them only the right answer.",
)


def read_when2call() -> Source:
    """An unanswerable question comes with the list that its tool was taken from, which makes its twin."""
    rows = suite_rows("when2call")
    paired = {(row["source_id"], row["question"]) for row in rows if row["correct_answer"] == "cannot_answer"}
    items: list[Item] = []
    for row in rows:
        pair, request = row["uuid"][:8], Conversation(row["question"].strip())
        gold = json.loads(row["answers"]["tool_call"])["name"]
        tools = parse_tools(row["tools"], "when2call")
        if row["correct_answer"] == "cannot_answer":
            items += twins(pair, "en", request, [gold], parse_tools(row["orig_tools"], "when2call"), tools)
        elif row["correct_answer"] == "tool_call" and (row["source_id"], row["question"]) not in paired:
            items.append(Item(f"{pair}-call", pair, gold, "en", request, tools, gold))
    return Source("when2call", tuple(items), _NOTES)
