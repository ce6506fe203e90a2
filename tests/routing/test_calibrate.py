"""`calibrate`, on files of rows."""

import json
from pathlib import Path

import pytest

from abstain_gguf.studies.selection.analysis.calibration import calibrate_cell, fixed_tools
from tests.routing.rows import frame_of, item, twins, write_rows

POLICY = Path("policy.json")


@pytest.fixture
def calibrate(cli):
    def invoke(rows, *more, bound=0.1):
        result = cli(
            "calibrate", write_rows(Path("rows.jsonl"), rows), "--max-false-calls", bound, "-o", POLICY, *more
        )
        result.said = " ".join(result.output.split())
        return result

    return invoke


def test_the_threshold_keeps_false_calls_under_the_bound_and_beats_the_enum(calibrate):
    rows = twins()
    result = calibrate(rows)
    policy = json.loads(POLICY.read_text())
    false = [row["label_probs"]["None"] < policy["threshold"] for row in rows if row["gold"] is None]
    assert result.exit_code == 0
    assert 5 <= sum(false) <= 12  # 12 of 200 is the most that the binomial test allows
    found = policy["calibration"]
    assert found["enum"]["false_calls"]["percent"] == pytest.approx(
        sum(row["constrained"] != "None" for row in rows if row["gold"] is None) / 2
    )
    assert found["change"]["false_calls"]["high"] < 0
    assert "held-out" in result.said and "plain enum" in result.said
    assert "hardly" not in result.said


def test_the_order_of_rows_changes_nothing(calibrate):
    calibrate(twins(150))
    first = POLICY.read_text()
    calibrate(twins(150)[::-1])
    assert POLICY.read_text() == first


def test_a_policy_from_another_engine_is_not_routed(calibrate, cli):
    assert "engine that made them" in calibrate(twins(40)).said
    result = cli("route", POLICY, "hello")
    assert result.exit_code == 2
    assert str(json.loads(POLICY.read_text())["threshold"]) in result.stderr


def test_a_model_with_no_judgement_is_said_to_hardly_ever_call(calibrate):
    result = calibrate(twins(separation=0))
    assert result.exit_code == 3
    assert "only by hardly ever calling" in result.said and "Try " in result.said
    assert not POLICY.exists()


def test_a_policy_that_the_enum_beats_is_not_written(calibrate):
    result = calibrate([row | {"constrained": row["gold"] or "None"} for row in twins()])
    assert result.exit_code == 3
    assert "the plain enum does better" in result.said
    assert not POLICY.exists()


def test_the_stricter_kind_of_abstain_item_sets_the_threshold(calibrate):
    hard = [item(1000 + n, None, 0.3 + n / 1000) for n in range(40)]
    assert calibrate(twins(600, separation=5) + hard).exit_code == 0
    assert 0.2 < json.loads(POLICY.read_text())["threshold"] < 0.301  # pooled, all forty would be allowed
    assert "has 12: add 18 more" in calibrate(twins(600) + hard[:12]).said


def test_rows_of_an_unfinished_run_are_refused(calibrate):
    assert "80 of its 400 items" in calibrate(twins(40, planned=400)).said


def test_the_better_decider_is_chosen_and_pays_for_the_choice(calibrate):
    good, poor = twins(), twins(separation=1.5, seed=1)
    calibrate(good)
    alone = json.loads(POLICY.read_text())["threshold"]
    calibrate([a | {"checked_probs": b["label_probs"]} for a, b in zip(good, poor, strict=True)])
    policy = json.loads(POLICY.read_text())
    assert (policy["decider"], set(policy["calibration"]["deciders"])) == ("ranked", {"ranked", "checked"})
    assert policy["threshold"] < alone


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (
            twins(20),
            "at least 30 clusters of requests that a tool fits, whose twins withhold it, and m/en has 20",
        ),
        (twins(200, clusters=10), "and m/en has 10: add 20 more. More items in the same clusters"),
        ([row for row in twins(40) if row["gold"]], "has 0"),
        ([row for row in twins(40) if not row["gold"]], "no request that a tool fits"),
        (twins(40, label_probs=None), "no label probabilities"),
        ([*twins(40), item(99, None, 0.5, label_probs=None)], "'p99-abstain' has no \"label_probs\""),
        ([*twins(40), item(99, None, 0.5, label_probs={"none": 1})], "leave out 'None'"),
        ([*twins(40), item(99, None, 0.5, label_probs={"None": 0.5, "Find": 0.5})], "'Find'"),
        (twins(40, label_probs=dict.fromkeys(("find", "book", "None"), 1 / 3)), "the same probability"),
    ],
)
def test_what_cannot_be_calibrated_is_refused_with_the_cause(calibrate, rows, words):
    POLICY.write_text('{"format": 1, "threshold": 0.25}')
    result = calibrate(rows)
    assert result.exit_code == 2
    assert words in result.said
    assert POLICY.read_text() == '{"format": 1, "threshold": 0.25}'


@pytest.mark.parametrize("bound", [0, 1, 5, -0.1, "nan"])
def test_a_bound_must_be_a_share(calibrate, bound):
    assert "between 0 and 1" in calibrate(twins(5), bound=bound).stderr


def test_cells_are_never_pooled(calibrate):
    rows = twins(40) + twins(40, lang="ko") + twins(40, model="big")
    result = calibrate(rows)
    assert result.exit_code == 2
    assert "holds 3 cells" in result.said and "--cell m/ko" in result.said
    assert "holds 2 cells" in calibrate(rows, "--lang", "en").said
    assert "no such cell" in calibrate(rows, "--model", "other").said
    assert not POLICY.exists()
    for choice, name in (
        (["--lang", "KO"], "m/ko"),
        (["--model", "big"], "big/en"),
        (["--cell", "m/en"], "m/en"),
    ):
        calibrate(rows, *choice)
        assert json.loads(POLICY.read_text())["calibration"]["cell"] == name


def test_the_rows_are_never_overwritten(cli):
    path = write_rows(Path("rows.jsonl"), twins(40))
    before = path.read_bytes()
    assert cli("calibrate", path, "--max-false-calls", 0.1, "-o", path.absolute()).exit_code == 2
    assert path.read_bytes() == before


def test_seeds_add_no_evidence():
    rows = twins(60)
    once = calibrate_cell(frame_of(rows), 0.1)
    thrice = calibrate_cell(frame_of([row | {"seed": seed} for row in rows for seed in range(3)]), 0.1)
    assert (thrice["threshold"], thrice["units"]) == (once["threshold"], 60)


def test_a_fixed_list_counts_its_requests_and_a_pasted_one_once():
    rows = [row | {"request": row["pair"], "cell": "x"} for row in twins(40, cluster="find")]
    found = calibrate_cell(frame_of(rows), 0.1)
    assert found["kinds"]["twins"]["units"] == 40
    assert (found["kinds"]["out_of_scope"], found["threshold"]) == ({"units": 0, "units_needed": 30}, None)
    assert (
        calibrate_cell(frame_of([row | {"request": "same"} for row in rows]), 0.1)["kinds"]["twins"]["units"]
        == 1
    )
    other_list = item(99, "find", 0.1, cluster="find", tools=("find", "pay"), cell="x", request="r")
    assert calibrate_cell(frame_of([*rows, other_list]), 0.1)["units"] == 1


@pytest.mark.parametrize(
    ("shown", "fixed"),
    [(("find", "book"), True), (("book",), True), (("book", "find"), False), (("book", "pay"), False)],
)
def test_a_list_is_fixed_only_if_abstain_items_show_part_of_it_in_order(shown, fixed):
    rows = frame_of([item(0, "find", 0.1), item(0, None, 0.9, tools=shown)])
    assert (fixed_tools(rows) is not None) == fixed
