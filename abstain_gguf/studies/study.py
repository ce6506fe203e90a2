"""What the runner needs from a study."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from abstain_gguf.engine.tasks import Engine, Generate, Rank
from abstain_gguf.suites.items import ArgumentItem, Item

type Row = dict[str, Any]


@dataclass(frozen=True)
class Decoding:
    """Settings that every study shares."""

    conditions: tuple[str, ...]
    max_tokens: int = 256
    temperature: float = 0.0
    seeds: int = 1

    def draw(self, item_id: str, seed: int) -> int:
        """The engine seed that all conditions of one item and seed share."""
        return zlib.crc32(item_id.encode()) << 32 | seed


class Study[ItemT: (Item, ArgumentItem)](Protocol):
    """A study is a frozen dataclass, so that it can be sent to a worker."""

    @property
    def name(self) -> str: ...

    @property
    def decoding(self) -> Decoding: ...

    def settings(self, lang: str) -> Mapping[str, Any]:
        """Everything besides `decoding` that shapes the prompts and grammars, as JSON, for the manifest."""

    def tasks(self, item: ItemT) -> Sequence[Generate | Rank]:
        """The item's tasks: checked before any work starts, shown by `--dry-run`, and sorted on."""

    def run(self, engine: Engine, items: Sequence[ItemT]) -> list[list[Row]]:
        """For each item, the raw outputs of each seed as JSON, with `seed`, `prompt` and `grammar`."""
