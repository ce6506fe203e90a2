"""How large a model's cache is, and the state that each batch starts from."""

from collections.abc import Sequence
from contextlib import closing

from abstain_gguf.engine.llama.context import BATCH, Context, NoRoomError
from abstain_gguf.engine.llama.model import Model
from abstain_gguf.engine.scheduling.scheduler import Scheduler
from abstain_gguf.engine.scheduling.stored import stored_start
from abstain_gguf.engine.scheduling.walker import Walker
from abstain_gguf.engine.tokens import Tokens, distinct_length

CACHE_BYTES = 1_050_000_000  # unless one prompt alone needs more
_MOST_SLOTS = 32_768
_STARTS_BYTES = 300_000_000  # besides the latest
_PAGE = 256  # llama.cpp rounds the cache up to a multiple of this


class Cache:
    """It is made when it is first needed."""

    def __init__(self, model: Model, threads: int) -> None:
        self._model = model
        self._threads = threads
        self._affordable = min(CACHE_BYTES // (2 * model.cache_width), _MOST_SLOTS)
        self._context: Context | None = None
        self._starts: dict[Tokens, bytes] = {}  # least recently used first

    def scheduler_for(
        self, walkers: Sequence[Walker], starts: Sequence[Tokens], *, steady: bool
    ) -> Scheduler:
        """On a cache that holds only the last of `starts`. Each of those builds on the one before."""
        least = max(len(walker.path) + walker.budget for walker in walkers) + BATCH
        # A prompt that is near the limit by itself still leaves room for a few replies beside it.
        roomy = least + 4 * _PAGE
        wanted = distinct_length(w.path for w in walkers) + sum(w.budget for w in walkers) + BATCH
        if starts and steady:  # the same for most requests, so that it need not be made again
            wanted = 1 << roomy.bit_length()
        slots = _padded(min(wanted, max(self._affordable, roomy)))
        if not self._context or self._context.slots != slots:
            self.free()
            self._context = self._fitting(slots, _padded(least))
        start, state = "", b""
        for longer in starts:
            base = (len(start), state) if longer.startswith(start) else (0, b"")
            start, state = longer, self._starts.pop(longer, b"") or self._context.saved(longer, *base)
            self._starts[start] = state
        while sum(map(len, self._starts.values())) > _STARTS_BYTES + len(state):
            del self._starts[next(iter(self._starts))]
        self._context.clear()
        scheduler = Scheduler(self._context)
        if start:
            scheduler.lanes.restore(start, state)
        return scheduler

    def public_start(self, start: Tokens) -> bytes:
        """The state of a start that holds no user's text, which `scheduler_for` then has too."""

        def decode() -> bytes:
            with closing(Context(self._model, _padded(len(start) + BATCH), self._threads)) as context:
                return context.saved(start, 0, b"")

        self._starts[start] = self._starts.pop(start, b"") or stored_start(self._model, start, decode)
        return self._starts[start]

    def lasting(self, limit: int) -> Context:
        """A second cache, for the caller to close, that holds a few prompts of `limit` tokens if it can."""
        least = _padded(limit + BATCH)
        return self._fitting(max(least, _padded(min(4 * limit, self._affordable))), least)

    def free(self) -> None:
        if self._context:
            self._context.close()
            self._context = None

    def _fitting(self, slots: int, least: int) -> Context:
        """As large a cache as fits, which on a small GPU may be less than was asked for."""
        try:
            return Context(self._model, slots, self._threads)
        except NoRoomError:
            if slots <= least:
                raise
            return self._fitting(max(least, _padded(slots // 2)), least)


def _padded(slots: int) -> int:
    return -(-slots // _PAGE) * _PAGE
