"""The output of `lint --fix` survives what it is given to, as judged by that program's own client."""

import json

import anthropic
import ollama
import pytest
from llama_cpp.llama_grammar import json_schema_to_gbnf

from abstain_gguf.schemas.harden import NEVER_GUESS

STRING = {"type": "string"}
ARGUMENTS = {
    "days": {"type": "array", "items": STRING},
    "unit": {"type": "string", "enum": ["c", "f"], "x-source": "user"},
    "city": {"type": "string", "nullable": True},
}


def schema(properties):
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


def chat(properties):
    return [{"type": "function", "function": {"name": "t", "parameters": schema(properties)}}]


def strict(properties, name="t"):
    return {"name": name, "strict": True, "input_schema": schema(properties)}


@pytest.fixture
def fix(cli, tmp_path):
    def run(tools, *options):
        (path := tmp_path / "tools.json").write_text(json.dumps(tools))
        result = cli("lint", path, "--fix", *options)
        return json.loads(result.stdout), result

    return run


def through_ollama(tool):
    return ollama.Tool.model_validate(tool).model_dump(exclude_none=True)["function"]["parameters"][
        "properties"
    ]


def test_the_ollama_client_keeps_the_default_form(fix):
    (tool,), _ = fix(chat(ARGUMENTS))
    said = {"description": NEVER_GUESS["en"]}
    assert through_ollama(tool) == {
        "days": {"type": ["array", "null"], "items": STRING} | said,
        "unit": {"type": ["string", "null"], "enum": ["c", "f", None]} | said,
        "city": {"type": ["string", "null"]} | said,
    }


def test_a_union_that_ollama_would_drop_is_respelt_or_reported(fix):
    optional = {"anyOf": [STRING, {"type": "null"}], "description": "Null if unknown."}
    either = {"anyOf": [STRING, {"type": "integer"}]}
    (tool,), result = fix(chat({"a": optional, "b": either}), "--target", "ollama")
    assert through_ollama(tool)["a"] == {"type": ["string", "null"], "description": "Null if unknown."}
    assert (result.exit_code, result.stderr.split()[0], "[type-dropped]" in result.stderr) == (3, "t.b", True)


def test_llama_cpp_pythons_converter_keeps_the_constraints(fix, judge):
    (tool,), _ = fix(chat(ARGUMENTS), "--target", "llama-cpp-python")
    gbnf = json_schema_to_gbnf(json.dumps(tool["function"]["parameters"]))
    good = {"days": ["a"], "unit": "c", "city": "x"}
    calls = [good, dict.fromkeys(good), good | {"unit": "k"}, good | {"days": [1]}]
    assert [judge.accepts(gbnf, json.dumps(call)) for call in calls] == [True, True, False, False]


def test_anthropics_client_has_nothing_to_strip(fix):
    (tool,), result = fix(
        [strict({"days": ARGUMENTS["days"], "city": ARGUMENTS["city"]})], "--reasoning-first"
    )
    assert (result.exit_code, list(tool["input_schema"]["properties"])) == (0, ["reasoning", "days", "city"])
    assert anthropic.transform_schema(tool["input_schema"]) == tool["input_schema"]


def test_strict_tools_share_sixteen_unions(fix):
    ten = {f"a{n}": STRING for n in range(10)}
    tools, result = fix([strict(ten, "one"), strict(ten, "lax") | {"strict": False}, strict(ten, "two")])
    assert [json.dumps(tool).count('"null"]') for tool in tools] == [10, 10, 6]
    assert (result.exit_code, result.stderr.count("[over-limit]")) == (3, 4)
    assert "Fixed 26." in result.stderr
    assert fix(tools)[0] == tools


def test_what_strict_mode_already_refuses_is_reported(fix):
    unions = {f"a{n}": {"type": ["string", "null"], "x-source": "model"} for n in range(17)}
    _, result = fix([strict(unions | {"query": STRING | {"maxLength": 9}})])
    assert "t.query has maxLength" in result.stderr
    assert "1 too many unions" in result.stderr


def test_gemini_gets_nullable_and_its_own_ordering(fix):
    parameters = {"type": "object", "properties": {"a": STRING}, "required": ["a"], "propertyOrdering": ["a"]}
    body, _ = fix({"functionDeclarations": [{"name": "t", "parameters": parameters}]}, "--reasoning-first")
    hardened = body["functionDeclarations"][0]["parameters"]
    assert hardened["properties"]["a"] == STRING | {"nullable": True, "description": NEVER_GUESS["en"]}
    assert hardened["propertyOrdering"] == ["reasoning", "a"]
