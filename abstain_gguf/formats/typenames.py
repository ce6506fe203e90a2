"""BFCL writes Python's type names in its schemas. These are JSON Schema's."""

from typing import Any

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
