"""What is counted as independent evidence, and what a verdict may depend on."""

import numpy as np
import pytest

from abstain_gguf.stats.resampling import rate
from tests.reports.rows import ABSTAIN, analysed, hinge, pairs, penalised, row


def on_lists(lists, wrong):
    """200 abstain items, each for another tool, of which those on the first lists get a false call."""
    return [
        row(
            n, "abstain", ABSTAIN["wrong" if n % lists < wrong else "right"], tools=["ToolB", f"T{n % lists}"]
        )
        for n in range(200)
    ]


def interval(rows):
    found = analysed(rows)["cells"][0]["abstain"]["interval"]["constrained"]
    return found["low"], found["high"]


def test_items_that_share_a_tool_list_are_one_cluster():
    hits = np.arange(200) % 20 >= 5
    by_list = rate(hits, np.arange(200) % 20)
    assert interval(on_lists(20, 5)) == pytest.approx((by_list["low"], by_list["high"]), abs=2.6)
    assert by_list["high"] - by_list["low"] > 35


def test_the_users_own_few_lists_are_no_sample():
    low, high = interval(on_lists(4, 1))
    assert high - low < 14


def test_crossed_clusters_are_wider_than_either_way_alone():
    tool, shown = np.divmod(np.arange(400), 20)
    hits = (tool < 5) | (shown < 5)
    both, one = rate(hits, np.column_stack([tool, shown])), rate(hits, tool)
    assert (both["high"] - both["low"]) / (one["high"] - one["low"]) == pytest.approx(2**0.5, abs=0.1)


def test_quantisations_of_one_model_are_pooled_once():
    names = ("m-1.7b", "m-1.7b-bf16", "M-1.7B-Q4_K_M", "m-1.7b-IQ3_XXS", "m-4b-q4")
    report = analysed([each for name in names for each in pairs({"late": 20, "right": 20}, model=name)])
    assert report["pool"]["cells"] == ["m-1.7b/en", "m-4b-q4/en"]
    assert report["repairs"]["short"]["abstain"]["total"] == 40


def test_a_cells_verdicts_do_not_depend_on_the_other_cells():
    own = pairs({"broken": 7, "right": 93}, model="a") + pairs({"broken": 16, "right": 84}, model="b")
    others = [each for name in "cdefg" for each in pairs({"broken": 1, "right": 99}, model=name)]
    alone, among = analysed(own), analysed(own + others)
    assert among["cells"][0]["abstain"]["delta"]["total"]["p_holm"] > 0.05
    assert alone["verdicts"] == among["verdicts"][:2]
    assert alone["comparisons"][0] == among["comparisons"][0]


def test_the_pooled_fit_passes_through_the_data():
    low = penalised(lambda mass: 0.02, 300, masses=np.linspace(0, 0.4, 40).tolist(), model="a")
    high = penalised(lambda mass: 0.9, 300, masses=np.linspace(0.6, 1, 40).tolist(), model="b")
    curve = analysed(low + high)["breakpoint"]
    assert curve["verdict"] == "none"
    assert curve["lines"]["fit"] == pytest.approx([each["points"] for each in curve["bins"]], abs=8)


def test_the_pooled_knot_is_not_moved_by_cells_that_are_straight():
    bent = penalised(hinge, 1500, model="a")
    flat = penalised(lambda mass: 0.05, 1500, 1, np.linspace(0, 0.8, 40)[30:].tolist(), model="b")
    steep = penalised(lambda mass: 5 * (mass - 0.8), 1500, 2, np.linspace(0.8, 1, 40).tolist(), model="c")
    assert analysed(bent + flat + steep)["breakpoint"]["knot"] == pytest.approx(0.48, abs=0.08)


def test_repairs_of_answers_that_were_right_in_another_form_are_not_the_papers_finding():
    rows = pairs({"late": 140, "right": 60})
    verdicts = []
    for refused in (0, 60):
        for each in [each for each in rows if each["short"] == "Let me see."][:refused]:
            each["short"] = "No tool fits."
        verdicts += [c["verdict"] for c in analysed(rows)["claims"]["table"] if "form" in c["claim"]]
    assert verdicts == ["agrees", "disagrees"]
