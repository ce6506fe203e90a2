"""`run --prompts`, `--thinking` and `--dry-run`."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

import abstain_gguf
from abstain_gguf.core import Conversation, Item, Tool
from abstain_gguf.deciders.prompts import PARAPHRASES
from abstain_gguf.engine.local import LocalEngine
from abstain_gguf.engine.tasks import Chat, Generation, Mass
from abstain_gguf.formats.thinking import first_thought
from abstain_gguf.runs import forecast
from abstain_gguf.stats.power import CHANGING, CORRELATION, smallest_effect
from abstain_gguf.stats.resampling import direction, paired_delta
from abstain_gguf.studies.options import Options
from abstain_gguf.studies.rows import parse_row
from abstain_gguf.studies.selection.runner import Selection
from tests.random_models import CHATML, byte_vocabulary, write_model
from tests.runs.running import arguments, run, write_suite

OPENS = "{% if enable_thinking %}<think>\n{% endif %}"


@pytest.fixture
def suite(tmp_path):
    return write_suite(tmp_path / "suite.jsonl", 6)


@pytest.fixture(scope="module")
def thinker(tmp_path_factory):
    plain = byte_vocabulary(CHATML + OPENS)
    vocabulary = replace(plain, tokens=[*plain.tokens, "</think>"], types=[*plain.types, plain.types[-1]])
    return write_model(tmp_path_factory.mktemp("models") / "thinker.gguf", vocabulary=vocabulary)


def test_a_sweep_runs_five_prompts_and_shares_the_plain_runs_cell(cli, tiny_model, suite, tmp_path):
    (plain,) = run(tiny_model, suite, tmp_path / "out")
    result = cli(*arguments(tiny_model, suite, tmp_path / "out", "--prompts"))
    assert "Under 5 prompts" in result.stdout
    folders = run(tiny_model, suite, tmp_path / "out", prompts=True)
    assert plain in folders
    assert sorted(folders) == sorted((tmp_path / "out").iterdir())
    first = abstain_gguf.load(folders).query("id == 'i0'")
    assert {each["prompt"] for each in first["settings"]} == set(PARAPHRASES)
    assert first["prompt"].nunique() == 5


@pytest.mark.parametrize("texts", PARAPHRASES.values(), ids=PARAPHRASES)
def test_every_paraphrase_has_each_field_once_in_both_languages(texts):
    for lang in ("en", "ko"):
        assert sorted(re.findall(r"\{(\w+)\}", texts[lang])) == ["abstain_word", "request", "tools"]


def test_a_sweep_of_a_folder_names_each_prompt_after_its_file(tiny_model, suite, tmp_path):
    (tmp_path / "mine").mkdir()
    for name in ("a", "b"):
        (tmp_path / "mine" / f"{name}.txt").write_text(name + " {tools} {abstain_word} {request}")
    frame = abstain_gguf.load(run(tiny_model, suite, tmp_path / "out", prompts=[tmp_path / "mine", "terse"]))
    assert sorted({each["prompt"].split("-")[0] for each in frame["settings"]}) == ["a", "b", "terse"]


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("--prompts nowhere", "neither a file, a folder of them, nor one of default, terse"),
        ("--prompts --prompt p.txt", "either --prompt, or --prompts"),
        ("--prompts --study arguments", "does not apply to the arguments study"),
        ("--prompts --conditions native", "a condition that uses the prompt"),
        ("--thinking", "no switch for thinking"),
        ("--thinking 0", "--thinking"),
        ("--thinking --conditions embedded", "a condition in which the model writes"),
    ],
)
def test_what_cannot_run_is_refused_before_any_work(cli, tiny_model, suite, tmp_path, more, message):
    result = cli(*arguments(tiny_model, suite, tmp_path / "out", *more.split()))
    assert (result.exit_code, message in result.stderr, (tmp_path / "out").exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("prompt", "reply", "expected"),
    [
        ("", "<think>\nHm.\n</think>\n\nNone", ("<think>\nHm.\n</think>\n\n", False)),
        ("<think>\n", "Hm.</think>None", ("Hm.</think>", False)),
        ("<think>\n", "Hm, ", ("Hm,\n</think>\n\n", True)),
        ("", "[THINK]Hm.[/THINK]", ("[THINK]Hm.[/THINK]\n\n", False)),
        ("", "None\n<think>", ("", False)),
    ],
)
def test_where_a_thought_ends(prompt, reply, expected):
    assert first_thought(prompt, reply) == expected


def test_every_condition_answers_after_the_same_thought():
    thought = "<think>\nSo I think the answer here is None for this request.\n</think>\n\n"

    class Scripted:
        def render(self, chat):
            return chat.user + chat.thought

        def run(self, tasks):
            texts = [
                thought + "ping" if not task.chat.thought else "None" if task.grammar else thought[8:-11]
                for task in tasks
            ]
            return [Generation((text.encode(),), False, (Mass(0, -9, False),)) for text in texts]

    item = Item("i", "i", "i", "en", Conversation("Hi"), (Tool("ping"),), None)
    ((row,),) = Selection(Options(conditions=("free", "constrained"), thinking=True)).run(Scripted(), [item])
    assert (row["thought"], row["constrained"], row["thought_cut"]) == (thought, "None", False)
    about = {"model": "m", "suite": "s", "lang": "en", "id": "i", "tools": ["ping"], "gold": None}
    assert parse_row(row | about, "").columns(brief=True)["free_kind"] == "abstain"  # and not an echo


def test_only_a_thoughts_marks_are_control_tokens(thinker):
    with LocalEngine(thinker, threads=1) as engine:
        tokenize, vocabulary = engine.prompter.tokenize, engine.prompter.vocabulary
        tokens = tokenize(Chat("hi", thought="a <|im_end|> <think> b</think>\n\n"))
        marks = [tokens.count(vocabulary.tokenize(mark)) for mark in ("<think>", "</think>", "<|im_end|>")]
    assert marks == [1, 1, 1]


def test_a_thinking_run_is_a_cell_of_its_own_that_no_router_repeats(cli, thinker, suite, tmp_path):
    (plain,), (thinking,) = (run(thinker, suite, tmp_path / "out", thinking=each) for each in (False, 6))
    assert "thinking" not in json.loads((plain / "manifest.json").read_text())
    for row in abstain_gguf.load(thinking).to_dict("records"):
        assert row["prompt"].endswith("<think>\n" + row["thought"])
        assert row["thought"].endswith("</think>\n\n")
        assert row["constrained"] in (*row["tools"], "None")
    text = " ".join(cli("report", tmp_path / "out").stdout.split())
    assert "thinker/en (thinking=6" in text
    assert "ran out of tokens" in text
    refused = cli("calibrate", thinking, "--max-false-calls=0.9", "-o", tmp_path / "policy.json")
    assert (refused.exit_code, "--thinking" in refused.stderr) == (2, True)


def test_a_schemas_grammar_starts_after_the_thought(thinker, tmp_path):
    schema = {"properties": {"on": {"type": "boolean"}}, "required": ["on"]}
    line = {"request": "Lights on.", "tool": {"name": "t", "parameters": schema}, "arguments": {"on": True}}
    (suite := tmp_path / "suite.jsonl").write_text(json.dumps(line))
    more = {"study": "arguments", "conditions": "required,nullable", "thinking": 4, "max_tokens": 64}
    row = abstain_gguf.load(run(thinker, suite, tmp_path / "out", **more)).iloc[0]
    assert row["thoughts"]["required"] == row["thoughts"]["nullable"] != ""
    assert json.loads(row["required"]).keys() == {"on"}


def test_a_dry_run_scales_a_trial_to_what_is_left(cli, tiny_model, tmp_path, monkeypatch):
    ticks = iter(range(0, 10_000, 8))  # every trial takes 8 s, so the one of four items is the last
    monkeypatch.setattr(forecast, "time", type("Clock", (), {"perf_counter": lambda: next(ticks)}))
    suite = write_suite(tmp_path / "suite.jsonl", 150)
    words = arguments(tiny_model, suite, tmp_path / "out", "--dry-run")
    text = cli(*words).stdout
    assert "about 5 min for the 150 items left, going by a trial of 4" in text
    assert re.search(r"smallest effect: \d+ points, on 50 abstain items in 50 clusters", text)
    assert "for the 50 items left" in cli(*words, "--shard=1/3").stdout
    run(tiny_model, few := write_suite(tmp_path / "few.jsonl", 3), tmp_path / "out")
    text = cli(*arguments(tiny_model, few, tmp_path / "out", "--dry-run")).stdout
    assert "nothing is left to run" in text
    assert "none could be shown" in text


@pytest.mark.parametrize("size", [1, 5])
def test_the_report_finds_the_smallest_effect_about_as_often_as_promised(size):
    clusters, rng = np.arange(200) // size, np.random.default_rng(0)
    effect = smallest_effect(clusters) / 100
    chances = (CHANGING - effect) / 2, 1 - CHANGING, (CHANGING + effect) / 2
    found = 0
    for _ in range(150):
        own, shared = rng.choice([-1, 0, 1], (2, 200), p=chances)
        difference = np.where(rng.random(200) < CORRELATION**0.5, shared[clusters], own)
        found += direction(paired_delta(difference, clusters)) == 1
    assert 0.7 <= found / 150 <= 0.92
