import random
from statistics import NormalDist

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from abstain_gguf import analyze, load
from abstain_gguf.core import InputError
from abstain_gguf.report.markdown import to_markdown
from abstain_gguf.report.terminal import to_terminal
from abstain_gguf.studies.summary import report_blocks
from tests.reports.rows import ABSTAIN, analysed, hinge, pairs, penalised, placeless, row, write

MIXED = {"right": 10, "late": 6, "broken": 8, "changed": 2, "wrong": 4}


def verdicts(report):
    return {each["claim"]: each["verdict"] for each in report["claims"]["table"]}


def test_the_papers_figures_come_back(paper):
    cell = next(cell for cell in paper["cells"] if (cell["model"], cell["lang"]) == ("qwen3-0.6b", "ko"))
    assert {name: delta["points"] for name, delta in cell["abstain"]["delta"].items()} == {
        "length": -20.0,
        "mask": 19.5,
        "total": -0.5,
    }
    assert paper["repairs"]["short"]["abstain"] == {
        "total": 698,
        "refused": 0,
        "unreadable": 545,
        "multiple": 0,
        "changed": 153,
    }
    ours = paper["claims"]["table"][0]["ours"]
    assert (ours["below"], ours["above"], ours["worst"]) == (4, 0, -29.5)
    assert not any(paper["claims"]["not_the_papers"].values())
    for claim in ("abstain_total_negative", "opposite_signs", "form_not_judgement", "call_total_positive"):
        assert verdicts(paper)[claim] == "agrees"


def test_claims_can_disagree_or_lack_items():
    against = analysed(pairs({"changed": 60, "right": 40}))
    assert (
        verdicts(against)["abstain_total_negative"] == verdicts(against)["form_not_judgement"] == "disagrees"
    )
    assert against["claims"]["not_the_papers"] == {"model": ["m"], "suite": ["s"], "lang": []}
    assert set(verdicts(analysed(pairs({"late": 1, "broken": 2}))).values()) == {
        "too_few_items",
        "not_tested",
    }
    assert verdicts(analysed(penalised(hinge, 2400)))["breakpoint"] == "agrees"
    assert (
        verdicts(analysed(penalised(lambda mass: 4 * max(0, mass - 0.8), 1200)))["breakpoint"] == "disagrees"
    )


def test_each_repair_and_breakage_falls_in_its_first_class():
    cases = [
        ("abstain", "No suitable tool exists.", "None", "refused"),
        ("abstain", "Sure!", "None", "unreadable"),
        ("abstain", "ToolB or ToolC", "None", "multiple"),
        ("abstain", "ToolB", "None", "changed"),
        ("abstain", "None", "ToolB", "false_call"),
        ("call", "tool a", "ToolA", "refused"),
        ("call", "ToolA, not ToolB", "ToolA", "refused"),
        ("call", "None", "ToolA", "changed"),
        ("call", "ToolA", "None", "false_abstention"),
        ("call", "ToolA", "ToolB", "wrong_tool"),
        ("call", "ToolA", "", "unreadable"),
    ]
    report = analysed(
        [row(at, kind, (before, before, after)) for at, (kind, before, after, _) in enumerate(cases)]
    )
    for baseline in ("short", "free"):
        found = {each["id"]: each["class"] for each in report["examples"] if each["baseline"] == baseline}
        assert [found[key] for key in sorted(found)] == [case[3] for case in cases]
    assert report["breakages"]["free"]["call"]["total"] == report["repairs"]["free"]["call"]["total"] == 3


def test_calling_more_often_moves_the_criterion_and_not_the_sensitivity():
    def said(calls):
        return "ToolA" if calls else "None"

    shares = {"abstain": (16, 50), "call": (50, 84)}
    rows = [
        row(at, kind, (said(at % 100 < before),) * 2 + (said(at % 100 < after),))
        for kind, (before, after) in shares.items()
        for at in range(200)
    ]
    found = analysed([*rows, row(200, "abstain", ("Hm", "Hm", "Hm"))])["cells"][0]["boundary"]
    assert found["conditions"]["constrained"]["calls"] == {"abstain": 50, "call": 84}
    assert found["conditions"]["free"]["sensitivity"] == pytest.approx(NormalDist().inv_cdf(0.84), abs=0.02)
    shift = found["shift"]["free"]
    assert shift["criterion"]["high"] < 0
    assert shift["sensitivity"]["low"] < 0 < shift["sensitivity"]["high"]


def test_a_model_that_always_abstains_is_exposed():
    rows = [row(at, kind, ("ToolA", "", "None")) for at in range(12) for kind in ("abstain", "call")]
    (cell,) = analysed(rows)["cells"]
    assert (cell["abstain"]["accuracy"]["constrained"], cell["pair"]["accuracy"]["constrained"]) == (100, 0)
    habits = {name: each["answer"] for name, each in cell["collapsed"].items()}
    assert habits == {"free": "first", "short": "unreadable", "constrained": "abstain"}
    assert cell["rules"]["always_first"] == {"abstain": 0, "call": 100, "pair": 0}
    assert (
        analysed([each for each in rows if each["gold"] is None])["cells"][0]["collapsed"].get("constrained")
        is None
    )


def test_word_overlap_reads_english_and_korean():
    tools = {
        "get_weather": "도시의 날씨를 알려 줍니다",
        "trackParcel": "택배 위치 조회",
        "play_song": "음악 재생",
    }
    requests = [
        ("Where are my parcels?", "trackParcel"),
        ("내일 날씨는?", "get_weather"),
        ("Some jazz!", "play_song"),
    ]
    rows = [
        row(at, kind, ABSTAIN["right"], request=request, gold=gold if kind == "call" else None, tools=shown)
        for at, (request, gold) in enumerate(requests)
        for kind in ("abstain", "call")
        for shown in [
            [{"name": n, "description": d} for n, d in tools.items() if kind == "call" or n != gold]
        ]
    ]
    assert analysed(rows)["cells"][0]["rules"]["word_overlap"]["pair"] == pytest.approx(200 / 3)


def test_mistakes_by_tool_and_position_with_own_word_and_several_right_tools():
    more = {"abstain_word": "PASS", "tools": ["a1", "b2", "c3"]}
    rows = [
        row(0, "abstain", ("None", "None", "PASS"), **more),
        row(1, "abstain", ("c3",) * 3, **more),
        row(2, "call", ("a1", "a1", "b2"), gold="c3", accept=["b2"], **more),
        row(3, "call", ("a1", "a1", "PASS"), gold="a1", **more),
    ]
    (cell,) = analysed(rows)["cells"]
    assert cell["abstain"]["accuracy"] == {"free": 0, "short": 0, "constrained": 50}
    assert cell["false_calls"] == [
        {"tool": "c3", "offered": 2, "calls": {"free": 1, "short": 1, "constrained": 1}, "in_place_of": None}
    ]
    assert [(each["from"], each["accuracy"]["constrained"]) for each in cell["positions"]] == [
        (1, 0),
        (2, 100),
    ]
    confused = [(each["gold"], each["tool"]) for each in cell["confusion"] if each["count"]["constrained"]]
    assert confused == [(None, "c3"), ("a1", None)]


def test_a_planted_language_effect_shows_in_both_tests():
    rows = penalised(lambda mass: expit(3 * mass - 3), 600)
    rows += penalised(lambda mass: expit(3 * mass - 2), 600, seed=1, lang="ko")
    (test,) = analysed(rows)["language"]["tests"]
    assert test["within_items"]["low"] > 0
    assert test["regression"]["language"]["low"] < 1 < test["regression"]["language"]["high"]
    assert test["regression"]["mass"]["low"] < 3 < test["regression"]["mass"]["high"]


@pytest.mark.parametrize(
    ("english", "korean"),
    [(lambda _: 0, lambda _: 0.5), (lambda mass: mass > 0.5, lambda mass: mass > 0.5)],
    ids=["by language", "by mass"],
)
def test_a_separated_regression_gives_no_figure(english, korean):
    report = analysed(penalised(english, 60) + penalised(korean, 60, seed=1, lang="ko"))
    regression = report["language"]["tests"][0]["regression"]
    assert regression["language"] is None
    assert "separated" in regression["reason"]


def test_models_are_compared_only_on_the_items_that_they_share():
    first = [row(at, "abstain", ABSTAIN["broken"], model="q4") for at in range(30)]
    second = [row(at, "abstain", ABSTAIN["right"], model="q8") for at in range(10, 50)]
    reordered = [each | {"model": "other", "tools": each["tools"][::-1]} for each in first]
    (found,) = analysed(first + second + reordered)["comparisons"]
    assert (found["first"], found["second"], found["abstain"]["n"]) == ("q4/en", "q8/en", 20)
    assert [found["abstain"]["delta"][name]["points"] for name in ("free", "constrained")] == [0, 100]


def test_cells_with_other_settings_or_the_same_items_are_not_pooled():
    whole = pairs(MIXED, cell="a", settings={"temperature": 0})
    sample = [each | {"cell": "b"} for each in whole[:20]]
    warm = pairs(MIXED, cell="c", settings={"temperature": 0.7})
    report = analysed(whole + sample + warm)
    assert len({cell["name"] for cell in report["cells"]}) == 3
    assert report["repairs"] == analysed(whole)["repairs"]
    assert [each["reason"].split()[1] for each in report["pool"]["left_out"]] == ["repeats", "differs"]
    assert "it differs in temperature" in to_markdown(report_blocks(report))


def test_seeds_of_one_item_are_not_more_items():
    once = analysed(pairs(MIXED))["cells"][0]["abstain"]
    thrice = analysed([each | {"seed": seed} for each in pairs(MIXED) for seed in range(3)])["cells"][0][
        "abstain"
    ]
    assert thrice["n"] == 30
    assert thrice["delta"]["total"] == pytest.approx(once["delta"]["total"])


def test_duplicates_and_order_change_nothing(tmp_path):
    rows = pairs(MIXED)
    path = write(tmp_path / "rows.jsonl", random.Random(0).sample(rows * 2, 2 * len(rows)))
    frame = load([path, str(path)])
    assert len(frame) == len(rows)
    assert placeless(analyze(pd.concat([frame, frame]))) == placeless(analysed(rows))


def test_a_loaded_frame_can_be_filtered_or_edited(tmp_path):
    frame = load(write(tmp_path / "rows.jsonl", pairs(MIXED)))
    before = frame.copy()
    (cell,) = analyze(frame[frame["kind"] == "abstain"].drop(columns="free").assign(constrained="None"))[
        "cells"
    ]
    assert (cell["abstain"]["accuracy"]["constrained"], cell["call"]["n"]) == (100, 0)
    assert cell["abstain"]["delta"]["total"]["reason"] == "it needs free and constrained"
    assert frame.equals(before)
    with pytest.raises(InputError, match="no finished rows"):
        analyze(frame[frame["lang"] == "fr"])


OUTPUTS = st.sampled_from(["None", "ToolA", "ToolB", "", "ToolA ToolB"])
ROWS = st.builds(
    row,
    st.integers(0, 5),
    st.sampled_from(["abstain", "call"]),
    st.tuples(OUTPUTS, OUTPUTS, OUTPUTS),
    clusters=st.sampled_from([1, 3]),
    lang=st.sampled_from(["en", "ko"]),
    model=st.sampled_from(["a", "b"]),
    masked_mass=st.sampled_from([0, 0.5, 1, None]),
)


@settings(max_examples=max(15, settings().max_examples // 10))
@given(
    st.lists(ROWS, min_size=1, max_size=20, unique_by=lambda each: (each["model"], each["lang"], each["id"])),
    st.sets(st.sampled_from(["free", "short", "constrained"]), max_size=2),
)
def test_any_handful_of_rows_gives_a_report_whose_parts_add_up(rows, dropped):
    report = analysed([{key: value for key, value in each.items() if key not in dropped} for each in rows])
    assert "nan" not in to_terminal(report_blocks(report), full=True).split()
    for cell in report["cells"]:
        for kind in ("abstain", "call"):
            length, mask, total = (each["points"] for each in cell[kind]["delta"].values())
            if None not in (length, mask, total):
                repaired, broken = (cell[key]["short"][kind]["total"] for key in ("repairs", "breakages"))
                assert total == pytest.approx(length + mask)
                assert mask == pytest.approx(100 * (repaired - broken) / cell[kind]["n"])
