"""Putting each item to the deciders."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from abstain_gguf.core import InputError, Item, Json, grammar_template
from abstain_gguf.deciders import DECIDERS, EMBEDDING, probabilities_key
from abstain_gguf.deciders.checked import CHECKS
from abstain_gguf.deciders.enum import enum_grammar
from abstain_gguf.deciders.prompts import after_draft, default_prompt, read_prompt
from abstain_gguf.deciders.question import Answer, Question, answers
from abstain_gguf.deciders.thought import think, thinking_task
from abstain_gguf.engine.tasks import MOST_CUT, Engine, Task
from abstain_gguf.formats.documents import digest
from abstain_gguf.matching.matcher import Match
from abstain_gguf.studies.options import Options


class Selection:
    def __init__(self, options: Options) -> None:
        self._decoding, self._system = options.decoding, options.system_prompt
        self._word, self._thinking = options.abstain_word, options.thinking or 0
        self._whole = options.whole_text
        swept = options.prompts[0] if options.prompts else "default"
        file, self._paraphrase = (swept, "default") if isinstance(swept, Path) else (options.prompt, swept)
        self._prompt = read_prompt(file, self._word) if file else None
        self._name = f"{swept.stem}-{digest(self._prompt)[:4]}" if isinstance(swept, Path) else swept
        # The others have prompts of their own, which no paraphrase changes and no shared thought follows.
        self._shared = bool(set(self._decoding.conditions) - {*EMBEDDING, "native"})
        if options.prompts and not self._shared:
            raise InputError("--prompts needs a condition that uses the prompt, such as constrained.")
        if self._thinking and set(self._decoding.conditions) <= set(EMBEDDING):
            raise InputError("--thinking needs a condition in which the model writes, such as constrained.")

    def settings(self, lang: str) -> Json:
        return {
            "prompt": self._template(lang),
            "own_prompt": self._prompt is not None,
            "abstain_word": self._word,
            "grammar": grammar_template("selection").template,
            "after_draft": after_draft(lang),
            "tolerance": MOST_CUT,
            **(
                {"check": [it.content for shown in CHECKS.values() for it in shown]}
                if "checked" in self._decoding.conditions
                else {}
            ),
            **({"whole_text": True} if self._whole else {}),
            **({} if self._name == "default" else {"prompt_name": self._name}),
        }

    def tasks(self, item: Item) -> list[Task | Match]:
        question = self._question(item, 0)
        tasks = [task for name in self._decoding.conditions for task in next(DECIDERS[name](question))]
        if self._thinking and self._shared:
            tasks.append(thinking_task(question.generate(question.chat), self._thinking))
        return tasks

    def run(self, engine: Engine, items: Sequence[Item]) -> list[list[Json]]:
        names, seeds = self._decoding.conditions, range(self._decoding.seeds)
        asked = [self._question(item, seed) for item in items for seed in seeds]
        more: list[Json] = [{}] * len(asked)
        if self._thinking and self._shared:
            thoughts = think(engine, [each.generate(each.chat) for each in asked], self._thinking)
            asked = [replace(each, thought=it.text) for each, it in zip(asked, thoughts, strict=True)]
            more = [
                {"thought": it.text, "thought_tokens": it.tokens, "thought_cut": it.cut} for it in thoughts
            ]
        found = iter(answers([DECIDERS[name](question) for question in asked for name in names], engine.run))
        rows = (
            _row(engine, question, {name: next(found) for name in names}) | thought
            for question, thought in zip(asked, more, strict=True)
        )
        return [[{"seed": seed} | next(rows) for seed in seeds] for _ in items]

    def _template(self, lang: str) -> str:
        return self._prompt or default_prompt(lang, self._paraphrase)

    def _question(self, item: Item, seed: int) -> Question:
        said, how = item.conversation.with_system(self._system), self._decoding
        about = said, item.tools, item.lang, self._template(item.lang), self._word
        sampling = how.max_tokens, how.temperature, how.draw(item.id, seed)
        thinking = self._thinking, "" if self._thinking else None
        return Question(*about, *sampling, how.conditions, *thinking, self._whole)


def _row(engine: Engine, question: Question, found: Mapping[str, Answer]) -> Json:
    row: Json = {}
    if found.keys() - set(EMBEDDING):
        row |= {"prompt": engine.render(question.chat), "grammar": enum_grammar(question.labels)}
    for name, answer in found.items():
        row |= {name: answer.text, **answer.measures}
        if answer.probabilities:
            row[probabilities_key(name)] = dict(answer.probabilities)
        if answer.chat:
            row[f"{name}_prompt"] = engine.render(answer.chat)
    return row | {"tokens": {name: each.tokens for name, each in found.items() if each.tokens is not None}}
