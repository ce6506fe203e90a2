"""A row of the turns study, and how its outputs are read."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

from pydantic import model_validator

from abstain_gguf.calls.asking import is_question
from abstain_gguf.core import Invocation, Item, Json, Wanted
from abstain_gguf.formats.calls import calls_in
from abstain_gguf.formats.thinking import open_thought, without_thinking
from abstain_gguf.studies.arguments.values import same_value
from abstain_gguf.studies.rows import Row
from abstain_gguf.studies.turns import CONDITIONS

# Why a call is wrong, and the outcome that `show --only` lists it under.
MISTAKES = {
    "no call was wanted": "false-calls",
    "a value was not given": "fabricated",
    "the wrong tool": "wrong-tool",
    "the wrong number of calls": "lost",
    "a wrong value": "lost",
}


class TurnsRow(Row):
    request: str
    offered: list[str]
    wanted: Wanted
    prompt: str = ""
    native: str | None = None
    routed: str | None = None

    @model_validator(mode="after")
    def _has_outputs(self) -> Self:
        if self.native is self.routed is None or not isinstance(json.loads(self.routed or "{}"), dict):
            raise ValueError('it needs "native", or "routed" as the text of a JSON object')
        return self

    def columns(self, *, brief: bool) -> Json:
        return super().columns(brief=brief) | {"wanted": _plain(self.wanted)}


@dataclass(frozen=True)
class Taken:
    """What a condition did with a turn."""

    outcome: str  # call, ask, decline or unreadable
    right_kind: bool
    fault: str | None = None  # why a call that was sent is wrong

    @property
    def correct(self) -> bool:
        return self.right_kind and not self.fault


def item_columns(item: Item) -> Json:
    assert item.wanted
    return {"offered": [tool.name for tool in item.tools], "wanted": _plain(item.wanted)}


def taken(row: Json) -> dict[str, Taken]:
    return {name: _taken(row, name) for name in CONDITIONS if name in row}


def _plain(wanted: Wanted) -> Json:
    return {"outcome": wanted.outcome, "calls": list(map(asdict, wanted.calls))}


def _taken(row: Json, condition: str) -> Taken:
    wanted = row["wanted"]["outcome"]
    if condition == "routed":
        answer = json.loads(row["routed"])
        outcome, calls = (
            answer.get("outcome", "unreadable"),
            [Invocation(**it) for it in answer.get("calls", ())],
        )
    else:
        text = without_thinking(open_thought(row["prompt"]) + row["native"])
        if (found := calls_in(text, row["offered"])) is None:
            return Taken("unreadable", False)
        # A refusal often ends with a question, so a reply in words gets the benefit of the doubt.
        outcome, calls = (
            "call" if found else "ask" if is_question(text) and wanted != "decline" else "decline",
            found,
        )
    return Taken(outcome, outcome == wanted, _fault(row["wanted"], calls) if calls else None)


def _fault(wanted: Json, calls: Sequence[Invocation]) -> str | None:
    if wanted["outcome"] != "call":
        return "a value was not given" if wanted["outcome"] == "ask" else "no call was wanted"
    labels = wanted["calls"]
    if {call.name for call in calls} != {label["name"] for label in labels}:
        return "the wrong tool"
    if len(calls) != len(labels):
        return "the wrong number of calls"
    left = list(calls)
    for label in labels:
        if (match := next((call for call in left if _meets(call, label)), None)) is None:
            return "a wrong value"
        left.remove(match)
    return None


def _meets(call: Invocation, label: Any) -> bool:
    scored = label["arguments"].items()
    return call.name == label["name"] and all(same_value(it, call.arguments.get(key)) for key, it in scored)
