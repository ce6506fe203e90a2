"""Finding the parts of a tool list that force a model to invent values, and writing the list without them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from abstain_gguf.core import InputError
from abstain_gguf.formats.toolfiles import ToolEntry, ToolFile
from abstain_gguf.schemas.harden import (
    admits_null,
    explains_null,
    fillable,
    harden,
    language,
    reasoning_field,
    undeclared,
)
from abstain_gguf.schemas.nodes import Schema, SchemaError

RULES = {
    "no-way-out": "is required and cannot be null, so a missing value must be invented",
    "null-unexplained": "may be null, but its description does not say when",
    "reasoning-optional": "is optional, so the model can skip it",
    "reasoning-not-first": "comes after other arguments, too late to inform them",
    "reasoning-missing": "has no reasoning field",
}


@dataclass(frozen=True)
class Finding:
    """One fault of one tool. `argument` is empty where it concerns the whole schema."""

    tool: str
    argument: str
    rule: str
    message: str

    def __str__(self) -> str:
        return f"{'.'.join(filter(None, (self.tool, self.argument)))} {self.message} [{self.rule}]"


def findings(tools: ToolFile, *, reasoning_first: bool = False) -> list[Finding]:
    """The faults of every tool, in order. `reasoning_first` makes it one to have no reasoning field."""
    found = []
    for entry, schema in _schemas(tools):
        name = entry.tool.name
        try:
            faults = dict.fromkeys(_faults(schema, reasoning_first))
            found += [Finding(name, argument, rule, RULES[rule]) for argument, rule in faults]
            found += [
                Finding(name, argument, "unchecked", "is required, but is not among the properties")
                for argument in undeclared(schema)
            ]
        except SchemaError as error:
            found.append(Finding(name, "", "unchecked", f"cannot be checked: {error}"))
    return found


def fix(tools: ToolFile, *, reasoning_first: bool = False) -> None:
    """Harden, within the parsed document, each tool that has a fault and can be checked."""
    found = findings(tools, reasoning_first=reasoning_first)
    faulty = {finding.tool for finding in found if finding.rule in RULES}
    held = {id(node) for node in _objects(tools.document)}
    for entry, schema in _schemas(tools):
        if entry.tool.name not in faulty:
            continue
        if id(entry.raw) not in held:
            raise InputError(
                f"{entry.place} is JSON inside a string, which --fix does not rewrite. Unpack it."
            )
        hardened = harden(
            schema,
            language(entry.tool.description, schema),
            reasoning_first=reasoning_first or reasoning_field(schema) is not None,
        )
        schema.clear()
        schema.update(hardened)


def laid_out_like(original: str, document: Any) -> str:
    """`document` as text, with the indentation, escapes and framing of the text that it was read from."""
    escaped = original.isascii() and re.search(r"\\u(?!00[0-7])[0-9a-fA-F]{4}", original) is not None
    lines = original.strip().split("\n")
    separators = (",", ":") if re.match(r'[^"]*"[^"]*":\S', original) else None

    def one_line(value: Any) -> str:
        return json.dumps(value, ensure_ascii=escaped, separators=separators)

    if events := re.findall(r"^data: ?\S.*$", original, re.MULTILINE):  # an MCP reply over HTTP
        values = iter(document if len(events) > 1 else [document])
        return re.sub(r"(?m)^(data: ?)\S.*$", lambda line: line[1] + one_line(next(values)), original)
    if original and len(lines) == 1:
        return one_line(document) + "\n"
    if _is_json(lines[0]):  # JSON Lines
        return "".join(one_line(value) + "\n" for value in document)
    indent = re.search(r"\n([ \t]+)\S", original)
    return json.dumps(document, ensure_ascii=escaped, indent=indent[1] if indent else 2) + "\n"


def _schemas(tools: ToolFile) -> list[tuple[ToolEntry, Schema]]:
    """Each schema as the file has it, in its own dialect."""
    return [(entry, entry.raw[entry.schema_key]) for entry in tools.entries if entry.schema_key]


def _faults(schema: Schema, reasoning_first: bool) -> Iterator[tuple[str, str]]:
    for argument in fillable(schema):
        if not admits_null(argument.schema, schema):
            yield argument.name, "no-way-out"
        elif not explains_null(argument.schema, schema):
            yield argument.name, "null-unexplained"
    if reasoning := reasoning_field(schema):
        if not reasoning.required:
            yield reasoning.name, "reasoning-optional"
        if next(iter(reasoning.properties)) != reasoning.name:
            yield reasoning.name, "reasoning-not-first"
    elif reasoning_first:
        yield "", "reasoning-missing"


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for member in value if isinstance(value, list) else ():
        yield from _objects(member)


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True
