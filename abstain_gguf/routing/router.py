"""Choosing a tool, or none, as a policy says."""

import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from abstain_gguf.engine.tasks import Rank, Ranking
from abstain_gguf.errors import AbstainError, InputError
from abstain_gguf.routing.estimates import NEGLIGIBLE, PROBE, TOLERANCE, completed
from abstain_gguf.routing.locate import find_model
from abstain_gguf.routing.policy import Policy, likeliest_tool, read_policy
from abstain_gguf.runs.precision import weights_for
from abstain_gguf.studies.selection import Selection
from abstain_gguf.studies.study import Decoding
from abstain_gguf.suites.items import Tool
from abstain_gguf.suites.toolfiles import checked_tools, read_tools, tool_entries
lazy from abstain_gguf.engine.local import LocalEngine

BATCH = 64  # requests; another thread waits for no more than these
_LISTS = 64  # tool lists whose probes are kept

# A file, or what such a file holds: tools in any format that `run --tools` reads.
type Tools = str | os.PathLike[str] | Sequence[Tool | Mapping[str, Any]] | Mapping[str, Any]


@dataclass(frozen=True)
class Decision:
    """What to do with a request. `tool` is None when no tool should be called."""

    tool: str | None
    p_none: float
    probabilities: Mapping[str, float]  # of each tool and of the abstain word
    margin: float  # no probability is further than this from what scoring every tool would give


class Router:
    """A loaded model and a policy. It can be shared between threads, whose calls take turns.

    The prompt up to the request stays in llama.cpp's cache, so later calls do not pay for the tool list.
    """

    def __init__(
        self,
        policy: Policy,
        engine: LocalEngine,
        tools: Tools | None = None,
        *,
        tolerance: float = TOLERANCE,
    ) -> None:
        """Take over an engine that holds the policy's model. `from_policy` finds, checks and loads one."""
        self.policy = policy
        self.tools = _allowed(policy, tools)
        self._study = Selection(Decoding(("ranked",)), policy.prompt, policy.abstain_word)
        self._tolerance = _checked(tolerance)
        self._engine: LocalEngine | None = engine
        self._probed = lru_cache(_LISTS)(lambda task: engine.run([task], keep=True)[0])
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
        tolerance: float = TOLERANCE,
    ) -> Self:
        """Load the model that a policy was calibrated on, with the same precision, template and prompt.

        `model` says where it is, and is refused if its hash differs. `tools` is for a policy with no list.
        `tolerance` is the largest `Decision.margin` to allow. It changes the speed, and no decision.
        """

        policy = read_policy(Path(path))
        if policy.precision is None or not policy.repeatable:
            raise InputError(
                f"{path} was calibrated on rows that do not identify their model and prompt, so it cannot "
                f"be repeated here. In the engine that made them, call a tool when P({policy.abstain_word}) "
                f"is below {policy.threshold}; or calibrate on a folder from `abstain-gguf run`."
            )
        listed, tolerance = _allowed(policy, tools), _checked(tolerance)  # before the slow part
        weights = weights_for(find_model(policy.model, Path(path), model), policy.precision)
        engine = LocalEngine(weights, threads=threads, gpu_layers=gpu_layers, template=policy.chat_template)
        return cls(policy, engine, listed, tolerance=tolerance)

    def route(self, request: str, tools: Tools | None = None) -> Decision:
        """The tool for one request, or none."""
        return self.route_many([request], tools)[0]

    def route_many(self, requests: Iterable[str], tools: Tools | None = None) -> list[Decision]:
        """A decision for each request, in order. They are decoded together, which is faster."""
        if isinstance(requests, str):
            raise InputError("route_many takes a list of requests. For a single one, use route.")
        listed = self.tools if tools is None else _allowed(self.policy, tools)
        if listed is None:
            raise InputError("This policy has no tool list. Give one with --tools (tools= in Python).")
        tasks = [self._task(request, listed) for request in requests]
        probe = replace(self._task(PROBE, listed), tolerance=0)
        decisions = []
        for start in range(0, len(tasks), BATCH):
            with self._lock:
                if self._engine is None:
                    raise AbstainError("This router has been closed.")
                rankings = self._engine.run(tasks[start : start + BATCH], keep=True)
                decisions += [self._decide(ranking, probe) for ranking in rankings]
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

    def _task(self, request: str, tools: tuple[Tool, ...]) -> Rank:
        if not isinstance(request, str) or not request.strip():
            raise InputError("A request must be text, and not empty.")
        try:
            request.encode()
        except UnicodeEncodeError as error:
            raise InputError("The request is not UTF-8 text. Convert it first.") from error
        # The suite readers strip requests too, so the model sees what it was calibrated on.
        task = self._study.rank_task(request.strip(), tools, self.policy.lang)
        return replace(task, threshold=self.policy.threshold, tolerance=self._tolerance)

    def _decide(self, ranking: Ranking, probe: Rank) -> Decision:
        *names, _ = probe.labels
        sure = ranking.margin <= NEGLIGIBLE  # so a sure model never pays for the probe
        probabilities = ranking.probabilities if sure else completed(ranking, self._probed(probe))
        p_none = probabilities[self.policy.abstain_word]
        tool = likeliest_tool(probabilities, names) if p_none < self.policy.threshold else None
        return Decision(tool, p_none, probabilities, ranking.margin)


def _checked(tolerance: float) -> float:
    if not isinstance(tolerance, int | float) or not 0 <= tolerance <= 1:
        raise InputError(f"The tolerance must be a number from 0 to 1, not {tolerance!r}.")
    return tolerance


def _allowed(policy: Policy, tools: Tools | None) -> tuple[Tool, ...] | None:
    """The list to route over. A fixed list cannot be replaced, since the bound was shown for it alone."""
    if tools is None:
        return policy.tools
    if isinstance(tools, str | os.PathLike):
        listed = read_tools([Path(tools)], policy.abstain_word)
    else:
        parsed = dict(tools) if isinstance(tools, Mapping) else _plain(tools)
        listed = checked_tools(tool_entries(parsed, "tools"), policy.abstain_word)
    if policy.tools is not None and _plain(listed) != _plain(policy.tools):
        raise InputError(
            "This policy was calibrated on a fixed tool list, and these tools differ from it. "
            "Leave them out, or run and calibrate again with them."
        )
    return listed


def _plain(tools: Sequence[Tool | Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    if not isinstance(tools, Iterable):
        raise InputError("The tools must be a list, or the path of a file.")
    return [{"name": t.name, "description": t.description} if isinstance(t, Tool) else t for t in tools]
