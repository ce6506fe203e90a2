"""Reading the model's next token, with nothing written."""

from collections.abc import Iterable, Sequence

from abstain_gguf.engine.scheduling.walker import Logits, Walker
from abstain_gguf.engine.tokens import Tokens


class Weigher:
    """The walker of a `Weigh` task."""

    budget = 0

    def __init__(self, prompt: Tokens, labels: Iterable[Tokens]) -> None:
        self.prompt = self.path = prompt
        self.result: tuple[float, ...] | None = None
        self._firsts = [ord(label[0]) for label in labels]

    def guess(self) -> tuple[Tokens, float]:
        return "", 1.0

    def advance(self, logits: Logits) -> Sequence[Walker]:
        self.result = tuple(logits.log_probability([token]) for token in self._firsts)
        return []
