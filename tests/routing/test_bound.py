"""The test behind the bound, and the threshold that it picks."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.stats import binom

from abstain_gguf.stats.bound import Scores, choose_threshold, clusters_needed, held_out_thresholds, p_value
from benchmarks.calibration import SCENARIOS, Scenario, simulate


def twins(abstain, call, cluster=None):
    cluster = np.arange(len(abstain)) if cluster is None else np.asarray(cluster)
    is_abstain = np.arange(2 * len(abstain)) < len(abstain)
    return Scores(
        np.concatenate([abstain, call]), np.tile(cluster, 2), is_abstain, ~is_abstain, is_abstain * 0
    )


@given(st.integers(1, 5000), st.floats(0, 1), st.floats(0.001, 0.9), st.integers(1, 9))
@example(3403, 0.0, 1 / 256, 1)
@example(20_531, 0.0, 0.001, 1)
def test_clusters_that_move_as_one_give_the_exact_binomial_test(clusters, share, bound, size):
    wrong = int(share * clusters)
    found = p_value(size * (np.arange(clusters) < wrong), np.full(clusters, size), bound)
    assert found == pytest.approx(binom.cdf(wrong, clusters, bound), abs=1e-5)


def test_uneven_clusters_match_drawn_weights():
    rng = np.random.default_rng(1)
    sizes = rng.integers(1, 12, 80)
    false_calls = rng.binomial(sizes, 0.06)
    weights = rng.exponential(size=(40_000, 81))
    rates = weights @ np.append(false_calls, sizes.max()) / (weights @ np.append(sizes, sizes.max()))
    assert p_value(false_calls, sizes, 0.1) == pytest.approx((rates > 0.1).mean(), abs=0.008)


@pytest.mark.parametrize(("bound", "needed"), [(0.1, 30), (0.05, 60), (0.01, 303)])
def test_the_number_needed_is_the_fewest_that_works(bound, needed):
    def all_called(count):
        return accepted(twins(np.full(count, 0.9), np.full(count, 0.1)), bound)[count:].all()

    assert clusters_needed(np.full(7, 3), bound) == needed
    assert all_called(needed)
    assert not all_called(needed - 1)


def test_a_gap_between_the_kinds_is_split_and_no_false_call_is_spent():
    scores = twins(np.linspace(0.8, 0.99, 200), np.linspace(0.01, 0.2, 200))
    assert choose_threshold(scores, 0.1) == pytest.approx(0.5)


def test_a_model_that_cannot_tell_the_kinds_apart_never_calls():
    assert choose_threshold(twins(np.full(200, 0.3), np.full(200, 0.3)), 0.1) == 0


def test_scores_one_float_apart_are_still_told_apart():
    scores = twins(np.ones(100), np.full(100, np.nextafter(1, 0)))
    assert ((scores.score < choose_threshold(scores, 0.1)) == ~scores.negative).all()


def test_a_cluster_has_no_part_in_its_own_threshold():
    # Seen, the one low abstain item would pull the threshold under itself, and the fault would be hidden.
    abstain = np.append(0.3, np.full(39, 0.9))
    scores = twins(abstain, np.full(40, 0.1))
    assert choose_threshold(scores, 0.1) < 0.3
    assert accepted(scores, 0.1)[:40].tolist() == [True] + [False] * 39


def test_copies_of_an_item_add_no_confidence():
    rng = np.random.default_rng(0)
    abstain, call = rng.beta(4, 2, 100), rng.beta(2, 4, 100)
    copied = twins(np.tile(abstain, 5), np.tile(call, 5), np.tile(np.arange(100), 5))
    assert choose_threshold(copied, 0.1) == choose_threshold(twins(abstain, call), 0.1)


@pytest.mark.parametrize(
    "scenario",
    [Scenario("independent", 600, 0.0), Scenario("mild", 120, 0.2), Scenario("strong", 120, 0.7)],
    ids=lambda scenario: scenario.name,
)
def test_the_bound_holds_and_keeps_most_right_calls(scenario):
    broken, kept = simulate(scenario, 300)
    assert broken <= 0.05
    assert kept >= 0.85


def test_the_bound_holds_where_ignoring_clusters_breaks_it():
    hardest = SCENARIOS[-1]
    assert simulate(hardest, 150)[0] <= 0.05
    assert simulate(hardest, 150, ignore_clusters=True)[0] > 0.15


def accepted(scores, bound):
    return scores.score < held_out_thresholds(scores, bound)
