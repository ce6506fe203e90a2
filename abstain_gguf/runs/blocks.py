"""A block: the items that run together, from an empty cache.

Blocks depend only on the plan, so a resumed, sharded or clustered run matches an unbroken one.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from abstain_gguf.core import Item
from abstain_gguf.engine.precision import Setup
from abstain_gguf.engine.tasks import Chat
from abstain_gguf.runs.records import Record
from abstain_gguf.studies.study import Runner
lazy from abstain_gguf.deciders.models import Models

BLOCK_SIZE = 64  # enough to keep batches full, and few enough that an interruption loses little


@dataclass(frozen=True, eq=False)
class Block:
    """Everything that a process needs to make some records."""

    cell: str
    label: str  # for the progress bar
    setup: Setup
    runner: Runner
    items: Sequence[Item]

    def run(self, models: Models) -> list[Record]:
        outputs = self.runner.run(models, self.items)
        device = "gpu" if models.on_gpu else "cpu"
        return [
            Record(item.id, self.cell, device, rows) for item, rows in zip(self.items, outputs, strict=True)
        ]


def divide(items: Sequence[Item], chats: Sequence[Chat | None]) -> list[list[Item]]:
    """Even blocks, each of items whose prompts start alike."""
    prompts = [
        [*(message.content for message in chat.history), chat.user] if chat else [item.request]
        for item, chat in zip(items, chats, strict=True)
    ]
    ordered = [items[n] for n in sorted(range(len(items)), key=prompts.__getitem__)]
    count = -(-len(items) // BLOCK_SIZE)
    return [ordered[n * len(items) // count : (n + 1) * len(items) // count] for n in range(count)]
