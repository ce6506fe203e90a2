import pytest
from hypothesis import given
from hypothesis import strategies as st

from abstain_gguf.engine.local import LocalEngine
from abstain_gguf.engine.tasks import Generation
from abstain_gguf.errors import AbstainError
from abstain_gguf.studies.native import read_native
from abstain_gguf.studies.prompts import fill
from abstain_gguf.studies.selection import Selection
from abstain_gguf.studies.study import Decoding
from abstain_gguf.suites.items import Item, Tool
from tests.reference import Reference

TOOLS = (Tool("get_weather", "Gives the forecast."), Tool("send_mail", "Sends an email."))


def item(request):
    return Item(request, request, "weather", "en", request, TOOLS, "get_weather")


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
        rows = [row for (row,) in Selection(Decoding(("free", "short"), 32)).run(engine, items)]
    reference = Reference(smollm2.path)
    assert any(row["short"] != row["free"].rstrip() for row in rows)
    for row in rows:
        text, _, margin = reference.write(row["prompt"], 32, one_line=True)
        assert row["short"] == text.partition("\n")[0] or margin < 0.15


def test_an_output_that_starts_with_a_newline_gives_an_empty_short():
    ((row,),) = Selection(Decoding(("free", "short"))).run(Scripted("\nNone", ""), [item("hi")])
    assert (row["free"], row["short"]) == ("\nNone", "")


def test_the_draft_stays_in_the_context():
    engine = Scripted("Rain, so the forecast.", "get_weather\n")
    ((row,),) = Selection(Decoding(("drafted",))).run(engine, [item("hi")])
    assert row["drafted"] == "get_weather"
    assert engine.chats[1].user == engine.chats[0].user
    assert engine.chats[1].reply.startswith("Rain, so the forecast.\n")


def test_text_outside_the_enum_is_a_failure_and_not_an_answer():
    with pytest.raises(AbstainError, match="grammar let 'Sure' through"):
        Selection(Decoding(("constrained",))).run(Scripted("", "Sure"), [item("hi")])


def test_braces_in_a_request_are_not_fields():
    assert (
        fill("{request}|{abstain_word}", "{tools} {abstain_word}", TOOLS, "No") == "{tools} {abstain_word}|No"
    )


CALL = '<tool_call>\n{"name": "get_weather", "arguments": {"city": "부산"}}\n</tool_call>'


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (CALL, "tool"),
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
