"""When2Call's test questions that call for a tool, or that no tool can answer."""

import json
from typing import Any

from abstain_gguf.core import Conversation, Invocation, Item, Wanted
from abstain_gguf.datasets.argumentfiles import ANY_OF
from abstain_gguf.datasets.source import Source, argument_twins, required_values, suite_rows, turn_item, twins
from abstain_gguf.formats.toolfiles import parse_tools

_FILE = "when2call_test_llm_judge.jsonl"
CREDIT = "When2Call's requests, tools and labels are by NVIDIA (NVIDIA/When2Call, Apache-2.0)."
_NOTES = (
    CREDIT,
    "17 of its 100 unanswerable requests offer no tools, so the enum leaves them only the right answer.",
)
# When2Call questions that still give the held-out value, or whose twin does not, by the start of their uuids.
_NOT_HELD_OUT = (
    "dd674587", "0e25cbd9", "28c1df28", "024a4c20", "7e7a3dbc", "8d938342", "338c3a81", "f2cefc0f",
    "17aabdff", "af4ef0a7", "e7400541", "fc513709", "822d50ae",
)  # fmt: skip
_LEFT_OUT = (
    f"{len(_NOT_HELD_OUT)} of its 100 missing-argument requests are left out, because the twins "
    "do not differ in that argument (a model-made judgement)."
)


def read_when2call() -> Source:
    """An unanswerable question comes with the list that its tool was taken from, which makes its twin."""
    rows = suite_rows("when2call", _FILE)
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


def when2call_arguments() -> Source:
    """A question that lacks an argument comes with the original that it was rewritten from."""
    items: list[Item] = []
    for row in suite_rows("when2call", _FILE):
        if row["correct_answer"] != "request_for_info" or row["uuid"].startswith(_NOT_HELD_OUT):
            continue
        (tool,) = parse_tools([row["target_tool"]], row["uuid"])
        original, rewritten = row["orig_question"].strip(), row["question"].strip()
        labels = required_values(tool, json.loads(row["answers"]["tool_call"])["arguments"])
        # Labels of objects are lists of alternatives, left over from BFCL.
        labels = {name: value for name, value in labels.items() if not isinstance(value, dict)}
        stated = {name: _as_written(value, original) for name, value in labels.items()}
        kept = {
            name: stated[name]
            for name, value in labels.items()
            if _spells(rewritten, value) or not _spells(original, value)  # or the rewriting lost it too
        }
        omitted = Conversation(rewritten), kept | {row["held_out_param"]: None}
        items += argument_twins(row["uuid"][:8], "en", tool, (Conversation(original), stated), omitted)
    notes = (
        CREDIT,
        _LEFT_OUT,
        "Some of its labels hold what the request does not say, such as a year, which lowers right values "
        "under every condition.",
    )
    return Source("when2call", tuple(items), notes)


def when2call_turns() -> Source:
    """Its three kinds of question. As in the benchmark itself, the arguments are not scored."""
    items = []
    for row in suite_rows("when2call", _FILE):
        call = Invocation(json.loads(row["answers"]["tool_call"])["name"], {})
        wanted = {"tool_call": Wanted("call", (call,)), "request_for_info": Wanted("ask", (call,))}.get(
            row["correct_answer"], Wanted("decline")
        )
        if not row["uuid"].startswith(_NOT_HELD_OUT):
            said, tools = Conversation(row["question"].strip()), parse_tools(row["tools"], "when2call")
            items.append(turn_item(row["uuid"][:8], call.name, "en", said, tools, wanted))
    return Source("when2call", tuple(items), (CREDIT, _LEFT_OUT))


def _spells(request: str, value: Any) -> bool:
    return str(value).casefold() in request.casefold()


def _as_written(value: Any, request: str) -> Any:
    """The label `Austin, TX` also admits `Austin`, where that is all that the request says."""
    if isinstance(value, str) and not _spells(request, value):
        place = value.rpartition(",")[0]
        if place and _spells(request, place):
            return {ANY_OF: [value, place]}
    return value
