import json
from pathlib import Path

import pytest

from abstain_gguf.core import InputError, Tool
from abstain_gguf.formats.definitions import standard_types
from abstain_gguf.formats.toolfiles import MAX_BYTES, MAX_TOOLS, read_tool_file, read_tools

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
    "gemini": {
        "contents": [],
        "tools": [{"googleSearch": {}}, {"functionDeclarations": listed("parameters")}],
    },
    "gemini-sdk": [
        {"retrieval": None, "function_declarations": listed("parameters_json_schema", parameters=None)}
    ],
    "bedrock": {
        "toolConfig": {
            "tools": [
                *({"toolSpec": each} for each in listed("inputSchema", {"json": SCHEMA})),
                {"cachePoint": {"type": "default"}},
            ]
        }
    },
    "langchain": listed("args_schema", return_direct=False, tags=["a"]),
    "schema-strings": listed("input_schema", json.dumps(SCHEMA)),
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


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp949"])
def test_a_list_as_powershell_or_notepad_saves_it(write, encoding):
    assert read_tools([write("t.json", json.dumps(CHAT, ensure_ascii=False).encode(encoding))]) == TOOLS


def test_a_whole_captured_session(write, capsys):
    def page(tools, **more):
        return {"jsonrpc": "2.0", "id": 2, "result": {"tools": tools, **more}}

    first, second = listed("inputSchema")
    hello = {"jsonrpc": "2.0", "id": 1, "result": {"capabilities": {"tools": {}}}}
    session = [hello, {"jsonrpc": "2.0", "method": "ping"}, page([first], next_cursor="b"), page([second])]
    assert read_tools([write("stdio.log", "\n".join(map(json.dumps, session)))]) == TOOLS
    events = ["data: " + json.dumps(each, indent=1).replace("\n", "\ndata: ") for each in session]
    stream = "HTTP/1.1 200 OK\ncontent-type: text/event-stream\n\n: ping\n\n" + "\n\n".join(events)
    assert read_tools([write("curl.txt", stream)]) == TOOLS
    assert capsys.readouterr().err == ""
    assert read_tools([write("page.json", json.dumps(session[2]))]) == TOOLS[:1]
    assert "more pages" in capsys.readouterr().err


def test_yaml_keeps_words_and_dates_as_text(write):
    text = "날씨:\n  parameters:\n    properties:\n      on: {enum: [yes, no, 2026-03-09, true]}\n"
    (tool,) = read_tools([write("t.yml", text)])
    assert tool.parameters == {"properties": {"on": {"enum": ["yes", "no", "2026-03-09", True]}}}


def test_yaml_aliases_cannot_fill_the_memory(write, monkeypatch):
    monkeypatch.setattr("abstain_gguf.formats.framing.MAX_YAML_NODES", 1000)
    text = "- &a0 [x]\n" + "".join(f"- &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
    with pytest.raises(InputError, match="expands to more than"):
        read_tools([write("t.yaml", text)])


def test_a_plain_map_may_use_any_names(write):
    names = {"tools": "List.", "error": "Report.", "name": "Rename.", "result": "Score."}
    assert read_tools([write("t.json", json.dumps(names))]) == tuple(
        map(Tool, names, names.values(), strict=True)
    )


def test_entries_point_into_the_document(write):
    parsed = read_tool_file(write("t.json", json.dumps(REPLY)))
    entry = parsed.entries[1]
    assert entry.raw[entry.schema_key] is parsed.source.document["result"]["tools"][1]["inputSchema"]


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
        (b'[{"name": "a\0"}]', "NUL"),
        ('{"message": "Bad credentials", "status": "401"}', "server's error .*Bad credentials"),
        ('{"detail": [{"msg": "Field required"}]}', "server's error .*Field required"),
        ('{"tols": [{"name": "a"}]}', "'tols' is unknown. Did you mean 'tools'"),
        ('[{"type": "function", "fucntion": {"name": "a"}}]', "no name.*'fucntion'"),
        ('[{"function": {"name": "a"}, "parameters": {"type": "object"}}]', "'parameters' is beside"),
        ('[{"name": "a", "descripton": "Dials."}]', "'descripton'.*Did you mean 'description'"),
        ('[{"name": "a", "arguments": {"x": "string"}}]', "'arguments', which is not understood"),
        ('[{"name": "a", "body": {"to": "Who."}}]', "'body', which is not understood"),
        ('[{"name": "a", "parameters": {"properties": {}}, "required": ["x"]}]', "'required' outside"),
        ('[{"name": "a", "parameters": {"properties": {}, "requried": ["x"]}}]', "Did you mean 'required'"),
        ('[{"name": "a", "parameters": {"type": "object", "title": {"type": "string"}}}]', "key 'title'"),
        ('[{"name": "a", "parameters": {"type": "object"}, "inputSchema": {"a": 1}}]', "has both"),
        ('[{"name": "a", "parameters": [{"name": "x"}]}]', "JSON Schema"),
        ("- name: a\n  name: b\n", "line 2 is not valid YAML"),
        ("- name: !!python/name:os.getcwd\n", "not valid YAML: the tag"),
        ("- &a [*a]\n", "lists no tools|nested too deeply"),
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
