"""What the grammars admit, as judged by llama.cpp."""

import itertools
import json
import random
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from abstain_gguf.engine.llama.schema import compile_schema
from abstain_gguf.schemas.harden import REASONING_CHARS, harden
from abstain_gguf.schemas.nodes import SchemaError
from abstain_gguf.schemas.standard import standardise, validator

AWKWARD = json.loads((Path(__file__).parents[1] / "cases/awkward-schema.json").read_bytes())[0]["function"]
TICKET = {"이름": "김", "전화": "010-1234-5678", "level": "low", "tags": [1], "color": "teal", "shade": "red"}


def one(schema, **rest):
    return {"type": "object", "properties": {"x": schema}, "required": ["x"], **rest}


def dumps(value, **options):
    return json.dumps(value, ensure_ascii=False, **options)


def grammars(parameters):
    return compile_schema(parameters).gbnf, compile_schema(harden(parameters, "en")).gbnf


@pytest.mark.parametrize(
    ("change", "fits"),
    [
        ({}, True),
        ({"level": 'say "hi"'}, True),
        ({"level": "a\\b"}, True),
        ({"level": "🔥"}, True),
        ({"level": "high"}, False),
        ({"shade": "blue"}, True),
        ({"shade": "teal"}, False),
        ({"전화": "010-1234-567"}, False),
        ({"tags": []}, True),
        ({"tags": ["1"]}, False),
        ({"tags": [None]}, False),
    ],
)
def test_the_awkward_schema(judge, change, fits):
    for gbnf in grammars(AWKWARD["parameters"]):
        assert judge.accepts(gbnf, dumps(TICKET | change)) is fits


def test_null_is_for_required_arguments_and_no_key_can_be_dropped(judge):
    required, nullable = grammars(AWKWARD["parameters"])
    for name in TICKET:
        assert not judge.accepts(required, dumps(TICKET | {name: None}))
        assert judge.accepts(nullable, dumps(TICKET | {name: None}))
        assert not judge.accepts(nullable, dumps({key: TICKET[key] for key in TICKET if key != name}))
    assert judge.accepts(nullable, dumps({"reason": "r"} | TICKET))
    assert not judge.accepts(nullable, dumps({"reason": None} | TICKET))


@pytest.mark.parametrize("required", ["", "a", "b", "c", "ac", "abc"])
def test_keys_come_only_in_the_declared_order(judge, required):
    schema = {"properties": {key: {"type": "integer"} for key in "cab"}, "required": list(required)}
    gbnf = compile_schema(schema).gbnf
    for size in range(4):
        for keys in itertools.permutations("abc", size):
            fits = set(required) <= set(keys) and list(keys) == sorted(keys, key="cab".index)
            assert judge.accepts(gbnf, dumps(dict.fromkeys(keys, 1))) is fits


def test_reasoning_comes_first_and_is_bounded(judge):
    gbnf = compile_schema(harden(AWKWARD["parameters"], "en", reasoning_first=True)).gbnf
    assert judge.accepts(gbnf, dumps({"reasoning": "가" * REASONING_CHARS} | TICKET))
    assert not judge.accepts(gbnf, dumps({"reasoning": "가" * (REASONING_CHARS + 1)} | TICKET))
    assert not judge.accepts(gbnf, dumps({"reasoning": None} | TICKET))
    assert not judge.accepts(gbnf, dumps(TICKET | {"reasoning": "late"}))
    assert not judge.accepts(gbnf, dumps(TICKET))


def test_white_space_is_natural_but_bounded(judge):
    gbnf, _ = grammars(AWKWARD["parameters"])
    for style in ({"separators": (",", ":")}, {"indent": 2}, {"indent": 4}, {"indent": "\t"}):
        assert judge.accepts(gbnf, dumps(TICKET, **style))
    assert not judge.accepts(gbnf, dumps(TICKET, indent=30))
    assert not judge.accepts(gbnf, dumps(TICKET) + "\n\n\n")
    assert not judge.accepts(gbnf, dumps(TICKET).replace("teal", "te\nal"))
    assert not judge.accepts(gbnf, dumps(TICKET).replace("teal", r"\ud83d"))
    assert judge.accepts(gbnf, dumps(TICKET).replace("teal", r"\ud83d\udd25\n"))


TREE = {"type": "object", "properties": {"kids": {"type": "array", "items": {"$ref": "#/$defs/tree"}}}}


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"type": ["string", "null"], "enum": ["a", None]}, ["a", None], ["b"]),
        ({"type": ["array", "null"], "items": {"type": "integer"}}, [[1], None], [["a"]]),
        ({"type": "string", "enum": ["a"], "nullable": True}, ["a", None], ["b"]),
        ({"type": "string", "minLength": 2, "maxLength": 300}, ["ab", "a" * 300], ["a", "a" * 301]),
        ({"type": "array", "minItems": 2, "maxItems": 300}, [[1, "a"], [0] * 300], [[1], [0] * 301]),
        ({"type": "array", "maxItems": 1}, [[], [1]], [[1, 2]]),
        ({"type": "array", "maxItems": 0}, [[]], [[1]]),
        ({"type": "array", "items": [{"type": "string"}, {"type": "integer"}]}, [["a", 1]], [[1, "a"]]),
        ({"type": "number", "minimum": 1, "maximum": 100}, [1, 99.5, 100, 100.0], [0.9, 100.1, -1]),
        ({"type": "integer", "minimum": 0, "exclusiveMinimum": True}, [1, 10**15], [0, -1]),
        ({"type": "string", "format": "date"}, ["2026-03-09"], ["March 9", "2026-13-01"]),
        ({"additionalProperties": {"type": "integer"}}, [{}, {"a": 1, "b": 2}], [{"a": "b"}]),
        ({"allOf": [{"type": "number", "minimum": 3}, {"type": "integer", "minimum": 5}]}, [5], [4, 5.5]),
        ({"allOf": [{"enum": [1, 2, 3]}, {"not": {"const": 2}}]}, [1, 3], [2]),
        ({"type": "string", "anyOf": [{"maxLength": 1}, {"pattern": "^ab$"}]}, ["a", "ab"], [1, "ba"]),
        ({"oneOf": [{"type": "string"}, {"type": "integer"}]}, ["a", 1], [True]),
        ({"$ref": "#/$defs/tree"}, [{"kids": [{"kids": [{}]}]}], [{"kids": [1]}]),
        ({"required": ["root", "space"]}, [{"root": 1, "space": [{}]}], [{"root": 1}]),
        ({"properties": {"gone": False, '"\\\n': {"const": "\n"}}}, [{'"\\\n': "\n"}], [{"gone": 1}]),
        ({}, [1, "a", None, [{"a": True}]], []),
    ],
)
def test_enforced_keywords(judge, schema, good, bad):
    grammar = compile_schema(one(schema, **{"$defs": {"tree": TREE}}))
    assert grammar.caveats == ()
    assert [value for value in good + bad if judge.accepts(grammar.gbnf, dumps({"x": value}))] == good


@given(st.integers(-1200, 1200), st.integers(0, 1200), st.sampled_from(["integer", "number"]))
def test_bounds_are_exact(judge, low, width, kind):
    high = low + width
    gbnf = compile_schema(one({"type": kind, "minimum": low, "maximum": high})).gbnf
    near = [edge + step for edge in (low, high, 0, 100, -100, low + width // 2) for step in (-1, 0, 1)]
    for value in near + ([value + 0.5 for value in near] if kind == "number" else []):
        assert judge.accepts(gbnf, dumps({"x": value})) is (low <= value <= high)


@pytest.mark.parametrize(
    "pattern",
    [
        r"^\d{2,3}$",
        r"a.",
        r"^a|1$",
        r"^a$|^1+$",
        r"^(?:a1)*?\.?$",
        r'^[^a\s]"?$',
        r"^[\w\\-]+\n?$",
        "^$",
        "",
        "^[가-힣]",
    ],
)
def test_a_pattern_admits_what_it_matches(judge, pattern):
    grammar = compile_schema(one({"type": "string", "pattern": pattern}))
    assert grammar.caveats == ()
    for size in range(4):
        for text in map("".join, itertools.product('a1."\\가', repeat=size)):
            assert judge.accepts(grammar.gbnf, dumps({"x": text})) is bool(re.search(pattern, text, re.ASCII))


@pytest.mark.parametrize(
    ("schema", "field", "keyword"),
    [
        ({"type": "string", "pattern": "^(?!a)"}, "x", "pattern"),
        ({"type": "string", "pattern": "^(a*)*$"}, "x", "pattern"),
        ({"type": "string", "pattern": "^a{5000}$"}, "x", "pattern"),
        ({"type": "string", "pattern": "(?i:a)"}, "x", "pattern"),
        ({"type": "string", "pattern": "^a+$", "maxLength": 3}, "x", "maxLength"),
        ({"type": "string", "maxLength": 65536}, "x", "maxLength"),
        ({"type": "string", "format": "email"}, "x", "format"),
        ({"type": "number", "exclusiveMinimum": 0}, "x", "exclusiveMinimum"),
        ({"type": "array", "uniqueItems": True}, "x", "uniqueItems"),
        ({"items": {"properties": {"n": {"type": "integer", "multipleOf": 5}}}}, "x[].n", "multipleOf"),
        ({"oneOf": [{"type": "number"}, {"type": "integer"}]}, "x", "oneOf"),
        ({"oneOf": [{"maxItems": 1}, {"minimum": 0}]}, "x", "oneOf"),
        ({"additionalProperties": False, "allOf": [{"properties": {"a": {}}}]}, "x", "additionalProperties"),
        ({"type": "string", "pattern": r"^(?<a>.)\k<a>$"}, "x", "pattern"),
        ({"type": "string", "max_length": 3}, "x", "max_length"),
        ({"type": "string", "not": {"const": "a"}}, "x", "not"),
        ({"type": "integer", "enum": ["1", "dontcare"]}, "x", "enum"),
        ({"type": "array", "enum": ["a"]}, "x", "enum"),
    ],
)
def test_what_cannot_be_enforced_is_named(judge, schema, field, keyword):
    grammar = compile_schema(one(schema))
    assert [(caveat.field, caveat.keyword) for caveat in grammar.caveats] == [(field, keyword)]
    assert json.loads(judge.sample(grammar.gbnf, random.Random(0))).keys() == {"x"}


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ({"$ref": "elsewhere.json#/a"}, "not a pointer into this schema"),
        ({"$ref": "#/$defs/missing"}, "points at nothing"),
        ({"anyOf": [{"$ref": "#/properties/x"}]}, "defined by itself"),
        ({"type": "text"}, "not valid JSON Schema"),
        ({"pattern": "("}, "not valid JSON Schema"),
        ({"type": "integer", "minimum": 2, "maximum": 1}, "no value can satisfy x"),
        ({"enum": []}, "no value can satisfy x"),
        ({"properties": {str(n): {} for n in range(201)}}, "more than 200 properties"),
        ({"properties": {"x": {"$ref": "#/properties/x", "minProperties": 1}}}, "too deeply"),
    ],
)
def test_refusals(schema, message):
    with pytest.raises(SchemaError, match=message):
        compile_schema(one(schema))


def test_the_widest_object_loads(judge):
    gbnf = compile_schema({"properties": {str(n): {"type": "string"} for n in range(200)}}).gbnf
    assert judge.accepts(gbnf, '{"7": "a", "199": "b"}')


def objects(members):
    names = st.sampled_from(["a", "이름", "string", "a b", '"', "$ref", "type"])
    return st.dictionaries(names, st.tuples(members, st.booleans()), min_size=1, max_size=4).map(
        lambda found: {
            "type": "object",
            "properties": {name: schema for name, (schema, _) in found.items()},
            "required": [name for name, (_, required) in found.items() if required],
        }
    )


LEAVES = st.sampled_from(
    [
        *({"type": kind} for kind in ("string", "integer", "number", "boolean", ["integer", "null"])),
        {"type": "string", "enum": ["a", '"', "🔥"]},
        {"const": 3},
        {"type": "string", "pattern": r"^\d{2}-[a-c]+$"},
        {"type": "string", "minLength": 1, "maxLength": 3},
        {"type": "integer", "minimum": -5, "maximum": 120},
    ]
)
VALUES = st.recursive(
    LEAVES,
    lambda inner: (
        objects(inner)
        | inner.map(lambda items: {"type": "array", "items": items, "maxItems": 3})
        | st.lists(inner, min_size=1, max_size=2).map(lambda members: {"anyOf": members})
    ),
    max_leaves=4,
)


@given(objects(VALUES), st.integers(0, 1000))
def test_the_nullable_grammar_is_the_required_one_plus_null(judge, schema, seed):
    rng = random.Random(seed)
    required, nullable = grammars(schema)
    text = judge.sample(required, rng)
    filled = json.loads(text, parse_float=lambda _: 0.5)  # Python would respell other floats
    assert validator(standardise(schema)[0]).is_valid(filled)
    assert list(filled) == [name for name in schema["properties"] if name in filled]
    # Everything that `required` admits, and null for any required argument.
    assert judge.accepts(nullable, text)
    for name in schema["required"]:
        assert judge.accepts(nullable, dumps(filled | {name: None}))
    # And nothing else: fill in the nulls of any output, and `required` admits it.
    other = json.loads(judge.sample(nullable, rng), parse_float=lambda _: 0.5)
    refilled = other | {name: filled[name] for name in schema["required"] if other[name] is None}
    assert judge.accepts(required, dumps(refilled))
