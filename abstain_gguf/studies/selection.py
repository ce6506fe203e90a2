"""The selection study: does the model name the right tool, and say so when there is none?"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from abstain_gguf.bundled import grammar_template
from abstain_gguf.engine.gbnf import literal
from abstain_gguf.engine.tasks import Chat, Engine, Generate, Generation, Rank, Ranking
from abstain_gguf.errors import AbstainError
from abstain_gguf.studies import prompts
from abstain_gguf.studies.native import native_chat
from abstain_gguf.studies.study import Decoding, Row
from abstain_gguf.suites.items import ABSTAIN_WORD, Item, Tool

CONDITIONS = ("free", "short", "constrained", "ranked", "drafted", "native")
DEFAULT_CONDITIONS = CONDITIONS[:4]


@dataclass(frozen=True)
class Selection:
    """Every condition but `native` gets the same prompt, byte for byte."""

    decoding: Decoding
    prompt: str | None = None  # the user's own template
    abstain_word: str = ABSTAIN_WORD
    name: str = "selection"

    def settings(self, lang: str) -> Mapping[str, Any]:
        return {
            "prompt": self._template(lang),
            "own_prompt": self.prompt is not None,
            "abstain_word": self.abstain_word,
            "grammar": grammar_template("selection").template,
            "after_draft": prompts.after_draft(lang),
            "tolerance": Rank.tolerance,
        }

    def rank_task(self, request: str, tools: Sequence[Tool], lang: str) -> Rank:
        """The `ranked` condition for one request. The router asks exactly this."""
        chat = Chat(prompts.fill(self._template(lang), request, tools, self.abstain_word))
        return Rank(chat, (*(tool.name for tool in tools), self.abstain_word))

    def tasks(self, item: Item) -> Sequence[Generate | Rank]:
        rank = self._rank(item)
        tasks = list(self._first_tasks(item, rank, 0).values())
        if "drafted" in self.decoding.conditions:  # the draft is not known yet, but needs room
            final = self._final_task(item, rank, 0, "")
            tasks.append(replace(final, max_tokens=final.max_tokens + self.decoding.max_tokens))
        return tasks

    def run(self, engine: Engine, items: Sequence[Item]) -> list[list[Row]]:
        seeds = range(self.decoding.seeds)
        ranks = {item.id: self._rank(item) for item in items}
        tasks = {
            (item.id, seed, condition): task
            for item in items
            for seed in seeds
            for condition, task in self._first_tasks(item, ranks[item.id], seed).items()
        }
        results = dict(zip(tasks, engine.run(list(tasks.values())), strict=True))
        if "drafted" in self.decoding.conditions:
            finals = {
                (item.id, seed, "drafted"): self._final_task(
                    item, ranks[item.id], seed, results[item.id, seed, "free"].text
                )
                for item in items
                for seed in seeds
            }
            results |= zip(finals, engine.run(list(finals.values())), strict=True)
        return [[self._row(engine, item, ranks[item.id], seed, results) for seed in seeds] for item in items]

    def _template(self, lang: str) -> str:
        return prompts.default_prompt(lang) if self.prompt is None else self.prompt

    def _rank(self, item: Item) -> Rank:
        return self.rank_task(item.request, item.tools, item.lang)

    def _free_task(self, item: Item, chat: Chat, seed: int) -> Generate:
        decoding = self.decoding
        draw = decoding.draw(item.id, seed)
        return Generate(chat, decoding.max_tokens, temperature=decoding.temperature, seed=draw)

    def _enum_task(self, item: Item, rank: Rank, seed: int) -> Generate:
        # The budget always lets the grammar finish, whatever --max-tokens is.
        budget = max(len(label.encode()) for label in rank.labels) + 2
        free = self._free_task(item, rank.chat, seed)
        return replace(free, grammar=enum_grammar(rank.labels), max_tokens=budget, one_line=True)

    def _first_tasks(self, item: Item, rank: Rank, seed: int) -> dict[str, Generate | Rank]:
        wanted = set(self.decoding.conditions)
        tasks: dict[str, Generate | Rank] = {}
        if wanted & {"free", "short", "drafted"}:
            one_line = not wanted & {"free", "drafted"}
            tasks["free"] = replace(self._free_task(item, rank.chat, seed), one_line=one_line)
        if "constrained" in wanted:
            tasks["constrained"] = replace(self._enum_task(item, rank, seed), measure=True)
        if "ranked" in wanted and seed == 0:  # it draws nothing, so every seed has the same
            tasks["ranked"] = rank
        if "native" in wanted:
            tasks["native"] = self._free_task(item, native_chat(item), seed)
        return tasks

    def _final_task(self, item: Item, rank: Rank, seed: int, draft: str) -> Generate:
        chat = replace(rank.chat, reply=draft.rstrip() + prompts.after_draft(item.lang))
        return replace(self._enum_task(item, rank, seed), chat=chat)

    def _row(
        self, engine: Engine, item: Item, rank: Rank, seed: int, results: Mapping[tuple[str, int, str], Any]
    ) -> Row:
        row: Row = {"seed": seed, "prompt": engine.render(rank.chat), "grammar": enum_grammar(rank.labels)}
        tokens = {}
        for condition in self.decoding.conditions:
            if condition == "ranked":
                row |= _ranked(results[item.id, 0, condition])
                continue
            reply = results[item.id, seed, "free" if condition == "short" else condition]
            if condition == "short":
                reply = _first_line(reply)
            row[condition] = reply.text if condition in ("free", "native") else reply.text.partition("\n")[0]
            tokens[condition] = len(reply.pieces)
            if condition in ("constrained", "drafted") and row[condition] not in rank.labels:
                raise AbstainError(f"Item {item.id}: the grammar let {row[condition]!r} through.")
            if condition == "constrained":
                row |= _masses(reply)
            if condition == "native":
                row["native_prompt"] = engine.render(native_chat(item))
        return row | {"tokens": tokens}


def enum_grammar(labels: Sequence[str]) -> str:
    """The GBNF that allows exactly one of `labels`."""
    return grammar_template("selection").substitute(labels=" | ".join(map(literal, labels)))


def _first_line(reply: Generation) -> Generation:
    """What a run stopped at the first newline would have written."""
    end = next((n for n, piece in enumerate(reply.pieces, 1) if b"\n" in piece), None)
    return replace(reply, pieces=reply.pieces[:end])


def _masses(reply: Generation) -> Row:
    first = reply.masses[0]
    return {
        "masked_mass": math.exp(first.log_masked),
        **asdict(first),
        "steps": [asdict(step) for step in reply.masses],
        "likeliest": [asdict(candidate) for candidate in reply.likeliest],
    }


def _ranked(ranking: Ranking) -> Row:
    probabilities = dict(ranking.probabilities)
    best = max(probabilities, key=probabilities.__getitem__)
    return {"ranked": best, "label_probs": probabilities, "ranked_cut": ranking.cut}
