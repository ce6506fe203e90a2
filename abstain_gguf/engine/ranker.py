"""The probability of each whole label, by walking the tree of the labels' tokens."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from abstain_gguf.engine.logits import Logits
from abstain_gguf.engine.tasks import Rank, Ranking
from abstain_gguf.engine.tokens import Tokens
from abstain_gguf.engine.vocabulary import Vocabulary
from abstain_gguf.engine.walker import Walker


@dataclass(eq=False)
class Branch:
    """The labels that start with some tokens, and the log-probability of those tokens."""

    ranker: "Ranker"
    prompt: Tokens
    path: Tokens
    labels: dict[str, Tokens]  # the tokens that each has left
    log_probability: float = 0.0

    @property
    def budget(self) -> int:
        return max(map(len, self.labels.values()))

    def guess(self) -> tuple[Tokens, float]:
        if self.ranker.last in self.labels:  # it is always walked to its end
            return self.labels[self.ranker.last], 1.0
        return next(iter(self.labels.values())), 0.8 / len(self.labels)

    def advance(self, logits: Logits) -> Sequence[Walker]:
        return self.ranker.expand(self, logits)


class Ranker:
    """The state of a `Rank` task.

    A branch weighs no more than its prefix, so it can be left alone once the prefixes of all such
    branches are within the tolerance. The tolerance is taken against the labels other than the last,
    so that the odds of the last label are accurate even when it has nearly all the probability.
    A threshold asks for less: only the side of it that the last label is on. Weights are logarithms.
    """

    def __init__(self, task: Rank, prompt: Tokens, labels: dict[str, Tokens], vocabulary: Vocabulary) -> None:
        self.root = Branch(self, prompt, prompt, labels)
        self.result: Ranking | None = None
        self.last = task.labels[-1]
        self._task = task
        self._vocabulary = vocabulary
        self._found: dict[str, float] = {}
        self._walking = [self.root]
        self._resting: list[Branch] = []

    def expand(self, branch: Branch, logits: Logits) -> list[Branch]:
        """Score what follows a branch, and return the branches that are now worth walking."""
        self._walking.remove(branch)
        following: dict[Tokens, dict[str, Tokens]] = {}
        for label, rest in branch.labels.items():
            if rest:
                following.setdefault(rest[0], {})[label] = rest[1:]
            else:
                ending = logits.log_probability(self._vocabulary.line_ends)
                self._found[label] = branch.log_probability + ending
        for token, labels in following.items():
            weight = branch.log_probability + float(logits.values[ord(token)]) - logits.log_total
            self._resting.append(Branch(self, branch.prompt, branch.path + token, labels, weight))
        woken = self._worth_walking()
        self._resting = [other for other in self._resting if other not in woken]
        self._walking += woken
        if not self._walking:
            self.result = self._ranking()
        return woken

    def _worth_walking(self) -> list[Branch]:
        last = self.last
        woken = [branch for branch in self._resting if last in branch.labels]
        others = sorted((b for b in self._resting if last not in b.labels), key=lambda b: b.log_probability)
        # Branches being walked may yet make these needless, so their weight counts until they end.
        walking = [b.log_probability for b in self._walking if last not in b.labels]
        found = [weight for label, weight in self._found.items() if label != last]
        weights = [branch.log_probability for branch in others]
        own = [b.log_probability for b in (*woken, *self._walking) if last in b.labels]
        last_weight = own[0] if own else self._found[last]
        room = self._room(last_weight)
        if not (walking or found) and _total(weights) > room:
            walking.append(weights.pop())
            woken.append(others.pop())
        scored = _total([*found, *walking])
        if self._task.threshold is None:
            allowance = scored + math.log(self._task.tolerance)
        else:
            allowance = _total([scored, last_weight]) + math.log(self._task.tolerance)
            allowance = min(allowance, _slack(room, found, walking))
        cut = int(np.searchsorted(np.logaddexp.accumulate(weights), allowance))
        return woken + others[cut:]

    def _room(self, last_weight: float) -> float:
        """The most that the other labels can weigh while the last one reaches the threshold."""
        if (threshold := self._task.threshold) is None or threshold == 1:
            return -math.inf
        return last_weight + math.log(1 - threshold) - math.log(threshold) if threshold else math.inf

    def _ranking(self) -> Ranking:
        total = _total(list(self._found.values()))
        return Ranking(
            {label: math.exp(self._found.get(label, -np.inf) - total) for label in self._task.labels},
            cut=sum(math.exp(branch.log_probability - total) for branch in self._resting),
        )


def _slack(room: float, found: list[float], walking: list[float]) -> float:
    """What can be cut with no change of outcome: the room that is left, or past it the best label."""
    used = _total(found)
    left = room + math.log(-math.expm1(used - room)) if used < room else -math.inf
    return max(left, *found, *walking) if _total([used, *walking]) > room else left


def _total(weights: list[float]) -> float:
    return float(np.logaddexp.reduce([-np.inf, *weights]))
