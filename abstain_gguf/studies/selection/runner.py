"""Putting each item to the deciders."""

from collections.abc import Mapping, Sequence

from abstain_gguf.core import Item, Json, grammar_template
from abstain_gguf.deciders import DECIDERS, EMBEDDING, probabilities_key
from abstain_gguf.deciders.checked import CHECK
from abstain_gguf.deciders.enum import enum_grammar
from abstain_gguf.deciders.prompts import after_draft, default_prompt, read_prompt
from abstain_gguf.deciders.question import Answer, Question, answers
from abstain_gguf.engine.tasks import MOST_CUT, Engine, Task
from abstain_gguf.matching.matcher import Match
from abstain_gguf.studies.options import Options


class Selection:
    def __init__(self, options: Options) -> None:
        self._decoding, self._system = options.decoding, options.system_prompt
        self._word = options.abstain_word
        self._prompt = read_prompt(options.prompt, self._word) if options.prompt else None

    def settings(self, lang: str) -> Json:
        return {
            "prompt": self._prompt or default_prompt(lang),
            "own_prompt": self._prompt is not None,
            "abstain_word": self._word,
            "grammar": grammar_template("selection").template,
            "after_draft": after_draft(lang),
            "tolerance": MOST_CUT,
        } | ({"check": [each.content for each in CHECK]} if "checked" in self._decoding.conditions else {})

    def tasks(self, item: Item) -> list[Task | Match]:
        question = self._question(item, 0)
        return [task for name in self._decoding.conditions for task in next(DECIDERS[name](question))]

    def run(self, engine: Engine, items: Sequence[Item]) -> list[list[Json]]:
        names = self._decoding.conditions
        asked = [[self._question(item, seed) for seed in range(self._decoding.seeds)] for item in items]
        deciding = [DECIDERS[name](question) for seeds in asked for question in seeds for name in names]
        found = iter(answers(deciding, engine.run))
        return [
            [_row(engine, seed, q, {name: next(found) for name in names}) for seed, q in enumerate(seeds)]
            for seeds in asked
        ]

    def _question(self, item: Item, seed: int) -> Question:
        said, how = item.conversation.with_system(self._system), self._decoding
        prompt = self._prompt or default_prompt(item.lang)
        sampling = how.max_tokens, how.temperature, how.draw(item.id, seed)
        return Question(said, item.tools, item.lang, prompt, self._word, *sampling, how.conditions)


def _row(engine: Engine, seed: int, question: Question, found: Mapping[str, Answer]) -> Json:
    row: Json = {"seed": seed}
    if found.keys() - set(EMBEDDING):
        row |= {"prompt": engine.render(question.chat), "grammar": enum_grammar(question.labels)}
    for name, answer in found.items():
        row |= {name: answer.text, **answer.measures}
        if answer.probabilities:
            row[probabilities_key(name)] = dict(answer.probabilities)
        if answer.chat:
            row[f"{name}_prompt"] = engine.render(answer.chat)
    return row | {"tokens": {name: each.tokens for name, each in found.items() if each.tokens is not None}}
