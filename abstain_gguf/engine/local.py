"""The engine, on this machine."""

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Self

from abstain_gguf.engine import machine
from abstain_gguf.engine.caches import Caches
from abstain_gguf.engine.model import Model
from abstain_gguf.engine.prompter import Prompter
from abstain_gguf.engine.ranker import Ranker
from abstain_gguf.engine.tasks import Chat, Generate, Rank
from abstain_gguf.engine.twin import FEWEST
from abstain_gguf.engine.walker import Walker
from abstain_gguf.engine.writer import Writer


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
        self.on_progress: Callable[[float], None] | None = None  # told the share of tasks done
        self._caches = Caches(self.model, threads or machine.usable_cores())

    def render(self, chat: Chat) -> str:
        """The prompt as the model sees it."""
        return self.prompter.render(chat)

    def run(self, tasks: Sequence[Generate | Rank], *, keep: bool = False) -> Sequence[Any]:
        """A `Generation` or `Ranking` for each task.

        Logits depend slightly on how tokens were batched. So each call starts from an empty cache and
        can be repeated exactly, unless `keep` lets it reuse the prompts of earlier calls.
        """
        if not tasks:
            return []
        for task in tasks:
            self.prompter.check(task)
        prompts = {id(task.chat): task.chat for task in tasks}
        tokens = {key: self.prompter.tokenize(chat) for key, chat in prompts.items()}
        states = [self._state(task, tokens[id(task.chat)]) for task in tasks]
        walkers: list[Walker] = [state.root if isinstance(state, Ranker) else state for state in states]
        scheduler = self._caches.scheduler_for(walkers, keep=keep)
        many = keep and len(tasks) >= FEWEST and all(isinstance(task, Rank) for task in tasks)
        twin = self._caches.twin_of(scheduler) if many else None
        try:
            with closing(twin.run(walkers) if twin else scheduler.run(walkers, keep=keep)) as decodes:
                for _ in decodes:
                    if self.on_progress:
                        self.on_progress(sum(state.result is not None for state in states) / len(states))
        except BaseException:
            self._caches.free()  # its lanes were left half-way
            raise
        return [state.result for state in states]

    def _state(self, task: Generate | Rank, prompt: str) -> Writer | Ranker:
        vocabulary = self.prompter.vocabulary
        if isinstance(task, Generate):
            return Writer(task, prompt, vocabulary)
        return Ranker(task, prompt, self.prompter.labels(task), vocabulary)

    def close(self) -> None:
        self._caches.free()
        self.model.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
