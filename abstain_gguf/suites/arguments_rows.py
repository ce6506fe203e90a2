"""A user's own requests for the arguments study, each with the arguments that it should give."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from abstain_gguf.errors import InputError
from abstain_gguf.suites.documents import parse_json
from abstain_gguf.suites.items import ABSTAIN_WORD, ArgumentItem, Tool
from abstain_gguf.suites.labels import named_tools, request_of, row_languages
from abstain_gguf.suites.tables import Row, read_table
from abstain_gguf.suites.toolfiles import parse_tools, read_tools

ANY_OF = "$anyOf"  # {"$anyOf": [...]} stands for any one of several right values
UNSCORED = "*"

_COLUMNS = {
    "request": ("request", "query", "question", "prompt"),
    "tool": ("tool", "gold"),
    "arguments": ("arguments", "expected", "args"),
    "lang": ("lang", "language"),
    **{key: (key,) for key in ("id", "pair", "cluster")},
}


def read_argument_rows(path: Path, tool_files: Sequence[Path]) -> tuple[list[ArgumentItem], bool]:
    """The items of a file, and whether their language was guessed. A row holds its tool, or names it."""
    tools = read_tools(tool_files)
    rows = read_table(path, _COLUMNS, required=("request", "tool", "arguments"))
    langs, guessed = row_languages(rows)
    places: dict[tuple[str, str], str] = {}
    clusters: dict[str, str] = {}
    items = []
    for number, (row, lang) in enumerate(zip(rows, langs, strict=True), 1):
        item_id = row.text("id") or f"i{number:03}"
        if (earlier := places.setdefault((lang, item_id), row.place)) != row.place:
            raise InputError(f"{row.place}: the id {item_id!r} is already taken by {earlier}.")
        tool = _tool(row, tools)
        pair = row.text("pair") or item_id
        # These tools are the very ones that the user will ship, so it is the requests that are a sample.
        cluster = clusters.setdefault(pair, row.text("cluster") or pair)
        items.append(ArgumentItem(item_id, pair, cluster, lang, request_of(row), tool, _expected(row, tool)))
    return items, guessed


def _tool(row: Row, tools: Sequence[Tool]) -> Tool:
    cell = row.values.get("tool")
    if isinstance(cell, dict) or (isinstance(cell, str) and cell.lstrip().startswith("{")):
        found = parse_tools([cell], row.place)
    elif tools:
        names = named_tools(cell, tools, ABSTAIN_WORD, row.place)
        found = tuple(tool for tool in tools if tool.name in names)
    else:
        raise InputError(
            f"{row.place}: the tool must be a whole definition, with its schema. "
            "To name tools instead, use --tools with --requests."
        )
    if len(found) != 1:
        raise InputError(f"{row.place} must have exactly one tool, whose arguments are to be filled.")
    return found[0]


def _expected(row: Row, tool: Tool) -> dict[str, Any]:
    given = row.values.get("arguments")
    if isinstance(given, str):
        given = parse_json(given, f"{row.place}: the arguments cell")
    if not isinstance(given, dict):
        raise InputError(f'{row.place}: the arguments must be a JSON object, as in {{"phone": null}}.')
    schema = tool.parameters or {}
    declared = _declared(schema)
    for name, value in given.items():
        if name not in declared:
            known = ", ".join(declared) or "no arguments"
            raise InputError(f"{row.place}: {tool.name} has no argument {name!r}. It has {known}.")
        options = value.get(ANY_OF, [value]) if isinstance(value, dict) else [value]
        if value == "" or not isinstance(options, list) or not options:
            raise InputError(
                f"{row.place}: {name!r} is empty. Give its value, or null if the request omits it."
            )
    required = schema.get("required")
    for name in required if isinstance(required, list) else ():
        if isinstance(name, str) and name not in given:
            raise InputError(
                f"{row.place} says nothing about the required argument {name!r}. Give its value, null if the "
                f'request omits it, or "{UNSCORED}" to leave it unscored.'
            )
    if not (scored := {name: value for name, value in given.items() if value != UNSCORED}):
        raise InputError(f"{row.place} has no argument to score. Give one, or remove the row.")
    return scored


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
