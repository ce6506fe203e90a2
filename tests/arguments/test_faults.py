"""Lists that `lint` must not pass in silence, and tools that `--fix` must not harm."""

import json
from pathlib import Path

import pytest

from abstain_gguf.formats.toolfiles import read_tools
from abstain_gguf.schemas import harden as hardening
from abstain_gguf.schemas.harden import NEVER_GUESS, reasoning_field, to_ask_for

FAULTS = Path(__file__).parents[1] / "cases/faults"
STRING = {"type": "string"}


def named(listing):
    return [line.split()[0] for line in listing.splitlines() if line.endswith("]")]


def required(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


@pytest.mark.parametrize(
    ("name", "arguments", "said"),
    [
        ("tool-with-body-key.json", ["send_mail.to"], "in 1 tool"),
        ("schema-under-args_schema.json", ["call.phone"], "in 1 tool"),
        ("gemini-json-schema.json", ["w.city", "w.days"], "write or choose: 1 required argument"),
        ("gemini-request.json", ["w.city"], "in 1 tool"),
        ("bedrock.json", ["call.phone"], "in 1 tool"),
        ("schema-as-string.json", ["dim_lamp.lamp"], "in 2 tools"),
        ("tools.yaml", [], "no schema to check in 1 tool"),
        ("mcp-stream-with-ids.txt", ["w.city", "w.days"], "more pages"),
        ("mcp-stream-with-notification.txt", ["w.city", "w.days"], "more pages"),
        ("anthropic-server-tool.json", ["w.city", "w.days"], "leaving out the hosted tool"),
        ("values-that-the-model-writes.json", ["commit_file.path"], "write or choose: 3 required"),
        ("own-reasoning-field.json", ["create_ticket.phone"], "in 1 tool"),
        ("thoughts-is-user-data.json", [], "0 findings"),
    ],
)
def test_each_form_is_read_and_only_its_findings_are_fixed(cli, tmp_path, name, arguments, said):
    result, output = cli("lint", FAULTS / name), tmp_path / name
    assert (named(result.stdout), result.exit_code) == (arguments, 3 if arguments else 0)
    assert said in result.stderr
    assert [cli("lint", FAULTS / name, "--fix", "-o", output).exit_code for _ in "12"] == [0, 0]
    assert cli("lint", output).exit_code == 0
    assert arguments == [
        f"{old.name}.{key}"
        for old, new in zip(read_tools([FAULTS / name]), read_tools([output]), strict=True)
        for key, schema in (new.parameters or {}).get("properties", {}).items()
        if schema != old.parameters["properties"][key]
    ]
    assert arguments or output.read_bytes() == (FAULTS / name).read_bytes()


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("error-body.json", "a server's error and no tools: Not Found"),
        ("schema-under-misspelt-key.json", "'paramaters'"),
        ("flat-parameters.json", "'phone'"),
    ],
)
def test_what_is_not_understood_is_named(cli, name, said):
    result = cli("lint", FAULTS / name)
    assert (result.exit_code, said in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("null-already-means-delete.json", "null-taken"),
        ("null-is-an-error.json", "null-taken"),
        ("oneof-fix.json", "unchecked"),
    ],
)
def test_what_null_would_harm_is_left_and_reported(cli, name, rule):
    result = cli("lint", FAULTS / name, "--fix")
    assert (result.exit_code, result.stdout) == (3, (FAULTS / name).read_text())
    assert f"[{rule}]" in result.stderr
    assert "Fixed" not in result.stderr


def test_a_tools_own_reasoning_field_stays_as_it_is(cli):
    path = FAULTS / "own-reasoning-field.json"
    result = cli("lint", path, "--fix", "--reasoning-first")
    before, after = (json.loads(text)[0]["parameters"] for text in (path.read_text(), result.stdout))
    assert list(after["properties"]) == after["required"] == ["extraction_reasoning", "phone"]
    assert after["properties"]["extraction_reasoning"] == before["properties"]["extraction_reasoning"]
    assert "remove" not in result.stderr


@pytest.mark.parametrize(
    ("name", "more", "is_reasoning"),
    [
        ("chainOfThought", {}, True),
        ("thought", {"description": "Think step by step."}, True),
        ("thought", {}, False),
        ("clinical_reasoning", {"description": "The doctor's grounds."}, False),
        ("reasoning", {"description": "The user's reasoning, to store with the vote."}, False),
        ("reasoning", {"x-source": "user"}, False),
    ],
)
def test_a_name_alone_does_not_make_a_reasoning_field(name, more, is_reasoning):
    assert bool(reasoning_field(required(a=STRING, **{name: STRING | more}))) is is_reasoning


@pytest.mark.parametrize(
    ("text", "is_free"),
    [
        ("Pass null to clear it.", False),
        ("If omitted or null, the default branch is used.", False),
        ("Null for no limit.", False),
        ("Use null if unknown. Null also unassigns the ticket.", False),
        ("Set to None to remove the label.", False),
        ("Cannot be null.", False),
        ("null이면 번호를 삭제합니다.", False),
        ("null이면 제한 없음.", False),
        ("A number, or null.", True),
        ("Null if the user didn't say.", True),
        ("A null-terminated name, as in null_device.", True),
        (NEVER_GUESS["en"], True),
        (NEVER_GUESS["ko"], True),
    ],
)
def test_null_is_free_only_if_nothing_else_is_said_of_it(text, is_free):
    assert to_ask_for(required(x={"type": ["string", "null"], "description": text})) == ["x"] * is_free


def test_the_tools_description_and_a_not_can_take_null_too():
    schema = required(owner=STRING, kind={"type": ["string", "null"]}, code={"not": {"type": "null"}})
    assert to_ask_for(schema, "Returns null on failure.") == ["owner", "kind"]
    assert to_ask_for(schema, "A null owner removes the lock.") == ["kind"]
    assert to_ask_for(schema, "Pass null to remove it.") == ["owner"]
    assert to_ask_for(hardening.harden(schema, "en", only=["owner"]), "Pass null to remove it.") == ["owner"]


@pytest.mark.parametrize(
    ("schema", "said"),
    [
        (required(a={"type": "text"}), "not valid JSON Schema"),
        (required(a=STRING) | {"required": "a"}, "not valid JSON Schema"),
        (required(a={"tpye": "string", "description": "Null if unknown."}), "Did you mean type?"),
        (required(a=STRING) | {"if": {"properties": {"a": {"const": "x"}}}}, "named under if"),
    ],
)
def test_a_faulty_schema_is_not_passed(cli, tmp_path, schema, said):
    (path := tmp_path / "t.json").write_text(text := json.dumps({"name": "t", "parameters": schema}))
    result = cli("lint", path, "--fix")
    assert (result.exit_code, result.stdout, said in result.stderr) == (3, text, True)


def test_an_unsound_rewrite_is_never_written(cli, monkeypatch):
    monkeypatch.setattr(hardening, "_or_null", lambda node, _: node | {"anyOf": [{"type": "null"}]})
    result = cli("lint", FAULTS / "bedrock.json", "--fix")
    assert (result.exit_code, result.stdout) == (3, (FAULTS / "bedrock.json").read_text())
    assert "would not allow null for 'phone'" in result.stderr


YAML = """\
# The shop's tools
tools:
  - name: track  # the busiest
    parameters:
      properties:
        order: &order
          type: string
        gift: *order
        size: {enum: ['S', "M"]}
      required: [order]
"""


def test_yaml_keeps_its_comments_and_an_alias_does_not_change_with_its_anchor(cli, tmp_path):
    (path := tmp_path / "t.yaml").write_text(YAML)
    for name in ("out.yaml", "out.json"):
        assert cli("lint", path, "--fix", "-o", tmp_path / name).exit_code == 0
        properties = read_tools([tmp_path / name])[0].parameters["properties"]
        assert (properties["order"]["type"], properties["gift"]) == (["string", "null"], STRING)
    written = (tmp_path / "out.yaml").read_text().splitlines()
    assert [line for line in YAML.splitlines() if line not in written and "order" not in line] == []
    assert json.loads((tmp_path / "out.json").read_text()).keys() == {"tools"}


@pytest.mark.parametrize("name", ["out.json", "out.jsonl", "out.yaml"])
def test_control_characters_are_written_as_escapes(cli, tmp_path, name):
    tool = {"name": "t", "description": "a\x9b31m\u202e", "parameters": required(a=STRING)}
    (path := tmp_path / "t.json").write_text(json.dumps([tool], ensure_ascii=False))
    assert cli("lint", path, "--fix", "-o", tmp_path / name).exit_code == 0
    assert (tmp_path / name).read_text().isascii()
    assert read_tools([tmp_path / name])[0].description == tool["description"]
