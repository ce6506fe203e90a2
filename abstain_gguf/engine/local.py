"""The engine, on this machine."""

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Self

from abstain_gguf.engine import machine
from abstain_gguf.engine.context import BATCH, Context, NoRoomError
from abstain_gguf.engine.model import Model
from abstain_gguf.engine.prompter import Prompter
from abstain_gguf.engine.ranker import Ranker
from abstain_gguf.engine.scheduler import Scheduler
from abstain_gguf.engine.tasks import Chat, Generate, Rank
from abstain_gguf.engine.tokens import distinct_length
from abstain_gguf.engine.twin import FEWEST, Twin
from abstain_gguf.engine.walker import Walker
from abstain_gguf.engine.writer import Writer

CACHE_BYTES = 1_050_000_000  # unless one prompt alone needs more
_MOST_CELLS = 32_768
_KEPT_PROMPTS = 4
_PAGE = 256  # llama.cpp rounds the cache up to a multiple of this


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
        self.prefilled = 0  # prompt tokens decoded so far, apart from a twin's half
        self._threads = threads or machine.usable_cores()
        self._scheduler: Scheduler | None = None
        self._twin: Twin | None = None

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
        scheduler = self._scheduler_for(walkers, keep)
        before = scheduler.prefilled
        many = keep and len(tasks) >= FEWEST and all(isinstance(task, Rank) for task in tasks)
        twin = self._twin_of(scheduler) if many else None
        try:
            with closing(twin.run(walkers) if twin else scheduler.run(walkers, keep=keep)) as decodes:
                for _ in decodes:
                    if self.on_progress:
                        self.on_progress(sum(state.result is not None for state in states) / len(states))
        except BaseException:
            self._free_cache()  # its lanes were left half-way
            raise
        self.prefilled += scheduler.prefilled - before
        return [state.result for state in states]

    def _state(self, task: Generate | Rank, prompt: str) -> Writer | Ranker:
        vocabulary = self.prompter.vocabulary
        if isinstance(task, Generate):
            return Writer(task, prompt, vocabulary)
        return Ranker(task, prompt, self.prompter.labels(task), vocabulary)

    def _scheduler_for(self, walkers: Sequence[Walker], keep: bool) -> Scheduler:
        least = max(len(walker.path) + walker.budget for walker in walkers) + BATCH
        wanted = distinct_length(w.path for w in walkers) + sum(w.budget for w in walkers) + BATCH
        # A prompt that is near the limit by itself still leaves room for a few replies beside it.
        roomy = least + 4 * _PAGE
        if keep:
            if self._scheduler and self._scheduler.context.cells >= least + _PAGE:
                return self._scheduler
            wanted = max(_KEPT_PROMPTS * least, roomy)  # whatever the batch, so that it need not grow
        cells = _padded(min(wanted, max(self._affordable, roomy)))
        self._free_twin()
        if self._scheduler and self._scheduler.context.cells == cells:
            context = self._scheduler.context
            context.clear()
        else:
            self._free_cache()
            context = self._context(cells, _padded(least))
        self._scheduler = Scheduler(context)
        return self._scheduler

    @property
    def _affordable(self) -> int:
        return min(CACHE_BYTES // (2 * self.model.cache_width), _MOST_CELLS)

    def _twin_of(self, scheduler: Scheduler) -> Twin | None:
        """Only on a CPU whose threads split evenly, and where a second cache is affordable too."""
        cells = scheduler.context.cells
        suits = self.model.can_rewind and not self.model.on_gpu and self._threads % 2 == 0
        if not self._twin and suits and 2 * cells <= self._affordable:
            self._twin = Twin(scheduler, Context(self.model, cells, self._threads // 2))
        return self._twin

    def _context(self, cells: int, least: int) -> Context:
        """As large a cache as fits, which on a small GPU may be less than was asked for."""
        try:
            return Context(self.model, cells, self._threads)
        except NoRoomError:
            if cells <= least:
                raise
            return self._context(max(least, _padded(cells // 2)), least)

    def _free_twin(self) -> None:
        if self._twin:
            self._twin.close()
            self._twin = None

    def _free_cache(self) -> None:
        self._free_twin()
        if self._scheduler:
            self._scheduler.context.close()
            self._scheduler = None

    def close(self) -> None:
        self._free_cache()
        self.model.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _padded(cells: int) -> int:
    return -(-cells // _PAGE) * _PAGE
