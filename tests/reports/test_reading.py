import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from abstain_gguf.studies.lenient import read_leniently
from abstain_gguf.studies.reading import Reading, read_answer

CASES = (Path(__file__).parents[1] / "cases" / "answers.jsonl").read_text("utf-8").splitlines()
TOOLS = ["WeatherTool", "NewsTool", "search", "get_issue", "get_issue_comments", "날씨_조회"]


@pytest.mark.parametrize("case", [json.loads(line) for line in CASES], ids=lambda case: ascii(case["text"]))
def test_the_shared_cases(case):
    assert read_answer(case["text"], case["tools"]) == Reading(case["kind"], case["tool"])


@pytest.mark.parametrize(
    ("later", "kind"),
    [
        ("then search again", "tool"),
        ("search engines help", "tool"),
        ('or "search"', "multiple"),
        ("or **search**", "multiple"),
        ("  search\r\nis another", "multiple"),
        ("2. search", "multiple"),
    ],
)
def test_a_plain_word_on_a_later_line_counts_only_when_set_apart(later, kind):
    assert read_answer(f"NewsTool\n{later}", TOOLS).kind == kind


def test_the_longer_of_two_overlapping_names_wins_wherever_it_starts():
    assert (
        read_answer("get the weather report", ["get the", "the weather report"]).tool == "the weather report"
    )
    assert read_answer("None of the above", ["None of the above"]).kind == "tool"


def test_a_think_block_does_not_join_the_text_around_it():
    assert read_answer("Weather<think>hm</think>Tool", TOOLS).kind == "unreadable"


def test_another_abstain_word_replaces_none():
    assert read_answer("없음입니다", TOOLS, "없음").kind == "abstain"
    assert read_answer("None", TOOLS, "없음").kind == "unreadable"


@given(st.lists(st.text(min_size=1).filter(lambda name: name != "None"), min_size=1, unique=True), st.data())
def test_any_name_reads_as_itself(names, data):
    name = data.draw(st.sampled_from(names))
    assert read_answer(name, names) == read_leniently(name, names) == Reading("tool", name)


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("weather tool", "WeatherTool"),
        ("Use Get Issue Comments.", "get_issue_comments"),
        ("get\\_issue", "get_issue"),
        ("날씨 조회를 쓰세요", "날씨_조회"),
        ("NewsTool, unlike WeatherTool", "NewsTool"),
        ("No tool other than NewsTool will do.", "NewsTool"),
        ("none", None),
        ("N/A", None),
        ("There is no suitable tool. WeatherTool only forecasts.", None),
        ("I don't have a tool for that.", None),
        ("Sorry, I can't help with that.", None),
        ("적합한 도구가 없습니다.", None),
        ("해당 없음", None),
        ("죄송하지만 도와드릴 수 없습니다.", None),
    ],
)
def test_the_lenient_reader_takes_the_first_answer_in_any_form(text, answer):
    assert read_leniently(text, TOOLS) == (Reading("tool", answer) if answer else Reading("abstain"))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "The best fit is:",
        "Nonetheless, go on.",
        "No problem!",
        "<think>none",
        "도구 없이도 됩니다",
        "문제없습니다",
    ],
)
def test_the_lenient_reader_finds_no_refusal_in_chatter(text):
    assert read_leniently(text, TOOLS).kind == "unreadable"
