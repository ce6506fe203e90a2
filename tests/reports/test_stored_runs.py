"""The report of runs that a real engine stored."""

import json
import shutil
from pathlib import Path

import pytest

import abstain_gguf
from abstain_gguf.runs.store import find_cells
from tests.reports.rows import placeless

AWKWARD = Path(__file__).parents[1] / "cases" / "awkward-suite.jsonl"


@pytest.fixture(scope="module")
def runs(tiny_model, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ABSTAIN_GGUF_CACHE", str(tmp_path_factory.mktemp("cache")))
        for options in ({}, {"temperature": 0.8, "seeds": 2}):
            abstain_gguf.run(tiny_model, suite=AWKWARD, out=out, max_tokens=4, threads=1, **options)
    return out


def test_a_copy_an_export_and_a_frame_all_give_the_same_report(cli, runs, tmp_path):
    shutil.copytree(runs, tmp_path / "copy")
    cli("show", runs, "-o", tmp_path / "rows.jsonl")
    report = json.loads(cli("report", runs, "--format", "json").stdout)
    assert sorted((cell["items"], cell["seeds"]) for cell in report["cells"]) == [(8, 1), (8, 2)]
    assert len(report["pool"]["left_out"]) == 1
    assert report == abstain_gguf.analyze(abstain_gguf.load(runs))
    again = cli("report", tmp_path / "copy", tmp_path / "rows.jsonl", runs, "--format=json").stdout
    assert placeless(report) == placeless(json.loads(again))
    assert str(runs) not in (tmp_path / "rows.jsonl").read_text("utf-8")


def test_a_cell_with_no_rows_yet_is_reported_and_misses_the_gate(cli, runs, tmp_path):
    shutil.copytree(runs, tmp_path / "copy")
    for records in find_cells(tmp_path / "copy")[0].folder.glob("records-*"):
        records.unlink()
    result = cli("report", tmp_path / "copy", "--require", "abstain.constrained>=0")
    assert "has 0 of 8 items" in " ".join(result.stdout.split())
    assert result.exit_code == 3
