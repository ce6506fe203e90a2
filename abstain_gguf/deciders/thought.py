"""Letting the model think first. What it is then asked, under a grammar or not, follows the thought."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from abstain_gguf.engine.tasks import Engine, Generate, Generation
from abstain_gguf.formats.thinking import first_thought


@dataclass(frozen=True)
class Thought:
    text: str  # with its marks; empty if the model chose not to think
    tokens: int
    cut: bool  # it ran out of tokens, and was closed for the model


def thinking_task(answer: Generate, budget: int) -> Generate:
    """What writes the thought that comes before `answer`."""
    chat, reserve = replace(answer.chat, thought=""), answer.max_tokens + answer.reserve
    return Generate(chat, budget, temperature=answer.temperature, seed=answer.seed, reserve=reserve)


def think(engine: Engine, answers: Sequence[Generate], budget: int) -> list[Thought]:
    """The thought before each answer. Answers to the same prompt and seed get the same one."""
    tasks = [thinking_task(answer, budget) for answer in answers]
    distinct = list(dict.fromkeys(tasks))
    found = {
        task: _thought(engine.render(task.chat), reply)
        for task, reply in zip(distinct, engine.run(distinct), strict=True)
    }
    return [found[task] for task in tasks]


def _thought(prompt: str, reply: Generation) -> Thought:
    text, cut = first_thought(prompt, reply.text)
    size, starts = len(text.encode()), list(accumulate(map(len, reply.pieces), initial=0))[:-1]
    return Thought(text, sum(start < size for start in starts), cut)
