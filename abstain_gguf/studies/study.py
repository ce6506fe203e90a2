"""What the rest of the package needs from a study."""

from collections.abc import Collection, Iterable, Sequence
from typing import Protocol

lazy import pandas as pd

from abstain_gguf.core import Item, Json, Suite
from abstain_gguf.datasets.choice import SuiteChoice
from abstain_gguf.engine.tasks import Task
from abstain_gguf.report.document import Block, ItemView
from abstain_gguf.studies.options import Options
lazy from abstain_gguf.deciders.models import Models
lazy from abstain_gguf.matching.matcher import Match
lazy from abstain_gguf.studies.rows import Row


class Runner(Protocol):
    """A study with its settings. It must pickle, to be sent to a worker."""

    def __init__(self, options: Options) -> None: ...

    def settings(self, lang: str) -> Json:
        """Everything besides the decoding that shapes the prompts and grammars, for the manifest."""

    def tasks(self, item: Item) -> Sequence[Task | Match]:
        """The item's first tasks: checked before any work starts, shown by `--dry-run`, and sorted on."""

    def run(self, engine: Models, items: Sequence[Item]) -> list[list[Json]]:
        """For each item, the raw outputs of each seed, with `seed`, `prompt` and `grammar`."""


class Study(Protocol):
    """A frame here holds the scored rows of this study alone, and a `row` is one of them.

    A study may also give:

    - `verdict(cell, origin)`, a `Verdict` for the report's first screen, and `TERMS`, the key to its figures;
    - `OPTIONS`, which of `prompts`, `thinking` and `whole_text` it takes;
    - `EARLIER_CONDITIONS`, what an earlier release ran by default, so that such a run resumes;
    - `units(items)`, the name and the clusters of what `--dry-run` works out the smallest effect on.
    """

    CELLS: str  # the report's key for its cells
    CONDITIONS: Collection[str]
    DEFAULT_CONDITIONS: Collection[str]
    Row: type[Row]
    Runner: type[Runner]

    def load(self, choice: SuiteChoice) -> Sequence[Suite]: ...

    def item_columns(self, item: Item) -> Json:
        """What an item's tools and labels add to its rows."""

    def analyse(self, frame: pd.DataFrame) -> Json:
        """Its keys of the JSON report. The frame may be empty."""

    def report_sections(self, report: Json) -> Iterable[Block]: ...

    def view(self, row: Json) -> ItemView: ...

    def details(self, row: Json) -> Iterable[Block]:
        """What `show --item` prints below the request."""
