"""Filling in one tool's arguments."""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date

from abstain_gguf.calls.check import Check, Draft
from abstain_gguf.calls.following import bare_value
from abstain_gguf.calls.form import form_of
from abstain_gguf.calls.ground import Ground
from abstain_gguf.calls.replies import Written, written_calls
from abstain_gguf.calls.spellings import leaves
from abstain_gguf.core import Message, Tool, TooLongError
from abstain_gguf.deciders.question import Work
from abstain_gguf.engine.tasks import Chat, Generate
from abstain_gguf.schemas.harden import arguments

REPLY = 768  # tokens for the arguments
_NEAR_TIE = 0.6
_SEVERAL = re.compile(r"\b(?:all|both|each|every|them|those|these)\b|모두|전부|둘 다|각각", re.IGNORECASE)


@dataclass(frozen=True)
class Setting:
    """What a turn depends on besides its conversation."""

    today: date = Chat.today
    fits: Callable[[Generate], bool] = lambda _: True
    can_judge: Callable[[], bool] = lambda: True  # whether the model's Yes and No mean anything


@dataclass(frozen=True)
class Filled:
    tool: Tool
    drafts: Sequence[Draft]
    dropped: int = 0
    near_tie: bool = False
    tokens: int = 0  # that the model wrote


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
    request = [message for message in messages[opens:] if message.role == "user"]
    check, drafts = Check(tool, shown, request, setting.today, setting.can_judge), []
    for written in written_calls(reply):
        draft = yield from check.call(written)
        bare = len(draft.missing) == 1 and len(request) > 1 and bare_value(request[-1].content)
        if bare and not setting.can_judge():
            draft = yield from _with_answer(check, draft, bare)
        if draft not in drafts:
            drafts.append(draft)
    if not drafts:  # the model ran past its budget
        declared = list(arguments(form.schema))
        drafts = [Draft({}, [each.name for each in declared if each.required] or [declared[0].name])]
    # A line that adds no value to another is the model running on.
    drafts = [one for one in drafts if not any(_within(one, other) for other in drafts)] or drafts[:1]
    if len(drafts) > 1 and not any(_SEVERAL.search(message.content) for message in request):
        drafts = _users_own(drafts, shown, setting.today)
    near_tie = check.near_tie or min(reply.chances) < _NEAR_TIE
    return Filled(tool, drafts, len(messages) - len(shown), near_tie, len(reply.pieces))


def _with_answer(check: Check, draft: Draft, bare: str) -> Work[Draft]:
    """The user was asked for one value and gave one. A weak model can still miss it."""
    used = Ground([Message("user", bare)], Chat.today)
    if not any(used.holds(each, "id") for each in leaves(draft.values) if not isinstance(each, bool)):
        for value in (bare, int(bare)) if bare.isdecimal() else (bare,):
            other = yield from check.call(Written(draft.values | {draft.missing[0]: value}, {}))
            if not other.missing:
                return other
    return draft


def _users_own(drafts: list[Draft], messages: Sequence[Message], today: date) -> list[Draft]:
    """A result can supply a value, but a value from a result is no reason for one more call."""
    results = Ground([message for message in messages if message.role == "tool"], today)
    others = Ground([message for message in messages if message.role != "tool"], today)

    def is_own(draft: Draft) -> bool:
        apart = [it for key, it in draft.values.items() if any(each.values.get(key) != it for each in drafts)]
        values = (value for value in leaves(apart) if not isinstance(value, bool))
        return not any(results.holds(value, "id") and not others.holds(value, "id") for value in values)

    return list(filter(is_own, drafts)) or drafts[:1]


def _within(one: Draft, other: Draft) -> bool:
    return one is not other and all(other.values.get(key) == value for key, value in one.values.items())
