"""From a request and a tool list to the likeliest tools, by their examples or else their descriptions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import batched, groupby

import numpy as np

from abstain_gguf.core import Tool
from abstain_gguf.matching.head import NO_TOOL, Head, Matrix
from abstain_gguf.matching.learn import Examples, learn
from abstain_gguf.matching.spelling import Spellings
from abstain_gguf.schemas.roles import words_of
lazy from abstain_gguf.engine.llama.embedder import Embedder

SHORTLIST = 5
_SPELLING = 0.3  # its weight, beside the cosine's 1
# Log-odds from a likeness. The centre leaves about 5% of the public suites' abstain items a call.
_SLOPE, _CENTRE = 10.0, 0.45
_LISTS, _DESCRIPTIONS = 16, 20_000  # that are remembered
_AT_ONCE = 256
# Embedders differ in the cosine that they give to unrelated texts. These find it, and it is taken as 0.
_UNRELATED = (
    ("Is it going to snow on the pass?", "Cut my speech down to five minutes.", "Who won the derby?"),
    ("Orders spare parts for a boiler.", "Lists the moons of a planet.", "Files a tax return."),
)


@dataclass(frozen=True, eq=False)
class Match:
    """A task: the `Candidate`s for a request, best first."""

    request: str
    tools: tuple[Tool, ...]
    alone: bool = False  # embedded by itself, so that no batch's rounding can change the shortlist
    examples: int = 0  # of each candidate's, to return


@dataclass(frozen=True)
class Candidate:
    tool: Tool
    log_odds: float  # that it fits. It does not depend on the other tools on offer
    examples: Sequence[str] = ()  # those that are most like the request


class _Index:
    """A tool list, parted into the tools that a head knows and those that have only a description."""

    def __init__(self, tools: tuple[Tool, ...], head: Head | None) -> None:
        self.tools, self.head = tools, head
        columns = np.array([head.columns.get(tool.name, -1) if head else -1 for tool in tools], np.intp)
        self.taught, self.described = np.flatnonzero(columns >= 0), np.flatnonzero(columns < 0)
        self.columns = columns[self.taught]
        self.texts = [description_of(tools[at]) for at in self.described]
        self.spellings = Spellings(self.texts, by_rarity=False)
        self.vectors: Matrix


class Matcher:
    """It takes over an embedder. With no `head`, it learns one from any list whose tools have examples."""

    def __init__(self, embedder: Embedder, head: Head | None = None) -> None:
        self.embedder, self._head = embedder, head
        self._indexes: dict[int, _Index] = {}  # by the list's identity, least recently used first
        # Each by itself, so that its vector does not depend on the list that it first came in.
        self._described = lru_cache(_DESCRIPTIONS)(lambda text: embedder.embed([text], passages=True)[0])
        requests, descriptions = embedder.embed(_UNRELATED[0]), embedder.embed(_UNRELATED[1], passages=True)
        self._floor = min(float((requests @ descriptions.T).mean()), 0.99)

    def run(self, tasks: Sequence[Match]) -> list[list[Candidate]]:
        alone = {task.request: self.embedder.embed([task.request])[0] for task in tasks if task.alone}
        rest = list(dict.fromkeys(task.request for task in tasks if task.request not in alone))
        vectors = alone | dict(zip(rest, self.embedder.embed(rest), strict=True))
        found = []
        for _, same in groupby(tasks, key=lambda task: id(task.tools)):
            for some in batched(same, _AT_ONCE, strict=False):
                found += self._matched(some, np.array([vectors[task.request] for task in some]))
        return found

    def teach(self, head: Head | None) -> None:
        """Use this head from now on."""
        self._head, self._indexes = head, {}

    def examples(self, tools: Sequence[Tool], strays: Iterable[str] = ()) -> Examples:
        """The tools' examples, with each description as one more. No tool fits the `strays`."""
        taught = [tool for tool in tools if tool.examples]
        rows = [
            (text, at) for at, tool in enumerate(taught) for text in (description_of(tool), *tool.examples)
        ]
        texts, labels = zip(*rows, *((text, NO_TOOL) for text in strays), strict=True)
        return Examples(tuple(t.name for t in taught), texts, np.array(labels), self.embedder.embed(texts))

    def _index(self, tools: tuple[Tool, ...]) -> _Index:
        if (index := self._indexes.pop(id(tools), None)) is None:
            own = not self._head and any(tool.examples for tool in tools)
            index = _Index(tools, learn(self.examples(tools)) if own else self._head)
            index.vectors = np.array([*map(self._described, index.texts)], np.float32)
        self._indexes[id(tools)] = index
        if len(self._indexes) > _LISTS:
            del self._indexes[next(iter(self._indexes))]
        return index

    def _matched(self, tasks: Sequence[Match], vectors: Matrix) -> list[list[Candidate]]:
        index, texts = self._index(tasks[0].tools), [task.request for task in tasks]
        odds = np.empty((len(tasks), len(index.tools)))
        if index.texts:
            cosines = (vectors @ index.vectors.T - self._floor) / (1 - self._floor)
            likeness = cosines + _SPELLING * index.spellings.cosines(texts)
            odds[:, index.described] = _SLOPE * (likeness - _CENTRE)
        if head := index.head:
            compared = head.landmarks.compare(texts, vectors)
            odds[:, index.taught] = head.log_odds(*compared)[:, index.columns]
        found = []
        for row, (task, best) in enumerate(zip(tasks, np.argsort(-odds, kind="stable"), strict=True)):
            candidates = []
            for at in best[:SHORTLIST].tolist():
                tool, like = index.tools[at], []
                if task.examples and head and tool.name in head.columns:
                    like = head.nearest(tool.name, compared[1][row], task.examples + 1)
                like = [text for text in like if text != description_of(tool)][: task.examples]
                candidates.append(Candidate(tool, float(odds[row, at]), like))
            found.append(candidates)
        return found


def description_of(tool: Tool) -> str:
    return f"{' '.join(words_of(tool.name))}: {tool.description}".removesuffix(": ")
