"""The turns study: its suites, a user's own conversations, and how outputs are scored."""

import json
from pathlib import Path

import pytest
from openpyxl import Workbook

from abstain_gguf.core import InputError
from abstain_gguf.datasets.load import READERS, TURN_READERS
from abstain_gguf.datasets.turnfiles import read_turns
from abstain_gguf.formats.calls import calls_in
from abstain_gguf.runs.items import dump_items, load_items
from abstain_gguf.studies.turns.rows import item_columns, taken

EXAMPLES = Path(__file__).parents[2] / "examples"


def verdict(item, reply):
    found = taken(item_columns(item) | {"native": reply, "prompt": ""})["native"]
    return found.outcome, found.correct, found.fault


def call(name, **arguments):
    return f"<tool_call>{json.dumps({'name': name, 'arguments': arguments})}</tool_call>"


def test_the_public_suites(public_suites):
    kinds = {name: [it.wanted.outcome for it in read().items] for name, read in TURN_READERS.items()}
    assert kinds["functionchat"] == ["ask", "call", "decline"]
    assert kinds["when2call"] == ["decline", "call", "call", "ask"]
    assert kinds["builtin"][:2] == ["call", "ask"]
    items = TURN_READERS["functionchat"]().items
    assert tuple(load_items(dump_items(items))) == items
    assert verdict(items[1], call("f0", city="Busan", day="내일")) == ("call", True, None)
    assert verdict(items[0], call("f0", city="부산")) == ("call", False, "a value was not given")
    assert verdict(items[0], "어느 도시인가요?") == ("ask", True, None)
    assert verdict(items[2], "맑아요. 더 필요하세요?") == ("decline", True, None)


def test_sets_with_examples(public_suites):
    clinc, hint = READERS["clinc150"]().items, READERS["curekart"]().items
    assert [it.gold for it in (*clinc, *hint)] == ["sing", "count", None, "TRACK", None]
    assert clinc[0].tools[1].examples == ("sing number 0", "sing number 10")
    assert (hint[0].request, len(hint[0].tools[1].examples)) == ("so, where", 2)


def test_whole_calls_are_scored_in_any_order(public_suites):
    simple, parallel = TURN_READERS["bfcl"]().items
    oslo, lima = call("geo.area", city="OSL"), call("geo.area", city="Lima")
    assert verdict(simple, oslo)[1] and verdict(parallel, lima + oslo)[1]
    assert verdict(parallel, oslo)[2] == "the wrong number of calls"
    assert verdict(parallel, oslo + call("geo.area", city="Lima", day="Friday"))[2] == "a wrong value"
    assert verdict(simple, call("geo.rim", city="Oslo"))[2] == "the wrong tool"
    assert verdict(simple, '<tool_call>{"name": "geo.area", "argu')[0] == "unreadable"


@pytest.mark.parametrize(
    "reply",
    [
        '{"name": "f", "parameters": "{\\"city\\": \\"Oslo\\", \\"days\\": 2}"}',
        '[f(city="Oslo", days=2)]',
        '[TOOL_CALLS]f[ARGS]{"city": "Oslo", "days": 2}',
        '<function=f>{"city": "Oslo", "days": 2}</function>',
        "<function=f>\n<parameter=city>\nOslo\n</parameter>\n<parameter=days>\n2\n</parameter>\n</function>",
        '<invoke name="f"><parameter name="city">Oslo</parameter>'
        '<parameter name="days">2</parameter></invoke>',
        "<tool_call>f<arg_key>city</arg_key><arg_value>Oslo</arg_value>"
        "<arg_key>days</arg_key>\n<arg_value>2</arg_value></tool_call>",
        '<|tool_call>call:f{city:<|"|>Oslo<|"|>,days:2}<tool_call|>',
    ],
)
def test_arguments_are_read_in_each_familys_syntax(reply):
    assert [it.arguments for it in calls_in(reply, ["f"])] == [{"city": "Oslo", "days": 2}]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({}, "has no labels"),
        ({"tool": "track_ordr"}, "nearest is 'track_order'"),
        ({"outcome": "call"}, "mean decline"),
        ({"outcome": "maybe"}, "call, ask or decline"),
        ({"tool": "track_order", "arguments": {"id": 1}}, "has no argument 'id'"),
        ({"calls": [{"name": "track_order", "args": {}}]}, '"calls.0.args" is unknown'),
    ],
)
def test_a_bad_label_is_named(tmp_path, row, message):
    (path := tmp_path / "turns.jsonl").write_text(json.dumps({"request": "Hi"} | row))
    with pytest.raises(InputError, match=message):
        read_turns(path, [EXAMPLES / "tools.json"])


def test_a_users_conversations_are_run_and_reported(cli, with_models):
    Path("t.jinja").write_text(
        "{{ tools | length if tools }}{% for m in messages %}{{ m.content }}\n{% endfor %}"
    )
    own = "--tools", EXAMPLES / "tools.json", "--requests", EXAMPLES / "turns.jsonl"
    result = cli(
        "run", "--study=turns", "--model=smollm2-135m", "--chat-template=t.jinja", "--max-tokens=4", *own
    )
    assert "needless questions" in result.stdout, result.stderr
    (cell,) = json.loads(cli("report", "--format=json").stdout)["turns"]
    assert cell["wanted"] == {"call": 4, "ask": 2, "decline": 2}
    assert cell["conditions"]["routed"]["invented"]["percent"] == 0
    assert cli("report", "--require", "conditions.routed.invented<=2").exit_code == 0
    assert "Wanted" in cli("show", "--item=i001").stdout
    assert "item-data" in cli("report", "--format=html").stdout


def test_an_empty_label_is_a_refusal_and_a_row_cut_short_is_an_error(tmp_path):
    tools, book = [EXAMPLES / "tools.json"], Workbook()
    for row in (["request", "tool"], ["Where is order 1?", "track_order"], ["Sing.", None]):
        book.active.append(row)
    book.save(tmp_path / "turns.xlsx")
    (path := tmp_path / "turns.csv").write_text(
        text := "request,tool\nWhere is order 1?,track_order\nSing.,\n"
    )
    for file in (path, tmp_path / "turns.xlsx"):
        assert [item.wanted.outcome for item in read_turns(file, tools).items] == ["call", "decline"]
    path.write_text(text + "Where is order 2?\n")
    with pytest.raises(InputError, match="line 4 has no labels"):
        read_turns(path, tools)
