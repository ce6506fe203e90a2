"""Weighing every whole label."""

from abstain_gguf.core import Decision
from abstain_gguf.deciders.question import Answer, Question, Steps
from abstain_gguf.engine.tasks import Rank


def ranked(question: Question) -> Steps:
    (ranking,) = yield [Rank(question.chat, question.labels)]
    best = Decision.of(ranking.probabilities, question.abstain_word).tool or question.abstain_word
    return Answer(best, probabilities=ranking.probabilities, measures={"ranked_cut": ranking.cut})
