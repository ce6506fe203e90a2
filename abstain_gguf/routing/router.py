"""Choosing a tool, or none, as a policy says."""

import logging
import os
import re
import threading
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache, partial
from itertools import batched
from pathlib import Path
from typing import Any, Self

from abstain_gguf.core import AbstainError, Conversation, Decision, InputError, Tool
from abstain_gguf.deciders.models import Models
from abstain_gguf.deciders.question import Work, answers
from abstain_gguf.engine.precision import Precision, Setup
from abstain_gguf.formats.messages import read_conversation
from abstain_gguf.routing.claims import notice
from abstain_gguf.routing.deciding import decide
from abstain_gguf.routing.policy import Policy, find_model, read_policy
from abstain_gguf.routing.toollists import ToolLists, Tools

BATCH = 64  # requests; another thread waits for no more than these

type Request = str | Sequence[Mapping[str, Any]] | Conversation  # text, or messages in OpenAI's form


class Router:
    """Loaded models and a policy. It can be shared between threads, whose calls take turns.

    A decision depends on its own request and tools alone, and not on what was asked before or beside it.
    """

    def __init__(self, policy: Policy, models: Models, tools: Tools | None = None) -> None:
        """Take over the policy's models. `from_policy` finds, checks and loads them."""
        self.policy, self.models = policy, models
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
    ) -> Self:
        """Load the models that a policy was calibrated on, with the same precision, template and prompt.

        `model` and `embedder` say where they are, and are refused if their hashes differ. `tools` takes the
        place of the policy's list.
        """
        policy = read_policy(path := Path(path))
        if not policy.repeatable:
            raise InputError(
                f"{path} was calibrated on rows that do not identify their model and prompt, so it cannot "
                f"be repeated here. In the engine that made them, call a tool when P({policy.abstain_word}) "
                f"is below {policy.threshold}; or calibrate on a folder from `abstain-gguf run`."
            )
        listed = None if tools is None else ToolLists(policy.abstain_word).read(tools)  # before the slow part
        found = find_model(policy.model, path, model) if policy.model else None
        beside = find_model(policy.embedder, path, embedder, "embedder") if policy.embedder else None
        precision = policy.precision or Precision.AS_STORED
        setup = Setup(found, precision, policy.chat_template, threads, gpu_layers, beside)
        return cls(policy, Models(setup, policy.head.head() if policy.head else None).load(), listed)

    def route(self, request: Request, tools: Tools | None = None) -> Decision:
        """The tool for one request, or none."""
        return self.route_many([request], tools)[0]

    def route_many(self, requests: Iterable[Request], tools: Tools | None = None) -> list[Decision]:
        """A decision for each request, in order. They are decoded together, which is faster."""
        if isinstance(requests, str):
            raise InputError("route_many takes a list of requests. For a single one, use route.")
        listed, decisions = self.listed(tools), []
        for batch in batched([_conversation(request) for request in requests], BATCH, strict=False):
            found = self.run([decide(self.policy, said, listed) for said in batch])
            for said, (decision, near_tie) in zip(batch, found, strict=True):
                again = len(batch) > 1 and near_tie
                decisions.append(self.run([decide(self.policy, said, listed)])[0][0] if again else decision)
        return decisions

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

    def close(self) -> None:
        """Free the models, once any batch that is running has ended."""
        with self._lock:
            self._closed = True
            self.models.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _conversation(request: Request) -> Conversation:
    said = request if isinstance(request, Conversation) else read_conversation(request, "The input")
    if re.search("[\ud800-\udfff]", said.request):
        raise InputError("The request is not UTF-8 text. Convert it first.")
    return said
