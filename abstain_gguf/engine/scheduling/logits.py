"""The model's scores for the next token."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from abstain_gguf.core import AbstainError

LOG_ZERO = -1e4  # stands for the log of no probability, which JSON cannot hold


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
