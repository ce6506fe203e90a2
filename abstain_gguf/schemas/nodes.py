"""Finding one's way around a JSON Schema."""

from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote

type Schema = dict[str, Any]

COMBINERS = ("allOf", "anyOf", "oneOf")
# The keywords that constrain a value of each type, and say nothing about other types.
TYPE_KEYWORDS = {
    "object": (
        "properties", "required", "additionalProperties", "patternProperties", "propertyNames",
        "minProperties", "maxProperties", "dependencies", "dependentRequired", "dependentSchemas",
        "unevaluatedProperties",
    ),
    "array": (
        "items", "prefixItems", "additionalItems", "minItems", "maxItems", "uniqueItems", "contains",
        "minContains", "maxContains", "unevaluatedItems",
    ),
    "number": ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    "string": ("pattern", "format", "minLength", "maxLength"),
}  # fmt: skip
CONDITIONALS = ("not", "if", "then", "else", "$dynamicRef", "$recursiveRef")
# Any other keyword is an annotation.
CONSTRAINTS = frozenset(
    {"type", "enum", "const", "$ref", *COMBINERS, *CONDITIONALS}.union(*TYPE_KEYWORDS.values())
)

BY_NAME = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
NESTED = (
    *COMBINERS, "not", "if", "then", "else", "items", "prefixItems", "additionalItems", "contains",
    "additionalProperties", "propertyNames", "unevaluatedItems", "unevaluatedProperties",
)  # fmt: skip


class SchemaError(Exception):
    """A schema that cannot be used. The caller adds the name of its tool."""


def walk(node: Any, field: str = "") -> Iterator[tuple[Schema, str]]:
    """Every schema in `node`, outermost first, with the dotted name of its field."""
    if isinstance(node, list):
        for member in node:
            yield from walk(member, field)
    elif isinstance(node, dict):
        yield node, field
        for keyword in BY_NAME:
            if isinstance(named := node.get(keyword), dict):
                for name, child in named.items():
                    yield from walk(child, within(field, name))
        for keyword in NESTED:
            yield from walk(node.get(keyword), field)


def within(field: str, name: str) -> str:
    """The dotted name of a field's member."""
    return f"{field}.{name}" if field else name


def trail(ref: Any, root: Mapping[str, Any]) -> list[Any]:
    """Everything that a local `$ref` passes through, from the root to its target."""
    if not isinstance(ref, str) or not (ref == "#" or ref.startswith("#/")):
        raise SchemaError(f"$ref {ref!r} is not a pointer into this schema, and no other kind is followed")
    nodes: list[Any] = [root]
    for step in unquote(ref).split("/")[1:]:
        name = step.replace("~1", "/").replace("~0", "~")
        try:
            nodes.append(nodes[-1][int(name) if isinstance(nodes[-1], list) else name])
        except LookupError, TypeError, ValueError:
            raise SchemaError(f"$ref {ref!r} points at nothing") from None
    return nodes


def target(ref: Any, root: Mapping[str, Any]) -> Any:
    """The schema that a local `$ref` names."""
    return trail(ref, root)[-1]


def parts(node: Any, root: Mapping[str, Any]) -> list[Schema]:
    """`node`, and the schemas that describe the same value through `$ref` and the combiners."""
    found: dict[int, Schema] = {}

    def visit(part: Any, above: frozenset[int]) -> None:
        if id(part) in above:
            raise SchemaError("a $ref is defined by itself")
        if not isinstance(part, dict) or id(part) in found:
            return
        found[id(part)] = part
        members = [target(part["$ref"], root)] if "$ref" in part else []
        members += [member for keyword in COMBINERS for member in listed(part.get(keyword))]
        for member in members:
            visit(member, above | {id(part)})

    visit(node, frozenset())
    return list(found.values())


def listed(value: Any) -> list[Any]:
    """A keyword's list, or nothing where it is missing or malformed."""
    return value if isinstance(value, list) else []


def types(node: Mapping[str, Any]) -> list[Any]:
    """The types that `node` names or, failing that, implies by its keywords. Empty means any."""
    if "type" in node:
        return node["type"] if isinstance(node["type"], list) else [node["type"]]
    # Draft 3's `"required": true` is about the parent.
    present = {key for key, value in node.items() if key != "required" or isinstance(value, list)}
    return [name for name, keywords in TYPE_KEYWORDS.items() if not present.isdisjoint(keywords)]


def description(node: Mapping[str, Any]) -> str:
    return text if isinstance(text := node.get("description"), str) else ""
