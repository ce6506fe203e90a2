import json
from pathlib import Path

import pytest

from abstain_gguf.core import InputError, Tool
from abstain_gguf.formats.toolfiles import MAX_BYTES, MAX_TOOLS, read_tool_file, read_tools
from abstain_gguf.formats.typenames import standard_types

SCHEMA = {"type": "object", "properties": {"x": {"type": "number"}}}
TOOLS = (Tool("날씨", "Forecast.", SCHEMA), Tool("tools", "List tools.", SCHEMA))


def listed(key, schema=SCHEMA, **more):
    return [{**more, "name": tool.name, "description": tool.description, key: schema} for tool in TOOLS]


CHAT = [{"type": "function", "function": each} for each in listed("parameters")]
REPLY = {"jsonrpc": "2.0", "id": 1, "result": {"tools": listed("inputSchema")}}
FORMATS = {
    "chat": CHAT,
    "responses": listed("parameters", type="function"),
    "hosted": [{"type": "web_search"}, *listed("parameters", type="function")],
    "namespace": [{"type": "namespace", "name": "all", "tools": listed("parameters", type="function")}],
    "anthropic": listed("input_schema"),
    "mcp": {"tools": listed("inputSchema")},
    "mcp-reply": REPLY,
    "body": {"model": "m", "messages": [{"role": "user", "content": "hi"}], "tools": CHAT},
    "old-body": {"model": "m", "functions": listed("parameters")},
    "bfcl": {"function": listed("parameters", {"type": "dict", "properties": {"x": {"type": "float"}}})},
    "strings": [json.dumps(each) for each in listed("parameters")],
    "capitals": {
        "Tools": [{key.title(): value for key, value in each.items()} for each in listed("parameters")]
    },
    "map": {tool.name: {"description": tool.description, "parameters": SCHEMA} for tool in TOOLS},
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_tools(write, name):
    text = "\ufeff" + json.dumps(FORMATS[name], indent=2).replace("\n", "\r\n")
    assert read_tools([write("tools.json", text)]) == TOOLS


def test_lines_events_and_several_files(write):
    first, second = map(json.dumps, CHAT)
    assert read_tools([write("a.jsonl", f"{first}\n\n{second}\n")]) == TOOLS
    assert read_tools([write("a.json", first), write("b.json", second)]) == TOOLS
    assert read_tools([write("a.txt", f"event: message\ndata: {json.dumps(REPLY)}\n\n")]) == TOOLS


def test_a_plain_map_may_use_any_names(write):
    names = {"tools": "List.", "error": "Report.", "name": "Rename.", "result": "Score."}
    assert read_tools([write("t.json", json.dumps(names))]) == tuple(
        map(Tool, names, names.values(), strict=True)
    )


def test_entries_point_into_the_document(write):
    parsed = read_tool_file(write("t.json", json.dumps(REPLY)))
    entry = parsed.entries[1]
    assert entry.raw[entry.schema_key] is parsed.document["result"]["tools"][1]["inputSchema"]


def test_only_type_keywords_are_respelt():
    data = {"default": {"type": "dict"}}
    schema = {"type": "dict", "properties": {"type": {"type": "tuple", "items": {"type": "any"}, **data}}}
    standard = {"type": "object", "properties": {"type": {"type": "array", "items": {}, **data}}}
    assert standard_types(schema) == standard


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "is empty"),
        ("[]", "lists no tools"),
        ('{"tools": []}', "lists no tools"),
        ("Error: No response", "capture failed"),
        ('{"jsonrpc": "2.0", "id": 1, "error": {"message": "Method not found"}}', "Method not found"),
        ('{"error": "Unauthorized"}', "Unauthorized"),
        ('{"model": "m", "messages": []}', "holds no tools"),
        ('{"model": "m", "input": "Hello"}', "holds no tools"),
        ('[\n{"name": "a"},\n{"name": "b",}\n]', "line 3 is not valid JSON"),
        ('[{"name": "a"}, {"name": "a"}]', "tool 2: the name 'a' is already taken by .*tool 1"),
        ('{"a": "One.", "a": "Two."}', "'a' is there twice"),
        ('[{"name": "a"}, {"name": "NONE"}]', "tool 2: .*--abstain-word"),
        ('[{"description": "x"}]', "tool 1 has no name"),
        ('[{"name": "a\\nb"}]', "tool 1: .*cannot be a name"),
        ('[{"name": "a", "description": "\\ud83d"}]', "half of a character"),
        ('[{"name": "a", "parameters": "x"}]', "JSON Schema"),
        ('[{"name": "a"}]'.encode("utf-16"), "not UTF-8"),
        ('[{"name": "a"}]'.encode("utf-16-le"), "not UTF-8"),
        pytest.param("[" * 101 + "]" * 101, "100 levels", id="deep"),
        pytest.param("[" * 100_000, "100 levels", id="deeper"),
        pytest.param(json.dumps([f"t{n}" for n in range(MAX_TOOLS + 1)]), "2,000 tools", id="many"),
    ],
)
def test_bad_input_is_named(write, content, said):
    with pytest.raises(InputError, match=f"tools.json.*{said}"):
        read_tools([write("tools.json", content)], "None")


def test_a_huge_file_is_refused(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 32 MiB"):
        read_tools([tmp_path / "huge.json"])


def test_a_servers_own_reply_is_read_and_a_failed_capture_is_named(write):
    tools = read_tools([Path(__file__).parents[1] / "cases" / "mcp-tools.json"])
    assert [tool.name for tool in tools] == ["get_note", "get_note_links", "edit_notes", "list_notebooks"]
    assert list(tools[0].parameters["properties"]) == ["id", "view"]
    with pytest.raises(InputError, match="capture failed"):
        read_tools([write("capture.json", "Error: the server closed the connection\n")])
