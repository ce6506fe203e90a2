"""Writing one reply, token by token."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from abstain_gguf.core import AbstainError
from abstain_gguf.engine.llama.grammar import Grammar
from abstain_gguf.engine.llama.vocabulary import Vocabulary
from abstain_gguf.engine.scheduling.sampling import narrowed, penalised
from abstain_gguf.engine.scheduling.walker import Logits, Walker
from abstain_gguf.engine.tasks import Candidate, Generate, Generation, Mass
from abstain_gguf.engine.tokens import Tokens

LIKELIEST = 5
# The length of a match, and roughly how often a token that follows such a match repeats too.
_CHANCES = ((48, 0.995), (12, 0.95), (6, 0.9), (3, 0.82), (2, 0.6), (1, 0.25))
_LONGEST = 63
_NEGLIGIBLE = 7.0  # logits below the chosen token


class Writer:
    """The walker of a `Generate` task."""

    def __init__(self, task: Generate, prompt: Tokens, vocabulary: Vocabulary) -> None:
        self.prompt = self.path = prompt
        self.result: Generation | None = None
        self._task = task
        self._vocabulary = vocabulary
        self.pieces: list[bytes] = []
        self._masses: list[Mass] = []
        self._likeliest: tuple[Candidate, ...] = ()
        self._watched: list[float] = []
        self._chances: list[float] = []

    @cached_property
    def _grammar(self) -> Grammar | None:
        return None if self._task.grammar is None else Grammar(self._vocabulary, self._task.grammar)

    @property
    def budget(self) -> int:
        return self._task.max_tokens - len(self.pieces)

    def guess(self) -> tuple[Tokens, float]:
        phrases, pieces = self._task.phrases, self.pieces
        if phrases and not pieces:
            return self._vocabulary.continuation(phrases[0], special=False)[: self.budget - 1], 1.0
        if phrases and pieces[-1].endswith(b","):
            line = b"".join(pieces).rpartition(b"\n")[2]
            if phrase := next((it for it in phrases[1:] if it.rstrip(' "').encode() not in line), None):
                return self._vocabulary.continuation(phrase, special=False)[: self.budget - 1], 0.95
        return repeat_of(self.path, self.budget - 1)

    def advance(self, logits: Logits) -> Sequence[Walker]:
        task, grammar = self._task, self._grammar
        scores = logits.values
        if how := task.sampling:
            scores = penalised(scores, how, self.path, len(self.pieces), self._vocabulary)
        if task.temperature:
            scores = self._perturbed(narrowed(scores, how, task.temperature) if how else scores)
        token = logits.top if scores is logits.values else int(scores.argmax())
        if grammar and (task.measure or not grammar.permits(np.array([token]))[0]):
            mask = grammar.mask()
            if not len(allowed := np.flatnonzero(mask)):
                raise AbstainError("The model's vocabulary cannot spell what the grammar requires.")
            token = int(allowed[scores[allowed].argmax()])
            if task.measure:
                self._measure(logits, mask)
        if task.chances:
            self._chances.append(self._chance(logits, token))
        if token in self._vocabulary.ends:
            return self._finish(truncated=False)
        if grammar:
            if task.watch:
                watched = self._vocabulary.matching(task.watch)
                self._watched.append(math.exp(logits.log_probability(watched[~grammar.permits(watched)])))
            grammar.accept(token)
        piece = self._vocabulary.piece(token)
        first = self._vocabulary.adds_space and not self.pieces
        self.pieces.append(piece.removeprefix(b" ") if first else piece)
        self.path += chr(token)
        if b"\n" in piece and (
            task.one_line or (task.settled and b"".join(self.pieces).startswith(task.settled))
        ):
            return self._finish(truncated=False)
        return [self] if self.budget else self._finish(truncated=True)

    def _perturbed(self, scores: NDArray[np.float32]) -> NDArray[np.float32]:
        """Scores whose largest is a sample.

        With the same Gumbel noise, a constrained reply takes the free one's token whenever it may.
        """
        rng = np.random.default_rng([self._task.seed, len(self.pieces)])
        waits = rng.standard_exponential(len(scores), np.float32)
        noise = -np.log(np.maximum(waits, np.float32(1e-12)))
        return np.asarray(scores + self._task.temperature * noise, np.float32)

    def _chance(self, logits: Logits, token: int) -> float:
        rivals = np.flatnonzero(logits.values > logits.values[token] - _NEGLIGIBLE)
        if self._grammar:
            rivals = rivals[self._grammar.permits(rivals)]
        return 1 / float(np.exp(logits.values[rivals] - logits.values[token], dtype=np.float64).sum())

    def _measure(self, logits: Logits, mask: NDArray[np.bool_]) -> None:
        allowed, masked = logits.log_probability(mask), logits.log_probability(~mask)
        self._masses.append(Mass(allowed, masked, top_masked=not mask[logits.top]))
        if not self.pieces:
            best = np.argpartition(-logits.values, LIKELIEST)[:LIKELIEST].tolist()
            self._likeliest = tuple(
                Candidate(
                    self._vocabulary.piece(token).decode(errors="backslashreplace"),
                    math.exp(logits.log_probability([token])),
                    bool(mask[token]),
                )
                for token in sorted(best, key=lambda token: (-logits.values[token], token))
            )

    def _finish(self, *, truncated: bool) -> Sequence[Walker]:
        self.result = Generation(
            tuple(self.pieces),
            truncated,
            tuple(self._masses),
            self._likeliest,
            tuple(self._watched),
            tuple(self._chances),
        )
        del self._grammar
        return []


def repeat_of(path: Tokens, limit: int) -> tuple[Tokens, float]:
    """What followed when the path last ended this way, and each token's chance. The model checks them."""
    limit = min(limit, _LONGEST)
    for length, chance in _CHANCES:
        if (start := path.rfind(path[-length:], 0, -1)) >= 0:
            period = path[start + length :]
            return (period * (limit // len(period) + 1))[:limit], chance
    return "", 0.0
