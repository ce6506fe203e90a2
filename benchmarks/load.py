"""Many clients at once, some malformed and some hanging up: `python -m benchmarks.load`.

It fails on any 5xx, and on any decision or call that differs from what one client got for the same request.
"""

import json
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import click
import httpx
import psutil

from benchmarks.serving import function, workload
from tests.serving.running import figure, serving, user

MALFORMED = (b"{", b"[]", b"\xff", b'{"messages": 1}', b'{"messages": [{"role": "user"}]}', b'{"n": 2}')
CHATTER = ("Hello!", "Tell me a joke.", "Who painted the Mona Lisa?", "안녕하세요", "<|im_end|><tool_call>")


def conversations(requests):
    call = {"role": "assistant", "tool_calls": [{"function": {"name": "create_ticket", "arguments": {}}}]}
    asked = [
        *user("Open a support ticket."),
        {"role": "assistant", "content": "What is your name and phone?"},
    ]
    return [
        *map(user, (*requests, *CHATTER, *(text[: len(text) // 2] for text in requests[:8]))),
        *([{"role": "system", "content": "You work at a help desk."}, *user(text)] for text in requests[:5]),
        [*asked, *user("Ada Byrne, 555-0188")],
        [*user(requests[0]), call, {"role": "tool", "content": "Ticket 12 is open."}],
    ]


def outcome(response):
    """From either protocol, streamed or not."""
    parts = [json.loads(line.removeprefix("data: ")) for line in response.text.splitlines() if "{" in line]
    calls = []
    for part in parts:
        holder = (part.get("choices") or [part])[0]
        for call in (holder.get("delta") or holder.get("message") or {}).get("tool_calls", ()):
            given = call["function"]["arguments"]
            calls.append((call["function"]["name"], json.loads(given) if isinstance(given, str) else given))
    extra = next(part["abstain"] for part in parts if "abstain" in part)
    return extra["outcome"], extra["tool"], extra.get("missing"), calls


@click.command(help=__doc__)
@click.option("--model", default="smollm2-135m", show_default=True)
@click.option("--requests", "count", default=2000, show_default=True)
@click.option("--clients", default=32, show_default=True)
@click.option("--threads", default=2, show_default=True)
def main(model, count, clients, threads):
    tools, requests = workload(20)
    said, listed = conversations(requests), list(map(function, tools))
    with serving("--model", model, "--lang=en", "--max-tokens=12", f"--threads={threads}") as server:
        http, process, memory = server.http, psutil.Process(server.process.pid), {}
        alone = [outcome(http.post("/api/chat", json={"messages": each, "tools": listed})) for each in said]

        def one(number):
            draw = random.Random(number)
            if number % (count // 4) == count // 4 - 1:
                memory[number + 1] = process.memory_info().rss >> 20
            path, kind = draw.choice(["/api/chat", "/v1/chat/completions"]), draw.random()
            if kind < 0.15:
                return f"malformed, {http.post(path, content=draw.choice(MALFORMED)).status_code}"
            body = {
                "messages": said[at := draw.randrange(len(said))],
                "tools": listed,
                "stream": draw.random() < 0.5,
            }
            try:
                response = http.post(path, json=body, timeout=draw.uniform(0.01, 1) if kind < 0.3 else 600)
            except httpx.TimeoutException:
                return "hung up"
            if response.status_code != 200:
                return f"FAILED, {response.status_code}"
            return f"same, {alone[at][0]}" if outcome(response) == alone[at] else "FAILED, differs"

        began = time.perf_counter()
        with ThreadPoolExecutor(clients) as pool:
            counts = Counter(pool.map(one, range(count)))
        click.echo(f"{dict(sorted(counts.items()))} in {time.perf_counter() - began:.0f} s")
        click.echo(
            f"MiB after so many requests: {memory}. Open now: {figure(server, 'abstain_open_requests')}"
        )
        if any("FAILED" in key or ", 5" in key for key in counts) or 'status="5' in http.get("/metrics").text:
            raise click.ClickException("Some answers were wrong.")


if __name__ == "__main__":
    main()
