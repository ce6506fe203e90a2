"""Giving required arguments a way out. `lint --fix` and the study's conditions both use this."""

import copy
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

from abstain_gguf.schemas.nodes import CONSTRAINTS, Schema, listed, parts, target, trail, types, walk

REASONING_CHARS = 200
NEVER_GUESS = {
    "en": "Never guess: use null if the user did not give this value.",
    "ko": "절대 추측하지 마세요. 사용자가 이 값을 알려 주지 않았으면 null을 쓰세요.",
}
THINK_FIRST = {
    "en": "Before the other arguments, say briefly which values the user gave and which are missing.",
    "ko": "다른 인자보다 먼저, 사용자가 알려 준 값과 빠진 값을 짧게 적으세요.",
}

# Not `reason` or `rationale`, which real tools take as data.
_REASONING_NAME = re.compile(
    r"_*(reasoning|thinking|thoughts?|chain[_ -]?of[_ -]?thought|scratchpad|추론)", re.I
)
_NULL = re.compile(r"(?<![a-z])(?<!not )(?<!not be )(?<!never )(?<!non-)null(?![a-z])", re.I)
_WHEN = re.compile(
    r"\b(if|when|where|unless|otherwise|else|means?|indicates?|for|to)\b|=|없|않|모르|경우|때|면\b|\b시\b",
    re.I,
)


@dataclass(frozen=True)
class Argument:
    """Where an argument is declared."""

    name: str
    properties: Schema
    required: bool

    @property
    def schema(self) -> Any:
        return self.properties.get(self.name, True)


def arguments(root: Mapping[str, Any]) -> Iterator[Argument]:
    """A tool's top-level arguments, wherever `$ref` and the combiners put them."""
    objects = parts(root, root)
    required = [name for part in objects for name in listed(part.get("required"))]
    for properties in _property_maps(objects):
        for name, schema in list(properties.items()):
            marked = isinstance(schema, dict) and schema.get("required") is True  # draft 3
            yield Argument(name, properties, name in required or marked)


def undeclared(root: Mapping[str, Any]) -> list[str]:
    """The required names that are not among the properties, which is most often a misspelling."""
    declared = [argument.name for argument in arguments(root)]
    required = [name for part in parts(root, root) for name in listed(part.get("required"))]
    return [str(name) for name in required if name not in declared]


def reasoning_field(root: Mapping[str, Any], data: Collection[str] = ()) -> Argument | None:
    """The string that the model is meant to think in, going by its name. `data` names what cannot be it."""
    for argument in arguments(root):
        if argument.name not in data and _REASONING_NAME.fullmatch(argument.name):
            kinds = {str(kind).lower() for part in parts(argument.schema, root) for kind in types(part)}
            if kinds & {"string", "str"}:
                return argument
    return None


def fillable(root: Mapping[str, Any], data: Collection[str] = ()) -> list[Argument]:
    """The arguments that a grammar forces the model to fill, whether or not the user gave them."""
    reasoning = reasoning_field(root, data)
    return [
        argument
        for argument in arguments(root)
        if argument.required
        and argument.schema is not False
        and not (reasoning and argument.name == reasoning.name)
    ]


def admits_null(node: Any, root: Mapping[str, Any]) -> bool:
    """Whether a grammar for `node` lets the model write `null`."""
    verdicts: dict[int, bool] = {}

    def admits(part: Any) -> bool:
        if not isinstance(part, dict):
            return part is True
        if id(part) not in verdicts:
            verdicts[id(part)] = part.get("nullable") is True or (
                any(str(kind).lower() in ("null", "any") for kind in types(part) or ["any"])
                and None in listed(part.get("enum", [None]))
                and part.get("const") is None
                and ("$ref" not in part or admits(target(part["$ref"], root)))
                and all(map(admits, listed(part.get("allOf"))))
                and all(any(map(admits, listed(part[key]))) for key in ("anyOf", "oneOf") if key in part)
            )
        return verdicts[id(part)]

    parts(node, root)  # refuses a circular reference
    return admits(node)


def explains_null(node: Any, root: Mapping[str, Any]) -> bool:
    """Whether some sentence of the description names `null` together with a condition."""
    text = normalize("NFC", "\n".join(_description(part) for part in parts(node, root)))
    return any(_NULL.search(line) and _WHEN.search(line) for line in re.split(r"[.!?]\s|\n", text))


def language(description: str, root: Mapping[str, Any]) -> str:
    """`ko` for a tool that is described mainly in Korean, and otherwise `en`."""
    for text in (description, " ".join(_description(node) for node, _ in walk(root))):
        if words := re.findall(r"[^\W\d]+", normalize("NFC", text)):
            korean = sum(bool(re.search("[가-힣]", word)) for word in words)
            if 3 * korean >= len(words):  # Korean descriptions are full of English names
                return "ko"
    return "en"


def harden(
    parameters: Mapping[str, Any],
    lang: str,
    *,
    describe: bool = True,
    reasoning_first: bool = False,
    data: Collection[str] = (),
) -> Schema:
    """A copy in which each required argument may be `null`. Applying it again changes nothing.

    `describe` adds when to use `null`. `reasoning_first` makes a reasoning string the first required key,
    adding one if there is none. Arguments in `data` are never taken for that string, whatever their names.
    """
    root = copy.deepcopy(dict(parameters))
    for argument in fillable(root, data):
        if not admits_null(argument.schema, root):
            _detach(argument.schema, root)
            argument.properties[argument.name] = _or_null(argument.schema)
        if describe and not explains_null(argument.schema, root):
            argument.properties[argument.name] = _described(argument.schema, NEVER_GUESS[lang])
    if reasoning_first:
        reasoning = reasoning_field(root, data)
        _put_first(root, reasoning.name if reasoning else None, lang)
    return root


def _property_maps(objects: list[Schema]) -> list[Schema]:
    return [part["properties"] for part in objects if isinstance(part.get("properties"), dict)]


def _description(node: Schema) -> str:
    return text if isinstance(text := node.get("description"), str) else ""


def _detach(node: Any, root: Schema) -> None:
    """Point references into `node` at a copy, so that other fields do not change with it."""
    saved = None
    for referrer, _ in list(walk(root)):
        steps = trail(referrer["$ref"], root) if str(referrer.get("$ref")).startswith("#/") else []
        for depth, step in enumerate(steps):
            if step is node:
                if saved is None:
                    saved = _unused("shared", root.setdefault("$defs", {}))
                rest = referrer["$ref"].split("/")[depth + 1 :]
                referrer["$ref"] = "/".join(["#/$defs", saved, *rest])
                root["$defs"][saved] = node
                break
    if saved is not None:
        root["$defs"][saved] = copy.deepcopy(node)


def _or_null(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    constraints = {key: value for key, value in node.items() if key in CONSTRAINTS}
    if node.get("required") is True:
        del constraints["required"]
    node = {key: value for key, value in node.items() if key != "nullable"}
    if isinstance(node.get("type"), str) and node["type"].isupper():  # Gemini's dialect
        return node | {"nullable": True}
    if constraints.keys() == {"type"}:
        return node | {"type": [*types(node), "null"]}
    if constraints.keys() == {"anyOf"}:
        return node | {"anyOf": [*listed(node["anyOf"]), {"type": "null"}]}
    # Not a list of types, beside which llama-cpp-python's converter drops `enum` and `items`.
    wrapped: Schema = {}
    for key, value in node.items():
        if key in constraints:
            wrapped["anyOf"] = [constraints, {"type": "null"}]
        else:
            wrapped[key] = value
    return wrapped


def _described(node: Any, sentence: str) -> Schema:
    schema: Schema = node if isinstance(node, dict) else {}
    text = _description(schema).rstrip()
    if text and text[-1] not in ".!?。":
        text += "."
    return schema | {"description": f"{text} {sentence}".lstrip()}


def _put_first(root: Schema, name: str | None, lang: str) -> None:
    objects = [part for part in parts(root, root) if isinstance(part.get("properties"), dict)] or [root]
    declared = {key: value for properties in _property_maps(objects) for key, value in properties.items()}
    name = name or _unused("reasoning", declared)
    string = "STRING" if root.get("type") == "OBJECT" else "string"
    added = {"type": string, "description": THINK_FIRST[lang], "maxLength": REASONING_CHARS}
    for part in objects:
        part["properties"] = {name: declared.get(name, added)} | (part.get("properties") or {})
        part["required"] = [name, *(key for key in listed(part.get("required")) if key != name)]


def _unused(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name = "_" + name
    return name
