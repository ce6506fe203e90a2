from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.multitest import multipletests

from abstain_gguf.stats.resampling import direction, holm, paired_delta, rate

DIFFERENCES = st.lists(st.tuples(st.integers(-1, 1), st.integers(0, 7)), min_size=1, max_size=40)


@pytest.mark.parametrize("items", [400, 4000], ids=["weights", "collapsed clusters"])
def test_with_many_independent_items_it_agrees_with_the_normal_interval(items):
    difference = np.resize([1, 1, 1, -1, 0, 0, 0, 0], items)
    reach = 196 * difference.std() / np.sqrt(items)
    found = paired_delta(difference, np.arange(items))
    assert [found["low"], found["high"]] == pytest.approx([25 - reach, 25 + reach], abs=0.1 * reach)


def test_copies_within_a_cluster_add_no_certainty():
    difference, clusters = np.resize([1, -1, 0, 1], 60), np.arange(60)
    once = paired_delta(difference, clusters)
    assert paired_delta(difference.repeat(8), clusters.repeat(8), seeds=8) == pytest.approx(once)


@pytest.mark.parametrize(("clusters", "bound"), [(200, 1.49), (40, 7.22)])
def test_no_discordant_items_give_the_exact_bound_on_clusters(clusters, bound):
    found = paired_delta(np.zeros(200), np.arange(200) % clusters)
    assert [found["low"], found["high"]] == pytest.approx([-bound, bound], abs=0.15)


def test_with_shared_lists_no_change_is_as_sure_as_one_change():
    item = np.arange(200)
    clusters = np.column_stack([item, item // 10])
    none, one = paired_delta(item < 0, clusters), paired_delta(item < 1, clusters)
    assert 1.4 < none["high"] < one["high"]


def test_four_changes_one_way_are_not_yet_an_effect():
    found = paired_delta([1] * 4 + [0] * 196, np.arange(200))
    assert found["low"] < 0
    assert (found["p"], direction(found)) == (0.125, 0)


def test_one_cluster_or_none_is_not_estimable():
    assert paired_delta([1, 0], ["a", "a"]) == {
        "points": 50,
        "low": None,
        "high": None,
        "p": None,
        "reason": "only one cluster",
    }
    assert rate([], [])["reason"] == "no items"


@given(DIFFERENCES.filter(lambda rows: len({cluster for _, cluster in rows}) > 1))
def test_the_interval_holds_its_estimate_and_the_test_is_exact(rows):
    difference, clusters = np.array(rows).T
    found = paired_delta(difference, clusters)
    assert -100 <= found["low"] <= found["points"] <= found["high"] <= 100
    assert found["low"] < found["high"]
    assert found == paired_delta(difference[::-1], clusters[::-1])
    sums = np.bincount(clusters, difference)
    totals = np.array(list(product((-1, 1), repeat=len(sums)))) @ sums
    assert found["p"] == pytest.approx(np.mean(np.abs(totals) >= abs(sums.sum())))


def test_holm_agrees_with_statsmodels():
    values = [0.04, 0.001, 0.6, 0.012, 0.013, 0.7]
    family = [{"p": p} for p in (*values, None)]
    holm(family)
    assert family.pop()["p_holm"] is None
    assert [each["p_holm"] for each in family] == pytest.approx(list(multipletests(values, method="holm")[1]))
