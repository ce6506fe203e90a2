"""Choosing what goes into the next decode.

llama.cpp attends to each sequence's own slots only when every sequence in a batch has the same number
of tokens. Otherwise each token scans the slots of all of them, which can triple its cost. So decode
steps are never mixed with prefill, and drafts bring all lanes of a decode step to the same length.

Ranking is the exception. Its next tokens are known, so a few prompts fill a batch by themselves, and
then have few slots to scan. They are packed with prompts, which also gets them the quicker attention.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from abstain_gguf.engine.llama.context import BATCH
from abstain_gguf.engine.scheduling.lanes import Lane
from abstain_gguf.engine.tokens import Tokens

TILE = 64  # llama.cpp's quicker attention works on this many tokens at a time

_WIDTHS = (1, 2, 3, 4, 6, 8, 16)
_STEP_COST = 6  # what a decode costs besides its tokens, in tokens
_SURE = 0.99
_NEAR = 6  # a lane with no more tokens pending catches up in the decode steps, and needs no batch of its own


@dataclass(frozen=True)
class Step:
    """A lane's part in one decode."""

    lane: Lane
    length: int  # tokens of its path
    draft: Tokens = ""  # guessed tokens after those


def next_batch(lanes: Sequence[Lane], *, drafts: bool) -> list[Step]:
    """Prompts first, so that decode steps run with as many lanes as there can be."""
    if drafts and known_tokens(lanes):
        return _packed(lanes, drafts)
    if prefilling := [lane for lane in lanes if lane.pending > (_NEAR if drafts else 1)]:
        return _packed(prefilling, drafts)
    return _drafted(lanes) if drafts else [Step(lane, 1) for lane in lanes[:BATCH]]


def known_tokens(lanes: Sequence[Lane]) -> int:
    """The tokens that lanes are sure to need next; 0 if any is writing, and so has to guess."""
    count = 0
    for lane in lanes:
        guesses = [walker.guess() for walker in lane.walkers]
        if not guesses or any(chance < 1 for _, chance in guesses):
            return 0
        count += lane.pending + len(guesses[0][0])
    return count


def _packed(lanes: Sequence[Lane], drafts: bool) -> list[Step]:
    """A full batch of one long prompt, or else short suffixes packed together with their certain guesses."""
    if long := next((lane for lane in lanes if lane.pending >= BATCH), None):
        return [Step(long, BATCH)]
    steps, room = [], BATCH
    for lane in lanes:
        length = min(lane.pending, room)
        draft, chance = lane.walkers[0].guess() if drafts else ("", 0)
        steps.append(Step(lane, length, draft[: room - length] if chance == 1 else ""))
        if not (room := room - length - len(steps[-1].draft)):
            break
    return steps


def _drafted(lanes: Sequence[Lane]) -> list[Step]:
    """A whole tile for a lane that is stuck in a loop. For the rest, drafts pay only in a thin batch."""
    guesses = [(lane, *lane.walkers[0].guess()) for lane in lanes[:BATCH]]
    if sure := [guess for guess in guesses if guess[2] > _SURE and len(guess[1]) >= TILE - 8]:
        guesses, width = sure[: BATCH // TILE], TILE
    else:

        def rate(width: int) -> float:
            gained = sum(_expected(*guess, width) for guess in guesses)
            return gained / (_STEP_COST + len(guesses) * width)

        width = max((width for width in _WIDTHS if width * len(guesses) <= BATCH), key=rate)
    return [
        Step(lane, min(lane.pending, width), draft.ljust(width, "\0")[: max(width - lane.pending, 0)])
        for lane, draft, _ in guesses
    ]


def _expected(lane: Lane, draft: Tokens, chance: float, width: int) -> float:
    """The tokens that a lane gains from a step of this width."""
    guessed = min(len(draft), width - lane.pending)
    return min(lane.pending, width) + sum(chance**n for n in range(1, guessed + 1))
