import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

from abstain_gguf.studies.frame import scored
from abstain_gguf.studies.rows import parse_row
from abstain_gguf.studies.selection.analysis.breakpoint import find_bend, penalty_curve
from tests.reports.rows import hinge, penalised

TENTHS = [at / 10 for at in range(11)]


def curve_of(rows):
    return penalty_curve(scored(parse_row(row, "") for row in rows))


@pytest.mark.parametrize("masses", [None, TENTHS], ids=["distinct", "tied"])
def test_a_planted_knot_is_recovered_and_the_step_lies_elsewhere(masses):
    curve = curve_of(penalised(hinge, 2400, masses=masses))
    assert curve["verdict"] == "breakpoint"
    assert curve["low"] < 0.48 < curve["high"] < curve["low"] + 0.15
    assert curve["knot"] == pytest.approx(0.48, abs=0.04)
    assert curve["fit"]["above"]["low"] < 170 < curve["fit"]["above"]["high"]
    assert 0.6 < curve["step"] < 0.8
    assert sum(each["n"] for each in curve["bins"]) == 2400


def test_the_fit_is_the_least_squares_one_with_a_line_for_each_cell():
    rows = penalised(hinge, 150, model="a") + penalised(
        lambda mass: 0.1 + hinge(mass), 150, seed=1, model="b"
    )
    curve, frame = curve_of(rows), pd.DataFrame(rows)
    mass, penalty = frame["masked_mass"].to_numpy(), 100.0 * (frame["constrained"] != "None").to_numpy()

    def fitted(knot):
        cells = [frame["model"] == "a", frame["model"] == "b"]
        design = [*cells, *(cell * mass for cell in cells), np.maximum(mass - knot, 0)]
        return sm.OLS(penalty, np.column_stack(design)).fit()

    best = fitted(curve["knot"])
    assert best.ssr <= min(fitted(knot).ssr for knot in np.sort(mass)[10:-10]) + 1e-6
    assert curve["fit"]["above"]["points"] - curve["fit"]["below"]["points"] == pytest.approx(best.params[4])
    assert curve["lines"]["fit"][-1] == pytest.approx(best.fittedvalues[mass >= 0.9].mean())


def test_a_smooth_curve_is_not_called_a_threshold():
    assert curve_of(penalised(lambda mass: expit(12 * mass - 6), 1200))["verdict"] == "curved"


def test_a_step_on_tied_masses_falls_between_them():
    curve = curve_of(penalised(lambda mass: 0.9 * (mass > 0.35), 400, masses=TENTHS))
    assert (curve["verdict"], curve["step"]) == ("curved", pytest.approx(0.35))


def test_a_straight_truth_seldom_bends_though_clusters_share_their_luck():
    generator, clusters, verdicts = np.random.default_rng(0), np.arange(200) % 40, []
    for _ in range(500):
        mass = generator.random(40)[clusters]
        penalty = (generator.random(40)[clusters] < 0.1 + 0.5 * mass).astype(float)
        verdicts.append(find_bend(mass, penalty, np.zeros(200, int), clusters)["verdict"])
    assert verdicts.count("none") >= 0.93 * len(verdicts)


def test_cells_with_different_levels_and_masses_make_no_false_bend():
    low = penalised(lambda _: 0.05, 600, masses=TENTHS[:8], model="a")
    high = penalised(lambda _: 0.8, 600, seed=1, masses=TENTHS[7:], model="b")
    curve = curve_of(low + high)
    assert (curve["verdict"], curve["knot"]) == ("none", None)


def test_straight_cells_with_different_slopes_do_not_add_up_to_a_bend():
    flat = penalised(lambda _: 0.05, 600, masses=TENTHS[:6], model="a")
    steep = penalised(lambda mass: 1.8 * mass - 0.85, 600, seed=1, masses=TENTHS[5:], model="b")
    assert curve_of(flat + steep)["verdict"] == "none"


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        (penalised(hinge, 200, clusters=1), "10 clusters"),
        (penalised(hinge, 20), "40 abstain items"),
        (penalised(lambda _: 0, 200), "differ on none"),
        (penalised(lambda _: 1, 200), "the same on every item"),
        (penalised(hinge, 200, masses=[0, 1e-9, 0.001, 0.9999, 1]), "saturated"),
        (penalised(hinge, 200, masses=[0.3, 0.9]), "too few values"),
        ([each | {"masked_mass": None} for each in penalised(hinge, 200)], "masked mass"),
    ],
)
def test_what_cannot_be_fitted_says_why(rows, reason):
    curve = curve_of(rows)
    assert (curve["verdict"], curve["knot"], curve["step"]) == ("not_estimable", None, None)
    assert reason in curve["reason"]


def test_the_penalty_is_split_by_the_top_token_where_that_is_known():
    rows = [each | {"top_masked": each["constrained"] != "None"} for each in penalised(lambda _: 0.3, 60)]
    split = curve_of(rows)["top_token"]
    assert (split["measured"], split["masked"]["points"], split["allowed"]["points"]) == (True, 100, 0)


def test_the_bins_narrow_where_the_masses_crowd():
    curve = curve_of(penalised(lambda _: 0.5, 90, masses=[0.93, 0.985, 1]))
    assert [(each["from"], each["to"]) for each in curve["bins"]] == [(0.93, 0.94), (0.98, 0.99), (0.99, 1)]
