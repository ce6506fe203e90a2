"""Label probabilities that are just exact enough to decide on.

The study scores tools until it knows their odds to 1%, even when None has nearly all the probability.
That can cost several times the prompt. A router needs it only where the decision could still change.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from abstain_gguf.engine.tasks import Rank, Ranking

if TYPE_CHECKING:
    from abstain_gguf.engine.local import LocalEngine

MOST_CUT = 0.02  # so no probability is further than this from the study's
_GLANCE = 1e9  # a tolerance so wide that only None and the most promising tool are scored


def weigh(engine: "LocalEngine", tasks: Sequence[Rank], threshold: float) -> list[Ranking]:
    """Glance at every task, then score in full those that the glance left open, from their cached prompts."""
    rankings = list(engine.run([replace(task, tolerance=_GLANCE) for task in tasks], keep=True))
    unsettled = [
        at for at, task in enumerate(tasks) if not is_settled(rankings[at], task.labels[-1], threshold)
    ]
    for at, ranking in zip(unsettled, engine.run([tasks[at] for at in unsettled], keep=True), strict=True):
        rankings[at] = ranking
    return rankings


def is_settled(ranking: Ranking, abstain_word: str, threshold: float) -> bool:
    """Whether the decision stays the same however the unscored share falls among the tools."""
    if ranking.cut > MOST_CUT:
        return False
    p_none = ranking.probabilities[abstain_word]
    if p_none >= threshold:
        return p_none / (1 + ranking.cut) >= threshold
    tools = (p for label, p in ranking.probabilities.items() if label != abstain_word)
    return max(tools, default=0.0) > ranking.cut
