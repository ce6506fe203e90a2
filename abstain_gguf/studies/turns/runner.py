"""Taking a turn by the model's own tool calling, and by the router with a starting policy."""

import json
from collections.abc import Sequence
from dataclasses import replace

from abstain_gguf.calls.fill import Setting
from abstain_gguf.calls.form import FILL
from abstain_gguf.calls.turn import Turn
from abstain_gguf.core import ABSTAIN_WORD, InputError, Item, Json
from abstain_gguf.deciders.checked import CHECKS
from abstain_gguf.deciders.free import native
from abstain_gguf.deciders.models import Models
from abstain_gguf.deciders.question import Work, answers, together
from abstain_gguf.deciders.rule import STARTING, Rule
from abstain_gguf.engine.tasks import Engine, Task
from abstain_gguf.matching.matcher import Match
from abstain_gguf.studies.options import Options


class Turns:
    def __init__(self, options: Options) -> None:
        if options.prompt or options.abstain_word != ABSTAIN_WORD or options.temperature:
            raise InputError("--prompt, --abstain-word and --temperature do not apply to the turns study.")
        self.decoding, self._rule = options.decoding, Rule(system=options.system_prompt)

    def settings(self, lang: str) -> Json:
        shown = {**CHECKS, "fill": FILL}
        return {"threshold": STARTING} | {key: [each.content for each in it] for key, it in shown.items()}

    def tasks(self, item: Item) -> Sequence[Task | Match]:
        tasks = next(self._native(item, None)) if "native" in self.decoding.conditions else ()
        return [*tasks, *[Match(item.request, item.tools)] * ("routed" in self.decoding.conditions)]

    def run(self, engine: Models, items: Sequence[Item]) -> list[list[Json]]:
        able = "routed" in self.decoding.conditions and engine.can_judge
        return [[row] for row in answers([self._row(item, engine, able) for item in items], engine.run)]

    def _row(self, item: Item, engine: Engine, able: bool) -> Work[Json]:
        works = {"native": self._native(item, engine), "routed": self._routed(item, able)}
        parts = yield from together([works[name] for name in self.decoding.conditions])
        return {"seed": 0, "prompt": "", "grammar": None, **{k: v for part in parts for k, v in part.items()}}

    def _native(self, item: Item, engine: Engine | None) -> Work[Json]:
        question = self._rule.question(item.conversation, item.tools)
        answer = yield from native(replace(question, max_tokens=self.decoding.max_tokens))
        return {"native": answer.text, "prompt": engine.render(answer.chat) if engine and answer.chat else ""}

    def _routed(self, item: Item, able: bool) -> Work[Json]:
        rule = self._rule if able else replace(self._rule, decider="embedded")
        turn = Turn(rule, item.conversation, item.tools, Setting(can_judge=lambda: able))
        try:
            outcome = (yield from turn.take()).as_json()
        except InputError as error:  # as a user of the router would get
            outcome = {"error": str(error)}
        return {"routed": json.dumps(outcome, ensure_ascii=False)}
