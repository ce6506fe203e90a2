import json
from collections import Counter
from dataclasses import replace
from pathlib import Path

import llama_cpp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from abstain_gguf.core import AbstainError, InputError, Message
from abstain_gguf.deciders.enum import enum_grammar
from abstain_gguf.engine import machine
from abstain_gguf.engine.llama import build
from abstain_gguf.engine.llama.grammar import Grammar
from abstain_gguf.engine.local import LocalEngine
from abstain_gguf.engine.scheduling.walker import Logits
from abstain_gguf.engine.tasks import Chat, Generate, Rank
from abstain_gguf.engine.tokens import distinct_length, shared_length
from tests.random_models import CHATML, byte_vocabulary, sentencepiece_vocabulary, write_model
from tests.reference import Reference

NAMES = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\n"), min_size=1, max_size=12)


@pytest.fixture(scope="module")
def engine(tiny_model):
    with LocalEngine(tiny_model, threads=1) as loaded:
        yield loaded


@given(st.lists(st.text("abc", max_size=6)))
def test_distinct_length_counts_the_nodes_of_the_prefix_tree(paths):
    assert distinct_length(paths) == len({path[:n] for path in paths for n in range(1, len(path) + 1)})
    assert all(shared_length(path + "x", path + "y") == len(path) for path in paths)


@given(st.lists(NAMES, min_size=1, max_size=4))
def test_any_name_is_reachable_under_the_enum(engine, names):
    vocabulary = engine.prompter.vocabulary
    for name in names:
        grammar = Grammar(vocabulary, enum_grammar(names))
        for byte in name.encode():
            assert grammar.mask()[byte]
            grammar.accept(byte)
        assert grammar.mask()[vocabulary.eos]


@given(st.lists(st.sampled_from(["<|im_end|>", "<|im_start|>", "<think>", "<", "|>", "{{ 1 }}", "한", "\n"])))
def test_a_users_text_stays_text(engine, parts):
    text, vocabulary = "".join(parts), engine.prompter.vocabulary
    tokens = [ord(token) for token in engine.prompter.tokenize(Chat(text, reply=text))]
    assert b"".join(map(vocabulary.piece, tokens)).decode() == engine.render(Chat(text, reply=text))
    assert sum(token >= vocabulary.size - 3 for token in tokens) == 3  # the template's own


def test_the_quick_mask_equals_asking_about_every_token(smollm2):
    suite = Path(__file__).parents[1] / "cases" / "awkward-suite.jsonl"
    names = [tool["name"] for tool in json.loads(suite.read_text("utf-8").split("\n")[0])["tools"]]
    with LocalEngine(smollm2.path, threads=1) as engine:
        vocabulary = engine.prompter.vocabulary
        for text, reply in ((enum_grammar(names), "날씨_조회\n"), ('root ::= "<" [^"]* "."', "<각 b.")):
            grammar = Grammar(vocabulary, text)
            for token in map(ord, vocabulary.tokenize(reply)):
                assert (grammar.mask() == grammar.permits(np.arange(vocabulary.size))).all()
                assert grammar.mask()[token]
                grammar.accept(token)


def test_a_grammar_never_writes_a_control_token(engine):
    vocabulary = engine.prompter.vocabulary
    mask = Grammar(vocabulary, enum_grammar(["<|im_start|>"])).mask()
    assert np.flatnonzero(mask).tolist() == [ord("<")]


@pytest.mark.parametrize("grammar", ["", 'root ::= a_b\na_b ::= "x"', 'root ::= "open'])
def test_a_grammar_that_does_not_load_is_an_error(engine, grammar):
    with pytest.raises(InputError, match="cannot load the grammar"):
        engine.run([Generate(Chat("hi"), 4, grammar)])
    assert engine.run([Generate(Chat("hi"), 4, 'root ::= "ok"')])[0].text == "ok"


def test_samples_follow_the_models_distribution(engine, tiny_model):
    replies = engine.run([Generate(Chat("hi"), 1, temperature=0.5, seed=seed) for seed in range(3000)])
    reference = Reference(tiny_model)
    weights = np.exp(reference.start(engine.render(Chat("hi"))) / 0.5)
    counts = Counter(reply.pieces for reply in replies)
    for token in np.argsort(-weights)[:5]:
        share = counts[() if reference.ends[token] else (reference.pieces[token],)] / len(replies)
        assert share == pytest.approx(weights[token] / weights.sum(), abs=0.025)


def test_conditions_share_their_draws_and_seeds_share_a_prefill(engine, decoded):
    chat = Chat("Pick a letter.")
    grammars = (None, "root ::= [a-z]")
    replies = engine.run([Generate(chat, 1, g, temperature=1, seed=s) for s in range(300) for g in grammars])
    pairs = [(a.text, b.text) for a, b in zip(replies[::2], replies[1::2], strict=True)]
    allowed = [(free, enum) for free, enum in pairs if len(free) == 1 and "a" <= free <= "z"]
    assert len(allowed) > 5
    assert all(free == enum for free, enum in allowed)
    assert sum(len(feed.tokens) for _, feed in decoded) == len(engine.prompter.tokenize(chat))


def test_a_run_does_not_depend_on_the_one_before_or_on_threads(engine, tiny_model):
    grammar = enum_grammar(["alpha", "None"])
    tasks = [Generate(Chat("lead " * 30 + str(n)), 20, grammar, measure=True) for n in range(70)]
    engine.run([Generate(Chat("lead " * 30 + str(n)), 20) for n in range(70)])
    with LocalEngine(tiny_model, threads=2) as fresh:
        assert engine.run(tasks) == fresh.run(tasks)


def test_a_shared_start_is_decoded_once_and_outlasts_batches_and_other_lists(engine, decoded):
    def run(lead, count):
        tasks = [
            Rank(Chat(f"{lead}{n}" + " request" * 3, fixed=len(lead)), ("alpha", "None"))
            for n in range(count)
        ]
        return engine.run(tasks, remember=True)

    leads = [f"{name} list of tools " * 12 for name in ("one", "another")]
    first = [run(lead, 1) for lead in leads]
    decoded.clear()
    for lead in leads:
        run(lead, 64)
    assert [run(lead, 1) for lead in leads] == first
    assert min(feed.start for _, feed in decoded) >= len(engine.prompter.vocabulary.tokenize(leads[0]))


def test_our_own_start_is_kept_on_disk_and_a_users_never_is(tiny_model, tmp_path, monkeypatch, decoded):
    monkeypatch.setenv("ABSTAIN_GGUF_CACHE", str(tmp_path))
    monkeypatch.setattr("abstain_gguf.engine.scheduling.stored.WORTH_STORING", 0)

    def run(*, public):
        decoded.clear()
        chat = Chat("request", history=(Message("system", "worked examples " * 9),), public=public)
        with LocalEngine(tiny_model, threads=1, gpu_layers=0) as engine:
            found = engine.run([Rank(chat, ("alpha", "None"))], remember=True)
        return found, min(feed.start for _, feed in decoded) > 0

    plain, _ = run(public=False)
    assert not list(tmp_path.iterdir())
    assert [run(public=True), run(public=True)] == [(plain, False), (plain, True)]
    (stored,) = (tmp_path / "starts").iterdir()
    stored.write_bytes(stored.read_bytes()[:-9])
    assert run(public=True) == (plain, False)


def test_an_interrupted_batch_leaves_a_working_engine(engine, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    tasks = [Rank(Chat("a list " * 30 + str(n)), ("alpha", "None")) for n in range(20)]
    before = engine.run(tasks)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(engine, "on_progress", interrupt)
        engine.run(tasks)
    assert engine.run(tasks) == before


def test_the_last_label_is_scored_in_the_decode_of_its_prompt(engine, monkeypatch):
    decodes = []
    monkeypatch.setattr(engine, "on_progress", decodes.append)
    (ranking,) = engine.run([Rank(Chat("Pick."), ("None",))])
    assert ranking.probabilities["None"] == 1
    assert decodes == [1]


def test_sentencepiece_gets_one_bos_and_its_leading_space(tmp_path):
    with LocalEngine(write_model(tmp_path / "m.gguf", vocabulary=sentencepiece_vocabulary())) as engine:
        vocabulary, chat = engine.prompter.vocabulary, Chat("say </s> and <s>")
        tokens = [ord(token) for token in engine.prompter.tokenize(chat)]
        assert [token for token in tokens if token < 3] == [vocabulary.bos]
        assert b"".join(map(vocabulary.piece, tokens)) == b"<s> [INST] say </s> and <s> [/INST]"
        assert vocabulary.piece(ord(engine.prompter.labels(Rank(chat, ("a",)))["a"])) == b" a"
        tasks = [Generate(chat, 9, enum_grammar(["a"]), True, temperature=50, seed=n) for n in range(20)]
        assert {reply.text.rstrip() for reply in engine.run(tasks)} == {"a"}


def test_an_endless_word_does_not_crash_a_regex_tokenizer(tmp_path):
    path = write_model(tmp_path / "m.gguf", vocabulary=replace(byte_vocabulary(), pre="deepseek-llm"))
    with LocalEngine(path) as engine:
        assert len(engine.prompter.tokenize(Chat("a" * 130_000 + " " * 130_000))) > 260_000


def test_a_think_block_that_the_template_opens_is_closed(tiny_model):
    with LocalEngine(tiny_model, template=CHATML + "<think>\n") as engine:
        assert engine.render(Chat("hi")).endswith("</think>\n\n")


def test_a_template_that_refuses_a_system_prompt_still_gets_our_instructions(tiny_model):
    turn = "{{ raise_exception('no') if m.role == 'system' }}[{{ m.content }}]"
    template = "{% for m in messages %}" + turn + "{% endfor %}"
    with LocalEngine(tiny_model, template=template) as engine:
        chat = Chat("Hi.", history=(Message("system", "Be brief."),))
        assert (
            engine.render(replace(chat, public=True))
            == engine.render(replace(chat, fold=True))
            == "[Be brief.\n\nHi.]"
        )
        with pytest.raises(InputError, match="does not work"):  # a study's prompt is never changed in silence
            engine.render(chat)


def test_a_template_prints_a_fixed_date(tiny_model):
    with LocalEngine(tiny_model, template="{{ strftime_now('%Y') }}" + CHATML) as engine:
        assert engine.render(Chat("hi")).startswith("2025")


def test_logits_that_are_not_numbers_are_an_error():
    with pytest.raises(AbstainError, match="not a number"):
        Logits(np.array([1, np.nan, 2], np.float32))


def test_a_model_larger_than_memory_is_refused(tiny_model, monkeypatch):
    monkeypatch.setattr(machine, "total_memory", lambda: 1000)
    with pytest.raises(AbstainError, match="GB of memory"):
        LocalEngine(tiny_model, gpu_layers=0)


@pytest.mark.parametrize(
    ("features", "marked", "used"),
    [(["AVX2"], False, True), (["AMX_INT8"], False, False), (["AMX_INT8"], True, True)],
)
def test_amx_is_used_only_in_a_build_with_the_cure(tiny_model, tmp_path, monkeypatch, features, marked, used):
    monkeypatch.setattr(build, "features", lambda: features)
    monkeypatch.setattr(llama_cpp, "__file__", str(tmp_path / "__init__.py"))
    if marked:
        (tmp_path / "amx-is-safe").touch()
    load, seen = llama_cpp.llama_model_load_from_file, []
    monkeypatch.setattr(
        llama_cpp,
        "llama_model_load_from_file",
        lambda *args: seen.append(args[1].use_extra_bufts) or load(*args),
    )
    with LocalEngine(tiny_model, threads=1) as engine:
        assert engine.run([Generate(Chat("hi"), 2)])[0].pieces
    assert seen == [used]


def test_a_template_that_takes_no_tools_for_a_list_works(tiny_model):
    with LocalEngine(tiny_model, template="{% for tool in tools %}{% endfor %}" + CHATML) as engine:
        assert "hi" in engine.render(Chat("hi"))
