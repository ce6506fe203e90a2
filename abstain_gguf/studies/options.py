"""What the user asked of a run, checked."""

import re
import zlib
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field

from abstain_gguf.core import InputError
from abstain_gguf.datasets.choice import Several, SuiteChoice
from abstain_gguf.deciders.prompts import PARAPHRASES
from abstain_gguf.formats.documents import read_template
from abstain_gguf.studies import DEFAULT_OUT, DEFAULT_STUDY, EVERY_PROMPT, THINKING_TOKENS, studies


def _switch(on: Any) -> BeforeValidator:
    """From Python, an option whose value may be left out is True or False."""
    return BeforeValidator(lambda value: on if value is True else None if value is False else value)


class Decoding(BaseModel, frozen=True):
    """The settings that every study shares."""

    conditions: tuple[str, ...]
    max_tokens: int
    temperature: float
    seeds: int

    def draw(self, item_id: str, seed: int) -> int:
        """The engine seed that all conditions of one item and seed share."""
        return zlib.crc32(item_id.encode()) << 32 | seed


class Options(SuiteChoice, frozen=True):
    """The options of `run`, with underscores."""

    model: Several[str | Path] = ()
    embedder: str | Path | None = None
    out: Path = Path(DEFAULT_OUT)
    study: str = DEFAULT_STUDY
    conditions: Several[str] = ()
    max_tokens: Annotated[int, Field(ge=1, le=32_768)] = 256
    temperature: Annotated[float, Field(ge=0, le=100)] = 0.0
    seeds: Annotated[int, Field(ge=1, le=100)] = 1
    prompt: Path | None = None
    prompts: Annotated[Several[str | Path], _switch(EVERY_PROMPT)] = ()
    thinking: Annotated[Annotated[int, Field(ge=1, le=32_768)] | None, _switch(THINKING_TOKENS)] = None
    whole_text: bool = False
    system: Path | None = None
    chat_template: Path | None = None
    precision: Literal["auto", "native", "wide"] = "auto"
    threads: Annotated[int, Field(ge=1, le=512)] | None = None
    gpu_layers: Annotated[int, Field(ge=-1, le=10_000)] | None = None
    shard: str | None = None
    cluster: str | None = None

    def model_post_init(self, _: Any) -> None:
        if self.seeds > 1 and not self.temperature:
            raise InputError(
                "--seeds needs a --temperature above 0: greedy output is the same for every seed."
            )
        if self.study not in studies():
            raise InputError(f"--study must be {' or '.join(studies())}, not {self.study!r}.")
        if not (word := self.abstain_word) or word != word.strip() or not word.isprintable():
            raise InputError(f"--abstain-word must be one line with no space around it, not {word!r}.")
        if self.out.exists() and not self.out.is_dir():
            raise InputError(f"--out must be a folder, and {self.out} is a file.")
        for name in {"prompts", "thinking", "whole_text"}.difference(
            getattr(studies()[self.study], "OPTIONS", ())
        ):
            if getattr(self, name):
                raise InputError(f"--{name.replace('_', '-')} does not apply to the {self.study} study.")
        if self.prompt and self.prompts:
            raise InputError("Give either --prompt, or --prompts once for each file.")
        self.share()

    def sweep(self) -> list[Self]:
        """These options once for each of `prompts`, which then holds one paraphrase's name, or one Path."""
        each = dict.fromkeys(prompt for given in self.prompts for prompt in _prompts(given))
        return [self.model_copy(update={"prompts": (prompt,)}) for prompt in each] or [self]

    def share(self) -> slice:
        """This process's share of the run's blocks."""
        found = re.fullmatch(r"(\d{1,6})/(\d{1,6})", self.shard or "1/1")
        if not found or not 1 <= int(found[1]) <= int(found[2]):
            raise InputError(f"--shard must be I/N with I from 1 to N, such as 1/4, not {self.shard!r}.")
        return slice(int(found[1]) - 1, None, int(found[2]))

    @cached_property
    def decoding(self) -> Decoding:
        study, named = studies()[self.study], ",".join(self.conditions).lower().split(",")
        wanted = set(map(str.strip, named)) - {""} or set(study.DEFAULT_CONDITIONS)
        if unknown := sorted(wanted.difference(known := study.CONDITIONS)):
            raise InputError(f"The {self.study} study has no condition {unknown[0]!r}: {', '.join(known)}.")
        conditions = tuple(name for name in known if name in wanted)
        return Decoding(
            conditions=conditions, max_tokens=self.max_tokens, temperature=self.temperature, seeds=self.seeds
        )

    @cached_property
    def system_prompt(self) -> str | None:
        return read_template(self.system).strip() if self.system else None


def _prompts(given: str | Path) -> list[str | Path]:
    if given == EVERY_PROMPT or given in PARAPHRASES:
        return [*PARAPHRASES] if given == EVERY_PROMPT else [given]
    if (path := Path(given)).is_file():
        return [path]
    files = sorted(each for each in path.glob("[!.]*") if each.is_file())
    if not files:
        raise InputError(
            f"--prompts: {given} is neither a file, a folder of them, nor one of {', '.join(PARAPHRASES)}."
        )
    return [*files]
