"""What the user asked of a run, checked."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from abstain_gguf.errors import InputError
from abstain_gguf.runs import DEFAULT_OUT
from abstain_gguf.studies import prompts, selection
from abstain_gguf.studies.study import Decoding, Study
from abstain_gguf.suites.choice import SuiteChoice
from abstain_gguf.suites.items import ABSTAIN_WORD, Suite
lazy from abstain_gguf.studies import arguments
lazy from abstain_gguf.suites.arguments import load_arguments
lazy from abstain_gguf.suites.load import load_selection

_RANGES = {"max_tokens": (1, 32_768), "seeds": (1, 100), "threads": (1, 512), "gpu_layers": (-1, 10_000)}


@dataclass(frozen=True)
class Options:
    """The options of `run`. See `abstain_gguf.run`."""

    models: Sequence[str | Path] = ()
    choice: SuiteChoice = field(default_factory=SuiteChoice)
    out: Path = Path(DEFAULT_OUT)
    study: Literal["selection", "arguments"] = "selection"
    conditions: Sequence[str] = ()
    max_tokens: int = 256
    temperature: float = 0.0
    seeds: int = 1
    prompt: Path | None = None
    chat_template: Path | None = None
    precision: Literal["auto", "native", "wide"] = "auto"
    threads: int | None = None
    gpu_layers: int | None = None
    shard: str | None = None
    cluster: str | None = None

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise InputError(f"--{name.replace('_', '-')} must be from {low} to {high:,}, not {value}.")
        if not (math.isfinite(self.temperature) and 0 <= self.temperature <= 100):
            raise InputError(f"--temperature must be from 0 to 100, not {self.temperature}.")
        if self.seeds > 1 and not self.temperature:
            raise InputError(
                "--seeds needs a --temperature above 0: greedy output is the same for every seed."
            )
        if self.study not in ("selection", "arguments"):
            raise InputError(f"--study must be selection or arguments, not {self.study!r}.")
        if self.precision not in ("auto", "native", "wide"):
            raise InputError(f"--precision must be auto, native or wide, not {self.precision!r}.")
        if self.out.exists() and not self.out.is_dir():
            raise InputError(f"--out must be a folder, and {self.out} is a file.")
        self.share()

    def share(self) -> slice:
        """This process's share of the run's blocks."""
        found = re.fullmatch(r"(\d{1,6})/(\d{1,6})", self.shard or "1/1")
        if not found or not 1 <= int(found[1]) <= int(found[2]):
            raise InputError(f"--shard must be I/N with I from 1 to N, such as 1/4, not {self.shard!r}.")
        return slice(int(found[1]) - 1, None, int(found[2]))

    def load(self) -> tuple[Study[Any], Sequence[Suite[Any]]]:
        """The study, and its items in each language."""
        word = self.choice.abstain_word
        if self.study == "arguments":
            if self.prompt or word != ABSTAIN_WORD:
                raise InputError("--prompt and --abstain-word apply only to the selection study.")
            decoding = self._decoding(arguments.CONDITIONS, arguments.CONDITIONS)
            return arguments.Arguments(decoding), load_arguments(self.choice)

        if not word or word != word.strip() or not word.isprintable():
            raise InputError(f"--abstain-word must be one line with no space around it, not {word!r}.")
        decoding = self._decoding(selection.CONDITIONS, selection.DEFAULT_CONDITIONS)
        prompt = prompts.read_prompt(self.prompt, word) if self.prompt else None
        return selection.Selection(decoding, prompt, word), load_selection(self.choice)

    def _decoding(self, known: Sequence[str], default: Sequence[str]) -> Decoding:
        wanted = {name.strip().lower() for name in self.conditions} - {""} or set(default)
        if unknown := sorted(wanted - set(known)):
            raise InputError(f"The {self.study} study has no condition {unknown[0]!r}: {', '.join(known)}.")
        conditions = tuple(name for name in known if name in wanted)
        return Decoding(conditions, self.max_tokens, float(self.temperature), self.seeds)
