"""Probabilities for the tools that a ranking has cut.

The first tokens of a name hold most of what the model makes of a request. The rest is mostly spelling,
which hardly depends on the request, so it is scored once for each tool list, on a probe.
"""

import math

from abstain_gguf.engine.tasks import Ranking

TOLERANCE = 0.2  # the largest margin, by default; docs/performance.md has the far smaller errors measured
NEGLIGIBLE = 0.01  # a margin that is not worth an estimate
PROBE = "Help me."  # a request that favours no tool; an English one serves in Korean too


def completed(ranking: Ranking, probe: Ranking) -> dict[str, float]:
    """Each label's probability, with the probe's scores for the tokens that were cut.

    No branch then outweighs its prefix, so the ranking's margin and its outcome still hold.
    """
    weights = {label: sum(own + probe.steps[label][len(own) :]) for label, own in ranking.steps.items()}
    top = max(weights.values())
    shares = {label: math.exp(weight - top) for label, weight in weights.items()}
    total = sum(shares.values())
    return {label: share / total for label, share in shares.items()}
