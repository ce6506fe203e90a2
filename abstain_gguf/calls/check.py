"""Keeping only those of a call's values that have a ground, and that its schema allows."""

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from abstain_gguf.calls import judge
from abstain_gguf.calls.form import form_of
from abstain_gguf.calls.ground import Ground
from abstain_gguf.calls.replies import CERTAIN, Chance, Written
from abstain_gguf.calls.spellings import is_placeholder, moments, occurs, plain
from abstain_gguf.core import Json, Message, Tool
from abstain_gguf.deciders.question import Work
from abstain_gguf.schemas.harden import arguments
from abstain_gguf.schemas.nodes import description, listed, parts, within
from abstain_gguf.schemas.roles import SOURCE, user_supplies, words_of
from abstain_gguf.schemas.standard import validator

_CHOSEN = 0.7  # the probability that the model must give to a choice that the user did not spell out
_CONVERTED = 0.9  # to every token of another name for what the user said
_UNDOUBTED = 0.97  # and to a value against null, in a request of several sentences, or else it is asked again
_MEANT = -0.7  # log-odds; the value is in the user's words already, so it has the benefit of the doubt
_SENTENCES = re.compile(r"[.!?。]\s+\S")


@dataclass
class Draft:
    """A call's grounded values, and the required arguments that have none."""

    values: Json
    missing: list[str] = field(default_factory=list)


class Check:
    def __init__(
        self,
        tool: Tool,
        messages: Sequence[Message],
        request: Sequence[Message],
        today: date,
        can_judge: Callable[[], bool],
    ) -> None:
        """`request` is the user's own part of `messages`, from the request on."""
        self.tool, self.schema, self.near_tie = tool, form_of(tool).schema, False
        self.messages, self.request, self.can_judge = messages, request, can_judge
        self.ground, self.own_words = Ground(messages, today), Ground(request, today)

    def call(self, written: Written) -> Work[Draft]:
        draft, schema = Draft({}), self.schema
        values = yield from self._members(written.values, schema, "", draft.missing, written.chances)
        # What the grammar could not enforce: a value that breaks the schema is as good as none.
        for error in validator(schema).iter_errors(values):
            if error.absolute_path and not any(
                str(error.absolute_path[0]) == name.partition(".")[0] for name in draft.missing
            ):
                values = {key: value for key, value in values.items() if key != error.absolute_path[0]}
        draft.values = values
        if not draft.missing and not validator(schema).is_valid(values):
            absent = [each for each in arguments(schema) if each.name not in values]
            wanted = [each for each in absent if each.required] or absent or list(arguments(schema))
            draft.missing = list(dict.fromkeys(each.name for each in wanted))
        return draft

    def _members(
        self, values: Json, node: Any, path: str, missing: list[str], chances: Mapping[str, Chance]
    ) -> Work[Json]:
        found = parts(node, self.schema)
        declared = {key: it for part in found for key, it in part.get("properties", {}).items()}
        # Of alternatives, only the one that the model wrote can require anything.
        required = {name for part in found for name in listed(part.get("required")) if name in values}
        kept: Json = {}
        for name, value in values.items():
            inner: list[str] = []
            own = declared.get(name, True)
            value = yield from self._value(
                value, name, own, within(path, name), inner, chances.get(name, CERTAIN)
            )
            if isinstance(value, str) and self._is_taken(value, name, own, kept):
                value = None
            if value is not None and (name in required or not inner):
                kept[name] = value
            missing += (inner or [within(path, name)] * (value is None)) * (name in required)
        return kept

    def _value(
        self, value: Any, name: str, node: Any, path: str, missing: list[str], chance: Chance
    ) -> Work[Any]:
        """The value as it may be sent, or None."""
        root = self.schema
        found = parts(node, root)
        if value is None or any(part.get(SOURCE) == "model" for part in found):
            return _without_nulls(value)
        if isinstance(value, dict):
            return (yield from self._members(value, node, path, missing, {})) or None
        supplied = user_supplies(name, node, root)
        if isinstance(value, list):
            items: Json = next((part["items"] for part in found if isinstance(part.get("items"), dict)), {})
            own = items | {SOURCE: "user"} if any(SOURCE in part for part in found) else items
            members = []
            for each in value:
                members.append((yield from self._value(each, name, own, path, missing, chance)))
            texts = Counter(each for each in members if supplied and isinstance(each, str))
            repeats = any(count > max(self.ground.count(text), 1) for text, count in texts.items())
            return None if not members or None in members or repeats else members  # a repeat hides a loss
        if any("enum" in part or "const" in part for part in found) or isinstance(value, bool):
            spelt = not isinstance(value, bool) and self.ground.holds(value, "")
            return value if spelt or self._above(chance.least, _CHOSEN, 0.08) else None
        if not supplied:
            examples = [each for part in found for each in listed(part.get("examples"))]
            return (
                None
                if (is_placeholder(value, name) or value in examples) and not self.ground.holds(value, "")
                else value
            )
        if isinstance(value, str) and not any("pattern" in part for part in found):
            value = self.ground.trimmed(value)
        held = self.ground.holds(value, name, words_of(self.tool.name)[-1:])
        if held is None:
            held = self._is_converted(value, chance)
        elif held and self._is_in_doubt(value, name, chance):
            odds = yield from judge.is_meant(
                self.request, self.tool, name, " ".join(map(description, found)), value
            )
            held = self._above(odds, _MEANT, 0.3)
        return _formatted(value, {part.get("format") for part in found}) if held else None

    def _is_converted(self, value: str, chance: Chance) -> bool:
        """Words that no rule finds, such as a translation. The model wavers over any that it makes up."""
        examples = plain(json.dumps([self.tool.description, self.schema], ensure_ascii=False))
        copied = occurs(value.partition(",")[0], examples)
        return not copied and self._above(chance.least, _CONVERTED, 0.04) and self.can_judge()

    def _is_in_doubt(self, value: Any, name: str, chance: Chance) -> bool:
        """A request of several sentences often holds values that are about something else."""
        several = any(_SENTENCES.search(message.content) for message in self.request)
        doubted = (
            several and self.own_words.holds(value, name) and not self._above(chance.first, _UNDOUBTED, 0.005)
        )
        return bool(doubted) and self.can_judge()

    def _above(self, value: float, limit: float, rounding: float) -> bool:
        self.near_tie |= abs(value - limit) < rounding
        return value > limit

    def _is_taken(self, value: str, name: str, node: Any, kept: Json) -> bool:
        """One mention is one value: a flight from Oslo is not also to Oslo."""
        listed_value = any("enum" in part for part in parts(node, self.schema))
        twice = value in kept.values() and not listed_value and not moments(plain(value))
        return twice and self.ground.count(value) == 1 and user_supplies(name, node, self.schema)


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(each) for key, each in value.items() if each is not None}
    return [_without_nulls(each) for each in value if each is not None] if isinstance(value, list) else value


def _formatted(value: Any, formats: set[Any]) -> Any:
    """A date or time in the form that its schema names. One that lacks a part of it is none."""
    if not (isinstance(value, str) and formats & {"date", "time", "date-time"}):
        return value
    one, other = next(iter(moments(plain(value))), (None, None))
    if one is None or (one != other and "time" not in formats):
        return None
    return (
        one.date().isoformat()
        if "date" in formats
        else one.timetz().isoformat()
        if "time" in formats
        else one.isoformat()
    )
