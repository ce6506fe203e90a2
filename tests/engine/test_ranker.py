"""Cutting branches, on made-up distributions."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from abstain_gguf.engine.logits import Logits
from abstain_gguf.engine.ranker import Ranker
from abstain_gguf.engine.tasks import Chat, Rank
from abstain_gguf.routing.estimates import completed

LABELS = ("a", "ab", "abc", "ba", "bcc", "cab", "Nb", "No")


def ranked(seed, spread, **settings):
    """The ranking, and how many steps they took. Each character is a token."""
    vocabulary = SimpleNamespace(line_ends=[ord("\n")])
    ranker = Ranker(Rank(Chat(""), LABELS, **settings), "", {name: name for name in LABELS}, vocabulary)
    branches = [ranker.root]
    for branch in branches:
        rng = np.random.default_rng([seed, *map(ord, branch.path)])
        branches += branch.advance(Logits(rng.normal(0, spread, 128).astype(np.float32)))
    return ranker.result, len(branches)


@given(st.integers(0, 10**6), st.sampled_from([0.5, 3, 10]), st.sampled_from([0, 0.02, 0.2, 1]))
def test_stopping_early_keeps_the_decision_and_the_margin(seed, spread, tolerance):
    def decision(found, threshold):
        return max(LABELS[:-1], key=found.get) if found["No"] < threshold else None

    whole = ranked(seed, spread, tolerance=1e-300)[0].probabilities
    unlike, _ = ranked(seed + 1, spread, tolerance=1e-300)
    for threshold in (0, 1e-6, 0.1, 0.5, 0.999, whole["No"] * 0.99, min(whole["No"] * 1.01, 0.999)):
        cut, _ = ranked(seed, spread, tolerance=tolerance, threshold=threshold)
        assert cut.margin <= tolerance
        for found in (cut.probabilities, completed(cut, unlike)):
            assert decision(found, threshold) == decision(whole, threshold)
            assert found == pytest.approx(whole, abs=cut.margin + 1e-12)
            assert sum(found.values()) == pytest.approx(1)


def test_a_probe_that_is_like_the_request_gives_back_the_whole_ranking():
    whole, _ = ranked(1, 0.5, tolerance=1e-300)
    cut, _ = ranked(1, 0.5, tolerance=1, threshold=0)
    assert cut.probabilities != pytest.approx(whole.probabilities)
    assert completed(cut, whole) == pytest.approx(whole.probabilities)


def test_a_bare_decision_takes_the_fewest_steps():
    asks = ({}, {"threshold": 0.5, "tolerance": 0.02}, {"threshold": 0.5, "tolerance": 1})
    study, close, bare = (sum(ranked(seed, 3, **ask)[1] for seed in range(50)) for ask in asks)
    assert study > close > bare
