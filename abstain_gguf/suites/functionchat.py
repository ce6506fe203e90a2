"""FunctionChat-Bench's call decisions, written in Korean."""

from abstain_gguf.models.resolve import suite_files
from abstain_gguf.suites.documents import read_json_values
from abstain_gguf.suites.items import Item
from abstain_gguf.suites.source import Source, twins
from abstain_gguf.suites.toolfiles import parse_tools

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
    (path,) = suite_files("functionchat").values()
    rows = [row for _, row in read_json_values(path)]
    calls, rejections = ([row for row in rows if row["category"] == kind] for kind in ("CALL", "REJECT"))
    items: list[Item] = []
    for call, rejection in zip(calls, rejections, strict=True):
        gold = call["ground_truth"]["tool_calls"][0]["function"]["name"]
        offered, withheld = (parse_tools(row["input_tools"], str(path)) for row in (call, rejection))
        request = call["input_messages"][-1]["content"].strip()
        items += twins(f"p{call['serial_num']:03}", "ko", request, [gold], offered, withheld)
    return Source("functionchat", tuple(items), _NOTES)
