"""Spelling, heads and the embedder, against plain versions of each."""

import math
import re
import unicodedata
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from abstain_gguf.engine.llama.embedder import Embedder
from abstain_gguf.matching import learn
from abstain_gguf.matching.spelling import Spellings
from abstain_gguf.routing.heads import StoredHead

TEXTS = st.lists(st.text("ab 날씨\0Ａ.😀", max_size=14), max_size=4)


def pieces(text):
    words = [f" {word} " for word in re.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold())]
    counts = Counter(w[at : at + n] for w in words for n in (3, 4, 5) for at in range(len(w) - n + 1))
    length = math.hypot(*(1 + math.log(n) for n in counts.values()))
    return {piece: (1 + math.log(n)) / length for piece, n in counts.items()}


@given(TEXTS, TEXTS)
def test_spelling_is_the_cosine_of_the_pieces(indexed, asked):
    plain = [[sum(v * pieces(b).get(k, 0) for k, v in pieces(a).items()) for b in indexed] for a in asked]
    found = Spellings(indexed, by_rarity=False).cosines(asked)
    assert found == pytest.approx(np.reshape(plain, (len(asked), len(indexed))))


def clouds(count, seed):
    centres, labels = np.random.default_rng(0).normal(size=(8, 32)), np.arange(count) % 8
    vectors = centres[labels] + 0.7 * np.random.default_rng(seed).normal(size=(count, 32))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return learn.Examples(tuple("abcdefgh"), [""] * count, labels, vectors.astype(np.float32))


@pytest.mark.parametrize("kept", [4000, 40])
def test_a_head_learns_from_more_examples_than_it_keeps_and_survives_storing(monkeypatch, kept):
    monkeypatch.setattr(learn, "MOST_LANDMARKS", kept)
    head, tested = learn.learn(clouds(800, 1)), clouds(200, 2)
    again = StoredHead.model_validate_json(StoredHead.of(head).model_dump_json()).head()
    odds, same = (
        each.log_odds(*each.landmarks.compare(tested.texts, tested.vectors)) for each in (head, again)
    )
    assert len(head.landmarks.texts) == min(kept, 800)
    assert (odds.argmax(axis=1) == tested.labels).mean() > 0.98
    assert np.array_equal(odds, same)


def test_a_text_gets_its_own_vector_whatever_is_beside_it(minilm):
    embedder = Embedder(minilm.path, threads=1)
    texts = [
        "Where is my parcel?",
        "word " * 5000,
        "",
        "[SEP] \0 \ud800",
        "Has my package shipped?",
        *"x" * 70,
    ]
    together = embedder.embed(texts)
    alone = np.vstack([embedder.embed([text]) for text in texts])
    embedder.close()
    assert (together * alone).sum(axis=1) == pytest.approx(1, abs=1e-3)
    assert together[0] @ together[4] > 0.5 > together[0] @ together[1]
