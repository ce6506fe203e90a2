"""How large a model's cache is, when it is kept, and when it gets a twin."""

from collections.abc import Sequence

from abstain_gguf.engine.context import BATCH, Context, NoRoomError
from abstain_gguf.engine.model import Model
from abstain_gguf.engine.scheduler import Scheduler
from abstain_gguf.engine.tokens import distinct_length
from abstain_gguf.engine.twin import Twin
from abstain_gguf.engine.walker import Walker

CACHE_BYTES = 1_050_000_000  # unless one prompt alone needs more
_MOST_CELLS = 32_768
_KEPT_PROMPTS = 4
_PAGE = 256  # llama.cpp rounds the cache up to a multiple of this


class Caches:
    """At most two, made when they are first needed."""

    def __init__(self, model: Model, threads: int) -> None:
        self._model = model
        self._threads = threads
        self._affordable = min(CACHE_BYTES // (2 * model.cache_width), _MOST_CELLS)
        self._scheduler: Scheduler | None = None
        self._twin: Twin | None = None

    def scheduler_for(self, walkers: Sequence[Walker], *, keep: bool) -> Scheduler:
        """On an empty cache, unless `keep` allows the last one and that is large enough."""
        least = max(len(walker.path) + walker.budget for walker in walkers) + BATCH
        # A prompt that is near the limit by itself still leaves room for a few replies beside it.
        roomy = least + 4 * _PAGE
        if keep:
            if self._scheduler and self._scheduler.context.cells >= least + _PAGE:
                return self._scheduler
            wanted = max(_KEPT_PROMPTS * least, roomy)  # whatever the batch, so that it need not grow
        else:
            wanted = distinct_length(w.path for w in walkers) + sum(w.budget for w in walkers) + BATCH
        cells = _padded(min(wanted, max(self._affordable, roomy)))
        self._free_twin()
        if self._scheduler and self._scheduler.context.cells == cells:
            context = self._scheduler.context
            context.clear()
        else:
            self.free()
            context = self._context(cells, _padded(least))
        self._scheduler = Scheduler(context)
        return self._scheduler

    def twin_of(self, scheduler: Scheduler) -> Twin | None:
        """Only on a CPU whose threads split evenly, and where a second cache is affordable too."""
        cells = scheduler.context.cells
        suits = self._model.can_rewind and not self._model.on_gpu and self._threads % 2 == 0
        if not self._twin and suits and 2 * cells <= self._affordable:
            self._twin = Twin(scheduler, Context(self._model, cells, self._threads // 2))
        return self._twin

    def free(self) -> None:
        self._free_twin()
        if self._scheduler:
            self._scheduler.context.close()
            self._scheduler = None

    def _context(self, cells: int, least: int) -> Context:
        """As large a cache as fits, which on a small GPU may be less than was asked for."""
        try:
            return Context(self._model, cells, self._threads)
        except NoRoomError:
            if cells <= least:
                raise
            return self._context(max(least, _padded(cells // 2)), least)

    def _free_twin(self) -> None:
        if self._twin:
            self._twin.close()
            self._twin = None


def _padded(cells: int) -> int:
    return -(-cells // _PAGE) * _PAGE
