"""Cutting branches, on made-up distributions."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from abstain_gguf.engine.scheduling.ranker import Ranker
from abstain_gguf.engine.scheduling.walker import Logits
from abstain_gguf.engine.tasks import MOST_CUT, Chat, Rank
from tests.reference import scoring_every_label

LABELS = ("a", "ab", "abc", "ba", "bcc", "cab", "Nb", "No")


def ranked(seed, spread):
    """The ranking, and how many steps it took. Each character is a token."""
    vocabulary = SimpleNamespace(line_ends=[ord("\n")])
    ranker = Ranker(Rank(Chat(""), LABELS), "", {name: name for name in LABELS}, vocabulary)
    branches = [ranker.root]
    for branch in branches:
        rng = np.random.default_rng([seed, *map(ord, branch.path)])
        branches += branch.advance(Logits(rng.normal(0, spread, 128).astype(np.float32)))
    return ranker.result, len(branches)


@given(st.integers(0, 10**6), st.sampled_from([0.5, 3, 10]))
def test_what_is_cut_is_bounded_and_changes_no_winner(seed, spread):
    cut, steps = ranked(seed, spread)
    with scoring_every_label():
        whole, more = ranked(seed, spread)
    assert steps <= more
    assert cut.cut <= MOST_CUT
    assert cut.probabilities == pytest.approx(whole.probabilities, abs=cut.cut + 1e-12)
    assert max(LABELS, key=cut.probabilities.get) == max(LABELS, key=whole.probabilities.get)
