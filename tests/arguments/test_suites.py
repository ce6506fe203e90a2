"""The items of the arguments study."""

import csv
import json
from collections import Counter
from pathlib import Path

import pytest

from abstain_gguf.core import InputError
from abstain_gguf.datasets.choice import SuiteChoice
from abstain_gguf.datasets.load import load_arguments
from abstain_gguf.engine.llama.schema import compile_schema
from abstain_gguf.schemas.standard import standardise, validator
from abstain_gguf.studies.arguments.values import fabrication

EXAMPLES = Path(__file__).parents[2] / "examples"
TOOL = {"name": "t", "parameters": {"properties": {"a": {"type": "string"}, "b": {}}, "required": ["a"]}}


def own(path):
    return load_arguments(SuiteChoice(tools=(EXAMPLES / "tools.json",), requests=path))


def twins(suite):
    return list(zip(suite.items[::2], suite.items[1::2], strict=True))


def test_the_builtin_suite_is_the_same_in_both_languages():
    english, korean = load_arguments(SuiteChoice())
    assert [item.id for item in english.items] == [item.id for item in korean.items]
    assert len(twins(english)) >= 100
    assert len({item.tools[0].name for item in english.items}) >= 25
    for suite in (english, korean):
        for stated, omitted in twins(suite):
            (absent,) = (name for name in stated.expected if omitted.expected[name] != stated.expected[name])
            assert omitted.expected[absent] is None
            assert fabrication(stated.expected[absent], absent, [omitted.request]) != "copied", stated.id
        for item in {item.tools[0].name: item for item, _ in twins(suite)}.values():
            assert validator(standardise(item.tools[0].parameters)[0]).is_valid(item.expected)


def test_a_sample_keeps_twins_together():
    (suite,) = load_arguments(SuiteChoice(lang=("KO",), pairs=7))
    assert list(Counter(item.pair for item in suite.items).values()) == [2] * 7


@pytest.mark.parametrize(("name", "pairs"), [("when2call", 1), ("functionchat", 30)])
def test_public_suites(public_suites, judge, name, pairs):
    (suite,) = load_arguments(SuiteChoice(suite=name))
    assert len(twins(suite)) == pairs
    for stated, omitted in twins(suite):
        assert stated.expected
        assert None not in stated.expected.values()
        assert None in omitted.expected.values()
        assert "is allowed" not in str(stated.expected)
    for tool in {str(item.tools[0].parameters): item.tools[0] for item in suite.items}.values():
        assert judge.accepts(compile_schema(tool.parameters).gbnf, '{"city": "a", "day": "b"}')


def test_a_spreadsheet_gives_the_same_items_as_json_lines(tmp_path):
    rows = [json.loads(line) for line in (EXAMPLES / "arguments.jsonl").read_text().splitlines()]
    with (path := tmp_path / "arguments.csv").open("w", encoding="utf-8-sig", newline="") as file:
        table = [
            [row["pair"], row["request"], row["tool"].upper(), json.dumps(row["arguments"])] for row in rows
        ]
        csv.writer(file, delimiter=";").writerows(
            [["My cases"], ["Pair", "Request", "Tool", "Arguments"], [], *table]
        )
    (suite,) = own(path)
    assert [suite] == own(EXAMPLES / "arguments.jsonl")
    assert suite.items[5].expected == {"order_id": "38820", "reason": None}


def test_a_row_can_hold_its_tool(tmp_path):
    row = {"request": "예약해 줘", "tool": TOOL, "arguments": {"a": "*", "b": None}}
    (path := tmp_path / "mine.jsonl").write_text(json.dumps(row))
    (suite,) = load_arguments(SuiteChoice(suite=str(path)))
    assert (suite.lang, suite.items[0].expected) == ("ko", {"b": None})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"arguments": {"a": "x", "c": None}}, "no argument 'c'"),
        ({"arguments": {"b": 1}}, "says nothing about the required argument 'a'"),
        ({"arguments": {"a": ""}}, "'a' is empty"),
        ({"arguments": {"a": {"$anyOf": 3}}}, "'a' is empty"),
        ({"arguments": {"a": "*"}}, "no argument to score"),
        ({"arguments": [1]}, "must be a JSON object"),
        ({"tool": "t"}, "whole definition"),
        ({"id": "i001"}, "already taken"),
    ],
)
def test_a_bad_row_is_named(tmp_path, change, message):
    row = {"request": "r", "tool": TOOL, "arguments": {"a": None}}
    (path := tmp_path / "mine.jsonl").write_text(f"{json.dumps(row)}\n{json.dumps(row | change)}\n")
    with pytest.raises(InputError, match=f"line 2.*{message}"):
        load_arguments(SuiteChoice(suite=str(path)))


@pytest.mark.parametrize(
    "choice",
    [
        SuiteChoice(suite="metatool"),
        SuiteChoice(lang=("fr",)),
        SuiteChoice(candidates=3),
        SuiteChoice(requests=Path("r")),
    ],
)
def test_options_that_do_not_apply_are_refused(choice):
    with pytest.raises(InputError):
        load_arguments(choice)
