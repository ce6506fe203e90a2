from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from abstain_gguf import load, read_answer
from abstain_gguf.core import AbstainError, Conversation, Item, Tool
from abstain_gguf.deciders import DECIDERS
from abstain_gguf.deciders.prompts import fill
from abstain_gguf.deciders.question import Question
from abstain_gguf.engine.local import LocalEngine
from abstain_gguf.engine.tasks import Generation
from abstain_gguf.studies.options import Options
from abstain_gguf.studies.selection.reading import Reading, read_native
from abstain_gguf.studies.selection.runner import Selection
from tests.reference import Reference

TOOLS = (Tool("get_weather", "Gives the forecast."), Tool("send_mail", "Sends an email."))


def item(request):
    return Item(request, request, "weather", "en", Conversation(request), TOOLS, "get_weather")


class Scripted:
    def __init__(self, free, enum):
        self.replies, self.chats = {False: free, True: enum}, []

    def render(self, chat):
        return chat.user

    def run(self, tasks):
        self.chats += [task.chat for task in tasks]
        return [Generation((self.replies[bool(task.grammar)].encode(),), False) for task in tasks]


def test_the_derived_short_equals_a_run_that_really_stopped(smollm2):
    items = [item("Will it rain in Busan?"), item("Write a list of three fruits.")]
    with LocalEngine(smollm2.path, threads=1) as engine:
        rows = [
            row
            for (row,) in Selection(Options(conditions=("free", "short"), max_tokens=32)).run(engine, items)
        ]
    reference = Reference(smollm2.path)
    assert any(row["short"] != row["free"].rstrip() for row in rows)
    for row in rows:
        text, _, margin = reference.write(row["prompt"], 32, one_line=True)
        assert row["short"] == text.partition("\n")[0] or margin < 0.15


def test_an_output_that_starts_with_a_newline_gives_an_empty_short():
    ((row,),) = Selection(Options(conditions=("free", "short"))).run(Scripted("\nNone", ""), [item("hi")])
    assert (row["free"], row["short"]) == ("\nNone", "")


def test_the_draft_stays_in_the_context():
    engine = Scripted("Rain, so the forecast.", "get_weather\n")
    ((row,),) = Selection(Options(conditions=("drafted",))).run(engine, [item("hi")])
    assert row["drafted"] == "get_weather"
    assert engine.chats[1].user == engine.chats[0].user
    assert engine.chats[1].reply.startswith("Rain, so the forecast.\n")


def test_text_outside_the_enum_is_a_failure_and_not_an_answer():
    with pytest.raises(AbstainError, match="grammar let 'Sure' through"):
        Selection(Options(conditions=("constrained",))).run(Scripted("", "Sure"), [item("hi")])


def test_braces_in_a_request_are_not_fields():
    assert (
        fill("{request}|{abstain_word}", "{tools} {abstain_word}", TOOLS, "No") == "{tools} {abstain_word}|No"
    )


CALL = '<tool_call>\n{"name": "get_weather", "arguments": {"city": "부산"}}\n</tool_call>'


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (CALL, "tool"),
        (f"<tools>\n{{'function': {{'name': 'get_weather'}}}}\n</tools>\n{CALL}", "tool"),
        ("<tools>\n{'function': {'name': 'get_weather'}}\n</tools>", "unreadable"),
        (f"Let me look.\n{CALL}\n{CALL}", "tool"),
        ('{"name": "get_weather", "parameters": {}}', "tool"),
        ('[TOOL_CALLS][{"name": "get_weather", "arguments": {}}]', "tool"),
        ("<tool_call>\n<function=get_weather>\n</function>\n</tool_call>", "tool"),
        (CALL + CALL.replace("get_weather", "send_mail"), "multiple"),
        ("I have no tool for that; get_weather only gives forecasts.", "abstain"),
        (f"<think>{CALL}</think>I can't.", "abstain"),
        ("", "unreadable"),
        ("<think>Hmm", "unreadable"),
        (CALL[:-20], "unreadable"),
        (CALL.replace("}}", "}"), "unreadable"),
        (CALL.replace("get_weather", "get_news"), "unreadable"),
        ('get_weather(city="Busan")', "unreadable"),
    ],
)
def test_reading_native_calls(text, kind):
    reading = read_native(text, [tool.name for tool in TOOLS])
    assert (reading.kind, reading.tool) == (kind, "get_weather" if kind == "tool" else None)


@given(st.text(), st.text())
def test_an_opened_call_is_never_an_abstention(before, after):
    assert read_native(f"{before}<tool_call>{after}", ["get_weather"]).kind != "abstain"


FAMILIES = {
    "apertus": '<|tools_prefix|>[{"get_weather": {"city": "Oslo"}}]<|tools_suffix|>',
    "cohere": '<|START_ACTION|>[{"tool_call_id": "0", "tool_name": "get_weather", "parameters": {}}]',
    "command-r": 'Action:\n```json\n[{"tool_name": "get_weather", "parameters": {"city": "Oslo"}}]```',
    "deepseek-r1": '<｜tool▁call▁begin｜>function<｜tool▁sep｜>get_weather\n```json\n{"city": "Oslo"}\n```',
    "deepseek-v3": '<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>get_weather<｜tool▁sep｜>{"city": "Oslo"}',
    "deepseek-v4": '<｜DSML｜tool_calls>\n<｜DSML｜invoke name="get_weather">\n</｜DSML｜invoke>',
    "functionary": 'get_weather\n{"name_of_city": "Oslo"}',
    "gemma": '<|tool_call>call:get_weather{city:<|"|>Oslo<|"|>}<tool_call|>',
    "glm": "<tool_call>get_weather\n<arg_key>city</arg_key>\n<arg_value>Oslo</arg_value>\n</tool_call>",
    "gpt-oss": ' to=functions.get_weather<|channel|>commentary json<|message|>{"name": "Oslo"}',
    "kimi": '<|tool_call_begin|>functions.get_weather:0<|tool_call_argument_begin|>{"city": "Oslo"}',
    "lfm": "<|tool_call_start|>[get_weather(city='Oslo')]<|tool_call_end|>",
    "llama-4": '[get_weather(city="Oslo"), get_weather(city="Busan")]',
    "mistral": '[TOOL_CALLS]get_weather[CALL_ID]a1b2c3d4e[ARGS]{"city": "Oslo"}',
    "nemotron": '<TOOLCALL>[{"name": "get_weather", "arguments": {"name": "Oslo"}}]</TOOLCALL>',
    "openai": '{"type": "function", "function": {"name": "get_weather", "arguments": "{}"}}',
    "solar": '<|tool_call:begin|>a1<|tool_call:name|>get_weather<|tool_call:args|>{"city": "Oslo"}',
}


@pytest.mark.parametrize("call", FAMILIES.values(), ids=FAMILIES)
def test_each_familys_call_is_read_and_no_part_of_one_is_an_abstention(call):
    names = [tool.name for tool in TOOLS]
    assert read_native(call, names) == Reading("tool", "get_weather")
    assert read_native(call.replace("get_weather", "get_news"), names).kind == "unreadable"
    for end in range(call.index("get_weather") + len("get_weather"), len(call)):
        assert read_native(call[:end], names).kind != "abstain", call[:end]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Sorry, I have no tool for that. See [these tools](https://example.com).", "abstain"),
        ("Try this:\n```python\nprint({'a': 1})\n```", "abstain"),
        ("<|channel|>final<|message|>I can't call anything for that.", "abstain"),
        ("Will it rain?", "unreadable"),
        ("<|start|>", "unreadable"),
        ("<run>get_weather city=Oslo</run>", "unreadable"),
        ('{"name": "get_weather", "description": "Gives the forecast.", "parameters": {}}', "unreadable"),
    ],
)
def test_only_words_of_the_models_own_are_an_abstention(text, kind):
    assert read_native(text, ["get_weather"], request="Will it rain?").kind == kind


@pytest.mark.parametrize(
    ("first", "options", "stops"),
    [
        ("None", {}, True),
        ("a", {}, False),
        ("None at all", {}, False),
        ("None", {"whole_text": True}, False),
        ("None", {"conditions": ["drafted"]}, False),
    ],
)
def test_a_reply_stops_only_where_its_reading_is_settled(tiny_model, first, options, stops):
    (task,) = next(
        DECIDERS["free"](Question(Conversation("Hi"), (Tool("a"),), "en", "{request}", "None", **options))
    )
    with LocalEngine(tiny_model, threads=1) as engine:  # the grammar stands in for a model that writes this
        (reply,) = engine.run([replace(task, grammar=f'root ::= "{first}\\nBecause."')])
    assert reply.text == f"{first}\n" + "Because." * (not stops)


def test_stopping_changes_no_reading_of_the_reference_runs():
    frame = load(Path(__file__).parents[2] / "results" / "reference").query("study == 'selection'")
    settled = frame[frame["free"].str.startswith("None\n")]
    assert len(settled) > 300
    assert set(settled["free_kind"]) == {read_answer("None\n", []).kind}
