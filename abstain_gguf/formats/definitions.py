"""One tool's definition. A key that may hold its schema or description is read or refused, never dropped."""

import json
from dataclasses import dataclass
from typing import Any

from abstain_gguf.core import InputError, Json, Tool
from abstain_gguf.formats.documents import parse_json
from abstain_gguf.formats.spelling import bare, meant

MAX_NAME = 256

_SCHEMA_NAMES = ("parameters", "inputSchema", "input_schema", "parametersJsonSchema", "args_schema")
SCHEMA_KEYS = tuple(map(bare, _SCHEMA_NAMES))
# What the APIs and frameworks put beside a schema, and has no bearing on the arguments.
_BESIDE = {
    "type", "title", "strict", "annotations", "icons", "meta", "metadata", "execution", "outputschema",
    "cachecontrol", "inputexamples", "allowedcallers", "response", "responsejsonschema", "returns", "format",
    "tags", "examples", "keywords", "aliases", "category", "securityschemes",
}  # fmt: skip
_DECLARING = {"properties", "patternProperties", "$ref", "allOf", "anyOf", "oneOf"}
_ABOUT = {"type", "title", "description", "required", "optional", "nullable", "strict", "default", "examples"}
_OF_SCHEMAS = {
    "additionalProperties", "unevaluatedProperties", "minProperties", "maxProperties", "propertyNames",
    "definitions", "default",
}  # fmt: skip
# BFCL writes Python's type names in its schemas. These are JSON Schema's.
_STANDARD = {
    "dict": "object",
    "float": "number",
    "double": "number",
    "tuple": "array",
    "list": "array",
    "str": "string",
    "int": "integer",
    "long": "integer",
    "bool": "boolean",
}
_NAMED_SCHEMAS = {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
# Under any other keyword, such as `default` or `enum`, a "type" key is data.
_SCHEMAS = {"items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not"}


@dataclass(frozen=True)
class ToolEntry:
    """A tool, and the part of the parsed document that it came from."""

    place: str
    tool: Tool
    schema: Json | None  # in the file's own dialect
    raw: Json  # the object that holds the name, description and schema
    path: tuple[str, ...]  # the keys that lead to `raw`, as `bare` spells them
    schema_key: str

    @property
    def is_strict(self) -> bool:
        return self.raw.get("strict") is True

    def rewrite(self, schema: Json) -> None:
        """Replace the schema within the document."""
        if "string" in self.path:
            raise InputError(
                f"{self.place} is JSON inside a string, which --fix does not rewrite. Unpack it."
            )
        holder, key = _slot(self.raw, self.schema_key)
        holder[key] = json.dumps(schema, ensure_ascii=False) if isinstance(holder[key], str) else schema


def read_definition(raw: Any, name: str | None, path: tuple[str, ...], place: str) -> ToolEntry:
    """`name` is given where the definition does not hold it."""
    if not isinstance(raw, dict):
        raise InputError(f"{place} must be an object with a name and a description.")
    keys = {bare(key): key for key in raw}
    name = raw.get(keys.get("name")) if name is None else name
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"{place} has no name. It has {', '.join(map(repr, list(raw)[:8])) or 'nothing'}.")
    name = name.strip()
    if len(name) > MAX_NAME or not name.isprintable():
        raise InputError(
            f"{place}: {name[:60]!r} cannot be a name. Use one line of up to {MAX_NAME} visible characters."
        )
    description = raw.get(keys.get("description")) or ""
    if not isinstance(description, str):
        raise InputError(f"{place}: the description of {name!r} must be text.")
    schema_key, *others = [key for key in raw if bare(key) in SCHEMA_KEYS and raw[key]] or [""]
    if any(raw[key] != raw[schema_key] for key in others):
        raise InputError(f"{place}: {name!r} has both {schema_key!r} and {others[0]!r}. Keep one.")
    _refuse_unread_keys(raw, f"{place}: {name!r}", has_schema=bool(schema_key), described=bool(description))
    schema = _schema(raw, schema_key, f"{place}: the {schema_key} of {name!r}") if schema_key else None
    return ToolEntry(
        place, Tool(name, description.strip(), standard_types(schema)), schema, raw, path, schema_key
    )


def _slot(raw: Json, key: str) -> tuple[Json, str]:
    is_bedrocks = isinstance(raw[key], dict) and raw[key].keys() == {"json"}
    return (raw[key], "json") if is_bedrocks else (raw, key)


def _refuse_unread_keys(raw: Json, place: str, *, has_schema: bool, described: bool) -> None:
    for key, value in raw.items():
        if not value or bare(key) in {"name", "description", *SCHEMA_KEYS, *_BESIDE} or str(key)[:2] == "x-":
            continue
        if key in ("required", "properties") and isinstance(value, (dict, list)):
            raise InputError(f"{place} has {key!r} outside its schema. Move it into 'parameters'.")
        is_text = isinstance(value, str)
        if not has_schema and (isinstance(value, (dict, list)) or (is_text and value.startswith("{"))):
            right = meant(key, _SCHEMA_NAMES) or "parameters"
        elif (
            not described
            and is_text
            and (" " in value or bare(key).startswith("desc") or meant(key, ["description"]))
        ):
            right = "description"
        else:
            continue
        raise InputError(
            f"{place} has the key {key[:40]!r}, which is not understood. "
            f"Did you mean {right!r}? If not, remove it."
        )


def _schema(raw: Json, schema_key: str, place: str) -> Json | None:
    holder, key = _slot(raw, schema_key)
    schema = holder[key]
    if isinstance(schema, str) and schema.lstrip().startswith("{"):
        schema = parse_json(schema, place)
    if not isinstance(schema, dict):
        raise InputError(f"{place} must be a JSON Schema object, with the arguments under 'properties'.")
    for key, value in schema.items():
        if key in _DECLARING or value is None or str(key).startswith(("$", "x-")):
            continue
        is_keyword = key in _OF_SCHEMAS or (key in _ABOUT and not isinstance(value, dict))
        if not is_keyword and (right := meant(key, {"properties", "required"} - schema.keys())):
            raise InputError(f"{place} has the key {key[:40]!r}. Did you mean {right!r}?")
        if not is_keyword and _DECLARING.isdisjoint(schema):
            raise InputError(
                f"{place} has the key {key[:40]!r}, which is not understood. "
                "If it is an argument, put it under 'properties'."
            )
    return schema or None


def standard_types(schema: Any) -> Any:
    """A copy of `schema` with standard type names. The type `any` becomes no type at all."""
    if isinstance(schema, list):
        return [standard_types(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    copy = dict(schema)
    for key, value in schema.items():
        if key in _SCHEMAS:
            copy[key] = standard_types(value)
        elif key in _NAMED_SCHEMAS and isinstance(value, dict):
            copy[key] = {name: standard_types(inner) for name, inner in value.items()}
        elif key == "type":
            names = [_standard(name) for name in (value if isinstance(value, list) else [value])]
            copy[key] = names if isinstance(value, list) else names[0]
            if "any" in names:
                del copy[key]
    return copy


def _standard(name: Any) -> Any:
    return _STANDARD.get(name.lower(), name.lower()) if isinstance(name, str) else name
