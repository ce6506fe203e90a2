"""From the user's files to a router, on the real embedder."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from abstain_gguf import Router, load
from abstain_gguf.core import Tool
from abstain_gguf.deciders.models import Models
from abstain_gguf.formats.languages import is_english
from abstain_gguf.routing.policy import read_policy

ROOT = Path(__file__).parents[2]
TOOLS, EXAMPLES, REQUESTS = (
    ROOT / "examples" / it for it in ("tools.json", "examples.csv", "calibration.csv")
)
WEATHER = Tool("get_weather", "Gives the weather forecast for a city.")


@pytest.fixture
def calibrate(cli):
    def invoke(*more):
        result = cli("calibrate", "--tools", TOOLS, "--max-false-calls", 0.1, "-o", "policy.json", *more)
        result.said = " ".join(result.output.split())
        return result

    return invoke


def test_the_docs_lead_to_a_router_with_no_language_model(cli, capsys, monkeypatch):
    monkeypatch.delattr(Models, "engine")
    shutil.copytree(ROOT / "examples", "examples")
    page = (ROOT / "docs" / "routing.md").read_text(encoding="utf-8")
    shell, python = (re.search(f"```{kind}\n(.*?)```", page, re.DOTALL)[1] for kind in ("sh", "python"))
    results = [cli(*shlex.split(line)[1:]) for line in shell.replace("\\\n", "").splitlines()]
    assert [result.exit_code for result in results] == [0, 0, 0]
    assert [json.loads(result.stdout)["tool"] for result in results[1:]] == ["track_order", None]
    exec(python, {})
    assert capsys.readouterr().out == "track_order\n"


def test_tools_can_change_and_the_user_is_told_what_is_covered(calibrate, caplog):
    calibrate("--examples", EXAMPLES, "--requests", REQUESTS)
    with Router.from_policy("policy.json") as router:
        track, *others = router.tools
        first = router.route("Where is my parcel?")
        assert not caplog.text
        assert router.route("What is the weather in Oslo?", [*router.tools, WEATHER]).tool == "get_weather"
        assert "added get_weather). The bound still covers false calls to the 6 " in caplog.text
        assert router.route("Where is my parcel?", others).tool is None
        assert "removed track_order" in caplog.text
        assert (
            router.route("Where is my parcel?", [*others, Tool(track.name, "Tracks.")]).p_none == first.p_none
        )
        assert "reworded track_order" in caplog.text
        assert router.route("Where is my parcel?", []).p_none == 1


@pytest.mark.parametrize("change", [{"threshold": 0.99}, {"seal": None}, {"head": None}, {"lang": "ko"}, {}])
def test_an_edited_policy_claims_no_bound(calibrate, cli, change, caplog):
    calibrate("--examples", EXAMPLES, "--requests", REQUESTS)
    document = json.loads(Path("policy.json").read_text())
    Path("policy.json").write_text(json.dumps(document | change, sort_keys=True))
    assert cli("route", "policy.json", "Where is my parcel?").exit_code == 0
    assert ("no longer claims a bound" in caplog.text) == bool(change)


def test_a_starting_policy_routes_and_says_that_it_has_no_bound(calibrate, cli, caplog):
    assert "claims no bound" in calibrate().said
    lines = '"Cancel my order."\n"Sing me a song."\n'
    answers = map(json.loads, cli("route", "policy.json", input=lines).stdout.splitlines())
    assert [answer["tool"] for answer in answers] == ["cancel_order", None]
    assert caplog.text.count("starting policy") == 1


def test_requests_that_also_teach_are_judged_out_of_fold(calibrate, any_policy):
    calibrate("--examples", REQUESTS, "--requests", REQUESTS)
    policy = read_policy(Path("policy.json"))
    assert policy.calibration["right_calls_in_hindsight"] < 90  # a head that has seen them gets every one


def test_too_few_requests_are_refused_before_any_model_is_loaded(calibrate):
    result = calibrate("--requests", REQUESTS, "--max-false-calls", 0.05, "--model", "missing.gguf")
    assert result.exit_code == 2
    assert result.said.count("has 40: add 20 more") == 2


def test_a_model_with_no_judgement_loses_to_the_embedder(calibrate, tiny_model):
    assert calibrate("--examples", EXAMPLES, "--requests", REQUESTS, "--model", tiny_model).exit_code == 0
    found = read_policy(Path("policy.json"))
    assert found.decider == "embedded"
    assert found.calibration["deciders"]["checked"] <= found.calibration["deciders"]["embedded"]
    assert found.calibration["enum"]


def test_the_study_measures_what_the_router_serves(cli, tiny_model, any_policy):
    files = ["--tools", TOOLS, "--requests", ROOT / "examples/cases.csv"]
    assert "checked" in cli("run", "--model", tiny_model, "--conditions", "embedded,checked", *files).stdout
    row = next(row for row in load("results/runs").to_dict("records") if row["gold"])
    for name in ("embedded", "checked"):
        cli("calibrate", "--condition", name, "--max-false-calls", 0.9, "-o", "policy.json")
        routed = json.loads(cli("route", "policy.json", row["request"]).stdout)
        assert routed["probabilities"] == pytest.approx(row[f"{name}_probs"], abs=0.03)


def test_a_chat_model_is_no_embedder_and_an_embedder_no_chat_model(calibrate, tiny_model, minilm):
    assert "not an embedding model" in calibrate("--embedder", tiny_model).said
    assert "not a chat model" in calibrate("--model", minilm.path).said


@pytest.mark.parametrize(
    ("text", "english"),
    [
        ("Where is my parcel?", True),
        ("택배 어디야?", False),
        ("Wo ist mein Paket?", False),
        ("¿Dónde está?", False),
    ],
)
def test_the_default_embedder_follows_the_language(text, english):
    assert is_english([text] * 3 + ["Cancel it."] * 7) == english
