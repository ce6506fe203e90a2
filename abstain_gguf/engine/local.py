"""The engine, on this machine."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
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
from abstain_gguf.engine.tokens import Tokens, shared_length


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
        self._start = lru_cache(64)(self._shared_start)
        self.on_progress: Callable[[float], None] | None = None  # told the share of tasks done
        self.longest = 0  # tokens in any prompt that `run` was given since this was last set
        self.cache = Cache(self.model, threads or machine.usable_cores())

    def render(self, chat: Chat) -> str:
        """The prompt as the model sees it."""
        return self.prompter.render(chat)

    def fits(self, task: Generate, limit: int) -> bool:
        """Whether the prompt and the longest reply are within `limit` tokens, and the model's own."""
        room = min(limit, self.model.context_length) - task.max_tokens
        size = len(self.render(task.chat).encode()) + 8  # a token is at least a byte, and seldom sixteen
        return size <= room or (size <= 16 * room and len(self.prompter.tokenize(task.chat)) <= room)

    def run(self, tasks: Sequence[Task], *, remember: bool = False) -> Sequence[Any]:
        """A result for each task.

        Logits depend slightly on how tokens were batched, so no call builds on what an earlier one left.
        With `remember`, the fixed start of each chat is kept, and that is always decoded by itself.
        So is a `public` history, in any case.
        """
        for task in tasks:
            self.prompter.check(task)
        tokens = {chat: self.prompter.tokenize(chat) for chat in {task.chat for task in tasks}}
        self.longest = max([self.longest, *map(len, tokens.values())])
        states = [self.state(task, tokens[task.chat]) for task in tasks]
        groups: dict[tuple[Tokens, ...], list[Walker]] = defaultdict(list)
        for task, state in zip(tasks, states, strict=True):
            chat = task.chat
            ends = (0, chat.fixed) if remember else (0,) if chat.public else ()
            starts = tuple(dict.fromkeys(filter(None, (self.start_of(chat, end) for end in ends))))
            groups[starts].append(state.root if isinstance(state, Ranker) else state)
        for start in self.public_starts(tasks):
            self.cache.public_start(start)
        for starts, walkers in groups.items():
            scheduler = self.cache.scheduler_for(walkers, starts, steady=remember)
            scheduler.add(walkers)
            while scheduler.busy:
                scheduler.step()
                if self.on_progress:
                    self.on_progress(sum(state.result is not None for state in states) / len(states))
        return [state.result for state in states]

    def public_starts(self, tasks: Sequence[Task]) -> set[Tokens]:
        return {self.start_of(task.chat) for task in tasks if task.chat.public}

    def start_of(self, chat: Chat, end: int = 0) -> Tokens:
        """The tokens that its history and the first `end` characters of the user's turn settle."""
        return self._start(replace(chat, user=chat.user[:end], reply=""))

    def _shared_start(self, chat: Chat) -> Tokens:
        one, other = (self.prompter.tokenize(replace(chat, user=chat.user + text)) for text in "a1")
        return one[: shared_length(one, other)]

    def state(self, task: Task, prompt: str) -> Writer | Ranker | Weigher:
        vocabulary = self.prompter.vocabulary
        if isinstance(task, Generate):
            return Writer(task, prompt, vocabulary)
        if isinstance(task, Weigh):
            return Weigher(prompt, self.prompter.labels(task).values())
        return Ranker(task, prompt, self.prompter.labels(task), vocabulary)

    def close(self) -> None:
        self.cache.free()
        self.model.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
