"""The one thread that uses the models. It moves every running job along, a decode at a time."""

import logging
import threading
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any

from abstain_gguf.core import AbstainError
from abstain_gguf.deciders.question import Work
from abstain_gguf.engine.flow import Flow
from abstain_gguf.matching.matcher import Match
from abstain_gguf.routing.router import Router
from abstain_gguf.serving.job import Job
from abstain_gguf.serving.orders import Done

RUNNING = 16  # jobs at once; the rest wait their turn


class Worker:
    def __init__(self, router: Router, record: Callable[[Job], None]) -> None:
        self.flow = Flow(router.models.engine, router.context)
        router.models.can_judge  # noqa: B018  now, and not while requests wait
        self._router, self._record = router, record
        self._arrivals: SimpleQueue[Job | None] = SimpleQueue()
        self._running: dict[Job, tuple[Work[Done], list[Any]]] = {}  # with a ticket or result for each task
        self._thread = threading.Thread(target=self._loop, name="worker")
        self._thread.start()

    def submit(self, job: Job) -> None:
        self._arrivals.put(job)

    def close(self) -> None:
        """Whatever is still running has no client by now."""
        self._arrivals.put(None)
        self._thread.join()
        self.flow.close()

    def _loop(self) -> None:
        while self._admit():
            try:
                if self.flow.scheduler.busy:
                    self.flow.scheduler.step()
            except Exception as error:  # llama.cpp's, since a task keeps its own
                self.flow.reset()
                for job in list(self._running):
                    self._end(job, error)
            for job in list(self._running):
                self._attend(job)

    def _admit(self) -> bool:
        while not self._running or (len(self._running) < RUNNING and not self._arrivals.empty()):
            if (job := self._arrivals.get()) is None:
                return False
            if not job.cancelled:
                self._running[job] = job.work(alone=not self._running and self._arrivals.empty()), []
                self._resume(job, None)
        return True

    def _attend(self, job: Job) -> None:
        if job.cancelled:
            self._end(job, None)
        elif error := next((ticket.error for ticket in job.tickets if ticket.error), None):
            self._end(job, error)
        elif job.watch() or all(ticket.result is not None for ticket in job.tickets):
            self.flow.end(job.tickets)
            self._resume(
                job, [each.result if each in job.tickets else each for each in self._running[job][1]]
            )

    def _resume(self, job: Job, results: Sequence[Any] | None) -> None:
        """Up to the next tasks for the language model. The embedder's take no time."""
        work, job.tickets = self._running[job][0], []
        try:
            while not job.tickets:
                tasks = next(work) if results is None else work.send(results)
                matched = iter(self._router.models.run([it for it in tasks if isinstance(it, Match)]))
                job.tickets = self.flow.add([it for it in tasks if not isinstance(it, Match)])
                tickets = iter(job.tickets)
                results = [next(matched if isinstance(it, Match) else tickets) for it in tasks]
                self._running[job] = work, results
        except StopIteration as done:
            self._record(job)
            self._end(job, done.value)
        except Exception as error:
            self._end(job, error)

    def _end(self, job: Job, last: Done | Exception | None) -> None:
        self.flow.end(job.tickets)
        del self._running[job]
        if isinstance(last, Exception) and not isinstance(last, AbstainError):
            # Its message may quote the request.
            logging.getLogger("abstain_gguf").error("A request failed on a %s.", type(last).__name__)
        if last:
            job.send(last)
