"""What a decider is asked, what it answers, and running many of them as one batch."""

from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from abstain_gguf.core import Conversation, Json, Tool
from abstain_gguf.deciders.prompts import fill
from abstain_gguf.engine.tasks import Chat, Generate, Task


@dataclass(frozen=True)
class Question:
    """Which of these tools, if any, does this conversation need?"""

    conversation: Conversation
    tools: tuple[Tool, ...]
    lang: str
    prompt: str  # a template
    abstain_word: str
    max_tokens: int = 256  # of free text
    temperature: float = 0.0
    seed: int = 0
    conditions: Collection[str] = ()  # all the deciders that are asked it, whose work can be shared

    @cached_property
    def chat(self) -> Chat:
        """The same for every decider that uses it, byte for byte."""
        asked = fill(self.prompt, self.conversation.request, self.tools, self.abstain_word)
        return Chat(asked, history=self.conversation.history)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return (*(tool.name for tool in self.tools), self.abstain_word)

    def generate(self, chat: Chat) -> Generate:
        return Generate(chat, self.max_tokens, temperature=self.temperature, seed=self.seed)


@dataclass(frozen=True)
class Answer:
    """A decider's raw output. Text is read when it is reported, so a new reader needs no new inference."""

    text: str
    tokens: int | None = None
    probabilities: Mapping[str, float] | None = None  # of each label; a threshold needs them
    chat: Chat | None = None  # its prompt, if that is not the question's
    measures: Json = field(default_factory=dict)  # more for the study to store


# A decider yields the tasks that it needs, is sent their results, and returns its answer.
type Steps = Generator[Sequence[Task], Sequence[Any], Answer]
type Decider = Callable[[Question], Steps]


def answers(deciding: Sequence[Steps], run: Callable[[Sequence[Task]], Sequence[Any]]) -> list[Answer]:
    """Take all the deciders through their steps together. A task that several ask for runs once."""
    found: dict[int, Answer] = {}
    waiting = {at: next(steps) for at, steps in enumerate(deciding)}
    while waiting:
        tasks = list(dict.fromkeys(task for asked in waiting.values() for task in asked))
        results = dict(zip(tasks, run(tasks), strict=True))
        for at, asked in list(waiting.items()):
            try:
                waiting[at] = deciding[at].send([results[task] for task in asked])
            except StopIteration as done:
                found[at] = done.value
                del waiting[at]
    return [found[at] for at in range(len(deciding))]
