"""A large kept batch is ranked in two halves, on two caches."""

import pytest

from abstain_gguf.engine.local import LocalEngine
from abstain_gguf.engine.tasks import Chat, Rank

LABELS = ("get_issue", "get_issue_comments", "search", "None")


def batch(lead):
    return [Rank(Chat(f"{lead * 20} request {n}" + "!" * n), LABELS, tolerance=1e-9) for n in range(21)]


def test_halves_give_the_same_rankings_and_decode_a_list_once(tiny_model, decoded):
    with LocalEngine(tiny_model, threads=1) as alone, LocalEngine(tiny_model, threads=2) as halved:
        for lead in ("one list ", "another "):
            expected = alone.run(batch(lead))
            decoded.clear()
            for _ in range(2):
                for ours, whole in zip(halved.run(batch(lead), keep=True), expected, strict=True):
                    assert ours.probabilities == pytest.approx(whole.probabilities, rel=0.03)
            assert len({context for context, _ in decoded}) == 2
            assert sum(feed.start < 64 for _, feed in decoded) == 1


def test_an_interrupted_batch_leaves_a_working_engine(tiny_model):
    def interrupt(_):
        raise KeyboardInterrupt

    with LocalEngine(tiny_model, threads=2) as engine:
        before = engine.run(batch("a list "), keep=True)
        engine.on_progress = interrupt
        with pytest.raises(KeyboardInterrupt):
            engine.run(batch("a list "), keep=True)
        engine.on_progress = None
        assert engine.run(batch("a list "), keep=True) == before
