"""Which branches of a ranking can be left unwalked, and what that costs in accuracy."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from abstain_gguf.engine.tasks import Rank


class Cuts:
    """What walking the heaviest 0, 1, 2... resting branches would leave, as arrays with an entry for each.

    Weights are logarithms. A branch's labels weigh no more than its prefix, and count as that much
    until they are scored. So the first entry is exact once nothing is being walked.
    """

    def __init__(self, last: float, others: Sequence[float], resting: Sequence[float]) -> None:
        """`last` and `others` are labels, scored or being walked. `resting` has the heaviest first."""
        self._last = last
        self._others = np.logaddexp.accumulate([np.logaddexp.reduce([-np.inf, *others]), *resting])
        self._best = np.maximum.accumulate([max(others, default=-np.inf), *resting])
        self._heaviest = np.array([*resting, -np.inf])
        self._cut = np.logaddexp.accumulate(self._heaviest[::-1])[::-1]
        self.scored = np.logaddexp(self._others, last)
        self._whole = np.logaddexp(self.scored, self._cut)

    def margins(self) -> NDArray[np.float64]:
        """The width of the range that a probability can lie in, for the label whose range is widest."""
        of_scored = np.exp(np.maximum(self._best, self._last) - self.scored + self._cut - self._whole)
        of_cut = np.exp(self._heaviest - np.logaddexp(self.scored, self._heaviest))
        return np.asarray(np.maximum(of_scored, of_cut))

    def needed(self, task: Rank) -> int:
        """The fewest branches to walk."""
        if task.threshold is None:
            # Against the others alone, so the last label's odds are accurate even when it has nearly all.
            enough = self._cut <= self._others + math.log(task.tolerance)
        else:
            reaches = np.exp(self._last - self._whole) >= task.threshold
            stays_below = np.exp(self._last - self.scored) < task.threshold
            decided = reaches | (stays_below & (self._heaviest <= self._best))
            enough = decided & (self.margins() <= task.tolerance)
        return [*enough[:-1], True].index(True)
