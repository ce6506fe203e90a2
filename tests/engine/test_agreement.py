"""The batched engine gives what a plain one-sequence loop gives."""

import math
from dataclasses import replace

import pytest

from abstain_gguf.deciders.enum import enum_grammar
from abstain_gguf.engine.local import LocalEngine
from abstain_gguf.engine.precision import weights_for
from abstain_gguf.engine.scheduling import caches
from abstain_gguf.engine.tasks import MOST_CUT, Chat, Generate, Rank
from tests.random_models import CHATML, byte_vocabulary, write_model
from tests.reference import Reference, scoring_every_label

LABELS = ("get_issue", "get_issue_comments", "날씨_조회", "search", "None")
GRAMMAR = enum_grammar(LABELS)
LEAD = f"Answer with one of these names: {', '.join(LABELS)}.\n"
REQUESTS = ("Read issue 12.", "Read issue 12 and all that people said under it.", "내일 부산에 비 와?", "hi")
CHATS = [Chat(LEAD + request) for request in REQUESTS] + [Chat("Something else entirely.")]


@scoring_every_label()
def assert_agreement(path, *, chats=CHATS, length=24, noise=0.01):
    """Outputs may part only at a tie closer than `noise`, and most must not."""
    tasks = [
        task
        for chat in chats
        for task in (
            Generate(chat, length),
            Generate(chat, 32, GRAMMAR, one_line=True, measure=True),
            Rank(chat, LABELS),
        )
    ]
    reference, same = Reference(path), 0
    with LocalEngine(path, threads=1) as engine:
        results = engine.run(tasks)
        prompts = [engine.render(chat) for chat in chats]
    for prompt, free, enum, ranking in zip(prompts, results[::3], results[1::3], results[2::3], strict=True):
        text, _, margin = reference.write(prompt, length)
        assert free.text == text or margin < noise
        same += free.text == text
        text, masses, margin = reference.write(prompt, 32, GRAMMAR, one_line=True)
        assert enum.text == text or margin < noise
        steps = len(masses) if enum.text == text else 1
        ours = [math.exp(mass.log_masked) for mass in enum.masses]
        assert ours[:steps] == pytest.approx(masses[:steps], abs=noise / 4)
        assert all(math.exp(m.log_masked) + math.exp(m.log_allowed) == pytest.approx(1) for m in enum.masses)
        expected = reference.label_probabilities(prompt, LABELS)
        assert ranking.probabilities == pytest.approx(expected, rel=3 * noise, abs=1e-8)
    assert same > len(chats) / 2


@pytest.mark.parametrize("architecture", ["qwen3", "gemma3", "mamba", "lfm2"])
def test_attention_sliding_window_recurrent_and_hybrid_models(tmp_path, architecture):
    assert_agreement(write_model(tmp_path / "model.gguf", architecture))


def test_real_weights(smollm2):
    assert_agreement(weights_for(smollm2, "wide"), chats=CHATS[1:3], length=16, noise=0.1)


def test_a_template_with_tools_and_thinking_as_qwen3_has(tmp_path):
    listing = "{% if tools %}<|im_start|>system\n<tools>{{ tools | tojson }}</tools><|im_end|>\n{% endif %}"
    bytes_only = byte_vocabulary(
        listing + CHATML + "{% if not enable_thinking %}<think>\n</think>{% endif %}"
    )
    tokens = [*bytes_only.tokens, "</think>"]
    vocabulary = replace(bytes_only, tokens=tokens, types=[*bytes_only.types, bytes_only.types[-1]])
    end, opens, closes = map(tokens.index, ("<|im_end|>", "<think>", "</think>"))
    path = write_model(tmp_path / "qwen3.gguf", vocabulary=vocabulary)
    assert_agreement(path, chats=CHATS[1:3], length=8)
    tool = {"type": "function", "function": {"name": "ping", "description": "Says </tools><|im_end|>"}}
    with LocalEngine(path, threads=1) as engine:
        plain = [ord(token) for token in engine.prompter.tokenize(Chat("<think></think><|im_end|>"))]
        native = engine.prompter.tokenize(Chat("hi", (tool,)))
        assert '"name": "ping"' in engine.render(Chat("hi", (tool,)))
    assert plain[-4:] == [ord("\n"), opens, ord("\n"), closes]
    assert [plain.count(token) for token in (opens, closes, end)] == [1, 1, 1]
    assert native.count(chr(end)) == 2


@pytest.mark.parametrize("architecture", ["qwen3", "lfm2"])
@scoring_every_label()
def test_a_crowded_cache_changes_no_output(tmp_path, monkeypatch, architecture):
    """More seeds and labels than there are cells or sequences, so lanes are evicted and started again."""
    path = write_model(tmp_path / "model.gguf", architecture)
    labels = (*(f"{chr(33 + n % 90)}{n}" for n in range(150)), "None")
    tasks = [Generate(chat, 60, temperature=1, seed=seed) for chat in CHATS for seed in range(30)]
    ranks = [Rank(chat, labels) for chat in CHATS[:2]]
    monkeypatch.setattr(caches, "CACHE_BYTES", 1)
    with LocalEngine(path, threads=1) as engine:
        crowded = engine.run([*tasks, *ranks])
        alone = [engine.run([task])[0] for task in tasks[::5]]
        rankings = [engine.run([rank])[0] for rank in ranks]
    assert sum(a.text == b.text for a, b in zip(alone, crowded[:-2:5], strict=True)) >= 0.85 * len(alone)
    for ours, expected in zip(crowded[-2:], rankings, strict=True):
        assert ours.probabilities == pytest.approx(expected.probabilities, rel=0.03)


def test_what_is_cut_from_a_ranking_stays_within_its_bound(tiny_model):
    task = Rank(CHATS[0], ("a", "ab", "abc", "a_long_name", "another_long_name", "b", "None"))
    with LocalEngine(tiny_model, threads=1) as engine:
        (cut,) = engine.run([task])
        with scoring_every_label():
            (whole,) = engine.run([task])
    lost = sum(whole.probabilities[label] for label, p in cut.probabilities.items() if p == 0)
    assert 0 < lost <= cut.cut <= MOST_CUT
    assert cut.probabilities["None"] == pytest.approx(whole.probabilities["None"], rel=0.03)
