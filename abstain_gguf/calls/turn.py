"""A whole turn: which tools the user is asking for, given what went before, and then their calls."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace

from abstain_gguf.calls import judge
from abstain_gguf.calls.asking import is_question, question_for
from abstain_gguf.calls.fill import Filled, Setting, fill
from abstain_gguf.calls.ground import Ground
from abstain_gguf.calls.spellings import leaves
from abstain_gguf.core import Ask, Call, Conversation, Decision, Decline, Invocation, Message, Outcome, Tool
from abstain_gguf.deciders.question import Work, together
from abstain_gguf.deciders.rule import Rule

_MOST_CLAUSES = _MOST_QUESTIONS = 4
_BETWEEN_CLAUSES = re.compile(
    r",? (?:and )?(?:then|also) |,? and |; |[.?!] (?:and|also|then|next|finally),? | ?그리고 |(?<=[가-힣]고),? ",
    re.IGNORECASE,
)


class Turn:
    """Only the user's words choose a tool. A result can supply a value, but can never cause a call."""

    def __init__(self, rule: Rule, said: Conversation, tools: tuple[Tool, ...], setting: Setting) -> None:
        self._rule, self._tools, self._setting = rule, tools, setting
        self._said = said.with_system(rule.system)
        self._named = {tool.name: tool for tool in tools}
        self._near_tie = False

    def take(self, forced: Sequence[Tool] = ()) -> Work[Outcome]:
        """With `forced` tools, the likeliest of those is chosen whatever its score. It may still ask."""
        said = self._said
        made = {call.name for message in said.since for call in message.tool_calls}
        clauses = self._clauses(said.request)
        if said.since and not (forced or clauses or self._asked_before()):
            return Decline(decision=Decision(None, 1.0, {self._rule.abstain_word: 1.0}))
        decision, *parts = yield from together(
            [self._decide(text, tuple(forced)) for text in (said.request, *clauses)]
        )
        if forced:
            best = Decision.of(decision.probabilities, self._rule.abstain_word, 2.0).tool
            chosen = [best or forced[0].name]
        else:
            chosen = _chosen(decision, parts)
            if follow_up := (yield from self._follow_up(chosen, made)):
                return (yield from self._outcome(*follow_up))
            chosen = [name for name in chosen if name not in made]
        fills = yield from together(
            [fill(self._named[name], said.messages, self._setting) for name in chosen]
        )
        return (yield from self._outcome(decision, fills))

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

    def _asked_before(self) -> list[str]:
        """The user's earlier turns that were each met with a question and no call, latest first."""
        history, found = [each for each in self._said.history if each.role != "system"], []
        while len(history) > 1 and len(found) < _MOST_QUESTIONS:
            reply = history.pop()
            start = max((at for at, message in enumerate(history) if message.role == "user"), default=None)
            if start is None or reply.role != "assistant" or not is_question(reply.content):
                break
            # After a result, a question is about the request only if part of that may still be open.
            if start == len(history) - 1 or self._clauses(history[start].content):
                found.append(history[start].content)
            if start < len(history) - 1:
                break
            history.pop()
        return found

    def _last_exchange(self) -> list[Message]:
        history = self._said.history
        start = max(
            (at for at, message in enumerate(history) if message.role == "user"), default=len(history)
        )
        return list(history[start:])

    def _follow_up(self, chosen: Sequence[str], made: set[str]) -> Work[tuple[Decision, list[Filled]] | None]:
        """The answer to a question about an earlier request, or a correction to the last call."""
        last = [call for message in self._last_exchange() for call in message.tool_calls]
        earlier, decision = [], None
        for request in self._asked_before():
            whole, *parts = yield from together(list(map(self._decide, (request, *self._clauses(request)))))
            done = made | {call.name for call in last}
            if earlier := [name for name in _chosen(whole, parts) if name not in done]:
                decision = whole
                break
        if decision is None:
            earlier = [call.name for call in last[-1:] if call.name in self._named and not (chosen or made)]
        if not earlier or set(earlier) <= set(chosen):
            return None
        messages = self._said.messages
        fills = yield from together([fill(self._named[name], messages, self._setting) for name in earlier])
        before = {json.dumps(json.loads(call.arguments), sort_keys=True) for call in last}
        fills = [
            replace(each, drafts=new)
            for each in fills
            if (new := [it for it in each.drafts if json.dumps(it.values, sort_keys=True) not in before])
        ]
        latest = Ground([Message("user", self._said.request)], self._setting.today)
        values = [leaf for each in fills for draft in each.drafts for leaf in leaves(draft.values)]
        given = [str(value) for value in values if not isinstance(value, bool) and latest.holds(value, "id")]
        # A number or an address that answers a question speaks for itself. Words may be "never mind".
        plain = decision and not chosen and any(re.search(r"[\d@]", value) for value in given)
        if not (plain or (values and (decision or given) and (yield from judge.follows_up(self._recent())))):
            return None
        return decision or Decision(earlier[0], 0.0, {earlier[0]: 1.0, self._rule.abstain_word: 0.0}), fills

    def _recent(self) -> list[Message]:
        """Without results, or what the assistant made of them."""
        exchange = self._last_exchange()
        shown = exchange if all(message.role != "tool" for message in exchange) else exchange[:1]
        return [
            replace(each, content=each.content[-600:])
            for each in (*shown, Message("user", self._said.request))
        ]

    def _outcome(self, decision: Decision, fills: Sequence[Filled]) -> Work[Outcome]:
        """A tool that is ready goes first, since its result may supply what another lacks."""
        dropped = max((each.dropped for each in fills), default=0)
        near_tie = self._near_tie or any(each.near_tie for each in fills)
        ready = [each for each in fills if not any(draft.missing for draft in each.drafts)]
        if calls := [Invocation(each.tool.name, draft.values) for each in ready for draft in each.drafts]:
            return Call(tuple(calls), decision=decision, dropped=dropped, near_tie=near_tie)
        if not fills:
            return Decline(decision=replace(decision, tool=None), near_tie=near_tie)
        tool = fills[0].tool
        missing = tuple(dict.fromkeys(name for draft in fills[0].drafts for name in draft.missing))
        question = yield from question_for(tool, missing, self._said.messages)
        return Ask(question, missing, tool.name, decision=decision, dropped=dropped, near_tie=near_tie)


def _chosen(whole: Decision, parts: Sequence[Decision]) -> list[str]:
    """The whole request's tool, unless its clauses ask for several."""
    several = list(dict.fromkeys(part.tool for part in parts if part.tool))
    return several if len(several) > 1 else [whole.tool] if whole.tool else []
