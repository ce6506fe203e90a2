"""Choosing what goes into the next decode.

Prefill and decode steps are not mixed. llama.cpp attends to each sequence's own cells only when
every sequence in a batch has the same number of tokens; otherwise each token scans the cells of all.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from abstain_gguf.engine.context import BATCH, OUTPUTS
from abstain_gguf.engine.lanes import Lane
from abstain_gguf.engine.tokens import Tokens

TILE = 64  # from this many tokens of one sequence, llama.cpp's attention is several times cheaper
_STEP_COST = 8  # reading the weights costs about as much as computing this many tokens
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
    lanes = lanes[:OUTPUTS]
    if not drafts:
        return [Step(lane, 1) for lane in lanes]
    guesses = {lane: lane.walkers[0].guess() for lane in lanes}
    sure = [lane for lane, (draft, chance) in guesses.items() if chance > _SURE and len(draft) == TILE - 1]
    if sure:
        return [Step(lane, 1, guesses[lane][0]) for lane in sure[: OUTPUTS // TILE]]
    return _drafted(guesses)


def _prefill(lanes: Sequence[Lane]) -> list[Step]:
    steps, room = [], BATCH
    for lane in lanes[:OUTPUTS]:
        steps.append(Step(lane, min(lane.pending, room)))
        if not (room := room - steps[-1].length):
            break
    return steps


def _drafted(guesses: dict[Lane, tuple[Tokens, float]]) -> list[Step]:
    """Add guesses while each raises the tokens gained for the time spent, which is so in a thin batch."""
    lengths = dict.fromkeys(guesses, 0)
    gained, cost = float(len(guesses)), len(guesses) + _STEP_COST
    offers = [
        (chance**depth, lane)
        for lane, (draft, chance) in guesses.items()
        if chance > gained / cost
        for depth in range(1, min(len(draft), 16) + 1)
    ]
    for chance, lane in sorted(offers, key=lambda offer: -offer[0]):
        if chance <= gained / cost or cost - _STEP_COST >= TILE - 1:
            break
        lengths[lane] += 1
        gained, cost = gained + chance, cost + 1
    return [Step(lane, 1, guesses[lane][0][:length]) for lane, length in lengths.items()]
