"""A second cache, so that each half of the cores can rank half of a batch.

Two small teams of threads wait on each other less than one large team, llama.cpp splits attention into
fewer partial tiles for them, and Python's work on one half overlaps with the other's decode.
"""

import threading
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor

from abstain_gguf.engine.context import Context
from abstain_gguf.engine.scheduler import Scheduler
from abstain_gguf.engine.tokens import shared_length
from abstain_gguf.engine.walker import Walker

FEWEST = 16  # prompts; with fewer, the halves end too unevenly to gain


class Twin:
    """It has half of the threads, and borrows the other half from the first scheduler."""

    def __init__(self, first: Scheduler, context: Context) -> None:
        self._first = first
        self._second = Scheduler(context)
        self._worker = ThreadPoolExecutor(1)

    def run(self, walkers: Sequence[Walker]) -> Generator[None]:
        """As `Scheduler.run`. The start that all prompts share is decoded at most once, and copied."""
        first, second = self._first, self._second
        paths = sorted(walker.path for walker in walkers)
        start = paths[0][: shared_length(paths[0], paths[-1])]
        waiting = sorted(walkers, key=lambda walker: len(walker.path))
        if not first.lanes.holder(start):
            yield from first.run([waiting.pop()], keep=True)
        if not second.lanes.holder(start) and (lane := first.lanes.holder(start)):
            second.lanes.adopt(lane, first.context)
        stop = threading.Event()

        def other_half() -> None:
            for _ in second.run(waiting[1::2], keep=True):
                if stop.is_set():
                    return

        try:
            with first.context.using(second.context.threads):
                half = self._worker.submit(other_half)
                yield from first.run(waiting[::2], keep=True)
                half.result()
        finally:
            stop.set()

    def close(self) -> None:
        self._worker.shutdown()  # after an interruption it may still be decoding
        self._second.context.close()
