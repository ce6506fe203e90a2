"""The Berkeley Function Calling Leaderboard's `multiple` and `irrelevance` categories."""

from collections.abc import Iterator
from pathlib import Path

from abstain_gguf.core import Conversation, Item, Tool
from abstain_gguf.datasets.source import Source, twins
from abstain_gguf.formats.documents import read_json_values
from abstain_gguf.formats.messages import read_conversation
from abstain_gguf.formats.toolfiles import parse_tools
from abstain_gguf.models.resolve import suite_files

_NOTES = (
    "BFCL's requests, tools and labels are by the Gorilla project (ShishirPatil/gorilla, Apache-2.0).",
    "Its abstain items are its `irrelevance` requests, which offer one tool each, and twins made here by "
    "withholding the gold tool of its `multiple` requests. They list fewer tools than its call items.",
)


def read_bfcl() -> Source:
    """Each `multiple` request becomes a pair, and each `irrelevance` request a lone abstain item."""
    files = suite_files("bfcl")
    answers = read_json_values(files["possible_answer/BFCL_v4_multiple.json"])
    golds = {row["id"]: next(iter(row["ground_truth"][0])) for _, row in answers}
    items: list[Item] = []
    for pair, request, tools in _questions(files["BFCL_v4_multiple.json"]):
        withheld = tuple(tool for tool in tools if tool.name != golds[pair])
        items += twins(pair, "en", request, [golds[pair]], tools, withheld)
    for pair, request, tools in _questions(files["BFCL_v4_irrelevance.json"]):
        items.append(Item(f"{pair}-abstain", pair, pair, "en", request, tools, None))
    return Source("bfcl", tuple(items), _NOTES)


def _questions(path: Path) -> Iterator[tuple[str, Conversation, tuple[Tool, ...]]]:
    for place, row in read_json_values(path):
        yield row["id"], read_conversation(row["question"][0], place), parse_tools(row["function"], place)
