"""A decider with its threshold: all that turns a conversation into a decision."""

import math
from dataclasses import dataclass

from abstain_gguf.core import ABSTAIN_WORD, Conversation, Decision, InputError, Tool
from abstain_gguf.deciders import DECIDERS
from abstain_gguf.deciders.prompts import default_prompt
from abstain_gguf.deciders.question import Question, Work

STARTING = (
    0.5  # the threshold that needs no labels: `embedded` and `checked` are centred on the public suites
)


@dataclass(frozen=True)
class Rule:
    decider: str = "checked"
    threshold: float = STARTING
    lang: str = "en"
    prompt: str | None = None
    abstain_word: str = ABSTAIN_WORD
    system: str | None = None

    def question(self, said: Conversation, tools: tuple[Tool, ...]) -> Question:
        prompt = self.prompt or default_prompt(self.lang)
        return Question(said.with_system(self.system), tools, self.lang, prompt, self.abstain_word)

    def decide(self, said: Conversation, tools: tuple[Tool, ...]) -> Work[tuple[Decision, bool]]:
        """The decision, and whether another batch's rounding could have changed it."""
        word, threshold = self.abstain_word, self.threshold
        answer = yield from DECIDERS[self.decider](self.question(said, tools))
        if not answer.probabilities:
            raise InputError(f"A threshold needs label probabilities, and {self.decider} gives none.")
        decision = Decision.of(answer.probabilities, word, threshold)
        rivals = [(decision.p_none * (1 - threshold), threshold * (1 - decision.p_none))]
        if decision.tool:
            best = decision.probabilities[decision.tool]
            rivals += [
                (best, p) for name, p in decision.probabilities.items() if name not in (decision.tool, word)
            ]
        return decision, any(max(pair) < math.exp(answer.rounding) * min(pair) for pair in rivals)
