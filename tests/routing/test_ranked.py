"""The report's figures for `ranked`."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr
from scipy.stats import mannwhitneyu

from abstain_gguf.stats.bound import Scores
from abstain_gguf.stats.roc import auroc
from abstain_gguf.studies.selection.analysis.ranked import ranked_summary
from tests.routing.rows import frame_of, item, twins, write_rows

tied_scores = st.lists(st.integers(0, 5), min_size=1, max_size=12)


def scores_of(abstain, call, cluster=None):
    is_abstain = np.arange(len(abstain) + len(call)) < len(abstain)
    cluster = np.arange(len(is_abstain)) if cluster is None else cluster
    return Scores(np.concatenate([abstain, call]), cluster, is_abstain, ~is_abstain, is_abstain * 0)


@given(tied_scores, tied_scores)
def test_auroc_is_the_rank_statistic_inside_its_interval(abstain, call):
    found = auroc(scores_of(abstain, call))
    assert found["value"] == pytest.approx(mannwhitneyu(abstain, call).statistic / len(abstain) / len(call))
    if found["low"] is not None:
        assert 0 <= found["low"] <= found["value"] <= found["high"] <= 1
        assert found["low"] < found["high"]


def test_the_auroc_interval_covers_the_truth_with_clustered_items():
    rng, cluster = np.random.default_rng(0), np.tile(np.arange(100) % 20, 2)
    covered = 0
    for _ in range(200):
        abstain, call = rng.normal(size=(2, 20))[:, cluster[:100]] + rng.normal(size=(2, 100))
        found = auroc(scores_of(abstain + 2, call, cluster))
        covered += found["low"] <= ndtr(1) <= found["high"]
    assert covered >= 184


def test_the_figures_of_a_small_cell():
    rows = [
        item(0, None, 0.9),
        item(1, None, 0.6),  # the enum calls, though None is likeliest
        item(0, "find", 0.1),
        item(1, "find", 0.2, best="book"),
        item(2, "find", 0.3, best="book", accept=["book"]),
        item(3, "find", 0.8),
    ]
    found = ranked_summary(frame_of(rows))
    assert [found["accuracy"][kind]["percent"] for kind in ("abstain", "call")] == [100, 50]
    assert found["masking_missed"]["percent"] == pytest.approx(100 / 6)
    assert found["auroc"]["value"] == 7 / 8
    assert found["curve"]["false_calls"] == [0, 0, 0, 0, 50, 50, 100]
    assert found["curve"]["right_calls"] == [0, 25, 25, 50, 50, 75, 75]
    assert found["marks"]["constrained"] == {"false_calls": 50, "right_calls": 50, "right_calls_on_curve": 75}


def test_a_sampled_enum_is_not_said_to_miss():
    assert ranked_summary(frame_of(twins(5, temperature=0.7)))["masking_missed"] is None


def test_the_report_shows_the_section_in_every_format(cli, tmp_path):
    broken = twins(5, model="broken", label_probs={"None": 0.5, "find": 0.5})
    path = write_rows(tmp_path / "rows.jsonl", twins(70) + twins(1, model="tiny") + broken)
    cells = {
        cell["model"]: cell for cell in json.loads(cli("report", path, "--format", "json").stdout)["cells"]
    }
    figure = f"{cells['m']['ranked']['auroc']['value']:.2f}"
    for form in ("terminal", "markdown", "html"):
        text = " ".join(cli("report", path, "--full", "--format", form).stdout.split())
        assert "AUROC" in text and figure in text
        assert "the scoring that made them failed" in text
    assert "Each point of the curve is a threshold" in text
