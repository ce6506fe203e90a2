"""A policy's decider and threshold, as one piece of work."""

import math

from abstain_gguf.core import Conversation, Decision, InputError, Tool
from abstain_gguf.deciders import DECIDERS
from abstain_gguf.deciders.prompts import default_prompt
from abstain_gguf.deciders.question import Question, Work
from abstain_gguf.routing.policy import Policy


def question_for(policy: Policy, said: Conversation, tools: tuple[Tool, ...]) -> Question:
    prompt = policy.prompt or default_prompt(policy.lang)
    return Question(said.with_system(policy.system), tools, policy.lang, prompt, policy.abstain_word)


def decide(policy: Policy, said: Conversation, tools: tuple[Tool, ...]) -> Work[tuple[Decision, bool]]:
    """The decision, and whether another batch's rounding could have changed it."""
    word, threshold = policy.abstain_word, policy.threshold
    answer = yield from DECIDERS[policy.decider](question_for(policy, said, tools))
    if not answer.probabilities:
        raise InputError(f"A threshold needs label probabilities, and {policy.decider} gives none.")
    decision = Decision.of(answer.probabilities, word, threshold)
    rivals = [(decision.p_none * (1 - threshold), threshold * (1 - decision.p_none))]
    if decision.tool:
        best = decision.probabilities[decision.tool]
        rivals += [
            (best, p) for name, p in decision.probabilities.items() if name not in (decision.tool, word)
        ]
    return decision, any(max(pair) < math.exp(answer.rounding) * min(pair) for pair in rivals)
