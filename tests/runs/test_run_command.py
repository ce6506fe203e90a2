"""`run` as a user meets it."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

import abstain_gguf
from abstain_gguf.core import AbstainError
from abstain_gguf.datasets.choice import SuiteChoice
from abstain_gguf.datasets.load import load_selection
from abstain_gguf.models.resolve import resolve_model
from abstain_gguf.runs import cluster
from abstain_gguf.runs.blocks import divide
from abstain_gguf.studies.options import Options
from abstain_gguf.studies.selection.runner import Selection
from tests.random_models import CHATML, byte_vocabulary, write_model
from tests.runs.running import arguments, run, write_suite
lazy from abstain_gguf.engine.local import LocalEngine

AWKWARD = Path(__file__).parents[1] / "cases" / "awkward-suite.jsonl"


@pytest.fixture
def suite(tmp_path):
    return write_suite(tmp_path / "jobs.jsonl", 4)


def test_run_ends_with_the_report_and_show_gives_the_rows(cli, tiny_model, tmp_path):
    result = cli(*arguments(tiny_model, "builtin", tmp_path, "--lang", "ko", "--pairs", 2))
    assert result.exit_code == 0
    assert result.stdout == cli("report", tmp_path).stdout
    rows = [json.loads(line) for line in cli("show", tmp_path, "--format", "jsonl").stdout.split("\n")[:-1]]
    assert len(rows) == 4
    for row in rows:
        assert row["short"] == row["free"].partition("\n")[0]
        assert row["constrained"] in [*row["tools"], "None"]
        assert row["prompt"].index(row["tools"][-1]) < row["prompt"].index(row["request"])
        assert sum(row["label_probs"].values()) == pytest.approx(1)


def test_the_awkward_suite_runs_with_its_names_intact(tiny_model, tmp_path):
    frame = abstain_gguf.load(run(tiny_model, AWKWARD, tmp_path, temperature=50, seeds=12))
    assert set(frame["constrained"]) == {*frame["tools"].iloc[0], "None"}
    assert all(request in prompt for request, prompt in zip(frame["request"], frame["prompt"], strict=True))


def test_a_dry_run_prints_the_exact_prompt_and_writes_nothing(cli, tiny_model, suite, tmp_path):
    result = cli(*arguments(tiny_model, suite, tmp_path / "out", "--dry-run"))
    assert not (tmp_path / "out").exists()
    first = abstain_gguf.load(run(tiny_model, suite, tmp_path / "out")).set_index("id").loc["i0"]
    assert first["prompt"] in result.stdout
    assert first["grammar"] in result.stdout


def test_a_users_own_prompt_and_word(tiny_model, suite, tmp_path):
    (tmp_path / "p.txt").write_bytes(b'\xef\xbb\xbf{"json": 1}\r\n{tools}\r\nOr PASS. {request}\r\n')
    frame = abstain_gguf.load(
        run(tiny_model, suite, tmp_path, prompt=tmp_path / "p.txt", abstain_word="PASS")
    )
    first = frame.set_index("id").loc["i1"]
    assert 'user\n{"json": 1}\n- ab: Does ab.\n- c: Does c.\nOr PASS. Job 1<|im_end|>' in first["prompt"]
    assert list(first["label_probs"]) == ["ab", "c", "PASS"]


def test_drafted_and_native(tiny_model, suite, tmp_path):
    (tmp_path / "t.jinja").write_text("{% for tool in tools or [] %}{{ tool | tojson }}{% endfor %}" + CHATML)
    options = {"conditions": "drafted,native", "chat_template": tmp_path / "t.jinja"}
    frame = abstain_gguf.load(run(tiny_model, suite, tmp_path, **options))
    assert set(frame["drafted"]) <= {"a", "ab", "c", "None"}
    assert frame["native_prompt"].str.contains('"name": "ab", "description": "Does ab."').all()
    assert abstain_gguf.analyze(frame)["cells"][0]["call"]["n"] == 2


def _cut(path):
    path.write_bytes(write_model(path).read_bytes()[:-5000])


BAD_MODELS = {
    "cut short": _cut,
    "cannot be loaded as a GGUF": lambda path: path.write_text("<html>Not found</html>"),
    "embedding": lambda path: write_model(path, causal=False),
    "no chat template": lambda path: write_model(path, vocabulary=byte_vocabulary(None)),
    "does not work": lambda path: write_model(path, vocabulary=byte_vocabulary("{% for %}")),
    "leaves the user's message out": lambda path: write_model(path, vocabulary=byte_vocabulary("Hello")),
    "unsafe": lambda path: write_model(path, vocabulary=byte_vocabulary("{{ messages.__class__.__mro__ }}")),
    "item i0 of jobs (en): the prompt is": lambda path: write_model(path, context=128),
}


@pytest.mark.parametrize("message", BAD_MODELS)
def test_a_bad_model_is_refused_before_any_work(cli, tiny_model, suite, tmp_path, message):
    BAD_MODELS[message](tmp_path / "bad.gguf")
    result = cli(*arguments(tiny_model, suite, tmp_path / "out", "--model", tmp_path / "bad.gguf"))
    assert result.exit_code == 2
    assert message in result.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--conditions", "free,fre"], "no condition 'fre'"),
        (["--conditions", "native"], "no native tool calling"),
        (["--seeds", "2"], "needs a --temperature"),
        (["--temperature", "nan"], "--temperature should be"),
        (["--max-tokens", "0"], "--max-tokens should be"),
        (["--shard", "0/2"], "--shard must be"),
        (["--abstain-word", "two\nlines"], "one line"),
        (["--prompt", AWKWARD], "has no {tools}"),
        (["--chat-template", "absent.jinja"], "Cannot read absent.jinja"),
    ],
)
def test_bad_options_are_refused(cli, tiny_model, suite, tmp_path, options, message):
    result = cli(*arguments(tiny_model, suite, tmp_path / "out", *options))
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_worker_refuses_a_file_with_another_hash(tiny_model):
    with pytest.raises(AbstainError, match="sha256 differs"):
        cluster._own_copy(replace(resolve_model(tiny_model), sha256="0" * 64), "model")


def test_500_requests_against_50_tools_prefill_under_a_fifth_of_their_tokens(tiny_model, tmp_path, decoded):

    (tmp_path / "tools.json").write_text(json.dumps({f"t{n}": f"Job {n}." for n in range(50)}))
    (tmp_path / "cases.csv").write_text("request,tool\n" + "".join(f"Do {n},t{n % 50}\n" for n in range(500)))
    choice = SuiteChoice(tools=(tmp_path / "tools.json",), requests=tmp_path / "cases.csv", pairs=500)
    items, study = load_selection(choice)[0].items, Selection(Options(conditions=("free",), max_tokens=1))
    chats = [study.tasks(item)[0].chat for item in items]
    with LocalEngine(tiny_model, threads=1) as engine:
        for block in divide(items, chats):
            study.run(engine, block)
        assert len(items) == 1000
        tokens = sum(len(feed.tokens) for _, feed in decoded)
        assert tokens < sum(len(engine.prompter.tokenize(chat)) for chat in chats) / 5
