"""A row of the selection study, and its scores.

Scoring adds `kind` ("abstain" or "call"), `tool_list`, and for each condition C that was run, `C_kind` and
`C_tool` (its reading) and `C_correct` (1.0 or 0.0). For each baseline B, `B_repair` and `B_breakage` give
the class of the enum's change, or are empty.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from sys import intern
from typing import Annotated, Self, TypedDict

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field, model_validator

from abstain_gguf.core import ABSTAIN_WORD, Item, Json
from abstain_gguf.deciders import DECIDERS
from abstain_gguf.formats.documents import digest
from abstain_gguf.formats.thinking import open_thought, with_thought_closed
from abstain_gguf.stats.clustering import cluster_codes, coarsest
from abstain_gguf.studies.frame import has
from abstain_gguf.studies.rows import Row
from abstain_gguf.studies.selection.lenient import read_leniently
from abstain_gguf.studies.selection.reading import read_answer, read_native

BASELINES = ("short", "free")
DECOMPOSED = ("free", "short", "constrained")
KINDS = ("abstain", "call")
_BULKY = ("prompt", "native_prompt", "grammar", "steps", "likeliest", "messages", "thought")
_REPEATED = ("tools", "descriptions", "accept", "notes")
_CHANGES = {name: (f"{name}_repair", f"{name}_breakage") for name in BASELINES}
_FIXED_LISTS = 4

# Another engine's sum of float32 probabilities can pass 0 or 1 by a rounding error.
type _Probability = Annotated[float, Field(ge=-1e-5, le=1 + 1e-5, strict=True)]


class _Token(TypedDict):
    text: str
    probability: _Probability
    allowed: bool


class SelectionRow(Row):
    tools: list[str]
    gold: str | None
    descriptions: list[str] | None = None
    accept: list[str] = Field(default_factory=list)
    abstain_word: str = ABSTAIN_WORD
    prompt: str | None = None
    native_prompt: str | None = None
    thought: str | None = None  # the end of `prompt`
    grammar: str | None = None
    masked_mass: _Probability | None = None
    top_masked: bool | None = None
    likeliest: list[_Token] | None = None
    label_probs: dict[str, _Probability] | None = None

    @model_validator(mode="before")
    @classmethod
    def _named(cls, row: Json) -> Json:
        """Tools may come whole, with their descriptions."""
        if isinstance(tools := row.get("tools"), list) and tools and all(isinstance(t, dict) for t in tools):
            row["tools"] = [tool.get("name") for tool in tools]
            row["descriptions"] = [tool.get("description") or "" for tool in tools]
        return row

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        outputs = {name: text for name, text in (self.model_extra or {}).items() if name in DECIDERS}
        if wrong := next((name for name, text in outputs.items() if not isinstance(text, str)), None):
            raise ValueError(f'"{wrong}" must be the text that the model wrote')
        if not outputs and self.label_probs is None:
            raise ValueError('there is no output: give "free", "short" or "constrained"')
        if self.abstain_word in self.tools:
            raise ValueError(f'"tools" holds the abstain word {self.abstain_word!r}. List only real tools')
        if self.gold not in (None, "", self.abstain_word, *self.tools):
            raise ValueError(f'"gold" is {self.gold!r}, which is not in "tools". Use null where no tool fits')
        if self.descriptions is not None and len(self.descriptions) != len(self.tools):
            raise ValueError('"descriptions" must have one entry for each of "tools"')
        return self

    def columns(self, *, brief: bool) -> Json:
        row = super().columns(brief=brief)
        row["gold"] = self.gold if self.gold in self.tools else None
        row["kind"] = "abstain" if row["gold"] is None else "call"
        if self.abstain_word != ABSTAIN_WORD:
            row["settings"] = {**row["settings"], "abstain_word": self.abstain_word}
        if "free" in row and not self.cell:  # one of our own cells lacks it only by choice
            row.setdefault("short", row["free"].partition("\n")[0])
        self._score(row)
        if brief:  # A JSON parser makes each name afresh, so those are shared as well.
            for key in _BULKY:
                row.pop(key, None)
            row |= {key: _shared(*row[key]) for key in _REPEATED if key in row}
            if self.label_probs:
                row["label_probs"] = dict(
                    zip(_shared(*self.label_probs), self.label_probs.values(), strict=True)
                )
        return row

    def _score(self, row: Json) -> None:
        gold, tools, word = row["gold"], self.tools, self.abstain_word
        asked = self.prompt or ""
        if self.thought:  # an answer that repeats the model's own words is no echo
            asked = with_thought_closed(asked.removesuffix(self.thought))
        prompts = {}
        for name in DECIDERS:
            kind, tool, correct = _score_keys(name)
            if (text := row.get(name)) is None:
                for stale in (kind, tool, correct):
                    row.pop(stale, None)
                continue
            if name == "native":
                reading = read_native(
                    text, tools, prompt=self.native_prompt or "", request=self.request or ""
                )
            else:  # the one line of `short` may start a thought
                opened = open_thought("", row.get("free", "")) if name == "short" else ""
                prompts[name] = asked + opened
                reading = read_answer(text, tools, word, prompt=prompts[name])
            row[kind], row[tool] = reading.kind, reading.tool
            row[correct] = 1.0 if reading.is_right(gold, self.accept) else 0.0
        for name, (repaired, broken) in _CHANGES.items():
            repair = breakage = ""
            kind, _, correct = _score_keys(name)
            match row.get(correct), row.get("constrained_correct"), row.get("constrained_kind"):
                case 0, 1, _:
                    repair = "changed" if row[kind] in ("tool", "abstain") else row[kind]
                    lenient = read_leniently(row[name], tools, word, prompt=prompts[name])
                    repair = "refused" if lenient.is_right(gold, self.accept) else repair
                case 1, 0, "tool":
                    breakage = "wrong_tool" if gold else "false_call"
                case 1, 0, said:  # no enum allows an unreadable answer, but a budget can cut a name short
                    breakage = "false_abstention" if said == "abstain" else "unreadable"
            row[repaired], row[broken] = repair, breakage

    @staticmethod
    def complete_cell(rows: list[Json]) -> None:
        """Items that show the same tools tend to go right or wrong together, so a list is a cluster too.

        But a few lists, less any withheld tools, are the ones that the user will ship, and no sample.
        """
        shown = {tuple(row["tools"]) for row in rows}
        whole: list[frozenset[str]] = []
        for tools in map(frozenset, sorted(shown, key=len, reverse=True)):
            whole += [tools] * (not any(tools <= other for other in whole))
            if len(whole) > _FIXED_LISTS:
                break
        sample = filter(None, shown) if len(whole) > _FIXED_LISTS else ()
        names = {tools: _list_name(tools) for tools in sample}
        for row in rows:
            row["tool_list"] = names.get(tuple(row["tools"]), row["cluster"])


def item_columns(item: Item) -> Json:
    names, descriptions = [tool.name for tool in item.tools], [tool.description for tool in item.tools]
    return {"tools": names, "descriptions": descriptions, "gold": item.gold, "accept": list(item.accept)}


def units(items: Sequence[Item]) -> tuple[str, NDArray[np.intp]]:
    """The items of the headline figure, and the cluster that each will be resampled in."""
    rows = [item_columns(item) | {"cluster": item.cluster} for item in items]
    SelectionRow.complete_cell(rows)
    abstain = [row for row in rows if row["gold"] is None]
    return "abstain item" if abstain else "call item", coarsest(clusters_of(pd.DataFrame(abstain or rows)))


def shared_lists(rows: pd.DataFrame) -> int:
    """The number of tool lists, where requests for different tools share them. Otherwise 0."""
    kinds = set(zip(rows["kind"], rows["tool_list"], strict=True))
    uses = set(zip(rows["kind"], rows["tool_list"], rows["cluster"], strict=True))
    return len({name for _, name in kinds}) if len(uses) > len(kinds) else 0


def conditions_of(rows: pd.DataFrame) -> list[str]:
    """The selection conditions that were run on all of these rows."""
    return [name for name in DECIDERS if has(rows, f"{name}_correct")]


def clusters_of(rows: pd.DataFrame) -> NDArray[np.intp]:
    """What selection rows can share, for `rates` and its like: their request's gold tool, and their list."""
    return np.column_stack([cluster_codes(rows[key]) for key in ("cluster", "tool_list")])


@cache
def _score_keys(condition: str) -> tuple[str, str, str]:
    return f"{condition}_kind", f"{condition}_tool", f"{condition}_correct"


@lru_cache(maxsize=16384)  # models meet the same items
def _list_name(tools: tuple[str, ...]) -> str:
    return f"list {digest(sorted(tools))[:12]}"


@lru_cache(maxsize=16384)
def _shared(*texts: str) -> list[str]:
    return list(map(intern, texts))
