"""Tool lists as they come: OpenAI, Anthropic, MCP, BFCL, a request body, or a map of names."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from abstain_gguf.core import InputError, Tool
from abstain_gguf.formats.documents import json_values, parse_json, read_text
from abstain_gguf.formats.tables import folded
from abstain_gguf.formats.typenames import standard_types

MAX_BYTES = 32 * 2**20
MAX_TOOLS = 2_000
MAX_NAME = 256

_HOLDERS = ("tools", "functions", "function", "result", "body", "request", "data")
_SCHEMA_KEYS = ("parameters", "inputschema", "input_schema")
_ERROR_KEYS = {"error", "jsonrpc", "id", "type", "message", "code", "status", "request_id"}
_EVENT_DATA = re.compile(r"^data:(.*)$", re.MULTILINE)


@dataclass(frozen=True)
class ToolEntry:
    """A tool, and the parts of the parsed document that it came from, which can be edited in place."""

    place: str
    tool: Tool
    raw: dict[str, Any]  # the object that holds the name, description and schema
    schema_key: str | None  # where `raw` keeps its schema


@dataclass(frozen=True)
class ToolFile:
    """A parsed file. JSON Lines become one list."""

    document: Any
    entries: tuple[ToolEntry, ...]


def read_tools(paths: Sequence[Path], abstain_word: str | None = None) -> tuple[Tool, ...]:
    """The tools of all the files, in order."""
    return checked_tools([entry for path in paths for entry in read_tool_file(path).entries], abstain_word)


def read_tool_file(path: Path) -> ToolFile:
    """One file's document and tools."""
    text = read_text(path, MAX_BYTES)
    if text.lstrip().startswith(("event:", "data:")):  # an MCP reply over HTTP
        text = "\n".join(_EVENT_DATA.findall(text))
    if text.strip() and not text.lstrip().startswith(("[", "{")):
        start = text.strip().partition("\n")[0][:80]
        raise InputError(
            f"{path} is not a JSON tool list: it starts with {start!r}. "
            "If it was captured from a server, the capture failed; capture it again."
        )
    values = [value for _, value in json_values(text, path)]
    document = values[0] if len(values) == 1 else values
    entries = tool_entries(document, str(path))
    if not entries:
        raise InputError(f"{path} lists no tools.")
    checked_tools(entries)
    return ToolFile(document, entries)


def parse_tools(value: Any, place: str, abstain_word: str | None = None) -> tuple[Tool, ...]:
    """The tools in a parsed value of any of the formats, checked. There may be none."""
    return checked_tools(tool_entries(value, place), abstain_word)


def tool_entries(value: Any, place: str) -> tuple[ToolEntry, ...]:
    """The entries in a parsed value of any of the formats."""
    entries: list[ToolEntry] = []
    for raw in _raw_tools(value, place):
        entries.append(_entry(raw, f"{place}, tool {len(entries) + 1}"))
        if len(entries) > MAX_TOOLS:
            raise _too_many(entries[-1])
    return tuple(entries)


def checked_tools(entries: Iterable[ToolEntry], abstain_word: str | None = None) -> tuple[Tool, ...]:
    """The tools, once it is sure that every answer would name just one thing."""
    seen: dict[str, ToolEntry] = {}
    for entry in entries:
        name = entry.tool.name
        if name in seen:
            raise InputError(
                f"{entry.place}: the name {name!r} is already taken by {seen[name].place}. Rename one."
            )
        if abstain_word:
            check_name(name, abstain_word, entry.place)
        seen[name] = entry
        if len(seen) > MAX_TOOLS:
            raise _too_many(entry)
    return tuple(entry.tool for entry in seen.values())


def check_name(name: str, abstain_word: str, place: str) -> None:
    """Refuse a tool whose name would read as abstaining."""
    if folded(name) == folded(abstain_word):
        raise InputError(
            f"{place}: the tool {name!r} is named like the abstain word {abstain_word!r}. "
            "Rename it, or choose another word with --abstain-word."
        )


def is_plain_word(name: str) -> bool:
    """Whether a name could turn up in a sentence by chance, as `search` or `Now` can."""
    return name.isalpha() and name[1:] == name[1:].lower()


def _raw_tools(value: Any, place: str) -> Iterator[Any]:
    if isinstance(value, list):
        for each in value:
            if isinstance(each, str):  # When2Call's tools are JSON inside strings
                each = parse_json(each, place) if each.lstrip().startswith("{") else {"name": each}
            if isinstance(each, dict):
                yield from _raw_object(each, place, listed=True)
            elif each is not None:
                yield each
    elif isinstance(value, dict):
        yield from _raw_object(value, place, listed=False)
    else:
        raise InputError(f"{place}: the tools must be a JSON list or object.")


def _raw_object(value: dict[str, Any], place: str, *, listed: bool) -> Iterator[Any]:
    keys = {folded(key): inner for key, inner in value.items()}
    kind = keys.get("type")
    if keys.get("error") and keys.keys() <= _ERROR_KEYS:
        raise InputError(
            f"{place} holds an error and no tools: {str(keys['error'])[:200]}. Capture it again."
        )
    if keys.get("nextcursor"):
        print(f"{place} is one page of a longer list. Give every page as a file.", file=sys.stderr)
    holders = [keys[key] for key in (*_HOLDERS, "custom") if isinstance(keys.get(key), (dict, list))]
    if not listed and _is_map_of_names(value, keys):
        for name, about in value.items():
            yield _Named(name, about)
    elif holders:
        yield from _raw_tools(holders[0], place)
    elif "name" not in keys and isinstance(kind, str) and kind not in ("function", "custom"):
        print(f"{place}: leaving out the hosted tool {kind!r}, which has no name.", file=sys.stderr)
    elif listed or "name" in keys:
        yield value
    elif value:
        raise InputError(f"{place} holds no tools. Give a list of them, or an object with a 'tools' key.")


def _is_map_of_names(value: dict[str, Any], keys: dict[str, Any]) -> bool:
    if isinstance(keys.get("name"), str) and keys.keys() & {"description", *_SCHEMA_KEYS}:
        return False  # a single tool
    if isinstance(keys.get("function"), dict) or "jsonrpc" in keys or keys.keys() >= {"model", "input"}:
        return False
    return all(
        about is None
        or isinstance(about, str)
        or (isinstance(about, dict) and {folded(key) for key in about} & {"description", *_SCHEMA_KEYS})
        for about in value.values()
    )


@dataclass(frozen=True)
class _Named:
    name: str
    about: dict[str, Any] | str | None


def _entry(raw: Any, place: str) -> ToolEntry:
    name = None
    if isinstance(raw, _Named):
        name, raw = raw.name, raw.about if isinstance(raw.about, dict) else {"description": raw.about}
    if not isinstance(raw, dict):
        raise InputError(f"{place} must be an object with a name and a description.")
    keys = {folded(key): key for key in raw}
    name = raw.get(keys.get("name", "")) if name is None else name
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"{place} has no name.")
    name = name.strip()
    if len(name) > MAX_NAME or not name.isprintable():
        raise InputError(
            f"{place}: {name[:60]!r} cannot be a name. Use one line of up to {MAX_NAME} visible characters."
        )
    description = raw.get(keys.get("description", "")) or ""
    if not isinstance(description, str):
        raise InputError(f"{place}: the description of {name!r} must be text.")
    schema_key = next((keys[key] for key in _SCHEMA_KEYS if key in keys and raw[keys[key]]), None)
    schema = raw[schema_key] if schema_key else None
    if not isinstance(schema, dict | None):
        raise InputError(f"{place}: the {schema_key} of {name!r} must be a JSON Schema object.")
    return ToolEntry(place, Tool(name, description.strip(), standard_types(schema)), raw, schema_key)


def _too_many(entry: ToolEntry) -> InputError:
    return InputError(f"{entry.place} is past the limit of {MAX_TOOLS:,} tools. Split or trim the list.")
