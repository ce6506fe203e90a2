"""What the scheduler moves through the model, and the scores that it is given."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from abstain_gguf.core import AbstainError
from abstain_gguf.engine.tokens import Tokens

LOG_ZERO = -1e4  # stands for the log of no probability, which JSON cannot hold


class Walker(Protocol):
    """Something that needs the logits after `path`. Walkers on the same path share one sequence."""

    prompt: Tokens
    path: Tokens  # the prompt, and what has followed it

    @property
    def budget(self) -> int:
        """The most tokens that may still be added to the path."""

    def guess(self) -> tuple[Tokens, float]:
        """Tokens that may come next, and the chance that each is right if those before it are."""

    def advance(self, logits: Logits) -> Sequence[Walker]:
        """Take a step, and return the walkers that carry on."""


def log_sum_exp(values: NDArray[np.float32]) -> float:
    """In float64."""
    top = float(values.max(initial=-np.inf))
    if top == -np.inf:
        return LOG_ZERO
    shifted = np.subtract(values, top, dtype=np.float64)
    return top + math.log(np.exp(shifted, out=shifted).sum())


class Logits:
    """A view of llama.cpp's buffer, good only until the next decode."""

    def __init__(self, values: NDArray[np.float32]) -> None:
        self.values = values
        self.top = int(values.argmax())  # a NaN counts as the largest
        if not math.isfinite(values[self.top]):
            raise AbstainError("The model's output is not a number. Its file may be damaged.")

    @cached_property
    def log_total(self) -> float:
        return log_sum_exp(self.values)

    def log_probability(self, tokens: NDArray[np.intp] | NDArray[np.bool_] | list[int]) -> float:
        """Of some tokens together, at temperature 1."""
        return min(0.0, log_sum_exp(self.values[tokens]) - self.log_total)
