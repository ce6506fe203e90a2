"""Moving many walkers through the model together: admit, decode, advance."""

from collections import deque
from collections.abc import Callable, Iterable
from itertools import filterfalse

from abstain_gguf.core import AbstainError
from abstain_gguf.engine.llama.context import BATCH, Context, Feed
from abstain_gguf.engine.scheduling.batches import Step, known_tokens, next_batch
from abstain_gguf.engine.scheduling.lanes import Lane, Lanes, growth
from abstain_gguf.engine.scheduling.walker import Logits, Walker
from abstain_gguf.engine.tokens import Tokens, shared_length

_WORTH_SHARING = 16  # tokens; for fewer, waiting for another lane costs more than decoding them again
_REFILL = 4  # prompts are admitted several at a time, so that their suffixes fill a batch


class Scheduler:
    """Its choices depend only on the walkers and the cache's size, so a run can be repeated exactly."""

    def __init__(self, context: Context, *, lasting: bool = False) -> None:
        """A `lasting` one is for callers who come and go. It keeps prompts, and none holds up the rest."""
        self.context = context
        self.lanes = Lanes(context)
        self.reused = 0  # tokens of prompts that were not decoded again
        self._lasting, self._hurry = lasting, False
        self._prompts: deque[list[Walker]] = deque()  # each group shares a path
        self._forks: deque[list[Walker]] = deque()

    @property
    def busy(self) -> bool:
        return bool(self._prompts or self._forks or self.lanes.active)

    def add(self, walkers: Iterable[Walker]) -> None:
        # In sorted order, each prompt follows the one that it has most in common with.
        self._prompts.extend(sorted(_by_path(walkers), key=lambda group: group[0].path))

    def remove(self, gone: Callable[[Walker], bool]) -> None:
        """Stop some walkers. What was decoded for them stays cached, where it can."""
        for queue in (self._prompts, self._forks):
            left = [kept for group in queue if (kept := list(filterfalse(gone, group)))]
            queue.clear()
            queue.extend(left)
        for lane in [lane for lane in self.lanes.active if any(map(gone, lane.walkers))]:
            lane.walkers = list(filterfalse(gone, lane.walkers))
            if not lane.walkers:
                self.lanes.retire(lane, lane.path[: lane.cached])

    def step(self) -> None:
        """One decode, while it is `busy`."""
        self._admit()
        active, self._hurry = self.lanes.active, self._lasting and not self._hurry
        if self._hurry:  # every other step leaves long prompts waiting
            active = [lane for lane in active if lane.pending < BATCH] or active
        steps = next_batch(active, drafts=self.context.can_rewind)
        if (rows := self.context.decode([_feed(step) for step in steps])) is None:
            self._make_room()
            return
        for step, own_rows in zip(steps, rows, strict=True):
            self._advance(step, own_rows)

    def _admit(self) -> None:
        """Forks come first, since they finish work that has been started."""
        lanes = self.lanes
        while self._forks and self._place(self._forks):
            pass
        width = self.context.sequences // 2  # the rest are for forks
        prefilling = any(lane.pending > 1 for lane in lanes.active)
        if not self._forks and (prefilling or len(lanes.active) <= width - _REFILL):
            while self._prompts and len(lanes.active) < width and not self._packed_full():
                if not self._place(self._prompts):
                    break
                if not self._lasting:
                    lanes.drop_outdated()

    def _packed_full(self) -> bool:
        """More prompts would only wait, and leave more slots for each token to scan."""
        return self.context.can_rewind and not self._lasting and known_tokens(self.lanes.active) >= BATCH

    def _place(self, queue: deque[list[Walker]]) -> bool:
        """Give the first group in a queue a lane, unless it has to wait."""
        lanes, group = self.lanes, queue[0]
        path = group[0].path
        donor, shared, soon = lanes.donor(path)
        if soon - shared >= _WORTH_SHARING:
            return False
        # A fork mostly lives on its parent's allowance; `_make_room` copes when that is not enough.
        need = len(path) - shared + (growth(group) if queue is self._prompts else 0)
        if lanes.active and need > 1:
            kept = shared if donor in lanes.idle else 0
            if lanes.committed() + kept + need > self.context.slots:
                return False
        if not lanes.unused:
            spare = self._spare(donor)
            if not spare or (lanes.active and self._awaited(spare)):
                return False
            lanes.drop(spare)
        if not self.context.can_rewind:
            # So leave a lane standing where the next path parts from this one, and at the prompt's end.
            parting = shared_length(path, queue[1][0].path) if len(queue) > 1 else 0
            end = len(group[0].prompt) - 1
            for stop in (min(parting, end), end):
                if stop - shared >= _WORTH_SHARING:
                    lanes.open(path[:stop], [], donor, shared)
                    return False
        if queue is self._prompts:
            self.reused += shared
        lanes.open(path, queue.popleft(), donor, shared)
        return True

    def _awaited(self, lane: Lane) -> bool:
        return any(group[0].path.startswith(lane.path) for group in self._forks)

    def _spare(self, keep: Lane | None = None) -> Lane | None:
        """The idle lane that will be missed least."""
        return min((lane for lane in self.lanes.idle if lane is not keep), key=self._awaited, default=None)

    def _make_room(self) -> None:
        """Free slots: an idle lane's, or else the newest lane's, whose walkers start again later."""
        lanes = self.lanes
        if spare := self._spare():
            lanes.drop(spare)
        elif len(lanes.active) > 1:
            newest = lanes.active[-1]
            if newest.walkers:
                self._prompts.appendleft(newest.walkers)
            lanes.drop(newest)
        else:
            raise AbstainError("llama.cpp's cache is too small for one prompt and its reply.")

    def _advance(self, step: Step, rows: range) -> None:
        lane = step.lane
        lane.cached += step.length + len(step.draft)
        if lane.pending > 0:
            return
        path, walkers = lane.path, lane.walkers
        prompt = walkers[0].prompt if walkers else path
        moved: list[Walker] = []
        for row, guess in zip(rows, [*step.draft, ""], strict=False):
            logits = Logits(self.context.logits(row))
            following = [after for walker in walkers for after in walker.advance(logits)]
            walkers = [walker for walker in following if guess and walker.path == path + guess]
            moved += [walker for walker in following if walker not in walkers]
            if not walkers:
                break
            path += guess
        self.lanes.cut(lane, path)
        self._regroup(lane, _by_path(moved), prompt)

    def _regroup(self, lane: Lane, groups: list[list[Walker]], prompt: Tokens) -> None:
        """The first group that goes on from the lane keeps it. The others fork."""
        heir = next((group for group in groups if group[0].path[:-1] == lane.path), None)
        self._forks.extend(group for group in groups if group is not heir)
        if heir:
            lane.path, lane.walkers = heir[0].path, heir
        else:
            self.lanes.retire(lane, prompt)


def _by_path(walkers: Iterable[Walker]) -> list[list[Walker]]:
    groups: dict[Tokens, list[Walker]] = {}
    for walker in walkers:
        groups.setdefault(walker.path, []).append(walker)
    return list(groups.values())


def _feed(step: Step) -> Feed:
    lane = step.lane
    tokens = lane.path[lane.cached : lane.cached + step.length] + step.draft
    arrives = step.length == lane.pending and bool(lane.walkers)
    return Feed(lane.sequence, lane.cached, tokens, 1 + len(step.draft) if arrives else 0)
