"""Which tokens each sequence of the cache holds, and who is using it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from abstain_gguf.core import AbstainError
from abstain_gguf.engine.llama.context import Context
from abstain_gguf.engine.scheduling.walker import Walker
from abstain_gguf.engine.tokens import Tokens, distinct_length, shared_length


@dataclass(eq=False)
class Lane:
    """One sequence."""

    sequence: int
    path: Tokens  # what it will hold
    cached: int  # how much of that it holds now
    walkers: list[Walker] = field(default_factory=list)

    @property
    def pending(self) -> int:
        return len(self.path) - self.cached


class Lanes:
    """Active lanes, and idle ones that are kept because a later prompt may start the same way."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.active: list[Lane] = []
        self.idle: list[Lane] = []  # least recently used first
        self.unused = list(reversed(range(context.sequences)))

    def donor(self, path: Tokens) -> tuple[Lane | None, int, int]:
        """The lane to copy a start from, how many tokens it gives, and the most any lane will soon give."""
        best, now, soon = None, 0, 0
        for lane in (*self.active, *self.idle):
            if not lane.path.startswith(path[: now + 1]):
                continue
            # The last token is always decoded again, for its logits.
            shared = min(shared_length(lane.path, path), len(path) - 1)
            ready = min(shared, lane.cached)
            if not self.context.can_rewind:  # only a whole sequence can be copied
                ready = ready if ready == lane.cached else 0
                shared = shared if shared == len(lane.path) else 0
            soon = max(soon, shared)
            if ready > now:
                best, now = lane, ready
        return best, now, soon

    def open(self, path: Tokens, walkers: list[Walker], donor: Lane | None, shared: int) -> None:
        """Start a lane from the first `shared` tokens of another. It needs an unused sequence."""
        lane = Lane(self.unused.pop(), path, shared, walkers)
        if donor:
            self.context.copy(donor.sequence, lane.sequence, shared)
            if donor in self.idle:
                self.idle.remove(donor)
                self.idle.append(donor)
        self.active.append(lane)

    def restore(self, path: Tokens, state: bytes) -> None:
        """Start an empty cache with an idle lane that was decoded before."""
        self.idle.append(lane := Lane(self.unused.pop(), path, len(path)))
        self.context.restore(state, lane.sequence, len(path))

    def offer(self, path: Tokens, state: Callable[[], bytes]) -> None:
        """Add such a lane to a cache that is in use, if no lane has it and there is room."""
        if self.unused and not any(lane.path.startswith(path) for lane in (*self.active, *self.idle)):
            data = state()
            try:
                self.restore(path, data)
            except AbstainError:  # the cache is full
                self.drop(self.idle[-1])

    def cut(self, lane: Lane, path: Tokens) -> None:
        """Make a lane hold only `path`, which it starts with."""
        if len(path) < lane.cached:
            self.context.cut(lane.sequence, len(path))
        lane.path, lane.cached = path, len(path)

    def retire(self, lane: Lane, prompt: Tokens) -> None:
        """Keep a finished lane's prompt, unless another lane has it too."""
        (self.active if lane in self.active else self.idle).remove(lane)
        self.idle.append(lane)
        lane.walkers = []
        if self.context.can_rewind:
            self.cut(lane, prompt)
            others = (*self.idle[:-1], *self.active)
            if not prompt or any(
                other.cached >= len(prompt) and other.path.startswith(prompt) for other in others
            ):
                self.drop(lane)
        elif lane.path != prompt:
            self.drop(lane)

    def drop_outdated(self) -> None:
        """Slots in use slow down every packed batch. Prompts are sorted, so the rest can copy the newest."""
        for lane in list(self.idle) if self.context.can_rewind else ():
            self.drop(lane)

    def drop(self, lane: Lane) -> None:
        (self.active if lane in self.active else self.idle).remove(lane)
        self.context.cut(lane.sequence, 0)
        self.unused.append(lane.sequence)

    def committed(self) -> int:
        """The slots that the active lanes hold or may come to need."""
        return distinct_length(it.path for it in self.active) + sum(growth(it.walkers) for it in self.active)


def growth(walkers: list[Walker]) -> int:
    """The slots to set aside for a group. Few replies use all of a large budget."""
    return min(max((walker.budget for walker in walkers), default=0), 512)
