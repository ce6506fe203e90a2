"""FunctionChat-Bench's call decisions, written in Korean."""

from abstain_gguf.core import Item
from abstain_gguf.datasets.source import Source, suite_rows, twins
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
