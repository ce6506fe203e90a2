"""A user's own requests for the arguments study, each with the arguments that it should give."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from abstain_gguf.core import ABSTAIN_WORD, InputError, Json, Tool
from abstain_gguf.datasets.labels import named_tools, read_lines
from abstain_gguf.datasets.source import Source, argument_item
from abstain_gguf.formats.documents import parse_json
from abstain_gguf.formats.tables import TableRow
from abstain_gguf.formats.toolfiles import parse_tools, read_tools

ANY_OF = "$anyOf"  # {"$anyOf": [...]} stands for any one of several right values
UNSCORED = "*"

COLUMNS = {
    "request": ("request", "query", "question", "prompt"),
    "tool": ("tool", "gold"),
    "arguments": ("arguments", "expected", "args"),
    "lang": ("lang", "language"),
    **{key: (key,) for key in ("pair", "cluster")},
}


def read_argument_rows(path: Path, tool_files: Sequence[Path]) -> Source:
    """The items of a file. A row holds its tool, or names it."""
    tools = read_tools(tool_files)
    lines, guessed = read_lines(path, COLUMNS, ("request", "tool", "arguments"), "i", tools)
    clusters: dict[str, str] = {}
    items = []
    for row, item_id, lang, said in lines:
        tool, pair = _tool(row, tools), row.text("pair") or item_id
        # These tools are the very ones that the user will ship, so it is the requests that are a sample.
        cluster = clusters.setdefault(pair, row.text("cluster") or pair)
        if not (expected := labelled_arguments(row.values.get("arguments"), tool, row.place)):
            raise InputError(f"{row.place} has no argument to score. Give one, or remove the row.")
        item = argument_item(item_id, pair, cluster, lang, said, tool, expected)
        items.append(replace(item, columns=row.others))
    return Source(path.stem, tuple(items), lang_guessed=guessed)


def _tool(row: TableRow, tools: Sequence[Tool]) -> Tool:
    entry = row.values.get("tool")
    if isinstance(entry, dict) or (isinstance(entry, str) and entry.lstrip().startswith("{")):
        found = parse_tools([entry], row.place)
    elif tools:
        names = named_tools(entry, tools, ABSTAIN_WORD, row.place)
        found = tuple(tool for tool in tools if tool.name in names)
    else:
        raise InputError(
            f"{row.place}: the tool must be a whole definition, with its schema. "
            "To name tools instead, use --tools with --requests."
        )
    if len(found) != 1:
        raise InputError(f"{row.place} must have exactly one tool, whose arguments are to be filled.")
    return found[0]


def labelled_arguments(given: Any, tool: Tool, place: str) -> Json:
    """The arguments that a label scores. It may name only those that the tool declares."""
    if isinstance(given, str):
        given = parse_json(given, f"{place}: the arguments")
    if not isinstance(given, dict):
        raise InputError(f'{place}: the arguments must be a JSON object, as in {{"phone": null}}.')
    schema = tool.parameters or {}
    declared = _declared(schema)
    for name, value in given.items():
        if name not in declared:
            known = ", ".join(declared) or "no arguments"
            raise InputError(f"{place}: {tool.name} has no argument {name!r}. It has {known}.")
        options = value.get(ANY_OF, [value]) if isinstance(value, dict) else [value]
        if value == "" or not isinstance(options, list) or not options:
            raise InputError(f"{place}: {name!r} is empty. Give its value, or null if the request omits it.")
    required = schema.get("required")
    for name in required if isinstance(required, list) else ():
        if isinstance(name, str) and name not in given:
            raise InputError(
                f"{place} says nothing about the required argument {name!r}. Give its value, null if the "
                f'request omits it, or "{UNSCORED}" to leave it unscored.'
            )
    return {name: value for name, value in given.items() if value != UNSCORED}


def _declared(schema: Any) -> list[str]:
    """The names that a schema may give its arguments, here or in the parts that it is made of."""
    if not isinstance(schema, dict):
        return []
    members = [schema.get(key) for key in ("allOf", "anyOf", "oneOf")]
    parts = [part for member in members if isinstance(member, list) for part in member]
    if "$ref" in schema or parts:
        definitions = [schema.get(key) for key in ("$defs", "definitions")]
        parts += [part for named in definitions if isinstance(named, dict) for part in named.values()]
    own = list(properties) if isinstance(properties := schema.get("properties"), dict) else []
    return own + [name for part in parts for name in _declared(part)]
