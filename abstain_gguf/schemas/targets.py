"""What the programs that are given a tool list keep of its schemas."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from abstain_gguf.schemas.nodes import CONSTRAINTS, Schema, listed, walk
lazy from abstain_gguf.formats.definitions import ToolEntry

type Spelling = Literal["anyOf", "types", "nullable"]


@dataclass(frozen=True)
class Target:
    name: str
    null: Spelling = "types"  # how null is allowed beside other keywords
    keeps: frozenset[str] | None = None  # of an argument's keywords, where it drops the rest
    # With `"strict": true`:
    refuses: frozenset[str] = frozenset()
    max_unions: int | None = None  # over all the tools of a request


TARGETS = {
    target.name: target
    for target in (
        Target("openai"),
        # `Tool.Function.Parameters.Property` in its Python client.
        Target("ollama", keeps=frozenset({"type", "items", "description", "enum"})),
        # "Structured outputs schema rules" in its docs.
        Target(
            "anthropic",
            null="anyOf",
            refuses=frozenset(
                {"minLength", "maxLength", "minimum", "maximum", "multipleOf", "maxItems", "oneOf", "not"}
            ),
            max_unions=16,
        ),
        # `types.Schema` in google-genai has one type, and `nullable`.
        Target("gemini", null="nullable"),
        # Its converter drops `enum`, `items` and `pattern` beside a list of types.
        Target("llama-cpp-python", null="anyOf"),
    )
}


def target_of(entry: ToolEntry, name: str | None) -> Target:
    """The named target, or the one that the tool's form implies."""
    key = entry.schema_key.lower()
    in_capitals = any(str(node.get("type")).isupper() for node, _ in walk(entry.schema))
    if name == "gemini" and "json" in key:  # `parametersJsonSchema` is plain JSON Schema
        return TARGETS["openai"]
    if name:
        return TARGETS[name]
    if in_capitals or ("functiondeclarations" in entry.path and key == "parameters"):
        return TARGETS["gemini"]
    return TARGETS["anthropic" if key == "input_schema" or "toolspec" in entry.path else "openai"]


def unions(schema: Any) -> int:
    return sum("anyOf" in node or isinstance(node.get("type"), list) for node, _ in walk(schema))


def refused(schema: Schema, target: Target) -> Iterator[tuple[str, str]]:
    """Each field and keyword for which the target's strict mode fails the whole request."""
    return ((field, key) for node, field in walk(schema) for key in node if key in target.refuses)


def loses_its_type(node: Any, target: Target) -> bool:
    """Whether all that says what `node` holds is dropped on the way to the model."""
    said = CONSTRAINTS.intersection(node) if isinstance(node, dict) else set()
    return bool(said) and target.keeps is not None and target.keeps.isdisjoint(said)


def without_union(node: Schema) -> Schema:
    """pydantic's "X or null" as plain X, or `node` itself if it is anything else."""
    match [member for member in listed(node.get("anyOf")) if member != {"type": "null"}]:
        case [{"type": _} as only] if CONSTRAINTS.intersection(node) == {"anyOf"}:
            return dict(only) | {key: value for key, value in node.items() if key != "anyOf"}
    return node
