"""MetaTool's Task 2, the paper's benchmark."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

from abstain_gguf.core import Conversation, Item, Tool
from abstain_gguf.datasets.source import Source, twins
from abstain_gguf.models.resolve import suite_file

# For each tool, the ten whose published embeddings are nearest to its own, itself first.
_SIMILAR = Path(__file__).parent / "data" / "metatool_similar_tools.json"
_CANDIDATE = re.compile(r"^\d+\. tool name: (.+?), tool description: ", re.MULTILINE)
_CREDIT = "MetaTool's requests, tools and labels are by its authors (HowieHwong/MetaTool, MIT)."


def read_metatool() -> Source:
    """Subtask 3 withholds the gold tool; the call twin shows the ten tools nearest to it instead."""
    descriptions = json.loads(suite_file("metatool", "plugin_des.json").read_bytes())
    tools = {name: Tool(name, description.strip()) for name, description in descriptions.items()}
    similar = json.loads(_SIMILAR.read_bytes())

    def named(names: Iterable[str]) -> tuple[Tool, ...]:
        return tuple(tools[name] for name in names)

    items: list[Item] = []
    for number, row in enumerate(
        json.loads(suite_file("metatool", "tmp_dataset/Task2-Subtask3.json").read_bytes()), 1
    ):
        # The candidates are published only inside the benchmark's own prompt.
        others = named(_CANDIDATE.findall(row["action_prompt"]))
        gold, request = row["tool"], Conversation(row["query"].strip())
        items += twins(f"p{number:03}", "en", request, [gold], named(similar[gold]), others)
    return Source("metatool", tuple(items), (_CREDIT,), keep_order=True)
