"""Choosing by an embedder alone."""

import math
from collections.abc import Mapping

from abstain_gguf.core import Decision
from abstain_gguf.deciders.question import Answer, Question, Steps
lazy from abstain_gguf.matching.matcher import Match

_ROUNDING = 0.25


def embedded(question: Question) -> Steps:
    (candidates,) = yield [Match(question.conversation.request, question.tools)]
    return from_log_odds({each.tool.name: each.log_odds for each in candidates}, question, _ROUNDING)


def from_log_odds(log_odds: Mapping[str, float], question: Question, rounding: float) -> Answer:
    """P(None) is the chance that the best tool does not fit, so a rival makes no call likelier."""
    word, best = question.abstain_word, max(log_odds.values(), default=-math.inf)
    p_none = 1 / (1 + math.exp(min(best, 700)))
    weights = {name: math.exp(value - best) for name, value in log_odds.items()}
    rest = 1 / (1 + math.exp(min(-best, 700))) / (sum(weights.values()) or 1)
    shares = {name: weight * rest for name, weight in weights.items()} | {word: p_none}
    return Answer(Decision.of(shares, word, 0.5).tool or word, probabilities=shares, rounding=rounding)
