"""Choosing a tool, or none, as a policy says."""

import logging
import os
import re
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from functools import lru_cache, partial
from itertools import batched
from pathlib import Path
from typing import Any, Self

from abstain_gguf.core import AbstainError, Conversation, Decision, InputError, Outcome, Tool
from abstain_gguf.deciders.models import Models, choose_embedder
from abstain_gguf.deciders.question import Work, answers
from abstain_gguf.engine.precision import Precision, Setup, precision_for
from abstain_gguf.formats.documents import read_template
from abstain_gguf.formats.languages import language_code
from abstain_gguf.formats.messages import read_conversation
from abstain_gguf.models.resolve import resolve_model
from abstain_gguf.routing.claims import notice
from abstain_gguf.routing.policy import Policy, find_model, read_policy
from abstain_gguf.routing.toollists import ToolLists, Tools
lazy from abstain_gguf.calls.fill import Setting
lazy from abstain_gguf.calls.turn import Turn
lazy from abstain_gguf.routing.starting import starting_policy, tried_on

CONTEXT = 8192  # tokens of a conversation that are read to fill in a call
BATCH = 64  # requests; another thread waits for no more than these

type Request = str | Sequence[Mapping[str, Any]] | Conversation  # text, or messages in OpenAI's form


class Router:
    """Loaded models and a policy. It can be shared between threads, whose calls take turns.

    A decision depends on its own request and tools alone, and not on what was asked before or beside it.
    """

    def __init__(
        self, policy: Policy, models: Models, tools: Tools | None = None, context: int = CONTEXT
    ) -> None:
        """Take over the policy's models. `from_policy` finds, checks and loads them."""
        self.policy, self.models, self.context = policy, models, context
        self._lists = ToolLists(policy.abstain_word)
        self.tools = policy.tools if tools is None else self._lists.read(tools)
        self._closed = False
        self._lock = threading.Lock()
        self._say = lru_cache(256)(logging.getLogger("abstain_gguf").warning)  # each notice once
        self._noticed: tuple[Tool, ...] | None = None

    @classmethod
    def from_policy(
        cls,
        path: str | os.PathLike[str],
        *,
        tools: Tools | None = None,
        model: str | Path | None = None,
        embedder: str | Path | None = None,
        threads: int | None = None,
        gpu_layers: int | None = None,
        context: int = CONTEXT,
        arguments: bool = False,
    ) -> Self:
        """Load the models that a policy was calibrated on, with the same precision, template and prompt.

        `model` and `embedder` say where they are, and are refused if their hashes differ. `tools` takes the
        place of the policy's list. Where an embedder decides alone, any `model` will do to fill in
        arguments, and the policy's own is loaded now only with `arguments`.
        """
        policy = read_policy(path := Path(path))
        if not policy.repeatable:
            raise InputError(
                f"{path} was calibrated on rows that do not identify their model and prompt, so it cannot "
                f"be repeated here. In the engine that made them, call a tool when P({policy.abstain_word}) "
                f"is below {policy.threshold}; or calibrate on a folder from `abstain-gguf run`."
            )
        listed = None if tools is None else ToolLists(policy.abstain_word).read(tools)  # before the slow part
        beside = find_model(policy.embedder, path, embedder, "embedder") if policy.embedder else None
        alone = policy.decider == "embedded"

        def with_model() -> Setup:
            if policy.model and not (alone and model):
                found, precision = find_model(policy.model, path, model), policy.precision
                return Setup(
                    found, precision or Precision.AS_STORED, policy.chat_template, threads, gpu_layers, beside
                )
            given = resolve_model(model) if model else None
            return Setup(given, precision_for(given, gpu_layers), None, threads, gpu_layers, beside)

        head = policy.head.head() if policy.head else None
        if alone and not (arguments or model):
            models = Models(
                Setup(None, threads=threads, gpu_layers=gpu_layers, embedder=beside), head, with_model
            )
        else:
            models = Models(with_model(), head)
            models.engine  # noqa: B018
        return cls(policy, models.load(), listed, context)

    @classmethod
    def from_model(
        cls,
        model: str | Path,
        *,
        tools: Tools | None = None,
        embedder: str | Path | None = None,
        lang: str | None = None,
        chat_template: Path | None = None,
        threads: int | None = None,
        gpu_layers: int | None = None,
        context: int = CONTEXT,
    ) -> Self:
        """With a starting policy, which needs no labels and claims no bound. `lang` picks the embedder."""
        code = language_code(lang, "--lang") if lang else ""
        template, file = read_template(Path(chat_template)) if chat_template else None, resolve_model(model)
        beside = choose_embedder(embedder, code, [])
        setup = Setup(file, precision_for(file, gpu_layers), template, threads, gpu_layers, beside)
        models = Models(setup).load()
        return cls(tried_on(starting_policy(setup, code or "en", Path()), models), models, tools, context)

    def route(self, request: Request, tools: Tools | None = None) -> Decision:
        """The tool for one request, or none."""
        return self.route_many([request], tools)[0]

    def route_many(self, requests: Iterable[Request], tools: Tools | None = None) -> list[Decision]:
        """A decision for each request, in order. They are decoded together, which is faster."""
        if isinstance(requests, str):
            raise InputError("route_many takes a list of requests. For a single one, use route.")
        listed, rule = self.listed(tools), self.policy.rule
        said = [_conversation(request) for request in requests]
        found = self._each(said, lambda each: rule.decide(each, listed), lambda pair: pair[1])
        return [decision for decision, _ in found]

    def call(self, messages: Request, tools: Tools | None = None) -> Outcome:
        """A `Call`, an `Ask` or a `Decline`. The messages end with the user's turn, or with a result."""
        return self.call_many([messages], tools)[0]

    def call_many(self, conversations: Iterable[Request], tools: Tools | None = None) -> list[Outcome]:
        if isinstance(conversations, str):
            raise InputError("call_many takes a list of conversations. For a single one, use call.")
        listed, said = self.listed(tools), [_conversation(each, results=True) for each in conversations]
        found = self._each(
            said, lambda each: self.turn(each, listed).take(), lambda outcome: outcome.near_tie
        )
        if any(outcome.dropped for outcome in found):
            self._say(
                f"A conversation is longer than {self.context:,} tokens, so its earliest turns were not read."
            )
        return found

    def turn(self, said: Conversation, tools: tuple[Tool, ...], context: int | None = None) -> Turn:
        models, limit = self.models, context or self.context
        setting = Setting(
            date.today(), lambda task: models.engine.fits(task, limit), lambda: models.can_judge
        )
        return Turn(self.policy.rule, said, tools, setting)

    def listed(self, tools: Tools | None) -> tuple[Tool, ...]:
        """The list to route over. Where the bound covers less than was calibrated, that is logged, once."""
        listed = self.tools if tools is None else self._lists.read(tools)
        if listed is None:
            raise InputError("This policy has no tool list. Give one with --tools (tools= in Python).")
        if listed is not self._noticed and (text := notice(self.policy, listed)):
            self._say(text)
        self._noticed = listed
        return listed

    def run[T](self, works: Sequence[Work[T]]) -> list[T]:
        """Do some work as one batch, from a cache that earlier work has left no trace in."""
        with self._lock:
            if self._closed:
                raise AbstainError("This router has been closed.")
            return answers(works, partial(self.models.run, remember=True))

    def _each[T](
        self,
        said: Sequence[Conversation],
        work: Callable[[Conversation], Work[T]],
        near_tie: Callable[[T], bool],
    ) -> list[T]:
        """In batches, but a result that a batch's rounding could have changed is taken again alone."""
        results = []
        for batch in batched(said, BATCH, strict=False):
            for each, found in zip(batch, self.run(list(map(work, batch))), strict=True):
                results += self.run([work(each)]) if len(batch) > 1 and near_tie(found) else [found]
        return results

    def close(self) -> None:
        """Free the models, once any batch that is running has ended."""
        with self._lock:
            self._closed = True
            self.models.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _conversation(request: Request, *, results: bool = False) -> Conversation:
    said = (
        request
        if isinstance(request, Conversation)
        else read_conversation(request, "The input", results=results)
    )
    if re.search("[\ud800-\udfff]", "".join(message.content for message in said.messages)):
        raise InputError("The request is not UTF-8 text. Convert it first.")
    return said
