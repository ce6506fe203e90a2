"""llama-server: BINARY MODEL THREADS SLOTS [FLAG...], requests on stdin, answers on stdout.

With 0 slots it runs on its defaults, one pass for each condition. Otherwise it is driven hard: sorted
prompts pinned to slots, idle slots stealing work, a shared start prefilled once and restored into every
slot, `short` derived, and the cheapest sampler.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import groupby

DEFAULT_SLOTS = 4
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@contextmanager
def serving(command):
    """A function that posts to a server of our own, on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def post(path, body=None):
        data = None if body is None else json.dumps(body).encode()
        with OPENER.open(f"http://127.0.0.1:{port}{path}", data, timeout=3600) as reply:
            return json.load(reply)

    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*command, "--host", "127.0.0.1", "--port", str(port)], **quiet) as process:
        try:
            for _ in range(6000):
                try:
                    post("/health")
                    break
                except OSError:
                    if process.poll() is not None:
                        sys.exit(f"llama-server did not start: {command}")
                    time.sleep(0.02)
            yield post
        finally:
            process.kill()


def ask(post, request, **more):
    body = {"prompt": request["prompt"], "n_predict": request["max_tokens"], "stop": request["stop"]}
    grammar = {"grammar": request["grammar"]} if request["grammar"] else {}
    try:
        return post("/completion", body | grammar | {"temperature": 0} | more)["content"]
    except urllib.error.HTTPError as error:  # it refuses to return a reply that ends inside a character
        return f"error {error.code}"


def by_defaults(post, requests):
    for condition in dict.fromkeys(request["condition"] for request in requests):
        own = [request for request in requests if request["condition"] == condition]
        with ThreadPoolExecutor(DEFAULT_SLOTS) as pool:
            yield from zip(own, pool.map(lambda request: ask(post, request), own), strict=True)


def at_best(post, requests, slots):
    groups = [list(group) for _, group in groupby(requests, key=lambda request: request["prompt"])]
    queues = [deque(groups[n * len(groups) // slots : (n + 1) * len(groups) // slots]) for n in range(slots)]
    common = os.path.commonprefix([request["prompt"] for request in requests])  # noqa: RUF071
    if len(common) > 1000:
        post("/completion", {"prompt": common, "n_predict": 1, "id_slot": 0})
        post("/slots/0?action=save", {"filename": "start"})
        for slot in range(1, slots):
            post(f"/slots/{slot}?action=restore", {"filename": "start"})
    done = []

    def work(slot):
        while any(queues):
            try:
                group = queues[slot].popleft() if queues[slot] else max(queues, key=len).pop()
            except IndexError:
                continue
            texts = {}
            for request in group:
                if request["condition"] == "short":
                    texts["short"] = texts["free"].partition("\n")[0]
                else:
                    texts[request["condition"]] = ask(
                        post, request, id_slot=slot, samplers=["top_k"], top_k=1
                    )
            done.extend(zip(group, texts.values(), strict=True))

    with ThreadPoolExecutor(slots) as pool:
        list(pool.map(work, range(slots)))
    return done


def main():
    binary, model, threads, slots, *flags = sys.argv[1:]
    requests, answers = json.load(sys.stdin), {}
    with tempfile.TemporaryDirectory() as saved:
        tuned = ["-t", threads, "-np", slots, "--cache-ram", "0", "--slot-save-path", saved, "--no-warmup"]
        with serving([binary, "-m", model, *(tuned if int(slots) else []), *flags]) as post:
            for request, text in (
                at_best(post, requests, int(slots)) if int(slots) else by_defaults(post, requests)
            ):
                answers.setdefault(request["key"], {})[request["condition"]] = text
    json.dump(answers, sys.stdout)


if __name__ == "__main__":
    main()
