"""A block: the items that run together, from an empty cache.

Blocks depend only on the plan, so a resumed, sharded or clustered run matches an unbroken one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from abstain_gguf.models.resolve import ModelFile
from abstain_gguf.runs.precision import Precision, weights_for
from abstain_gguf.studies.study import Row, Study
lazy from abstain_gguf.engine.local import LocalEngine

BLOCK_SIZE = 64  # enough to keep batches full, and few enough that an interruption loses little


@dataclass(frozen=True)
class Setup:
    """How to load a model."""

    model: ModelFile
    precision: Precision
    template: str | None
    threads: int | None
    gpu_layers: int | None

    def load(self) -> LocalEngine:

        path = weights_for(self.model, self.precision)
        return LocalEngine(path, threads=self.threads, gpu_layers=self.gpu_layers, template=self.template)


@dataclass(frozen=True, eq=False)
class Block:
    """Everything that a process needs to make some records."""

    cell: str
    setup: Setup
    study: Study[Any]
    items: Sequence[Any]

    def run(self, engine: LocalEngine) -> list[Row]:
        device = "gpu" if engine.model.on_gpu else "cpu"
        outputs = self.study.run(engine, self.items)
        return [
            {"id": item.id, "cell": self.cell, "device": device, "outputs": rows}
            for item, rows in zip(self.items, outputs, strict=True)
        ]


def divide(items: Sequence[Any], prompts: Sequence[str]) -> list[list[Any]]:
    """Even blocks, each of items whose prompts start alike."""
    ordered = [items[n] for n in sorted(range(len(items)), key=prompts.__getitem__)]
    count = -(-len(items) // BLOCK_SIZE)
    return [ordered[n * len(items) // count : (n + 1) * len(items) // count] for n in range(count)]
