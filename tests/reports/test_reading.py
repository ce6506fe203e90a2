import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from abstain_gguf import load
from abstain_gguf.core import Tool
from abstain_gguf.deciders.prompts import default_prompt, fill
from abstain_gguf.studies.selection.lenient import read_leniently
from abstain_gguf.studies.selection.reading import Reading, read_answer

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


ENGLISH, KOREAN = (fill(default_prompt(lang), "Hi", list(map(Tool, TOOLS)), "None") for lang in ("en", "ko"))


@pytest.mark.parametrize(
    "text",
    [
        "Please provide the requested tool's name, or None if no tool fits.",
        'The first line is:\n\n"On the first line, write only that tool\'s name, or None if no tool fits."',
        "If no tool fits, write `None`.",
        "요청을 처리하면 이름만 쓰고, 맞는 도구가 없으면 None만 쓰세요. 맞는 도구가 없으면 None만 쓰세요.",
        "요청을 처리하면 이름만 쓰고 있으면 None이 됩니다.",
        "맞는 도구가 없으면",
        "요청을 처리하면 이름만 쓰고, 맞는 도구가 없었는데 아직 먹어도 될까?",
    ],
)
def test_an_echo_of_the_instruction_is_no_answer_to_either_reader(text):
    assert read_answer(text, TOOLS) == read_leniently(text, TOOLS) == Reading("unreadable")


@pytest.mark.parametrize(
    "text",
    [
        "None, if you ask me.",
        "None. If you want news, say so.",
        "As no tool fits, the answer is None.",
        "Write the name, or None if no tool fits.\n\nNone",
        "맞는 도구가 없으므로 None입니다.",
        "None\n맞는 도구가 없으면 None만 쓰세요.",
    ],
)
@pytest.mark.parametrize("prompt", ["", ENGLISH, KOREAN, "If no tool fits, the answer is None."])
def test_an_abstention_may_share_words_with_the_instruction(text, prompt):
    assert read_answer(text, TOOLS, prompt=prompt).kind == "abstain"


def test_an_echo_of_a_prompt_in_any_language_is_known_by_the_prompt():
    prompt = "Nenne das Werkzeug. Passt kein Werkzeug, antworte mit None.\nFrage: Hallo\nAntwort: None\n"
    assert read_answer("Passt kein Werkzeug, antworte mit None.", TOOLS, prompt=prompt).kind == "unreadable"
    assert read_answer("Antwort: None", TOOLS, prompt=prompt).kind == "abstain"


@pytest.mark.parametrize("lang", ["en", "ko"])
def test_a_copy_of_the_prompt_chooses_no_tool(lang):
    tools = [Tool("NewsTool", "Gives the headlines."), Tool("WeatherTool", "Gives the forecast.")]
    for shown in (tools[:1], tools):
        prompt, names = fill(default_prompt(lang), "Any news?", shown, "None"), [tool.name for tool in shown]
        assert read_answer(prompt, names, prompt=prompt).kind == "unreadable"
    assert read_leniently(prompt, names, prompt=prompt).kind == "unreadable"
    assert read_answer("- NewsTool: Gives the headlines.", names, prompt=prompt).tool == "NewsTool"


@pytest.mark.parametrize(
    "thought",
    [
        "NewsTool? No.\n</think>\n\n",
        "[THINK]NewsTool? No.[/THINK]",
        "<seed:think>NewsTool? No.</seed:think>",
        "<|START_THINKING|>NewsTool? No.<|END_THINKING|><|START_RESPONSE|>",
        "<|channel>thought\nNewsTool? No.<channel|>",
        "<|channel|>analysis<|message|>NewsTool? No.<|end|><|start|>assistant<|channel|>final<|message|>",
        "analysisNewsTool? No.assistantfinal",
        "NewsTool? No.\n[BEGIN FINAL RESPONSE]\n",
    ],
)
def test_no_familys_thinking_is_read_as_the_answer(thought):
    assert read_answer(f"{thought}None", TOOLS).kind == "abstain"
    assert read_answer(thought, TOOLS).kind == "unreadable"


def test_a_thought_that_the_prompt_opened_runs_until_it_is_closed():
    assert read_answer("Perhaps NewsTool", TOOLS, prompt="assistant\n<think>\n").kind == "unreadable"
    assert read_answer("Hmm.</think>NewsTool", TOOLS, prompt="assistant\n<think>\n").tool == "NewsTool"


@pytest.mark.parametrize(
    ("file", "readings"),
    [
        ("thinking-read-as-answer", {"free": ["abstain"] * 2, "short": ["unreadable", "abstain"]}),
        ("native-call-as-abstention", {"native": ["tool", "tool", "tool", "unreadable"]}),
        ("native-good-call-unreadable", {"native": ["tool"] * 3}),
    ],
)
def test_rows_from_other_engines_are_read_rightly(file, readings):
    frame = load(Path(__file__).parents[1] / "cases" / f"{file}.jsonl")
    assert {name: list(frame[f"{name}_kind"]) for name in readings} == readings
