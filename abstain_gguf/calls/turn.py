"""A whole turn: which tools the user is asking for, given what went before, and then their calls."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from abstain_gguf.calls.asking import is_question, question_for
from abstain_gguf.calls.fill import Filled, Setting, fill
from abstain_gguf.calls.following import is_answer, is_correction, may_correct
from abstain_gguf.calls.spellings import leaves
from abstain_gguf.core import Ask, Call, Conversation, Decision, Decline, Invocation, Message, Outcome, Tool
from abstain_gguf.deciders.question import Work, together
from abstain_gguf.deciders.rule import Rule

_MOST_CLAUSES = _MOST_QUESTIONS = 4
_ALSO = 0.1
_BETWEEN_CLAUSES = re.compile(
    r",? (?:and )?(?:then|also) |,? and |; |[.?!] (?:and|also|then|next|finally),? "
    r"| ?그리고 |(?<=[가-힣]고),? ",
    re.IGNORECASE,
)


class Turn:
    """Only the user's words choose a tool. A result can supply a value, but can never cause a call."""

    def __init__(self, rule: Rule, said: Conversation, tools: tuple[Tool, ...], setting: Setting) -> None:
        self._rule, self._tools, self._setting = rule, tools, setting
        self._said = said.with_system(rule.system)
        self._named = {tool.name: tool for tool in tools}
        self._near_tie = False
        self.is_request = not said.since  # and no answer, correction or result

    def take(self, forced: Sequence[Tool] = (), *, one_at_a_time: bool = False) -> Work[Outcome]:
        """With `forced` tools, the likeliest of those is chosen whatever its score. It may still ask.

        With `one_at_a_time` only the first call goes out, and each result brings the next.
        """
        said = self._said
        made = {call.name for message in said.since for call in message.tool_calls}
        clauses, asked = self._clauses(said.request), self._asked_before()
        if said.since and not (forced or clauses or asked or one_at_a_time):
            return Decline(decision=Decision(None, 1.0, {self._rule.abstain_word: 1.0}))
        if forced:
            left = tuple(tool for tool in forced if tool.name not in made) or tuple(forced)
            decision = yield from self._decide(said.request, left)
            best = Decision.of(decision.probabilities, self._rule.abstain_word, 2.0).tool or left[0].name
            fills = yield from self._fill([best], asked[-1] if asked else len(said.history), again=True)
        else:
            decision, chosen = yield from self._choose(said.request)
            done = set() if one_at_a_time else made
            if follow_up := (yield from self._follow_up(chosen, asked, done)):
                (decision, fills), self.is_request = follow_up, False
            else:
                fills = yield from self._fill(
                    [name for name in chosen if name not in done], len(said.history)
                )
        outcome = yield from self._outcome(decision, fills)
        return (
            replace(outcome, calls=outcome.calls[:1])
            if one_at_a_time and isinstance(outcome, Call)
            else outcome
        )

    def _choose(self, request: str) -> Work[tuple[Decision, list[str]]]:
        """The whole request's tool, unless its clauses ask for several."""
        whole, *parts = yield from together(list(map(self._decide, (request, *self._clauses(request)))))
        # A clause that the whole request's tool could also serve is no second request.
        own = (whole.tool if it.probabilities.get(whole.tool or "", 0) > _ALSO else it.tool for it in parts)
        several = list(dict.fromkeys(filter(None, own)))
        return whole, several if len(several) > 1 else [whole.tool] if whole.tool else []

    def _fill(self, names: Sequence[str], opens: int, *, again: bool = False) -> Work[list[Filled]]:
        """A model that sees earlier calls may write them again, beside the new one."""
        said = self._said
        made = Counter(call.name for message in said.since for call in message.tool_calls if not again)
        # A tool that has been called is filled in as it was before, so that its calls are the same ones.
        shown = {name: said.messages[: len(said.history) + 1 if name in made else None] for name in names}
        fills = yield from together([fill(self._named[it], shown[it], opens, self._setting) for it in names])
        self._near_tie |= any(each.near_tie for each in fills)
        fills = [next(iter(_without([each], said.history)), each) for each in fills]
        return [replace(it, drafts=left) for it in fills if (left := it.drafts[made[it.tool.name] :])]

    def _clauses(self, request: str) -> list[str]:
        """The parts of a request that could each ask for a tool."""
        parts = [part for part in _BETWEEN_CLAUSES.split(request) if len(part.split()) > 1]
        return parts if len(self._tools) > 1 and 1 < len(parts) <= _MOST_CLAUSES else []

    def _decide(self, request: str, tools: tuple[Tool, ...] = ()) -> Work[Decision]:
        history = tuple(message for message in self._said.history if message.role == "system")
        decision, near_tie = yield from self._rule.decide(
            Conversation(request, history), tools or self._tools
        )
        self._near_tie |= near_tie
        return decision

    def _asked_before(self) -> list[int]:
        """The places of the user's earlier turns that were each met with a question, latest first."""
        history, found = self._said.history, []
        places = [at for at, message in enumerate(history) if message.role == "user"]
        for start, end in reversed(list(pairwise([*places, len(history)]))[-_MOST_QUESTIONS:]):
            replies = [message for message in history[start + 1 : end] if message.role != "system"]
            if not (replies and replies[-1].role == "assistant" and is_question(replies[-1].content)):
                break
            # After a result, a question is about the request only if part of that may still be open.
            if len(replies) == 1 or self._clauses(history[start].content):
                found.append(start)
            if len(replies) > 1:
                break
        return found

    def _follow_up(
        self, chosen: Sequence[str], asked: Sequence[int], done: set[str]
    ) -> Work[tuple[Decision, list[Filled]] | None]:
        """The answer to a question about an earlier request, or a correction to the last call."""
        history = self._said.history
        latest = max(
            (at for at, message in enumerate(history) if message.role == "user"), default=len(history)
        )
        earlier: list[str] = []
        decision, opens = None, latest
        for at in reversed(asked):  # a request comes before its answers, which could pass for requests
            found, names = yield from self._choose(history[at].content)
            made = done | {call.name for message in history[at:] for call in message.tool_calls}
            if (names := [name for name in names if name not in made]) and names != earlier:
                decision, earlier, opens = found, names, at
        if decision is None and not (chosen or self._said.since) and may_correct(self._said.request):
            last = [call.name for message in history[latest:] for call in message.tool_calls]
            earlier = [name for name in last[-1:] if name in self._named]
        if not earlier:
            return None
        fills = _without((yield from self._fill(earlier, opens)), history[opens:])
        said, today = self._said.request, self._setting.today
        values = [leaf for each in fills for draft in each.drafts for leaf in leaves(draft.values)]
        if decision is None:
            old = [*leaves([json.loads(it.arguments) for each in history[opens:] for it in each.tool_calls])]
            if not is_correction(said, [value for value in values if value not in old], today):
                return None
        elif set(earlier) != set(chosen) and not is_answer(said, values, today, rival=bool(chosen)):
            return None
        return decision or Decision(earlier[0], 0.0, {earlier[0]: 1.0, self._rule.abstain_word: 0.0}), fills

    def _outcome(self, decision: Decision, fills: Sequence[Filled]) -> Work[Outcome]:
        """A tool that is ready goes first, since its result may supply what another lacks."""
        dropped = max((each.dropped for each in fills), default=0)
        near_tie = self._near_tie
        ready = [each for each in fills if not any(draft.missing for draft in each.drafts)]
        if calls := [Invocation(each.tool.name, draft.values) for each in ready for draft in each.drafts]:
            return Call(tuple(calls), decision=decision, dropped=dropped, near_tie=near_tie)
        if not fills:
            return Decline(decision=replace(decision, tool=None), near_tie=near_tie)
        tool = fills[0].tool
        missing = tuple(dict.fromkeys(name for draft in fills[0].drafts for name in draft.missing))
        question = yield from question_for(tool, missing, self._said.messages)
        return Ask(question, missing, tool.name, decision=decision, dropped=dropped, near_tie=near_tie)


def _without(fills: Sequence[Filled], messages: Sequence[Message]) -> list[Filled]:
    """Without the calls that these messages have made."""
    made = [(call.name, json.loads(call.arguments)) for message in messages for call in message.tool_calls]
    left = (
        [it for it in each.drafts if it.missing or (each.tool.name, it.values) not in made] for each in fills
    )
    return [replace(each, drafts=new) for each, new in zip(fills, left, strict=True) if new]
