"""An engine that reads its answer from the request, and the policy kept as a fixture of format 1."""

import time
from pathlib import Path

from abstain_gguf.core import InputError
from abstain_gguf.engine.tasks import Ranking
from abstain_gguf.routing.policy import read_policy
from abstain_gguf.routing.router import Router

FORMAT_1 = Path(__file__).with_name("policy-format-1.json")


class Scripted:
    """The request `0.25` gets that P(None), and the last tool gets the rest."""

    def __init__(self):
        self.batches, self.busy, self.overlaps = [], False, 0

    def run(self, tasks, *, remember):
        requests = [task.chat.user.rpartition("Request: ")[2] for task in tasks]
        if "too long" in requests:
            raise InputError("the prompt is too long")
        self.overlaps += self.busy
        self.busy = True
        time.sleep(0)  # lets another thread in
        self.batches += [requests] * bool(requests)
        self.busy = False
        return [
            Ranking(dict.fromkeys(task.labels, 0.0) | {task.labels[-2]: 1 - p, task.labels[-1]: p}, 0)
            for task, p in zip(tasks, map(float, requests), strict=True)
        ]

    def close(self):
        self.closed = True


def scripted_router(**changes):
    engine = Scripted()
    return Router(read_policy(FORMAT_1).model_copy(update={"threshold": 0.5} | changes), engine), engine
