"""The engine, on this machine."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from abstain_gguf.engine import machine
from abstain_gguf.engine.llama.model import Model
from abstain_gguf.engine.llama.prompter import Prompter
from abstain_gguf.engine.scheduling.caches import Cache
from abstain_gguf.engine.scheduling.ranker import Ranker
from abstain_gguf.engine.scheduling.walker import Walker
from abstain_gguf.engine.scheduling.weigher import Weigher
from abstain_gguf.engine.scheduling.writer import Writer
from abstain_gguf.engine.tasks import Chat, Generate, Task, Weigh
from abstain_gguf.engine.tokens import shared_length


class LocalEngine:
    """A loaded model that runs batches of tasks. It is not safe to share between threads."""

    def __init__(
        self,
        path: Path,
        *,
        threads: int | None = None,
        gpu_layers: int | None = None,
        template: str | None = None,
    ) -> None:
        self.model = Model(path, gpu_layers=gpu_layers)
        try:
            self.prompter = Prompter(self.model, template)
        except BaseException:
            self.model.close()
            raise
        self._tokenized = lru_cache(16)(self.prompter.tokenize)
        self.on_progress: Callable[[float], None] | None = None  # told the share of tasks done
        self._cache = Cache(self.model, threads or machine.usable_cores())

    def render(self, chat: Chat) -> str:
        """The prompt as the model sees it."""
        return self.prompter.render(chat)

    def run(self, tasks: Sequence[Task], *, like: Sequence[Chat] = ()) -> Sequence[Any]:
        """A result for each task.

        Logits depend slightly on how tokens were batched, so no call builds on what an earlier one left.
        Only the start that the chats in `like` share is remembered, and that is always decoded by itself.
        """
        if not tasks:
            return []
        for task in tasks:
            self.prompter.check(task)
        tokens = {chat: self.prompter.tokenize(chat) for chat in {task.chat for task in tasks}}
        states = [self._state(task, tokens[task.chat]) for task in tasks]
        walkers: list[Walker] = [state.root if isinstance(state, Ranker) else state for state in states]
        others = sorted(map(self._tokenized, like)) or [""]
        start = others[0][: shared_length(others[0], others[-1])]
        for _ in self._cache.scheduler_for(walkers, start).run(walkers):
            if self.on_progress:
                self.on_progress(sum(state.result is not None for state in states) / len(states))
        return [state.result for state in states]

    def _state(self, task: Task, prompt: str) -> Writer | Ranker | Weigher:
        vocabulary = self.prompter.vocabulary
        if isinstance(task, Generate):
            return Writer(task, prompt, vocabulary)
        if isinstance(task, Weigh):
            return Weigher(prompt, self.prompter.labels(task).values())
        return Ranker(task, prompt, self.prompter.labels(task), vocabulary)

    def close(self) -> None:
        self._cache.free()
        self.model.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
