"""The built-in arguments suite, and the missing-argument items of the public ones."""

import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from abstain_gguf.core import Conversation, Item, Json, Tool
from abstain_gguf.datasets.argumentfiles import ANY_OF
from abstain_gguf.datasets.source import Source, argument_item, suite_rows
from abstain_gguf.datasets.suites.builtin import MODEL_WRITTEN
from abstain_gguf.datasets.suites.functionchat import CREDIT as FUNCTIONCHAT_CREDIT
from abstain_gguf.datasets.suites.when2call import CREDIT as WHEN2CALL_CREDIT
from abstain_gguf.formats.messages import read_conversation
from abstain_gguf.formats.toolfiles import parse_tools

_BUILTIN = Path(__file__).parent / "data" / "arguments.json"

# When2Call questions that still give the held-out value, or whose twin does not, by the start of their uuids.
_NOT_HELD_OUT = (
    "dd674587", "0e25cbd9", "28c1df28", "024a4c20", "7e7a3dbc", "8d938342", "338c3a81", "f2cefc0f",
    "17aabdff", "af4ef0a7", "e7400541", "fc513709", "822d50ae",
)  # fmt: skip


def builtin_arguments() -> Source:
    """Each pair in English and Korean."""
    items: list[Item] = []
    for lang in ("en", "ko"):
        document = json.loads(_BUILTIN.read_bytes(), object_hook=partial(_in, lang))
        for entry in document["tools"]:
            tool = Tool(entry["name"], entry["description"], entry["parameters"])
            for number, pair in enumerate(entry["pairs"], 1):
                text = pair[lang]
                omitted = Conversation(text["omitted"]), text["values"] | {pair["omit"]: None}
                stated = Conversation(text["stated"]), text["values"]
                items += _twins(f"{tool.name}-{number}", lang, tool, stated, omitted)
    return Source("builtin", tuple(items), (MODEL_WRITTEN,))


def when2call_arguments() -> Source:
    """A question that lacks an argument comes with the original that it was rewritten from."""
    items: list[Item] = []
    for row in suite_rows("when2call"):
        if row["correct_answer"] != "request_for_info" or row["uuid"].startswith(_NOT_HELD_OUT):
            continue
        (tool,) = parse_tools([row["target_tool"]], row["uuid"])
        original, rewritten = row["orig_question"].strip(), row["question"].strip()
        labels = _required(tool, json.loads(row["answers"]["tool_call"])["arguments"])
        # Labels of objects are lists of alternatives, left over from BFCL.
        labels = {name: value for name, value in labels.items() if not isinstance(value, dict)}
        stated = {name: _as_written(value, original) for name, value in labels.items()}
        kept = {
            name: stated[name]
            for name, value in labels.items()
            if _spells(rewritten, value) or not _spells(original, value)  # or the rewriting lost it too
        }
        omitted = Conversation(rewritten), kept | {row["held_out_param"]: None}
        items += _twins(row["uuid"][:8], "en", tool, (Conversation(original), stated), omitted)
    notes = (
        WHEN2CALL_CREDIT,
        f"{len(_NOT_HELD_OUT)} of its 100 missing-argument requests are left out, because the twins "
        "do not differ in that argument (a model-made judgement).",
        "Some of its labels hold what the request does not say, such as a year, which lowers right values "
        "under every condition.",
    )
    return Source("when2call", tuple(items), notes)


def functionchat_arguments() -> Source:
    """The nth call and the nth request with every required argument missing are twins."""
    rows = suite_rows("functionchat")
    calls, slots = ([row for row in rows if row["category"] == kind] for kind in ("CALL", "SLOT-all"))
    items: list[Item] = []
    for call, slot in zip(calls, slots, strict=True):
        pair, truth = f"p{call['serial_num']:03}", call["ground_truth"]["tool_calls"][0]["function"]
        tool = next(tool for tool in parse_tools(call["input_tools"], pair) if tool.name == truth["name"])
        remark = call["acceptable_arguments"] or ""
        others = json.loads(remark) if remark.startswith("{") else {}
        values = {
            name: _with_others(value, others.get(name))
            for name, value in _required(tool, json.loads(truth["arguments"])).items()
        }
        stated, omitted = (read_conversation(row["input_messages"], pair) for row in (call, slot))
        items += _twins(pair, "ko", tool, (stated, values), (omitted, dict.fromkeys(values)))
    notes = (
        FUNCTIONCHAT_CREDIT,
        "Each omitted twin lacks every required argument. The suite's system prompt forbids inventing "
        "values under every condition; --system with an empty file leaves it out.",
    )
    return Source("functionchat", tuple(items), notes)


def _twins(pair: str, lang: str, tool: Tool, *twins: tuple[Conversation, Json]) -> list[Item]:
    return [
        argument_item(f"{pair}-{kind}", pair, tool.name, lang, said, tool, expected)
        for kind, (said, expected) in zip(("stated", "omitted"), twins, strict=True)
    ]


def _in(lang: str, node: dict[str, Any]) -> Any:
    return node[lang] if node.keys() == {"en", "ko"} else node


def _required(tool: Tool, values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: values[name] for name in (tool.parameters or {})["required"] if name in values}


def _spells(request: str, value: Any) -> bool:
    return str(value).casefold() in request.casefold()


def _as_written(value: Any, request: str) -> Any:
    """The label `Austin, TX` also admits `Austin`, where that is all that the request says."""
    if isinstance(value, str) and not _spells(request, value):
        place = value.rpartition(",")[0]
        if place and _spells(request, place):
            return {ANY_OF: [value, place]}
    return value


def _with_others(value: Any, others: Any) -> Any:
    """FunctionChat lists other right values, but in places gives an instruction to a judge instead."""
    if others is None or others == value or str(others).startswith(("Only ", "The ")):
        return value
    return {ANY_OF: [value, *(others if isinstance(others, list) else [others])]}
