"""What a decider is asked, what it answers, and running many of them as one batch."""

import math
from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from abstain_gguf.core import Conversation, Json, Tool
from abstain_gguf.deciders.prompts import fill
from abstain_gguf.engine.tasks import Chat, Generate, Task
lazy from abstain_gguf.matching.matcher import Match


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
    thinking: int = 0  # tokens that the model may think for, before it answers
    thought: str | None = None  # what it thought about `chat`
    whole_text: bool = False  # write on, even where no more text could change how a reply is read

    @cached_property
    def chat(self) -> Chat:
        """The same for every decider that uses it, byte for byte."""
        asked = fill(self.prompt, self.conversation.request, self.tools, self.abstain_word)
        start = fill(self.prompt.partition("{request}")[0], "", self.tools, self.abstain_word)
        return Chat(asked, history=self.conversation.history, fixed=len(start), thought=self.thought)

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
    rounding: float = math.log(2)  # the most that another batch is taken to move its log-odds


# A decider yields the tasks that it needs, is sent their results, and returns its answer.
type Work[T] = Generator[Sequence[Task | Match], Sequence[Any], T]
type Steps = Work[Answer]
type Decider = Callable[[Question], Steps]


def answers[T](deciding: Sequence[Work[T]], run: Callable[[Sequence[Any]], Sequence[Any]]) -> list[T]:
    """Take all the deciders through their steps together. A task that several ask for runs once."""
    whole = together(deciding)
    try:
        tasks = next(whole)
        while True:
            tasks = whole.send(run(tasks))
    except StopIteration as done:
        return list(done.value)


def together[T](works: Sequence[Work[T]]) -> Work[list[T]]:
    """Many pieces of work as one, whose steps are the distinct tasks that they are waiting for."""
    found: dict[int, T] = {}
    sending: dict[int, Any] = dict.fromkeys(range(len(works)))
    while True:
        waiting = {}
        for at, value in sending.items():
            try:
                waiting[at] = works[at].send(value)
            except StopIteration as done:
                found[at] = done.value
        if not waiting:
            return [found[at] for at in range(len(works))]
        tasks = list(dict.fromkeys(task for asked in waiting.values() for task in asked))
        results = dict(zip(tasks, (yield tasks), strict=True))
        sending = {at: [results[task] for task in asked] for at, asked in waiting.items()}
