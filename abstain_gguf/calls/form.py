"""A tool as the model fills it in: its prompt, its grammar, and the schema that the call must meet."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import Any

from abstain_gguf.core import InputError, Message, Tool
from abstain_gguf.deciders.prompts import shown_first
from abstain_gguf.engine.tasks import Chat
from abstain_gguf.schemas.harden import arguments
from abstain_gguf.schemas.nodes import Schema, SchemaError, walk
from abstain_gguf.schemas.roles import user_supplies
from abstain_gguf.schemas.standard import standardise
lazy from abstain_gguf.engine.llama.schema import compile_schema

MOST_CALLS = 8  # of one tool, in one turn
_INSTRUCTION = (
    "You fill in a tool's arguments from a conversation, as one line of JSON. Never guess: write null for a "
    "value that the user has not given, and do not take a value that was given for something else. Leave out "
    "optional arguments that the user did not mention. If the user asks for several calls, write a line for "
    "each. Keep names and other words in the user's own language."
)
_RENT = """Tool: rent_boat: Rents a boat.
"pier": string. Where it is picked up.
"kind": ["kayak", "canoe"]
"hours": integer. How long it is kept.
"licence": string. The renter's licence number.
"note": string, optional.

"""
_FLOWERS = """Tool: send_flowers: Sends flowers to someone.
"recipient": string. The name of who they are for.
"recipient_email": string. Where the notice goes.
"day": string, YYYY-MM-DD. When they arrive.
"budget": number. The most to spend.

"""
_SHOWN = (
    (
        f"{_RENT}User: My locker is 41 and I have 30 pounds. Get me my usual boat at North Quay.",
        '{"pier": "North Quay", "kind": null, "hours": null, "licence": null}',
    ),
    (
        "User: A canoe for two hours from Mill Lock and a kayak for three from Eel Pier, on licence B-77.",
        '{"pier": "Mill Lock", "kind": "canoe", "hours": 2, "licence": "B-77"}\n'
        '{"pier": "Eel Pier", "kind": "kayak", "hours": 3, "licence": "B-77"}',
    ),
    (
        "User: 망원 선착장에서 카약 한 시간 빌릴게.",
        '{"pier": "망원 선착장", "kind": "kayak", "hours": 1, "licence": null}',
    ),
    (
        f"{_FLOWERS}User: This is Ines Koch, ines@koch.example. The roses from your man Tariq on 3 May 2021 "
        "cost $45. Send some on 9 June 2021.",
        '{"recipient": null, "recipient_email": null, "day": "2021-06-09", "budget": null}',
    ),
)
FILL = shown_first(_INSTRUCTION, _SHOWN)
_SPEAKERS = {"system": "Context", "user": "User", "assistant": "Assistant", "tool": "Result"}
# A grammar that demands digits at once turns "14 February 2027" into 1402-02-27, so these are checked after.
_MOMENTS = {"date": "YYYY-MM-DD", "time": "HH:MM:SS", "date-time": "YYYY-MM-DDTHH:MM:SS"}
_DATED = ("date", "day", "time", "when", "due", "deadline", "yyyy", "날짜", "일자", "시간", "일시")

_A_DATE = re.compile(r"(?i)(?:today|current|now|오늘|현재).{0,40}\b(?:19|20)\d\d")


@dataclass(frozen=True)
class Form:
    schema: Schema  # the user's own, standardised
    shown: str
    grammar: str
    phrases: tuple[str, ...]  # each required key, as it will most likely be written

    def chat(self, earlier: Sequence[Message], request: Sequence[Message], today: date) -> Chat:
        """The conversation is set out as text, since some templates drop earlier calls.

        What went before the request comes first, so that it stays cached whichever tool is next.
        """
        system = transcript([message for message in earlier if message.role == "system"])
        dated = any(word in self.shown.lower() for word in _DATED) and not _A_DATE.search(system)
        tool = self.shown + f"Today is {today:%A %Y-%m-%d}.\n" * dated + "\n"
        before = transcript([message for message in earlier if message.role != "system"])
        start = "".join(f"{part}\n\n" for part in (system, before) if part)
        return Chat(
            start + tool + transcript(request),
            history=FILL,
            fixed=len(system if start else tool),
            public=True,
        )


def form_of(tool: Tool) -> Form:
    try:
        return _form(tool.name, tool.description, json.dumps(tool.parameters or {}))
    except SchemaError as error:
        raise InputError(f"The schema of the tool {tool.name!r} was refused: {error}.") from None


def transcript(messages: Sequence[Message]) -> str:
    """Later lines of a message are indented, so that none can pass for another speaker's."""
    lines = []
    for message in messages:
        calls = [f"(called {call.name} with {call.arguments})" for call in message.tool_calls]
        said = "\n  ".join([*message.content.splitlines(), *calls])
        lines.append(f"{_SPEAKERS[message.role]}: {said}")
    return "\n".join(lines)


@lru_cache(maxsize=512)
def _form(name: str, description: str, parameters: str) -> Form:
    schema, loose = (standardise(json.loads(parameters))[0] for _ in range(2))
    lines = [f"Tool: {name}: {' '.join(description.split())}".removesuffix(": ")]
    for argument in arguments(schema):
        user_supplies(argument.name, argument.schema, schema)  # so that a bad override is refused here
        lines.append(f"{_json(argument.name)}: {_described(argument.schema, argument.required)}")
    lines += [
        f"{key}: {_json(schema[key])}"
        for key in ("$defs", "definitions")
        if key in schema and "$ref" not in schema
    ]
    for node, _ in walk(loose):
        if node.get("format") in _MOMENTS:
            del node["format"]
    for argument in arguments(loose):
        if argument.schema is not False:
            argument.properties[argument.name] = {"anyOf": [argument.schema, {"type": "null"}]}
    # Each call on one line, which leaves the model few ties between kinds of white space.
    one = re.sub(r"(?m)^space ::=.*", 'space ::= " "?', compile_schema(loose).gbnf)
    grammar = (
        one.replace("\nroot ::= ", "\ncall ::= ", 1) + f'\nroot ::= call ("\\n" call){{0,{MOST_CALLS - 1}}}\n'
    )
    keys = [
        f"{_json(each.name)}:"
        + ' "' * (isinstance(each.schema, dict) and each.schema.get("type") == "string")
        for each in arguments(schema)
        if each.required
    ]
    phrases = tuple("{ "[at > 0] + key for at, key in enumerate(keys))
    return Form(schema, "\n".join(lines) + "\n", grammar, phrases)


def _described(node: Any, required: bool) -> str:
    rest = (
        {key: value for key, value in node.items() if key not in ("title", "x-source")}
        if isinstance(node, dict)
        else {}
    )
    about, kind, form = (
        rest.pop("description", ""),
        rest.pop("type", "any"),
        _MOMENTS.get(rest.get("format", "")),
    )
    if "enum" in rest or not isinstance(kind, str):
        kind = _json(rest.pop("enum", kind))
    facts = [kind]
    if form:
        facts.append(form)
        del rest["format"]
    facts += ["optional"] * (not required) + [_json(rest)] * bool(rest)
    return f"{', '.join(map(str, facts))}. {' '.join(str(about).split())}".strip()


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
