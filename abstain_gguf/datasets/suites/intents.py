"""Intent sets: one tool list, known by examples and not described, and real out-of-scope requests."""

import csv
import json
from collections import defaultdict
from collections.abc import Iterable

from abstain_gguf.core import Conversation, Item, Tool
from abstain_gguf.datasets.source import Source
from abstain_gguf.models.resolve import suite_file

HINT3 = ("sofmattress", "curekart")
_CLINC_STRIDE = 10  # each intent has a hundred training requests

type _Labelled = Iterable[tuple[str, str]]


def read_clinc150() -> Source:
    """The test set, with every tenth training request as an example."""
    data = json.loads(suite_file("clinc150", "data_full.json").read_bytes())
    notes = (
        "CLINC150's requests and labels are by crowd workers, for Clinc (clinc/oos-eval, CC BY 3.0).",
        "Each intent has ten examples.",
    )
    return Source(
        "clinc150", _items(data["train"][::_CLINC_STRIDE], data["test"] + data["oos_test"]), notes, True
    )


def read_hint3(name: str) -> Source:
    """Messages to a live chatbot, with the examples that it was built from."""

    def rows(part: str) -> _Labelled:
        with suite_file("hint3", f"{part}/{name}_{part}.csv").open(encoding="utf-8", newline="") as file:
            return [(row["sentence"].strip(), row["label"]) for row in csv.DictReader(file)]

    credit = "HINT3's requests are real users', labelled by its authors (hellohaptik/HINT3, ODbL)."
    return Source(name, _items(rows("train"), rows("test")), (credit,), keep_order=True)


def _items(train: _Labelled, test: _Labelled) -> tuple[Item, ...]:
    examples: dict[str, list[str]] = defaultdict(list)
    for text, label in train:
        examples[label].append(text)
    tools = tuple(Tool(name, examples=tuple(texts)) for name, texts in sorted(examples.items()))
    items = []
    for number, (text, label) in enumerate(test, 1):
        pair, gold = f"p{number:04}", label if label in examples else None
        name = f"{pair}-{'call' if gold else 'abstain'}"
        items.append(Item(name, pair, gold or pair, "en", Conversation(text), tools, gold))
    return tuple(items)
