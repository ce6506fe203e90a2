"""The policy file, and the router that acts on it."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from abstain_gguf import AbstainError, InputError, Router
from abstain_gguf.routing.policy import read_policy, write_policy
from tests.random_models import Shape, write_model
from tests.routing.scripted import FORMAT_1, scripted_router

POLICY = Path("policy.json")
PAY = [{"type": "function", "function": {"name": "pay", "description": "Pay a bill."}}]


def test_format_1_opens_whole():
    policy = read_policy(FORMAT_1)
    assert (round(policy.threshold, 3), policy.model.name, policy.precision) == (
        0.844,
        "smollm2-135m",
        "wide",
    )
    assert policy.tools[0].name == "track_order"
    write_policy(policy, POLICY)
    old, new = (json.loads(path.read_text()) for path in (FORMAT_1, POLICY))
    tools = [tool | {"parameters": None, "examples": []} for tool in old["tools"]]
    added = {"decider": "ranked", "seal": policy.fingerprint()} | dict.fromkeys(
        ("system", "embedder", "head")
    )
    assert new == old | {"format": 3, "tools": tools} | added


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format": 4}, "format 4, and this version reads up to format 3"),
        ({"treshold": 0.5}, '"treshold" is unknown'),
        ({"format": None}, "not a policy"),
        ({"threshold": 1.5}, '"threshold" should be less than or equal to 1'),
        ({"threshold": float("nan")}, '"threshold" should be'),
        ({"threshold": "0.5"}, '"threshold" should be a valid number'),
        ({"threshold": True}, '"threshold" should be a valid number'),
        ({"model": {"name": "m"}}, 'there is no "model.sha256"'),
        ({"precision": "auto"}, '"precision" should be'),
        ({"prompt": "Pick one of {tools}"}, "{request}"),
        ({"tools": [{"name": "None"}]}, "abstain word"),
    ],
)
def test_a_damaged_or_newer_policy_is_refused(cli, change, words):
    POLICY.write_text(json.dumps(json.loads(FORMAT_1.read_text()) | change))
    result = cli("route", POLICY, "hello")
    assert result.exit_code == 2
    assert "policy.json" in result.stderr and words in result.stderr


def test_a_tool_is_called_only_below_the_threshold():
    router, _ = scripted_router(threshold=0.9)
    decisions = router.route_many(["0.8", "0.9", "0.95"])
    assert [each.tool for each in decisions] == ["change_address", None, None]
    assert decisions[0].p_none == decisions[0].probabilities["None"] == 0.8
    assert router.route_many([]) == []


def test_tools_are_passed_in_any_form(caplog):
    fixed, _ = scripted_router()
    assert fixed.route("0.1", fixed.tools).tool == "change_address"
    assert not caplog.text
    assert [fixed.route("0.1", PAY).tool for _ in range(2)] == ["pay", "pay"]
    assert caplog.text.count("The bound covers none of them") == 1

    free, _ = scripted_router(tools=None)
    with pytest.raises(InputError, match="no tool list"):
        free.route("0.1")
    Path("tools.json").write_text(json.dumps(PAY))
    for tools in (PAY, {"tools": PAY}, "tools.json", Path("tools.json")):
        assert free.route("0.1", tools).tool == "pay"


@pytest.mark.parametrize("requests", ["one request", [""], [None], ["\udc80"]])
def test_bad_requests_are_refused_before_any_work(requests):
    router, engine = scripted_router()
    with pytest.raises(InputError):
        router.route_many(requests)
    assert not engine.batches


def test_threads_take_turns_and_get_their_own_answers():
    router, engine = scripted_router()
    asked = [number / 400 for number in range(400)]
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda p: router.route(str(p)).p_none, asked))
    assert answers == asked
    assert engine.overlaps == 0


def test_a_closed_router_says_so():
    router, engine = scripted_router()
    with router:
        router.close()
    assert engine.closed
    with pytest.raises(AbstainError, match="closed"):
        router.route("0.1")


@pytest.fixture
def own_run(cli, tiny_model, any_policy):
    """A finished run of a user's own file, with their own prompt and abstain word."""
    Path("models").mkdir()
    shutil.copy(tiny_model, "models/mine.gguf")
    Path("tools.json").write_text(json.dumps({"날씨": "Weather.", "날씨_주간": "The week."}))
    Path("cases.csv").write_text("request,tool\n" + "".join(f"r{n},날씨\ns{n},\n" for n in range(8)))
    Path("prompt.txt").write_text("{tools}\nElse {abstain_word}. {request}")
    options = "--tools tools.json --requests cases.csv --prompt prompt.txt --abstain-word nothing --threads 1"
    cli("run", "--model", "models/mine.gguf", "--conditions", "ranked", *options.split())
    return ["calibrate", "--max-false-calls", 0.5, "-o", "ship/policy.json"]


def test_a_policy_moves_with_its_model_and_repeats_the_run(cli, own_run, tmp_path):
    assert cli(*own_run, "--model", "models/mine.gguf").exit_code == 0
    text = Path("ship/policy.json").read_text()
    assert json.loads(text)["model"]["path"] == "../models/mine.gguf"
    assert str(tmp_path) not in text
    Path("moved").mkdir()
    for folder in ("models", "ship"):
        shutil.move(folder, "moved")

    row = json.loads(cli("show", "--item", "p001-call", "--format", "jsonl").stdout)
    answer = json.loads(cli("route", "moved/ship/policy.json", row["request"], "--threads", 1).stdout)
    assert answer["probabilities"] == pytest.approx(row["label_probs"], abs=0.01)
    assert list(answer["probabilities"]) == ["날씨", "날씨_주간", "nothing"]


def test_only_the_calibrated_weights_are_loaded(cli, own_run):
    cli(*own_run)
    Path("models/mine.gguf").rename("renamed.gguf")
    with pytest.raises(InputError, match="not found"):
        Router.from_policy("ship/policy.json")
    other = write_model(Path("ship/mine.gguf"), shape=Shape(layers=1))
    for model in (None, other):
        with pytest.raises(InputError, match="does not carry over"):
            Router.from_policy("ship/policy.json", model=model)

    # In a process of its own, to show that a router starts without the analysis libraries.
    script = (
        "import sys, abstain_gguf\n"
        "router = abstain_gguf.Router.from_policy('ship/policy.json', model='renamed.gguf', threads=1)\n"
        "heavy = {'pandas', 'scipy', 'statsmodels', 'matplotlib', 'rich'}\n"
        "print(0 <= router.route('r1').p_none <= 1, heavy & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "True set()\n"


def test_a_run_must_be_whole_and_is_never_overwritten(cli, own_run):
    (records,) = Path("results").rglob("records-*")
    for stored in (records, records.with_name("manifest.json")):
        assert "is an input" in cli(*own_run[:-1], stored).stderr
    records.write_text("".join(records.read_text().splitlines(keepends=True)[:-1]))
    assert "23 of its 24 items" in cli(*own_run).stderr


def test_only_a_near_tie_in_a_batch_is_scored_again():
    router, engine = scripted_router()
    assert [each.p_none for each in router.route_many(["0.1", "0.45", "0.9"])] == [0.1, 0.45, 0.9]
    assert engine.batches == [["0.1", "0.45", "0.9"], ["0.45"]]
