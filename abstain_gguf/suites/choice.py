"""Which items the user asked for."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from abstain_gguf.suites.items import ABSTAIN_WORD


@dataclass(frozen=True)
class SuiteChoice:
    """The suite options of `run`. None leaves a choice to the suite's default."""

    suite: str | None = None  # a name or a file
    tools: tuple[Path, ...] = ()
    requests: Path | None = None
    langs: tuple[str, ...] = ()
    pairs: int | None = None
    candidates: int | None = None
    order: Literal["given", "shuffled"] | None = None
    abstain_word: str = ABSTAIN_WORD
