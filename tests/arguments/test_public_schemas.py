"""Every schema of the public suites and tool lists gives a grammar that llama.cpp loads."""

from abstain_gguf.schemas.grammar import compile_schema
from abstain_gguf.suites.documents import read_json_values
from abstain_gguf.suites.toolfiles import read_tools, tool_entries


def test_none_is_refused(judge, public_data):
    lists = [path for path in public_data.glob("tool-lists/*.json") if "sqlite" not in path.name]
    tools = [tool for path in lists for tool in read_tools([path])]
    for path in [*public_data.glob("bfcl/*.json"), *public_data.glob("*/*.jsonl")]:
        for place, row in read_json_values(path):
            for key in row.keys() & {"function", "tools", "orig_tools", "input_tools"}:
                tools += [entry.tool for entry in tool_entries(row[key] or [], place)]
    schemas = {str(tool.parameters): tool.parameters for tool in tools if tool.parameters}
    assert len(schemas) == 1452
    for schema in schemas.values():
        assert not judge.accepts(compile_schema(schema).gbnf, "null")
