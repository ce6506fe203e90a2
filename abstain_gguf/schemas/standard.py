"""Tools' schemas come in several dialects. This rewrites them in one, and validates against it."""

import copy
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry

from abstain_gguf.formats.spelling import meant
from abstain_gguf.schemas.ecma import is_found, is_pattern
from abstain_gguf.schemas.nodes import (
    BY_NAME,
    COMBINERS,
    CONSTRAINTS,
    NESTED,
    Schema,
    SchemaError,
    listed,
    parts,
    target,
    types,
    walk,
)

# Named, because the default set depends on which optional packages happen to be installed.
CHECKED_FORMATS = ("date", "time", "date-time", "email", "ipv4", "ipv6", "uri", "uri-reference", "uuid")
MISTYPED = "is no keyword, so it is ignored."

_FORMATS = FormatChecker(CHECKED_FORMATS)
_PATTERNS = FormatChecker([])
_PATTERNS.checks("regex")(lambda value: not isinstance(value, str) or is_pattern(value))
_METASCHEMA = Draft202012Validator(Draft202012Validator.META_SCHEMA, format_checker=_PATTERNS)
_KEYWORDS = sorted(CONSTRAINTS - {"$ref"} | {"description"})
_NEAR_KEYWORDS = {"propertyOrdering", "descriptions", "ref"}  # other dialects' own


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
    for node, _ in walk(root):  # which goes on into the members as they are once mended
        _mend(node)
    for node, field in list(walk(root)):
        parts(node, root)  # refuses remote, dangling and circular references
        _modernise(node)
        caveats += [Caveat(field, *found) for found in (*_reconcile(node), *_mistyped(node))]
    for node, _ in list(walk(root)):
        if node.pop("nullable", None) is True:
            rest = {key: node.pop(key) for key in list(node) if key in CONSTRAINTS}
            node["anyOf"] = [rest, {"type": "null"}]
    referenced = [target(node["$ref"], root) for node, _ in walk(root) if "$ref" in node]
    for schema in (root, *referenced):
        if error := best_match(_METASCHEMA.iter_errors(schema)):
            problem = error.message.replace("is not a 'regex'", "is not a pattern in JavaScript's syntax")
            raise SchemaError(f"it is not valid JSON Schema at {error.json_path}: {problem[:300]}")
    _refuse_uncheckable_keys(root)
    return root, caveats


def validator(standard: Schema) -> Draft202012Validator:
    """A validator for a standardised schema. Its empty registry keeps it off the network."""
    check: Draft202012Validator = _Validator(standard, registry=Registry(), format_checker=_FORMATS)
    return check


def _pattern(check: Any, pattern: str, value: Any, _: Schema) -> Iterator[ValidationError]:
    if isinstance(value, str) and not is_found(pattern, value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _pattern_properties(check: Any, patterns: Schema, value: Any, _: Schema) -> Iterator[ValidationError]:
    for key in value if isinstance(value, dict) else ():
        for pattern, schema in patterns.items():
            if is_found(pattern, key):
                yield from check.descend(value[key], schema, path=key, schema_path=pattern)


def _other_properties(check: Any, others: Any, value: Any, node: Schema) -> Iterator[ValidationError]:
    if isinstance(value, dict):
        patterns = node.get("patternProperties", ())
        matched = [key for key in value if any(is_found(pattern, key) for pattern in patterns)]
        named = {"properties": dict.fromkeys([*node.get("properties", ()), *matched])}
        yield from Draft202012Validator.VALIDATORS["additionalProperties"](check, others, value, named)


# jsonschema's own versions of these use Python's `re`.
_Validator = validators.extend(  # type: ignore[no-untyped-call]
    Draft202012Validator,
    {
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "additionalProperties": _other_properties,
    },
)


def _refuse_uncheckable_keys(root: Schema) -> None:
    """So does its `unevaluatedProperties`, which cannot be replaced alone."""
    if any("unevaluatedProperties" in node for node, _ in walk(root)):
        for pattern in (each for node, _ in walk(root) for each in node.get("patternProperties", ())):
            try:
                re.compile(pattern)
            except re.error:
                raise SchemaError(f"unevaluatedProperties cannot be checked beside {pattern!r}") from None


def _mend(node: Schema) -> None:
    """Undo what serialisers do: PHP's `[]` for `{}`, Go's null for nothing, and protobuf's quoted counts."""
    for key, value in list(node.items()):
        if value is None and key not in ("const", "default"):
            del node[key]
        elif value == [] and key in (*BY_NAME, *NESTED) and key not in (*COMBINERS, "prefixItems"):
            node[key] = {}
        elif key in BY_NAME and isinstance(value, dict):
            node[key] = {name: {} if member == [] else member for name, member in value.items()}
        elif re.fullmatch("(min|max)(Length|Items|Properties)", key) and re.fullmatch(
            "[0-9]{1,18}", str(value)
        ):
            node[key] = int(value)
    members = node.get("properties")
    for name, member in members.items() if isinstance(members, dict) else ():
        # Draft 3 marks the member itself.
        if isinstance(member, dict) and isinstance(member.get("required"), bool) and member.pop("required"):
            node["required"] = [*(key for key in listed(node.get("required")) if key != name), name]


def _mistyped(node: Schema) -> Iterator[tuple[str, str]]:
    for key in sorted(node.keys() - {*_KEYWORDS, *_NEAR_KEYWORDS}):
        if not key.startswith(("$", "x-")) and (right := meant(key, _KEYWORDS)) and right not in node:
            yield key, f"{MISTYPED} Did you mean {right}?"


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
