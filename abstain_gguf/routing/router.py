"""Choosing a tool, or none, as a policy says."""

import os
import re
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any, Self

from abstain_gguf.core import AbstainError, Conversation, Decision, InputError, Tool
from abstain_gguf.deciders import DECIDERS
from abstain_gguf.deciders.prompts import default_prompt
from abstain_gguf.deciders.question import Question, answers
from abstain_gguf.engine.precision import Setup
from abstain_gguf.formats.messages import read_conversation
from abstain_gguf.formats.toolfiles import parse_tools, read_tools
from abstain_gguf.routing.policy import Policy, find_model, read_policy
lazy from abstain_gguf.engine.local import LocalEngine

BATCH = 64  # requests; another thread waits for no more than these
# A batch rounds differently from a request alone. Odds within this factor of a boundary are taken again.
_NEAR_TIE = 2

type Request = str | Sequence[Mapping[str, Any]] | Conversation  # text, or messages in OpenAI's form
# A file, or what such a file holds: tools in any format that `run --tools` reads.
type Tools = str | os.PathLike[str] | Sequence[Tool | Mapping[str, Any]] | Mapping[str, Any]


class Router:
    """A loaded model and a policy. It can be shared between threads, whose calls take turns.

    A decision depends on its own request and tools alone, and not on what was asked before or beside it.
    """

    def __init__(self, policy: Policy, engine: LocalEngine, tools: Tools | None = None) -> None:
        """Take over an engine that holds the policy's model. `from_policy` finds, checks and loads one."""
        self.policy = policy
        self.tools = _allowed(policy, tools)
        self._engine: LocalEngine | None = engine
        self._lock = threading.Lock()

    @classmethod
    def from_policy(
        cls,
        path: str | os.PathLike[str],
        *,
        tools: Tools | None = None,
        model: str | Path | None = None,
        threads: int | None = None,
        gpu_layers: int | None = None,
    ) -> Self:
        """Load the model that a policy was calibrated on, with the same precision, template and prompt.

        `model` says where it is, and is refused if its hash differs. `tools` is for a policy with no list.
        """

        policy = read_policy(Path(path))
        if policy.precision is None or not policy.repeatable:
            raise InputError(
                f"{path} was calibrated on rows that do not identify their model and prompt, so it cannot "
                f"be repeated here. In the engine that made them, call a tool when P({policy.abstain_word}) "
                f"is below {policy.threshold}; or calibrate on a folder from `abstain-gguf run`."
            )
        listed = _allowed(policy, tools)  # before the slow part
        found = find_model(policy.model, Path(path), model)
        return cls(
            policy, Setup(found, policy.precision, policy.chat_template, threads, gpu_layers).load(), listed
        )

    def route(self, request: Request, tools: Tools | None = None) -> Decision:
        """The tool for one request, or none."""
        return self.route_many([request], tools)[0]

    def route_many(self, requests: Iterable[Request], tools: Tools | None = None) -> list[Decision]:
        """A decision for each request, in order. They are decoded together, which is faster."""
        if isinstance(requests, str):
            raise InputError("route_many takes a list of requests. For a single one, use route.")
        listed = self.tools if tools is None else _allowed(self.policy, tools)
        if listed is None:
            raise InputError("This policy has no tool list. Give one with --tools (tools= in Python).")
        decisions = []
        for batch in batched([self._question(request, listed) for request in requests], BATCH, strict=False):
            for question, decision in zip(batch, self._decide(batch), strict=True):
                again = len(batch) > 1 and self._is_near_tie(decision)
                decisions += self._decide([question]) if again else [decision]
        return decisions

    def close(self) -> None:
        """Free the model, once any batch that is running has ended."""
        with self._lock:
            if self._engine is not None:
                self._engine.close()
                self._engine = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _question(self, request: Request, tools: tuple[Tool, ...]) -> Question:
        said = request if isinstance(request, Conversation) else read_conversation(request, "The input")
        if re.search("[\ud800-\udfff]", said.request):
            raise InputError("The request is not UTF-8 text. Convert it first.")
        policy = self.policy
        prompt = policy.prompt or default_prompt(policy.lang)
        return Question(said.with_system(policy.system), tools, policy.lang, prompt, policy.abstain_word)

    def _decide(self, questions: Sequence[Question]) -> list[Decision]:
        policy, decider = self.policy, DECIDERS[self.policy.decider]
        # What any two requests have in common is the tool list, which is then decoded only once.
        like = [next(decider(self._question(text, questions[0].tools)))[0].chat for text in "a1"]
        with self._lock:
            if self._engine is None:
                raise AbstainError("This router has been closed.")
            found = answers(list(map(decider, questions)), partial(self._engine.run, like=like))
        if not all(answer.probabilities for answer in found):
            raise InputError(f"A threshold needs label probabilities, and {policy.decider} gives none.")
        return [
            Decision.of(each.probabilities or {}, policy.abstain_word, policy.threshold) for each in found
        ]

    def _is_near_tie(self, decision: Decision) -> bool:
        """Whether rounding could have moved P(None) across the threshold, or swapped the best two tools."""
        threshold, word = self.policy.threshold, self.policy.abstain_word
        rivals = [(decision.p_none * (1 - threshold), threshold * (1 - decision.p_none))]
        if decision.tool:
            best = decision.probabilities[decision.tool]
            rivals += [
                (best, p) for name, p in decision.probabilities.items() if name not in (decision.tool, word)
            ]
        return any(max(pair) < _NEAR_TIE * min(pair) for pair in rivals)


def _allowed(policy: Policy, tools: Tools | None) -> tuple[Tool, ...] | None:
    """The list to route over. A fixed list cannot be replaced, since the bound was shown for it alone."""
    if tools is None:
        return policy.tools
    if isinstance(tools, str | os.PathLike):
        listed = read_tools([Path(tools)], policy.abstain_word)
    elif isinstance(tools, Mapping):
        listed = parse_tools(dict(tools), "tools", policy.abstain_word)
    elif isinstance(tools, Iterable):
        plain = [asdict(tool) if isinstance(tool, Tool) else tool for tool in tools]
        listed = parse_tools(plain, "tools", policy.abstain_word)
    else:
        raise InputError("The tools must be a list, or the path of a file.")
    if policy.tools is not None and _shown(listed) != _shown(policy.tools):
        raise InputError(
            "This policy was calibrated on a fixed tool list, and these tools differ from it. "
            "Leave them out, or run and calibrate again with them."
        )
    return listed


def _shown(tools: Sequence[Tool]) -> list[tuple[str, str]]:
    return [(tool.name, tool.description) for tool in tools]
