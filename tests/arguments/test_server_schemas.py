"""Schemas as MCP servers write them give grammars that llama.cpp loads."""

from pathlib import Path

from abstain_gguf.engine.llama.schema import compile_schema
from abstain_gguf.formats.toolfiles import read_tools


def test_none_is_refused(judge):
    calls = [
        '{"id": 3}',
        '{"id": "a", "order": "asc", "per_page": 100}',
        '{"edits": [{"append": "x"}]}',
        "{}",
    ]
    for tool, call in zip(
        read_tools([Path(__file__).parents[1] / "cases/mcp-tools.json"]), calls, strict=True
    ):
        grammar = compile_schema(tool.parameters).gbnf
        assert judge.accepts(grammar, call)
        assert not judge.accepts(grammar, "null")
