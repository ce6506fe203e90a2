"""Giving required arguments a way out. `lint --fix` and the study's conditions both use this."""

import copy
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

from abstain_gguf.schemas.nodes import CONSTRAINTS, Schema, description, listed, parts, trail, types, walk
from abstain_gguf.schemas.nulls import admits_null, null_meaning, taken_by_the_tool
from abstain_gguf.schemas.roles import SOURCE, user_supplies, words_of
from abstain_gguf.schemas.targets import TARGETS, Spelling, Target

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
_REASONING_NAME = re.compile(r"reasoning|thinking|chain ?of ?thought|scratchpad|추론")
# Real tools take these as data too, so the description must agree.
_MAYBE_REASONING = re.compile(rf"(?:.* )?(?:{_REASONING_NAME.pattern}|thoughts?)(?: process| steps)?")
_TO_THINK = re.compile(r"\b(?:think|reason(?:ing)?|step[- ]by[- ]step|first|before)\b|먼저|단계|추론", re.I)
_TO_KEEP = re.compile(
    r"\b(?:user|customer|author)['’]s (?:own|words|thoughts?|thinking|reasoning)\b"
    r"|\bto (?:be )?(?:save|store|record|post|sen[dt]|publish)|사용자의 (?:생각|말)|저장",
    re.I,
)
_BESIDE_TYPES = {"const", "$ref", "allOf", "anyOf", "oneOf", "not", "if"}  # these would still refuse null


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
    """The string that the model is meant to think in. `data` names what cannot be it."""
    for position, argument in enumerate(arguments(root)):
        name = " ".join(words_of(argument.name))
        if argument.name in data or not _MAYBE_REASONING.fullmatch(name):
            continue
        found = parts(argument.schema, root)
        text, sources = " ".join(map(description, found)).strip(), [part.get(SOURCE) for part in found]
        is_text = {str(kind).lower() for part in found for kind in types(part)} & {"string", "str"}
        leads = not text and position == 0 and name.endswith("reasoning")
        is_meant = _REASONING_NAME.fullmatch(name) or _TO_THINK.search(text) or leads
        if is_text and is_meant and "user" not in sources and not _TO_KEEP.search(text):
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


def to_ask_for(root: Mapping[str, Any], tool_description: str = "") -> list[str]:
    """The required arguments that the user must supply, and for which null is free to mean "not given"."""
    every = list(arguments(root))
    meanings = {argument.name: null_meaning(argument.schema, root) for argument in every}
    unexplained = [each.name for each in every if admits_null(each.schema, root) and not meanings[each.name]]
    taken = taken_by_the_tool(tool_description, meanings, unexplained)
    taken |= {name for name, meaning in meanings.items() if meaning == "taken"}
    supplied = (each.name for each in fillable(root) if user_supplies(each.name, each.schema, root))
    return [name for name in dict.fromkeys(supplied) if name not in taken]


def language(tool_description: str, root: Mapping[str, Any]) -> str:
    """`ko` for a tool that is described mainly in Korean, and otherwise `en`."""
    for text in (tool_description, " ".join(description(node) for node, _ in walk(root))):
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
    only: Collection[str] | None = None,
    target: Target = TARGETS["llama-cpp-python"],
    bounded: bool = True,
) -> Schema:
    """A copy in which each required argument may be `null`. Applying it again changes nothing.

    `only` names the arguments to change. Outside the study, it should be `to_ask_for`.
    `describe` adds when to use `null`. `reasoning_first` makes a reasoning string the first required key,
    adding one if there is none, which is short if `bounded`. Arguments in `data` are never taken for that
    string, whatever their names.
    """
    root = copy.deepcopy(dict(parameters))
    for argument in fillable(root, data):
        if only is not None and argument.name not in only:
            continue
        if not admits_null(argument.schema, root, nullable=target.null == "nullable"):
            _detach(argument.schema, root)
            argument.properties[argument.name] = _or_null(argument.schema, target.null)
        if describe and null_meaning(argument.schema, root) != "missing":
            argument.properties[argument.name] = _described(argument.schema, NEVER_GUESS[lang])
    if reasoning_first:
        reasoning = reasoning_field(root, data)
        string = "STRING" if root.get("type") == "OBJECT" else "string"
        added = {"type": string, "description": THINK_FIRST[lang]}
        limit = {"maxLength": REASONING_CHARS} if bounded else {}
        _put_first(root, reasoning.name if reasoning else None, added | limit)
    return root


def _property_maps(objects: list[Schema]) -> list[Schema]:
    return [part["properties"] for part in objects if isinstance(part.get("properties"), dict)]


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


def _or_null(node: Any, spelling: Spelling) -> Any:
    if not isinstance(node, dict):
        return node
    constraints = {key: value for key, value in node.items() if key in CONSTRAINTS}
    if node.get("required") is True:
        del constraints["required"]
    node = {key: value for key, value in node.items() if key != "nullable"}
    if spelling == "nullable":
        return node | {"nullable": True}
    plain = spelling == "types" and "type" in node and _BESIDE_TYPES.isdisjoint(node)
    if plain or constraints.keys() == {"type"}:
        choices = {"enum": _with(listed(node["enum"]), None)} if "enum" in node else {}
        return node | {"type": _with(types(node), "null")} | choices
    if constraints.keys() == {"anyOf"}:
        return node | {"anyOf": [*listed(node["anyOf"]), {"type": "null"}]}
    wrapped: Schema = {}
    for key, value in node.items():
        if key in constraints:
            wrapped["anyOf"] = [constraints, {"type": "null"}]
        else:
            wrapped[key] = value
    return wrapped


def _with(values: list[Any], value: Any) -> list[Any]:
    return values if value in values else [*values, value]


def _described(node: Any, sentence: str) -> Schema:
    schema: Schema = node if isinstance(node, dict) else {}
    text = description(schema).rstrip()
    if text and text[-1] not in ".!?。":
        text += "."
    return schema | {"description": f"{text} {sentence}".lstrip()}


def _put_first(root: Schema, name: str | None, added: Schema) -> None:
    objects = [part for part in parts(root, root) if isinstance(part.get("properties"), dict)] or [root]
    declared = {key: value for properties in _property_maps(objects) for key, value in properties.items()}
    name = name or _unused("reasoning", declared)
    for part in objects:
        part["properties"] = {name: declared.get(name, added)} | (part.get("properties") or {})
        for order in ("required", *{"propertyOrdering"} & part.keys()):  # the second is Gemini's
            part[order] = [name, *(key for key in listed(part.get(order)) if key != name)]


def _unused(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name = "_" + name
    return name
