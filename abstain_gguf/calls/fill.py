"""Filling in one tool's arguments, and keeping only the values that have a ground."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from abstain_gguf.calls import judge
from abstain_gguf.calls.form import Form, form_of
from abstain_gguf.calls.ground import Ground
from abstain_gguf.calls.replies import Written, written_calls
from abstain_gguf.calls.spellings import is_placeholder, moments, plain
from abstain_gguf.core import InputError, Json, Message, Tool, TooLongError
from abstain_gguf.deciders.question import Work
from abstain_gguf.engine.tasks import Chat, Generate
from abstain_gguf.schemas.harden import arguments
from abstain_gguf.schemas.nodes import listed, parts, within
from abstain_gguf.schemas.roles import SOURCE, user_supplies, words_of
from abstain_gguf.schemas.standard import validator

REPLY = 768  # tokens for the arguments
SURE = 0.9  # the probability that the model must give to a choice that the user did not spell out
_NEAR_TIE = 0.6


@dataclass(frozen=True)
class Setting:
    """What a turn depends on besides its conversation."""

    today: date = Chat.today
    fits: Callable[[Generate], bool] = lambda _: True


@dataclass
class Draft:
    """A call's grounded values, and the required arguments that have none."""

    values: Json
    missing: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Filled:
    tool: Tool
    drafts: Sequence[Draft]
    dropped: int = 0
    near_tie: bool = False
    text: str = ""  # as the model wrote it
    tokens: int = 0


def fill_task(
    tool: Tool, messages: Sequence[Message], opens: int, setting: Setting
) -> tuple[Generate, Sequence[Message]]:
    """The task, and the messages that it shows. The request is the message at `opens`, and all after it."""
    form = form_of(tool)

    def task(kept: Sequence[Message]) -> Generate:
        request = [message for message in messages[opens:] if message.role != "system"]
        request = request[-sum(message.role != "system" for message in kept) :]
        earlier = [each for each in kept if not any(each is own for own in request)]
        chat = form.chat(earlier, request, setting.today)
        return Generate(chat, REPLY, form.grammar, chances=True, phrases=form.phrases)

    shown = latest_that_fit(messages, lambda kept: setting.fits(task(kept)))
    return task(shown), shown


def latest_that_fit(
    messages: Sequence[Message], fits: Callable[[Sequence[Message]], bool]
) -> Sequence[Message]:
    """The system prompt, and as many of the latest turns as there is room for."""
    if fits(messages):
        return messages
    starts = [at for at, message in enumerate(messages) if message.role == "user"]

    def kept(start: int) -> list[Message]:
        return [message for at, message in enumerate(messages) if at >= start or message.role == "system"]

    if (first := bisect_left(starts, True, key=lambda start: fits(kept(start)))) == len(starts):
        raise TooLongError(
            "The latest turn does not fit the context, beside the system prompt and any tool's schema. "
            "Shorten it, or raise --context."
        )
    return kept(starts[first])


def fill(tool: Tool, messages: Sequence[Message], opens: int, setting: Setting) -> Work[Filled]:
    form = form_of(tool)
    if not any(arguments(form.schema)):
        return Filled(tool, [Draft({})])
    task, shown = fill_task(tool, messages, opens, setting)
    (reply,) = yield [task]
    check, drafts = _Check(tool, form, shown, Ground(shown, setting.today)), []
    for written in written_calls(reply):
        if (draft := (yield from check.call(written))) not in drafts:
            drafts.append(draft)
    if not drafts:
        raise InputError(f"The arguments of {tool.name!r} run past the limit of {REPLY} tokens.")
    # A line that adds no value to another is the model running on.
    drafts = [one for one in drafts if not any(_within(one, other) for other in drafts)] or drafts[:1]
    near_tie = check.near_tie or min(reply.chances) < _NEAR_TIE
    return Filled(tool, drafts, len(messages) - len(shown), near_tie, reply.text, len(reply.pieces))


def _within(one: Draft, other: Draft) -> bool:
    return one is not other and all(other.values.get(key) == value for key, value in one.values.items())


@dataclass
class _Check:
    tool: Tool
    form: Form
    messages: Sequence[Message]
    ground: Ground
    near_tie: bool = False

    def call(self, written: Written) -> Work[Draft]:
        draft, schema = Draft({}), self.form.schema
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
        self, values: Json, node: Any, path: str, missing: list[str], chances: dict[str, float]
    ) -> Work[Json]:
        found = parts(node, self.form.schema)
        declared = {key: it for part in found for key, it in part.get("properties", {}).items()}
        # Of alternatives, only the one that the model wrote can require anything.
        required = {name for part in found for name in listed(part.get("required")) if name in values}
        kept: Json = {}
        for name, value in values.items():
            inner: list[str] = []
            own = declared.get(name, True)
            value = yield from self._value(
                value, name, own, within(path, name), inner, chances.get(name, 1.0)
            )
            if isinstance(value, str) and self._is_taken(value, name, own, kept):
                value = None
            if value is not None and (name in required or not inner):
                kept[name] = value
            missing += (inner or [within(path, name)] * (value is None)) * (name in required)
        return kept

    def _value(
        self, value: Any, name: str, node: Any, path: str, missing: list[str], chance: float
    ) -> Work[Any]:
        """The value as it may be sent, or None."""
        root = self.form.schema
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
            return None if not members or None in members else members
        if any("enum" in part or "const" in part for part in found) or isinstance(value, bool):
            spelt = not isinstance(value, bool) and self.ground.holds(value, "")
            self.near_tie |= not spelt and abs(chance - SURE) < 0.04
            return value if spelt or chance >= SURE else None
        if not supplied:
            examples = [each for part in found for each in listed(part.get("examples"))]
            return (
                None
                if (is_placeholder(value, name) or value in examples) and not self.ground.holds(value, "")
                else value
            )
        held = self.ground.holds(value, name, words_of(self.tool.name)[-1:])
        if held is None:
            odds = yield from judge.names(self.messages, value)
            held, self.near_tie = odds > 0, self.near_tie or abs(odds) < judge.ROUNDING
        return _formatted(value, {part.get("format") for part in found}) if held else None

    def _is_taken(self, value: str, name: str, node: Any, kept: Json) -> bool:
        """One mention is one value: a flight from Oslo is not also to Oslo."""
        listed_value = any("enum" in part for part in parts(node, self.form.schema))
        twice = value in kept.values() and not listed_value and not moments(plain(value))
        return twice and self.ground.count(value) == 1 and user_supplies(name, node, self.form.schema)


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
