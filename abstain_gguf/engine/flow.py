"""Tasks that come and go at any time, and share batches and a cache that lasts."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from abstain_gguf.core import AbstainError, TooLongError
from abstain_gguf.engine.local import LocalEngine
from abstain_gguf.engine.scheduling.ranker import Ranker
from abstain_gguf.engine.scheduling.scheduler import Scheduler
from abstain_gguf.engine.scheduling.walker import Logits, Walker
from abstain_gguf.engine.scheduling.weigher import Weigher
from abstain_gguf.engine.scheduling.writer import Writer
from abstain_gguf.engine.tasks import Task
from abstain_gguf.engine.tokens import Tokens


@dataclass(eq=False)
class Ticket:
    """A task under way. Its fault is its own, and stops no other."""

    task: Task
    prompt: Tokens
    state: Writer | Ranker | Weigher
    error: AbstainError | None = None

    @property
    def result(self) -> Any:
        return self.state.result

    @property
    def pieces(self) -> Sequence[bytes]:
        """What has been written so far."""
        return self.state.pieces if isinstance(self.state, Writer) else ()


class _Held:
    """A ticket's walker. A reply stays cached with its prompt, since the next turn starts with both."""

    def __init__(self, ticket: Ticket, walker: Walker) -> None:
        self.ticket, self._walker = ticket, walker
        self.path, self.guess = walker.path, walker.guess
        self.prompt = walker.path if isinstance(walker, Writer) else walker.prompt

    @property
    def budget(self) -> int:
        return self._walker.budget

    def advance(self, logits: Logits) -> Sequence[Walker]:
        try:
            return [_Held(self.ticket, walker) for walker in self._walker.advance(logits)]
        except AbstainError as error:
            self.ticket.error = error
            return []


class Flow:
    """Logits here depend slightly on what else has run. `LocalEngine.run` gives ones that do not."""

    def __init__(self, engine: LocalEngine, limit: int) -> None:
        self._engine, self.limit = engine, min(limit, engine.model.context_length)
        self.scheduler = Scheduler(engine.cache.lasting(self.limit), lasting=True)

    def add(self, tasks: Sequence[Task]) -> list[Ticket]:
        tickets, walkers = [], []
        for task in tasks:
            self._engine.prompter.check(task)
            state = self._engine.state(task, prompt := self._engine.prompter.tokenize(task.chat))
            walker = state.root if isinstance(state, Ranker) else state
            if (size := len(prompt) + walker.budget) > self.limit:
                raise TooLongError(f"This needs {size:,} tokens, and the context is {self.limit:,}.")
            tickets.append(Ticket(task, prompt, state))
            walkers.append(_Held(tickets[-1], walker))
        for start in self._engine.public_starts(tasks):
            self.scheduler.lanes.offer(start, partial(self._engine.cache.public_start, start))
        self.scheduler.add(walkers)
        return tickets

    def end(self, tickets: Collection[Ticket]) -> None:
        """Stop any that are still running. Of a Yes-or-No question, only the fixed start is worth keeping."""
        self.scheduler.remove(lambda walker: isinstance(walker, _Held) and walker.ticket in tickets)
        lanes = self.scheduler.lanes
        weighed = {each.prompt: each.task.chat for each in tickets if isinstance(each.state, Weigher)}
        for lane in [lane for lane in lanes.idle if lane.path in weighed]:
            start = self._engine.start_of(weighed[lane.path])
            lanes.retire(lane, start if lane.path.startswith(start) else "")

    def reset(self) -> None:
        """After a failure in llama.cpp, start again from an empty cache."""
        self.scheduler.context.clear()
        self.scheduler = Scheduler(self.scheduler.context, lasting=True)

    def close(self) -> None:
        self.scheduler.context.close()
