"""What the scheduler moves through the model."""

from collections.abc import Sequence
from typing import Protocol

from abstain_gguf.engine.scheduling.logits import Logits
from abstain_gguf.engine.tokens import Tokens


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
