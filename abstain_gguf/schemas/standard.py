"""Tools' schemas come in several dialects. This rewrites them in one, and validates against it."""

import copy
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker
from jsonschema.exceptions import best_match
from referencing import Registry

from abstain_gguf.schemas.nodes import CONSTRAINTS, Schema, SchemaError, listed, parts, target, types, walk

# Named, because the default set depends on which optional packages happen to be installed.
_FORMATS = FormatChecker(["date", "email", "ipv4", "ipv6", "uuid"])
_METASCHEMA = Draft202012Validator(Draft202012Validator.META_SCHEMA, format_checker=FormatChecker(["regex"]))


@dataclass(frozen=True)
class Caveat:
    """A keyword that does not hold as it was written."""

    field: str
    keyword: str
    remark: str = "is not enforced by the grammar; outputs are checked for it afterwards"

    def __str__(self) -> str:
        return f"{self.field or 'the arguments'}: {self.keyword} {self.remark}"


def standardise(parameters: Mapping[str, Any]) -> tuple[Schema, list[Caveat]]:
    """A copy of a tool's schema in JSON Schema 2020-12, and what had to be reinterpreted."""
    root = {"type": "object", **copy.deepcopy(dict(parameters))}
    caveats = []
    for node, field in list(walk(root)):
        parts(node, root)  # refuses remote, dangling and circular references
        _modernise(node)
        caveats += [Caveat(field, *found) for found in _reconcile(node)]
    for node, _ in list(walk(root)):
        if node.pop("nullable", None) is True:
            rest = {key: node.pop(key) for key in list(node) if key in CONSTRAINTS}
            node["anyOf"] = [rest, {"type": "null"}]
    referenced = [target(node["$ref"], root) for node, _ in walk(root) if "$ref" in node]
    for schema in (root, *referenced):
        if error := best_match(_METASCHEMA.iter_errors(schema)):
            raise SchemaError(f"it is not valid JSON Schema at {error.json_path}: {error.message}")
    return root, caveats


def validator(standard: Schema) -> Draft202012Validator:
    """A validator for a standardised schema. Its empty registry keeps it off the network."""
    return Draft202012Validator(standard, registry=Registry(), format_checker=_FORMATS)


def _modernise(node: Schema) -> None:
    """Respell the keywords of earlier drafts."""
    node.pop("$schema", None)
    node.pop("$id", None)
    if isinstance(node.get("items"), list):
        node["prefixItems"] = node.pop("items")
        if "additionalItems" in node:
            node["items"] = node["additionalItems"]
    node.pop("additionalItems", None)
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(node.get(exclusive), bool) and node.pop(exclusive) and bound in node:
            node[exclusive] = node.pop(bound)
    if isinstance(node.get("dependencies"), dict):
        for name, needs in node.pop("dependencies").items():
            keyword = "dependentRequired" if isinstance(needs, list) else "dependentSchemas"
            node.setdefault(keyword, {})[name] = needs


def _reconcile(node: Schema) -> Iterator[tuple[str, str]]:
    """Mend an enum of strings on a type that is not a string, which nothing could satisfy."""
    values = listed(node.get("enum"))
    if not values or not all(isinstance(value, str) for value in values):
        return
    kinds = [kind for kind in types(node) if kind != "null"]
    if kinds == ["array"] and isinstance(node.get("items", {}), dict):
        node["items"] = {**node.get("items", {}), "enum": node.pop("enum")}
        yield "enum", "lists strings for an array, so it was applied to the items"
    elif kinds in (["integer"], ["number"], ["boolean"]):
        is_type = Draft202012Validator.TYPE_CHECKER.is_type
        if typed := [value for value in map(_unquoted, values) if is_type(value, kinds[0])]:
            node["enum"] = typed
            yield "enum", f"lists strings for the type {kinds[0]}, so it was read as {json.dumps(typed)}"
        else:
            node["type"] = "string"
            yield "type", "contradicts the enum, so it was read as string"


def _unquoted(text: str) -> Any:
    try:
        return json.loads(text.lower())
    except ValueError:
        return text
