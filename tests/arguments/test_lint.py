"""`lint`, and the transform that it shares with the study."""

import copy
import json
import subprocess
import sys
from pathlib import Path

import pytest

from abstain_gguf.schemas.harden import NEVER_GUESS, THINK_FIRST, harden, to_ask_for
from abstain_gguf.schemas.standard import standardise, validator

AWKWARD = Path(__file__).parents[1] / "cases/awkward-schema.json"
STRING = {"type": "string"}
TICKET = {
    "type": "object",
    "properties": {"note": STRING, "phone": {"type": "string", "description": "Phone number"}},
    "required": ["phone"],
}
HARDENED = TICKET | {
    "properties": {
        "note": STRING,
        "phone": {"type": ["string", "null"], "description": f"Phone number. {NEVER_GUESS['en']}"},
    }
}
FORMATS = {
    "openai": lambda schema: [
        {"type": "function", "function": {"name": "t", "parameters": schema, "strict": True}}
    ],
    "anthropic": lambda schema: [
        {"name": "t", "input_schema": schema, "cache_control": {"type": "ephemeral"}}
    ],
    "mcp": lambda schema: {
        "jsonrpc": "2.0",
        "id": 1,
        "result": {"tools": [{"inputSchema": schema, "name": "t"}]},
    },
    "request": lambda schema: {
        "model": "m",
        "tools": [{"name": "t", "parameters": schema}, {"name": "bare"}],
    },
}


@pytest.fixture
def lint(cli, tmp_path):
    def run(properties, required, *options, description="Open a ticket.", **rest):
        schema = {"type": "object", "properties": properties, "required": required, **rest}
        path = tmp_path / "tools.json"
        path.write_text(json.dumps([{"name": "t", "description": description, "parameters": schema}]))
        return cli("lint", path, *options)

    return run


def rules(result):
    return [line.rpartition("[")[2][:-1] for line in result.stdout.splitlines()]


def fixed(result):
    return json.loads(result.stdout)[0]["parameters"]


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        (STRING, ["no-way-out"]),
        ({"type": ["string", "null"], "enum": ["a"], "x-source": "user"}, ["no-way-out"]),
        ({"type": "string", "description": "Use null if unknown."}, ["no-way-out"]),
        ({"enum": ["a"]}, []),
        ({"type": "string", "x-source": "model"}, []),
        ({"type": ["string", "null"]}, ["null-unexplained"]),
        ({"type": ["string", "null"], "description": "A phone number or null."}, ["null-unexplained"]),
        ({"type": ["string", "null"], "description": "Must not be null when urgent."}, ["null-taken"]),
        ({"type": "string", "nullable": True}, ["nullable-ignored"]),
        ({"type": "STRING", "nullable": True}, ["null-unexplained"]),
        ({"anyOf": [STRING, {"type": "null"}], "description": "Null if the user gave none."}, []),
        ({"type": ["string", "null"], "description": "모르면 null로 두세요."}, []),
    ],
)
def test_findings_about_null(lint, schema, expected):
    result = lint({"x": schema, "optional": STRING}, ["x"])
    assert rules(result) == expected
    assert result.exit_code == (3 if expected else 0)
    assert all(line.startswith("t.x ") for line in result.stdout.splitlines())


def test_a_reasoning_field_must_be_required_and_first(lint):
    properties = {"a": STRING, "Thinking": STRING, "reason": STRING}
    assert rules(lint(properties, [])) == ["reasoning-optional", "reasoning-not-first"]
    schema = fixed(lint(properties, [], "--fix", "--reasoning-first"))
    assert list(schema["properties"].items()) == [("Thinking", STRING), ("a", STRING), ("reason", STRING)]
    assert schema["required"] == ["Thinking"]
    assert fixed(lint(properties, [], "--fix")) == schema
    assert rules(lint({"a": STRING}, [], "--reasoning-first")) == ["reasoning-missing"]


def test_an_argument_called_reasoning_is_not_overwritten(lint):
    schema = fixed(lint({"reasoning": {"type": "boolean"}}, [], "--fix", "--reasoning-first"))
    assert list(schema["properties"]) == ["_reasoning", "reasoning"]


@pytest.mark.parametrize("wrap", FORMATS.values(), ids=FORMATS)
@pytest.mark.parametrize("style", [{}, {"indent": 4}, {"indent": "\t"}, {"separators": (",", ":")}])
def test_fix_changes_nothing_else(cli, tmp_path, wrap, style):
    source, first = tmp_path / "tools.json", tmp_path / "first.json"
    source.write_text(before := json.dumps(wrap(TICKET), **style))
    result = cli("lint", source, "--fix", "-o", first)
    assert (result.exit_code, result.stdout) == (0, "")
    assert first.read_text() == json.dumps(wrap(HARDENED), **style) + "\n"
    assert source.read_text() == before
    assert cli("lint", first).exit_code == 0


@pytest.mark.parametrize("frame", ["{}\n{}\n", "event: message\ndata: {}\n\nevent: message\ndata: {}\n\n"])
def test_fix_keeps_a_file_of_lines(cli, tmp_path, frame):
    def text(schema):
        return frame.format(*(json.dumps({"name": name, "parameters": schema}) for name in "ab"))

    (source := tmp_path / "tools.jsonl").write_text(text(TICKET))
    assert cli("lint", source, "--fix").stdout == text(HARDENED)


def test_fix_changes_nothing_the_second_time(cli, tmp_path):
    first = tmp_path / "first.json"
    cli("lint", AWKWARD, "--fix", "--reasoning-first", "-o", first)
    assert cli("lint", first, "--fix", "--reasoning-first").stdout_bytes == first.read_bytes()
    schema = json.loads(first.read_bytes())[0]["function"]["parameters"]
    assert list(schema["properties"]) == [
        "reasoning",
        "reason",
        "이름",
        "전화",
        "level",
        "tags",
        "color",
        "shade",
    ]
    assert harden(schema, "en", reasoning_first=True, only=to_ask_for(schema)) == schema


def test_the_added_text_is_in_the_tools_language(lint):
    korean = fixed(
        lint({"x": STRING}, ["x"], "--fix", "--reasoning-first", description="GitHub 이슈를 만듭니다.")
    )
    assert [each["description"] for each in korean["properties"].values()] == [
        THINK_FIRST["ko"],
        NEVER_GUESS["ko"],
    ]
    english = fixed(lint({"x": STRING}, ["x"], "--fix", description="Look up a city, such as 서울."))
    assert english["properties"]["x"]["description"] == NEVER_GUESS["en"]


def test_the_input_is_never_the_output(cli, tmp_path):
    (source := tmp_path / "tools.json").write_bytes(AWKWARD.read_bytes())
    (link := tmp_path / "link.json").symlink_to(source)
    assert cli("lint", source, "--fix", "-o", link).exit_code == 2
    assert source.read_bytes() == AWKWARD.read_bytes()


def test_a_schema_that_cannot_be_checked_is_named_and_left(lint):
    properties = {"a": STRING, "x": {"$ref": "elsewhere.json"}}
    assert rules(lint(properties, ["a", "x"])) == ["unchecked"]
    result = lint(properties, ["a", "x"], "--fix")
    assert (result.exit_code, fixed(result)["properties"]) == (3, properties)
    assert "elsewhere.json" in result.stderr


def test_a_misspelt_required_name_is_not_passed_as_clean(lint):
    assert rules(lint({"phone": STRING}, ["Phone"])) == ["unchecked"]


def test_tools_inside_strings_are_not_silently_left_unfixed(cli, tmp_path):
    (source := tmp_path / "tools.json").write_text(
        json.dumps([json.dumps({"name": "t", "parameters": TICKET})])
    )
    assert cli("lint", source, "--fix").exit_code == 2


def test_names_stay_text(lint):
    assert lint({"a\x1b[31m\nb": STRING}, ["a\x1b[31m\nb"]).stdout.startswith(r"t.a\x1b[31m\nb is required")


def test_fields_that_share_a_schema_do_not_change_with_it():
    schema = {
        "properties": {
            "to": {"type": "array", "items": {"enum": ["a"]}},
            "cc": {"$ref": "#/properties/to"},
            "one": {"$ref": "#/properties/to/items"},
        },
        "required": ["to"],
    }
    before = copy.deepcopy(schema)
    check = validator(standardise(harden(schema, "en"))[0]).is_valid
    assert check({"to": None, "cc": ["a"], "one": "a"})
    assert not check({"to": ["a"], "cc": None})
    assert schema == before


def test_arguments_behind_a_reference_are_found():
    hardened = harden({"$ref": "#/$defs/ticket", "$defs": {"ticket": TICKET}}, "en")
    assert hardened["$defs"]["ticket"] == HARDENED


def test_other_dialects_keep_their_spelling(lint):
    assert fixed(lint({"a": {"type": "float"}}, ["a"], "--fix"))["properties"]["a"]["type"] == [
        "float",
        "null",
    ]
    schema = fixed(lint({"b": {"type": "STRING"}}, ["b"], "--fix"))
    assert schema["properties"]["b"] == {"type": "STRING", "nullable": True, "description": NEVER_GUESS["en"]}


def test_a_servers_list_is_clean_after_one_fix(cli, tmp_path):
    source, output = AWKWARD.with_name("mcp-tools.json"), tmp_path / "out.json"
    assert cli("lint", source).exit_code == 3
    assert cli("lint", source, "--fix", "--reasoning-first", "-o", output).exit_code == 0
    assert cli("lint", output, "--reasoning-first").exit_code == 0


def test_lint_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-c", "from abstain_gguf.cli.main import main; main()"]
    result = subprocess.run([*command, "lint", AWKWARD, "--fix"], capture_output=True, encoding="utf-8")
    assert result.returncode == 0
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert imported.isdisjoint({"numpy", "pandas", "llama_cpp", "rich", "openpyxl", "ruamel.yaml"})
