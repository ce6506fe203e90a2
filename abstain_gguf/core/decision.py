"""The rule for calling. The study, `calibrate` and the router all use this one."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True, slots=True)
class Decision:
    """What to do with a request. `tool` is None when no tool should be called."""

    tool: str | None
    p_none: float
    probabilities: Mapping[str, float]  # of each tool, in the order shown, and of the abstain word

    @classmethod
    def of(cls, probabilities: Mapping[str, float], word: str, threshold: float | None = None) -> Self:
        """Call the likeliest tool if P(`word`) is below `threshold`, or with none, if it is no likelier.

        A tie goes to the earlier tool, and one with no weight is never called.
        """
        tools = (label for label, share in probabilities.items() if share and label != word)
        best, p_none = max(tools, key=probabilities.__getitem__, default=None), probabilities[word]
        if threshold is None:
            threshold = math.nextafter(probabilities.get(best or word, 0), math.inf)
        return cls(best if p_none < threshold else None, p_none, probabilities)
