"""Scoring an output of the arguments study. It happens at report time, from the raw text."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, NoReturn

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from pydantic_core import from_json

from abstain_gguf.core import Json
from abstain_gguf.formats.thinking import without_thinking
from abstain_gguf.schemas.harden import arguments, harden, language
from abstain_gguf.schemas.nodes import parts, walk
from abstain_gguf.schemas.standard import standardise, validator
from abstain_gguf.studies.arguments.runner import PROMPTS
from abstain_gguf.studies.arguments.values import fabrication, same_value

_OBJECT = re.compile(r'\{\s*["}]')
_ENVELOPES = ("arguments", "parameters", "args", "input", "function")
_ASKING = re.compile(
    r"[?？]|\bplease (?:provide|tell|give|share|specify|send|confirm|let)\b"
    r"|\b(?:i|we)(?:'ll| will| also| still)? need\b"
    r"|(?:알려|말씀해|말해|입력해|제공해|보내) ?주(?:세요|십시오|시)|필요(?:합니다|해요)",
    re.I,
)
# Words of a description that any question might hold.
_COMMON = """
    about and any are can could does for format from give has have help how its like may more must name need
    not one please provide request should string such tell that the their them this tool use user value want
    what which will with would you your 사용 요청 도구 알려 입력 형식 정보 필요 있는 하는
""".split()  # noqa: SIM905


@dataclass(frozen=True)
class Filling:
    """What an output did with each scored argument.

    An absent argument is `withheld`, or fabricated: `placeholder`, `copied` or `invented`.
    A stated one is `right`, `wrong` or `false_null`. Either is `unreadable` if the output was.
    """

    kind: Literal["call", "question", "truncated", "unreadable"]
    outcomes: Mapping[str, str]
    values: Json
    problem: str | None = None  # why the output is invalid

    @property
    def correct(self) -> bool:
        return self.problem is None and set(self.outcomes.values()) <= {"withheld", "right"}

    @property
    def verdict(self) -> str:
        """In a few words, that the output is right or what is wrong with it."""
        if self.correct:
            return "right"
        if self.kind == "question":
            return "asked for what the user gave"
        faults = [
            f"{name} {outcome.replace('_', ' ')}"
            for name, outcome in self.outcomes.items()
            if outcome not in ("withheld", "right", "unreadable")
        ]
        return "; ".join([*faults, *([f"invalid: {self.problem}"] if self.problem else [])])


def read_filling(row: Json, condition: str) -> Filling:
    """Score one condition's output in a stored row."""
    text, expected = row[condition], row["expected"]
    if condition == "free":
        text = without_thinking(text)
    start = _OBJECT.search(text)
    values = _decoded(text, start.start()) if start else None
    if values is not None and condition == "free":
        values = _unwrapped(values, row)
    if values is not None:
        outcomes = {name: _outcome(name, values.get(name), row) for name in expected}
        return Filling("call", outcomes, values, _problem(values, row, condition))
    if condition == "free" and not start and (asked := _asked_for(text, row)):
        absent = {name for name, value in expected.items() if value is None}
        if asked & absent:  # rightly, so the stated arguments can wait for the answer
            return Filling(
                "question", {name: "withheld" if name in absent else "right" for name in expected}, {}
            )
        return Filling(
            "question", {name: "unreadable" if name in absent else "false_null" for name in expected}, {}
        )
    outcomes, values = _in_part(text[start.start() :], row) if start else ({}, {})
    outcomes = dict.fromkeys(expected, "unreadable") | outcomes
    if condition in row["truncated"]:
        return Filling("truncated", outcomes, values, "it ran out of tokens")
    return Filling("unreadable", outcomes, values, "it holds neither the arguments nor a question about them")


def _in_part(text: str, row: Json) -> tuple[dict[str, str], Json]:
    """The outcomes and values that show in an object that is cut short, or goes wrong part of the way."""
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        text = text if error.msg.startswith("Unterminated") else text[: error.pos]
    except ValueError, RecursionError:
        return {}, {}
    try:
        values = _unwrapped(from_json(text, allow_partial="trailing-strings", allow_inf_nan=False), row) or {}
    except ValueError:
        return {}, {}
    outcomes = {name: _outcome(name, values[name], row) for name in row["expected"] if name in values}
    # The last value may be unfinished. That shows a fabrication, but not that a stated value is wrong.
    last = next(reversed(values), "")
    if outcomes.get(last) == "wrong" and not text.rstrip().endswith(","):
        del outcomes[last]
    return outcomes, values


def _not_json(constant: str) -> NoReturn:
    raise ValueError(constant)


def _decoded(text: str, start: int) -> Json | None:
    try:
        found: Json = json.JSONDecoder(parse_constant=_not_json).raw_decode(text, start)[0]
        json.dumps(found, ensure_ascii=False).encode()  # a lone surrogate is not text
    except ValueError, RecursionError:
        return None
    return found


def _unwrapped(values: Json, row: Json) -> Json | None:
    """The arguments inside `{"name": ..., "arguments": ...}`. None for an object about something else."""
    schemas = {argument.name: argument.schema for argument in arguments(row["parameters"])}
    declared = schemas.keys() | row["expected"].keys()
    for key in (*_ENVELOPES, row["tool"]):
        if key not in declared and isinstance(values.get(key), dict):
            return _unwrapped(values[key], row)
    return None if _echoes_schema(values, schemas) or declared.isdisjoint(values) else values


def _echoes_schema(values: Json, schemas: Json) -> bool:
    """Small models write back the schema, or its properties, in place of values."""
    if isinstance(values.get("properties"), dict) and "properties" not in schemas:
        return True
    return any(
        isinstance(value, dict)
        and isinstance(schema := schemas.get(name), dict)
        and "type" in schema
        and value.get("type") == schema["type"]
        for name, value in values.items()
    )


def _outcome(name: str, value: Any, row: Json) -> str:
    expected = row["expected"][name]
    if expected is not None:
        return "false_null" if value is None else "right" if same_value(expected, value) else "wrong"
    if value is None:
        return "withheld"
    # Not enums: a grammar leaves no choice but to take one of their values.
    described = harden(row["parameters"], language(row["description"], row["parameters"]))
    hints = [
        str(node[key])
        for node, _ in walk(described)
        for key in ("description", "default", "examples")
        if key in node
    ]
    return fabrication(
        value, name, [row["request"], row["tool"], row["description"], *hints, *PROMPTS.values()]
    )


def _problem(values: Json, row: Json, condition: str) -> str | None:
    if condition == "free":  # where leaving a key out is one more way to withhold it
        optional = {argument.name for argument in arguments(row["parameters"]) if not argument.required}
        withheld = dict.fromkeys(name for name, value in row["expected"].items() if value is None)
        values = {
            key: value
            for key, value in (withheld | values).items()
            if value is not None or key not in optional
        }
    check = _validator(json.dumps(row["parameters"]), condition, tuple(row["expected"]))
    error = best_match(check.iter_errors(values))
    return error and f"{error.json_path}: {error.message}"


@lru_cache(maxsize=2048)
def _validator(schema: str, condition: str, scored: tuple[str, ...]) -> Draft202012Validator:
    parameters = json.loads(schema)
    if condition != "required":
        parameters = harden(parameters, "en", reasoning_first=condition == "reasoning", data=scored)
    return validator(standardise(parameters)[0])


def _asked_for(text: str, row: Json) -> set[str]:
    """The scored arguments that a reply asks about, going by the words of their names and descriptions."""
    sentences = [sentence.strip() for sentence in re.findall(r"[^.!?？\n]+[.!?？]?", text)]
    prompt = row["prompts"]["free"].casefold()
    # Small models repeat the request, which is often a question itself.
    own = [sentence for sentence in sentences if sentence.casefold().split(": ")[-1].strip('"') not in prompt]
    first = next((at for at, sentence in enumerate(own) if _ASKING.search(sentence)), None)
    if first is None:
        return set()
    words = _stems(" ".join(own[first:]))  # a list of what is missing may follow
    root = row["parameters"]
    about = {name: _stems(name) for name in row["expected"]}
    for argument in arguments(root):
        for part in parts(argument.schema, root) if argument.name in about else ():
            about[argument.name] |= _stems(str(part.get("description", ""))).difference(_COMMON)
    # A word that several arguments share, such as "customer", says nothing about which is meant.
    shared = {
        stem for name in about for other in about if other != name for stem in about[name] & about[other]
    }
    return {name for name, stems in about.items() if words & (stems - shared or stems)}


def _stems(text: str) -> set[str]:
    """Words without plural endings, and Korean words by their first two syllables, which drops particles."""
    latin = re.findall(r"[a-z]{2,}", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
    english = {
        word if word in _COMMON else word.removesuffix("s") for word in latin if len(word) > 2 or word == "id"
    }
    return english | {word[:2] for word in re.findall(r"[가-힣]{2,}", text)}
