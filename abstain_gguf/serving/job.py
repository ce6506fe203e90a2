"""One request from start to end: its turn, and then a call, a question or a reply."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date

from abstain_gguf.calls.fill import latest_that_fit
from abstain_gguf.core import AbstainError, Ask, Call, InputError, Json, Message, Outcome, Tool
from abstain_gguf.deciders.question import Work
from abstain_gguf.engine.flow import Ticket
from abstain_gguf.engine.llama.schema import compile_schema
from abstain_gguf.engine.tasks import Generate
from abstain_gguf.routing.claims import notice
from abstain_gguf.routing.router import Router
from abstain_gguf.schemas.nodes import SchemaError
from abstain_gguf.schemas.standard import standardise, validator
from abstain_gguf.serving.orders import Done, Order
from abstain_gguf.serving.reply import NO_ACTION, Outflow, format_note, reply_chat

type Event = str | Done | Exception
_LEAST_REPLY = 256  # tokens that are kept free for it, when earlier turns must go


class BadReplyError(AbstainError):
    """The model's reply broke a constraint that no grammar can enforce."""


class Job:
    """Only `send` and `cancelled` are used from two threads."""

    def __init__(self, order: Order, router: Router, max_tokens: int, send: Callable[[Event], None]) -> None:
        self.order, self.send, self.cancelled = order, send, False
        self.tickets: list[Ticket] = []
        self.tools: tuple[Tool, ...] = ()
        self.judged: Outcome | None = None  # if it was a request that the policy decided
        self._router, self._most = router, order.max_tokens or max_tokens
        self._context = min(router.context, order.context or router.context)
        self._outflow: Outflow | None = None
        self._longest = self._written = 0
        self._withheld: list[str] | None = None  # a reply that must be checked before it goes out

    def work(self, *, alone: bool) -> Work[Done]:
        order, router = self.order, self._router
        self.tools = router.listed(order.tools) if order.tools else ()
        grammar = self._grammar()
        if any(not 0 <= token < router.models.engine.prompter.vocabulary.size for token, _ in order.bias):
            raise InputError('The request: "logit_bias" names a token that the model does not have.')
        tools = self._on_offer()
        outcome = (yield from self._decide(tools, alone)) if tools else None
        extra: Json = {"outcome": "reply"}
        if outcome:
            extra = {key: it for key, it in outcome.as_json().items() if key not in ("calls", "question")}
            extra["bounded"] = self.judged is not None and not notice(router.policy, tools)
        if isinstance(outcome, Call):
            size = self._count(
                "".join(it.name + json.dumps(it.arguments, ensure_ascii=False) for it in outcome.calls)
            )
            cut = size > (order.max_tokens or size)
            return Done(
                () if cut else outcome.calls, cut, self._longest, min(size, order.max_tokens or size), extra
            )
        if isinstance(outcome, Ask) and not grammar:
            return self._say(outcome.question, extra)
        asking = f"Ask the user this: {outcome.question}" if isinstance(outcome, Ask) else ""
        return (yield from self._reply(asking, grammar, extra))

    def watch(self) -> bool:
        """Send on what has been written. True once a stop string has ended it."""
        self._longest = max([self._longest, *(len(ticket.prompt) for ticket in self.tickets)])
        if not self._outflow:
            return False
        for piece in self.tickets[0].pieces[self._written :]:
            self._written += not self._outflow.stopped
            self._put(self._outflow.add(piece))
        return self._outflow.stopped

    def _on_offer(self) -> tuple[Tool, ...]:
        order = self.order
        if unknown := set(order.allowed or ()) - {tool.name for tool in self.tools}:
            raise InputError(
                f'The request: "tool_choice" names {min(unknown)[:80]!r}, which is not in "tools".'
            )
        tools = (
            self.tools if order.allowed is None else tuple(t for t in self.tools if t.name in order.allowed)
        )
        if order.choice == "required" and not tools:
            raise InputError('The request: "tool_choice" requires a call, but there are no "tools".')
        return () if order.choice == "none" else tools

    def _decide(self, tools: tuple[Tool, ...], alone: bool) -> Work[Outcome]:
        """What the request would get with nothing before or beside it.

        The shared cache rounds a little differently, so a near tie there is taken again from a fixed state.
        A lone request with no history has nothing to gain from that cache, and goes there at once.
        """
        order, router, outcome = self.order, self._router, None
        forced = tools if order.choice == "required" else ()
        turn = router.turn(order.said, tools, self._context)
        if order.said.history or not alone:
            outcome = yield from turn.take(forced, one_at_a_time=order.one_at_a_time)
        if outcome is None or outcome.near_tie:
            turn = router.turn(order.said, tools, self._context)
            router.models.engine.longest = 0
            (outcome,) = router.run([turn.take(forced, one_at_a_time=order.one_at_a_time)])
            self._longest = router.models.engine.longest
        self.judged = outcome if turn.is_request and not forced else None
        return outcome

    def _say(self, text: str, extra: Json) -> Done:
        vocabulary = self._router.models.engine.prompter.vocabulary
        tokens, outflow = vocabulary.continuation(text, special=False), Outflow(self.order.style.stop, None)
        kept = tokens[: self.order.max_tokens]
        self._put(outflow.add(b"".join(vocabulary.piece(ord(token)) for token in kept), last=True))
        return Done((), kept != tokens and not outflow.stopped, self._longest, len(kept), extra)

    def _reply(self, asking: str, grammar: str | None, extra: Json) -> Work[Done]:
        order, engine, today = self.order, self._router.models.engine, date.today()
        note = " ".join(filter(None, [NO_ACTION * bool(self.tools), asking, format_note(order.schema)]))
        temperature, seed = order.style.drawn()
        prose = b"<{[`" * bool(self.tools and not grammar)
        sampling = replace(order.style.sampling(), bias=order.bias, never_first=prose)

        def task(kept: Sequence[Message]) -> Generate:
            chat, least = reply_chat(kept, note, today), min(self._most, _LEAST_REPLY, self._context // 4)
            return Generate(chat, least, grammar, temperature=temperature, seed=seed, sampling=sampling)

        shown = latest_that_fit(order.said.messages, lambda kept: engine.fits(task(kept), self._context))
        if dropped := len(order.said.messages) - len(shown):
            extra["dropped"] = dropped
        size = len(engine.prompter.tokenize((least := task(shown)).chat))
        room = min(self._context, engine.model.context_length) - size
        self._outflow = outflow = Outflow(
            order.style.stop, None if grammar else (it.name for it in self.tools)
        )
        (reply,) = yield [replace(least, max_tokens=min(self._most, room))]
        self._put(outflow.add(b"", last=True))
        cut = not outflow.stopped and reply.truncated
        if self._withheld is not None:
            self._release("".join(self._withheld), whole=not (cut or outflow.stopped))
        return Done((), cut, size, self._written, extra)

    def _grammar(self) -> str | None:
        if (schema := self.order.schema) is None:
            return None
        try:
            compiled = compile_schema(schema, "reply")
        except SchemaError as error:
            raise InputError(f"The request: the schema of the reply was refused: {error}.") from None
        self._withheld = [] if compiled.caveats else None
        return compiled.gbnf

    def _release(self, text: str, *, whole: bool) -> None:
        check = validator(standardise(self.order.schema or {})[0])
        if error := next(check.iter_errors(json.loads(text)), None) if whole else None:
            raise BadReplyError(
                f"The reply breaks its schema's {error.validator!r} at {error.json_path}, which no grammar "
                "can enforce. Take that constraint out, or try another temperature."
            )
        self.send(text)

    def _put(self, text: str) -> None:
        if text:
            (self.send if self._withheld is None else self._withheld.append)(text)

    def _count(self, text: str) -> int:
        return len(self._router.models.engine.prompter.vocabulary.tokenize(text, special=False))
