"""Choosing what goes into the next decode.

llama.cpp attends to each sequence's own cells only when every sequence in a batch has the same number
of tokens. Otherwise each token scans the cells of all of them, which can triple its cost. So decode
steps are never mixed with prefill, and all lanes of a decode step get a draft of the same length.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from abstain_gguf.engine.context import BATCH
from abstain_gguf.engine.lanes import Lane
from abstain_gguf.engine.tokens import Tokens

TILE = 64  # llama.cpp's quicker attention works on this many tokens at a time

_WIDTHS = (1, 2, 3, 4, 6, 8, 16)
_STEP_COST = 6  # what a decode costs besides its tokens, in tokens
_SURE = 0.99


@dataclass(frozen=True)
class Step:
    """A lane's part in one decode."""

    lane: Lane
    length: int  # tokens of its path
    draft: Tokens = ""  # guessed tokens after those


def next_batch(lanes: Sequence[Lane], *, drafts: bool) -> list[Step]:
    """Prompts first, so that decode steps run with as many lanes as there can be."""
    if prefilling := [lane for lane in lanes if lane.pending > 1]:
        return _prefill(prefilling)
    return _drafted(lanes) if drafts else [Step(lane, 1) for lane in lanes[:BATCH]]


def _prefill(lanes: Sequence[Lane]) -> list[Step]:
    """A full batch of one long prompt, or else short suffixes packed together."""
    if long := next((lane for lane in lanes if lane.pending >= BATCH), None):
        return [Step(long, BATCH)]
    steps, room = [], BATCH
    for lane in lanes:
        steps.append(Step(lane, min(lane.pending, room)))
        if not (room := room - steps[-1].length):
            break
    return steps


def _drafted(lanes: Sequence[Lane]) -> list[Step]:
    """A whole tile for a lane that is stuck in a loop. For the rest, drafts pay only in a thin batch."""
    guesses = [(lane, *lane.walkers[0].guess()) for lane in lanes[:BATCH]]
    if sure := [guess for guess in guesses if guess[2] > _SURE and len(guess[1]) >= TILE - 8]:
        guesses, width = sure[: BATCH // TILE], TILE
    else:

        def rate(width: int) -> float:
            gained = sum(_expected(chance, min(len(draft), width - 1)) for _, draft, chance in guesses)
            return gained / (_STEP_COST + len(guesses) * width)

        width = max((width for width in _WIDTHS if width * len(guesses) <= BATCH), key=rate)
    return [Step(lane, 1, draft.ljust(width, "\0")[: width - 1]) for lane, draft, _ in guesses]


def _expected(chance: float, guesses: int) -> float:
    """The tokens gained from a step with this many guesses."""
    return (1 - chance ** (guesses + 1)) / (1 - chance)
