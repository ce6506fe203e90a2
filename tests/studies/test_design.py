"""What it takes to add a decider or a study: the examples of docs/architecture.md, as they stand."""

import json
import re
import sys
from pathlib import Path

import pytest

import abstain_gguf
import abstain_gguf.studies
from abstain_gguf.deciders import DECIDERS
from abstain_gguf.studies import studies

ROOT = Path(__file__).parents[2]
DECIDER, STUDY = re.findall(r"```python\n(.*?)```", (ROOT / "docs/architecture.md").read_text("utf-8"), re.S)
OWN = ["--tools", ROOT / "examples/tools.json", "--requests", ROOT / "examples/cases.csv", "--threads=1"]


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ABSTAIN_GGUF_CACHE", str(tmp_path / "cache"))


def test_a_new_decider_is_measured_bounded_and_routed(cli, tiny_model, monkeypatch, any_policy):
    exec(DECIDER, names := {})
    monkeypatch.setitem(DECIDERS, "two_ways", names["two_ways"])
    assert "two_ways" in cli("run", "--model", tiny_model, "--conditions=ranked,two_ways", *OWN).stdout
    assert (
        cli("calibrate", "--condition=two_ways", "--max-false-calls=0.9", "-o", "policy.json").exit_code == 0
    )
    row = abstain_gguf.load("results/runs").iloc[1]
    routed = json.loads(cli("route", "policy.json", row["request"], "--threads=1").stdout)["probabilities"]
    assert row["kind"] == "call"
    assert routed == pytest.approx(row["two_ways_probs"], rel=0.1, abs=0)
    assert routed != pytest.approx(row["label_probs"], rel=0.1, abs=0)


def test_a_new_study_is_one_folder(cli, tiny_model, tmp_path, monkeypatch, request):
    (tmp_path / "studies" / "brevity").mkdir(parents=True)
    (tmp_path / "studies" / "brevity" / "__init__.py").write_text(STUDY)
    monkeypatch.setattr(abstain_gguf.studies, "__path__", [*abstain_gguf.studies.__path__, "studies"])
    studies.cache_clear()
    request.addfinalizer(studies.cache_clear)
    request.addfinalizer(lambda: sys.modules.pop("abstain_gguf.studies.brevity"))

    abstain_gguf.run(tiny_model, study="brevity", lang="en", pairs=2, max_tokens=5, threads=1)
    assert "tiny/en: 5.0 tokens" in cli("report").stdout
    assert cli("report", "--require", "tokens<5").exit_code == 3
    assert len(cli("show", "--format=csv").stdout.split("tiny/en")) == 5
    assert "item-data" in cli("report", "--format=html").stdout
