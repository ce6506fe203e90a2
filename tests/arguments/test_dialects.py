"""Schemas as JavaScript, PHP and Go write them."""

import json
from pathlib import Path

import pytest

from abstain_gguf.engine.llama.schema import compile_schema
from abstain_gguf.schemas.nodes import SchemaError
from abstain_gguf.schemas.standard import standardise, validator

FAULTS = Path(__file__).parents[1] / "cases/faults"


def one(schema):
    return {"properties": {"x": schema}, "required": ["x"]}


def is_valid(schema, value):
    return validator(standardise(one(schema))[0]).is_valid({"x": value})


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("ecma-pattern.jsonl", {"text": "Érable doux"}, {"text": "jam"}),
        ("empty-properties-list.jsonl", {"room": "a", "options": {}}, {"room": "a", "options": []}),
        ("never-branch.jsonl", {"lines": 3}, {"lines": "3"}),
    ],
)
def test_the_fault_files_run_and_are_enforced(cli, tiny_model, judge, name, good, bad):
    result = cli("run", "--study", "arguments", "--model", tiny_model, "--dry-run", "--suite", FAULTS / name)
    assert result.exit_code == 0
    grammar = compile_schema(json.loads((FAULTS / name).read_text())["tool"]["inputSchema"])
    assert grammar.caveats == ()
    assert [judge.accepts(grammar.gbnf, json.dumps(it, ensure_ascii=False)) for it in (good, bad)] == [
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        (r"^\d+$", "12", "١٢"),
        (r"^\w+$", "a_1", "가"),
        (r"^a$", "a", "a\n"),
        (r"^\s$", "\u00a0", "\x85"),
        (r"^.$", "🔥", "\u2028"),
        (r"^[^]$", "\n", ""),
        (r"^(?<year>\d{4})\-\p{Script=Hangul}$", "2026-가", "2026-a"),
        (r"^\u{1F525}\ud83d\udd25\cJ$", "🔥🔥\n", "🔥"),
        (r"^a{,2}]$", "a{,2}]", "aa]"),
        (r"^[\w-.]+$", "a-.", "a,"),
        (r"^[[a]\]$", "[]", "a"),
    ],
)
def test_grammar_and_validation_read_a_pattern_as_javascript_does(judge, pattern, good, bad):
    grammar = compile_schema(one(schema := {"type": "string", "pattern": pattern}))
    assert grammar.caveats == ()
    for text in (good, bad):
        assert judge.accepts(grammar.gbnf, json.dumps({"x": text}, ensure_ascii=False)) is (text == good)
        assert is_valid(schema, text) is (text == good)


@pytest.mark.parametrize("pattern", [r"^a\Z", "(?P<a>b)", "(?i)a", r"\p{Nothing}"])
def test_pythons_own_syntax_is_not_misread(pattern):
    with pytest.raises(SchemaError, match="JavaScript's syntax"):
        compile_schema(one({"pattern": pattern}))


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"pattern": r"^(?=\p{Lu})"}, "É", "é"),
        ({"type": "string", "format": "uri"}, "https://example.org/a", "not a uri"),
        ({"patternProperties": {r"^\p{Lu}": {"type": "integer"}}}, {"É": 1, "é": "a"}, {"É": "a"}),
        ({"patternProperties": {r"^\p{Lu}": {}}, "additionalProperties": False}, {"É": 1}, {"é": 1}),
    ],
)
def test_what_is_not_enforced_is_checked_afterwards(schema, good, bad):
    (caveat,) = compile_schema(one(schema)).caveats
    assert "checked for it afterwards" in str(caveat)
    assert (is_valid(schema, good), is_valid(schema, bad)) == (True, False)


def test_a_format_that_nothing_checks_is_not_said_to_be_checked():
    (caveat,) = compile_schema(one({"type": "string", "format": "phone"})).caveats
    assert str(caveat) == "x: format 'phone' is neither enforced nor checked"


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ({"type": "array", "items": []}, {"type": "array", "items": {}}),
        ({"properties": {"a": []}, "$defs": []}, {"properties": {"a": {}}, "$defs": {}}),
        ({"type": "object", "properties": None, "required": None}, {"type": "object"}),
        ({"type": "string", "maxLength": "9"}, {"type": "string", "maxLength": 9}),
        ({"properties": {"a": {"required": True}}}, {"properties": {"a": {}}, "required": ["a"]}),
    ],
)
def test_what_serialisers_do_is_undone(written, meant):
    assert standardise(one(written))[0]["properties"]["x"] == meant
