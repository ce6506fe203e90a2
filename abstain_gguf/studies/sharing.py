"""Sharing a large report's work among the cores."""

import signal
import sys
from collections.abc import Callable, Sequence
from typing import Any
lazy from concurrent.futures import ProcessPoolExecutor
lazy from multiprocessing import get_context

lazy import psutil

lazy from abstain_gguf.engine.machine import usable_cores

MOST_PROCESSES = 4  # each comes to hold a copy of much of the rows
_work: Callable[[int], Any]


def processes() -> int:
    """They are forked, so that no rows are sent to them. That is safe only on Linux, with no other thread."""
    alone = sys.platform == "linux" and psutil.Process().num_threads() == 1
    return min(usable_cores(), MOST_PROCESSES) if alone else 1


def shared[A, B](function: Callable[[A], B], parts: Sequence[A], among: int) -> list[B]:
    """`function` of each part, in order. This process is one of those that they are shared among."""
    if (among := min(among, len(parts))) <= 1:
        return list(map(function, parts))

    def work(share: int) -> list[B]:
        return list(map(function, parts[share::among]))

    with ProcessPoolExecutor(among - 1, get_context("fork"), _start, (work,)) as pool:
        others = pool.map(_run, range(1, among))
        found = [work(0), *others]
    return [found[at % among][at // among] for at in range(len(parts))]


def _start(work: Callable[[int], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # so that Ctrl-C prints no traceback


def _run(share: int) -> Any:
    return _work(share)
