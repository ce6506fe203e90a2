"""Reducing a schema to the part that a grammar can enforce, and naming the rest.

Each node of the result holds one construct, because the converter acts on the first keyword that it
recognises and drops the others.
"""

from typing import Any

from abstain_gguf.schemas.gbnf import LARGEST, whole_bounds
from abstain_gguf.schemas.nodes import (
    CONDITIONALS,
    CONSTRAINTS,
    TYPE_KEYWORDS,
    Schema,
    SchemaError,
    target,
    types,
    within,
)
from abstain_gguf.schemas.patterns import MAX_REPEAT, UnenforceableError, pattern_gbnf
from abstain_gguf.schemas.standard import CHECKED_FORMATS, Caveat, validator

MAX_NODES = 5000
MAX_PROPERTIES = 200  # optional keys make a chain of rules, and llama.cpp follows at most 256
FORMATS = ("date", "time", "date-time", "uuid")
ANY = {"type": "value"}  # the converter's name for any JSON


class UnsatisfiableError(SchemaError):
    """No value fits."""

    def __init__(self, field: str) -> None:
        super().__init__(f"no value can satisfy {field or 'it'}")


class Narrower:
    """Narrows the nodes of one standardised schema."""

    def __init__(self, root: Schema) -> None:
        self.definitions: dict[str, Schema] = {}  # by `$ref`
        self.caveats: list[Caveat] = []
        self._root = root
        self._validator = validator(root)
        self._nodes = 0

    def narrow(self, node: Any, field: str = "") -> Schema:
        self._nodes += 1
        if self._nodes > MAX_NODES:
            raise SchemaError(f"it expands to more than {MAX_NODES} parts")
        node = _constraints(node, field)
        if node.keys() == {"$ref"}:
            return self._reference(node["$ref"], field)
        if "enum" in node or "const" in node:
            return self._choices(node, field)
        if "$ref" in node:
            referenced = target(node.pop("$ref"), self._root)
            return self.narrow(self._merged(node, referenced, field), field)
        if "allOf" in node:
            for member in node.pop("allOf"):
                node = self._merged(node, member, field)
            return self.narrow(node, field)
        if "anyOf" in node or "oneOf" in node:
            return self._union(node, field)
        self._name(node, CONDITIONALS, field)
        if len(kinds := types(node)) > 1:
            return self._union({**node, "anyOf": [{"type": kind} for kind in kinds]}, field)
        return self._typed(kinds[0], node, field) if kinds else ANY

    def _name(self, node: Schema, keywords: tuple[str, ...], field: str) -> None:
        for keyword in filter(node.__contains__, keywords):
            if keyword == "format" and node[keyword] not in CHECKED_FORMATS:
                self.caveats.append(
                    Caveat(field, keyword, f"{node[keyword]!r} is neither enforced nor checked")
                )
            else:
                self.caveats.append(Caveat(field, keyword))

    def _reference(self, ref: str, field: str) -> Schema:
        if ref not in self.definitions:
            self.definitions[ref] = {}  # so that a recursive definition ends
            try:
                self.definitions[ref] = self.narrow(target(ref, self._root), field)
            except UnsatisfiableError as error:
                raise SchemaError(str(error)) from None  # other rules may name it already
        return {"$ref": ref}

    def _choices(self, node: Schema, field: str) -> Schema:
        """Listed values can each be checked against every other keyword, so nothing goes unenforced."""
        values = [node.pop("const")] if "const" in node else node.pop("enum")
        if kept := list(filter(self._validator.evolve(schema=node).is_valid, values)):
            return {"enum": kept}
        raise UnsatisfiableError(field)

    def _merged(self, node: Schema, other: Any, field: str) -> Schema:
        """One node that demands what both do."""
        merged, other = dict(node), _constraints(other, field)
        # These cover what their own node does not list, and merging lengthens the list.
        for rest, listing in (("items", "prefixItems"), ("additionalProperties", "properties")):
            for one, two in ((node, other), (other, node)):
                added = [member for member in two.get(listing, ()) if member not in one.get(listing, ())]
                if added and one.get(rest, True) is not True:
                    self.caveats.append(Caveat(field, rest))
        for keyword, value in other.items():
            if merged.setdefault(keyword, value) == value:
                continue
            ours = merged[keyword]
            if keyword == "properties":
                both = {name: {"allOf": [ours[name], value[name]]} for name in ours.keys() & value.keys()}
                merged[keyword] = ours | value | both
            elif keyword in ("required", "allOf"):
                merged[keyword] = ours + value
            elif keyword == "type":
                merged[keyword] = _common_types(types(node), types({"type": value}), field)
            elif keyword == "enum":
                merged[keyword] = [choice for choice in ours if choice in value]
            elif keyword == "items":
                merged[keyword] = {"allOf": [ours, value]}
            elif keyword == "$ref":
                merged = self._merged(merged, {"allOf": [target(value, self._root)]}, field)
            elif keyword.startswith(("min", "exclusiveMin")):
                merged[keyword] = max(ours, value)
            elif keyword.startswith(("max", "exclusiveMax")):
                merged[keyword] = min(ours, value)
            else:
                self.caveats.append(Caveat(field, keyword))
        return merged

    def _union(self, node: Schema, field: str) -> Schema:
        keyword = "anyOf" if "anyOf" in node else "oneOf"
        members = node.pop(keyword)
        branches = self._possible([{"allOf": [node, member]} for member in members], field)
        if not branches:
            raise UnsatisfiableError(field)
        if keyword == "oneOf" and not _disjoint(members):
            self.caveats.append(
                Caveat(field, "oneOf", "is enforced as anyOf; outputs are checked afterwards")
            )
        return {"anyOf": branches}

    def _possible(self, nodes: list[Any], field: str) -> list[Schema]:
        """Those of `nodes` that some value fits, narrowed."""
        narrowed = []
        for node in nodes:
            try:
                narrowed.append(self.narrow(node, field))
            except UnsatisfiableError:
                continue
        return narrowed

    def _typed(self, kind: str, node: Schema, field: str) -> Schema:
        """Each method below removes from `left` the keywords that it enforces."""
        keywords = TYPE_KEYWORDS.get("number" if kind == "integer" else kind, ())
        left = {keyword: node[keyword] for keyword in keywords if keyword in node}
        narrowed: Schema = {"type": kind}
        if kind == "object":
            narrowed |= self._object(left, field)
        elif kind == "array":
            narrowed |= self._array(left, field)
        elif kind == "string":
            narrowed |= _string(left, field)
        elif kind in ("integer", "number"):
            narrowed |= _number(kind, left, field)
        self._name(left, keywords, field)
        return narrowed

    def _object(self, left: Schema, field: str) -> Schema:
        declared = left.pop("properties", {})
        required = left.pop("required", [])
        others = left.pop("additionalProperties", True)
        if not declared and not required and others is not False and field:
            return {"values": self.narrow(others, within(field, "*"))}
        # Only named keys are written, which satisfies whatever is said about other keys.
        left.pop("unevaluatedProperties", None)
        members = declared | {name: others for name in required if name not in declared}
        if len(members) > MAX_PROPERTIES:
            raise SchemaError(f"{field or 'it'} has more than {MAX_PROPERTIES} properties")
        properties = {}
        for name, member in members.items():
            if possible := self._possible([member], within(field, name)):
                properties[name] = possible[0]
            elif name in required:
                raise UnsatisfiableError(within(field, name))
        return {"properties": properties, "required": required}

    def _array(self, left: Schema, field: str) -> Schema:
        if not left.get("uniqueItems"):
            left.pop("uniqueItems", None)
        items = left.pop("items", True)
        least, most = _counts(left, "minItems", "maxItems", field)
        prefix = [self.narrow(member, field + "[]") for member in left.pop("prefixItems", [])[:most]]
        rest = self._possible([items], field + "[]")
        if not rest and least > len(prefix):
            raise UnsatisfiableError(field)
        if prefix or not rest:
            return {"prefixItems": prefix + rest * (least - len(prefix))}
        return {"items": rest[0], "count": (least, most)}


def _constraints(node: Any, field: str) -> Schema:
    if node is False or (node is not True and _admits_all(node.get("not"))):  # zod's `undefined`
        raise UnsatisfiableError(field)
    return {} if node is True else {key: value for key, value in node.items() if key in CONSTRAINTS}


def _admits_all(node: Any) -> bool:
    return node is True or (isinstance(node, dict) and CONSTRAINTS.isdisjoint(node))


def _common_types(ours: list[str], theirs: list[str], field: str) -> list[str]:
    common = [kind for kind in ours if kind in theirs]
    if not common and all({"integer", "number"} & set(kinds) for kinds in (ours, theirs)):
        return ["integer"]
    if not common:
        raise UnsatisfiableError(field)
    return common


def _disjoint(members: list[Any]) -> bool:
    """Whether the members plainly cannot overlap, since each names types of its own."""
    if not all(isinstance(member, dict) and "type" in member for member in members):
        return False
    kinds = [kind.replace("integer", "number") for member in members for kind in types(member)]
    return len(set(kinds)) == len(kinds)


def _counts(left: Schema, lower: str, upper: str, field: str) -> tuple[int, int | None]:
    """A pair of size limits, each left unenforced if it is beyond llama.cpp's count."""
    least = int(left.pop(lower)) if left.get(lower, MAX_REPEAT + 1) <= MAX_REPEAT else 0
    most = int(left.pop(upper)) if left.get(upper, MAX_REPEAT + 1) <= MAX_REPEAT else None
    if most is not None and most < least:
        raise UnsatisfiableError(field)
    return least, most


def _string(left: Schema, field: str) -> Schema:
    if "pattern" in left and _enforceable(left["pattern"]):
        return {"pattern": left.pop("pattern")}
    if left.get("format") in FORMATS:
        return {"format": left.pop("format")}
    count = _counts(left, "minLength", "maxLength", field)
    return {} if count == (0, None) else {"count": count}


def _enforceable(pattern: str) -> bool:
    try:
        pattern_gbnf(pattern, lambda expression: "rule")
    except UnenforceableError:
        return False
    return True


def _number(kind: str, left: Schema, field: str) -> Schema:
    """Integers take any bounds. Other numbers take only whole, inclusive ones."""
    bounds = {
        keyword: left.pop(keyword)
        for keyword, bound in list(left.items())
        if keyword != "multipleOf"
        and abs(bound) < LARGEST
        and (kind == "integer" or (keyword in ("minimum", "maximum") and bound == int(bound)))
    }
    if not bounds:
        return {}
    low, high = whole_bounds(bounds)
    if low > high:
        raise UnsatisfiableError(field)
    return {"range": (low, high)}
