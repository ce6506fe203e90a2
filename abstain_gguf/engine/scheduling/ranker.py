"""The probability of each whole label, by walking the tree of the labels' tokens."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from abstain_gguf.engine.llama.vocabulary import Vocabulary
from abstain_gguf.engine.scheduling.walker import Logits, Walker
from abstain_gguf.engine.tasks import MOST_CUT, Rank, Ranking
from abstain_gguf.engine.tokens import Tokens, shared_length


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
    """The state of a `Rank` task. A branch rests until it weighs too much to be cut."""

    def __init__(self, task: Rank, prompt: Tokens, labels: dict[str, Tokens], vocabulary: Vocabulary) -> None:
        self.root = Branch(self, prompt, prompt, labels)
        self.result: Ranking | None = None
        self.last = task.labels[-1]
        self._task = task
        self._line_ends = vocabulary.line_ends
        self._found: dict[str, float] = {}  # log-probabilities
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
                self._found[label] = branch.log_probability + logits.log_probability(self._line_ends)
        woken: list[Branch] = []
        for token, labels in following.items():
            weight = branch.log_probability + (float(logits.values[ord(token)]) - logits.log_total)
            child = Branch(self, branch.prompt, branch.path + token, labels, weight)
            if len(labels) == len(branch.labels):  # nothing parts here, so there is nothing to choose
                self._walking.append(child)
                return [child]
            (woken if self.last in labels else self._resting).append(child)
        self._resting.sort(key=lambda other: -other.log_probability)
        # A branch's labels weigh no more than its prefix, and count as that much until they are scored.
        others = [weight for label, weight in self._found.items() if label != self.last]
        others += [each.log_probability for each in (*self._walking, *woken) if self.last not in each.labels]
        resting = [each.log_probability for each in self._resting]
        # For each number of branches woken. Against the others alone, so that the last label's odds are
        # accurate even when it has nearly all.
        kept = np.logaddexp.accumulate([np.logaddexp.reduce([-np.inf, *others]), *resting])
        cut = np.logaddexp.accumulate([-np.inf, *resting[::-1]])[::-1]
        needed = (cut <= kept + math.log(MOST_CUT)).tolist().index(True)
        woken += self._resting[:needed]
        del self._resting[:needed]
        self._walking += woken
        if not self._walking:
            total = np.logaddexp(kept[0], self._found[self.last])
            shares = {
                label: math.exp(self._found.get(label, -math.inf) - total) for label in self._task.labels
            }
            self.result = Ranking(shares, sum(math.exp(weight - total) for weight in resting))
        return woken
