"""The probability of each whole label, by walking the tree of the labels' tokens."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from abstain_gguf.engine.cuts import Cuts
from abstain_gguf.engine.logits import Logits
from abstain_gguf.engine.tasks import Rank, Ranking
from abstain_gguf.engine.tokens import Tokens, shared_length
from abstain_gguf.engine.vocabulary import Vocabulary
from abstain_gguf.engine.walker import Walker


@dataclass(eq=False)
class Branch:
    """The labels that start with some tokens, and the log-probability of those tokens."""

    ranker: Ranker
    prompt: Tokens
    path: Tokens
    labels: dict[str, Tokens]  # the tokens that each has left
    log_probability: float = 0.0

    @property
    def budget(self) -> int:
        return max(map(len, self.labels.values()))

    def guess(self) -> tuple[Tokens, float]:
        """The last label is always walked to its end, and any other branch to where its labels part."""
        if self.ranker.last in self.labels:
            return self.labels[self.ranker.last], 1.0
        first, final = min(self.labels.values()), max(self.labels.values())
        return first[: shared_length(first, final)], 1.0

    def advance(self, logits: Logits) -> Sequence[Walker]:
        return self.ranker.expand(self, logits)


class Ranker:
    """The state of a `Rank` task. A branch rests until `Cuts` says that it is needed."""

    def __init__(self, task: Rank, prompt: Tokens, labels: dict[str, Tokens], vocabulary: Vocabulary) -> None:
        self.root = Branch(self, prompt, prompt, labels)
        self.result: Ranking | None = None
        self.last = task.labels[-1]
        self._task = task
        self._line_ends = vocabulary.line_ends  # now, since walking may be on another thread
        self._found: dict[str, float] = {}  # log-probabilities
        self._steps: dict[str, tuple[float, ...]] = dict.fromkeys(task.labels, ())
        self._walking = [self.root]
        self._resting: list[Branch] = []

    def expand(self, branch: Branch, logits: Logits) -> list[Branch]:
        """Score what follows a branch, and return the branches that are now worth walking."""
        self._walking.remove(branch)
        following: dict[Tokens, dict[str, Tokens]] = {}
        for label, rest in branch.labels.items():
            if rest:
                following.setdefault(rest[0], {})[label] = rest[1:]
                step = float(logits.values[ord(rest[0])]) - logits.log_total
            else:
                step = logits.log_probability(self._line_ends)
                self._found[label] = branch.log_probability + step
            self._steps[label] += (step,)
        woken: list[Branch] = []
        for token, labels in following.items():
            weight = branch.log_probability + self._steps[next(iter(labels))][-1]
            child = Branch(self, branch.prompt, branch.path + token, labels, weight)
            if len(labels) == len(branch.labels):  # nothing parts here, so there is nothing to choose
                self._walking.append(child)
                return [child]
            (woken if self.last in labels else self._resting).append(child)
        self._resting.sort(key=lambda other: -other.log_probability)
        cuts = self._cuts([*self._walking, *woken])
        needed = cuts.needed(self._task)
        woken += self._resting[:needed]
        del self._resting[:needed]
        self._walking += woken
        if not self._walking:
            self.result = self._ranking(cuts)
        return woken

    def _cuts(self, walking: list[Branch]) -> Cuts:
        weights = self._found | {
            self.last if self.last in branch.labels else next(iter(branch.labels)): branch.log_probability
            for branch in walking
        }
        last = weights.pop(self.last)
        return Cuts(last, list(weights.values()), [branch.log_probability for branch in self._resting])

    def _ranking(self, cuts: Cuts) -> Ranking:
        total = cuts.scored[0]
        return Ranking(
            {label: math.exp(self._found.get(label, -math.inf) - total) for label in self._task.labels},
            cut=sum(math.exp(branch.log_probability - total) for branch in self._resting),
            margin=float(cuts.margins()[0]),
            steps=self._steps,
        )
