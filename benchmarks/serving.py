"""The router and its server against llama-server's own tool calling: `python -m benchmarks.serving`.

Both get the same file, threads, tools and requests, and one request first, off the clock. All go over HTTP
but our decisions, which the server does not give by themselves. The peer has eight slots that each start
from the decoded tool list. It is greedy, and stops at the end of a call, or
for a decision, of the tool's name. One server runs at a time.
"""

import json
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import click

from abstain_gguf import Router
from abstain_gguf.datasets.load import READERS, TURN_READERS
from abstain_gguf.engine.machine import usable_cores
from abstain_gguf.formats.calls import calls_in
from abstain_gguf.models.resolve import resolve_model
from benchmarks.speed import materials
from benchmarks.speed.server import serving as llama_server
from tests.serving.running import serving, user

TOOLS, CLIENTS, MANY = 20, 8, 1000
WHOLE, NAME = {"stop": ["</tool_call>"], "max_tokens": 128}, {"stop": ['"arguments"'], "max_tokens": 20}


def function(tool, edition=""):
    described = {"name": tool.name, "description": edition + tool.description, "parameters": tool.parameters}
    return {"type": "function", "function": described}


def workload(count):
    """The built-in arguments suite's first tools, and distinct requests that give all their values."""
    stated = [it for it in TURN_READERS["builtin"]().in_lang("en") if it.wanted.outcome == "call"]
    tools = list(dict.fromkeys(item.tools[0] for item in stated))[:TOOLS]
    requests = [it.request for it in sorted(stated, key=lambda it: it.pair[-1]) if it.tools[0] in tools]
    return tools, requests[:count]


def each(act: Callable, inputs: Sequence, clients: int = 1) -> tuple[float, str]:
    """Seconds for each input, and how many came to a call."""
    began = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        called = sum(map(bool, pool.map(act, inputs)))
    return (time.perf_counter() - began) / len(inputs), f"{called} of {len(inputs)}"


def whole_calls(chat, tools, requests, count, lists):
    listed = list(map(function, tools))

    def anew(at):
        return chat(requests[at], [function(tool, f"(Edition {at + 2}) ") for tool in tools])

    return {
        "A whole call, one client": each(lambda text: chat(text, listed), requests[:count]),
        "A whole call, eight clients": each(lambda text: chat(text, listed), requests[count:], CLIENTS),
        "A whole call, a new list each time": each(anew, range(lists)),
    }


def peer(model, tools, requests, count, lists):
    flags = f"-t {usable_cores()} -np {CLIENTS} -c {CLIENTS * 4096} --flash-attn on --jinja --cache-ram 0"
    with (
        tempfile.TemporaryDirectory() as saved,
        llama_server(
            [materials.server(), "-m", model.path, *flags.split(), "--slot-save-path", saved]
        ) as post,
    ):

        def chat(text, listed, limits=WHOLE, **more):
            fixed = {"temperature": 0, "top_k": 1, "chat_template_kwargs": {"enable_thinking": False}}
            reply = post(
                "/v1/chat/completions", {"messages": user(text), "tools": listed} | fixed | limits | more
            )
            message = reply["choices"][0]["message"]
            return message.get("tool_calls") or calls_in(message["content"] or "", []) != []

        listed = list(map(function, tools))
        chat(requests[0], listed, NAME, id_slot=0)
        post("/slots/0?action=save", {"filename": "start"})
        for slot in range(1, CLIENTS):
            post(f"/slots/{slot}?action=restore", {"filename": "start"})
        decisions = {"A decision": each(lambda text: chat(text, listed, NAME), requests[1 : count + 1])}
        return decisions | whole_calls(chat, tools, requests[count + 1 :], count, lists)


def ours(spec, tools, requests, count, lists):
    others = {
        it.name: it for read in (READERS, TURN_READERS) for item in read["bfcl"]().items for it in item.tools
    }
    times = {}
    for name, listed in (("A decision", tools), ("many", [*tools, *others.values()][:MANY])):
        with Router.from_model(spec, lang="en", tools=listed) as router:
            router.route(requests[0])
            times[name] = each(lambda text, router=router: router.route(text).tool, requests[1 : count + 1])
    with serving("--model", spec, "--lang=en", f"--max-tokens={WHOLE['max_tokens']}") as server:

        def chat(text, listed):
            reply = server.http.post("/v1/chat/completions", json={"messages": user(text), "tools": listed})
            return reply.raise_for_status().json()["choices"][0]["message"].get("tool_calls")

        for history in ([], [{"role": "system", "content": "Hello."}]):  # each of its two caches
            body = {"messages": history + user(requests[0]), "tools": list(map(function, tools))}
            server.http.post("/v1/chat/completions", content=json.dumps(body))
        return times | whole_calls(chat, tools, requests[count + 1 :], count, lists)


@click.command(help=__doc__)
@click.option("--model", "spec", default="smollm3-3b", show_default=True)
@click.option(
    "--count", default=8, show_default=True, help="Requests from one client; twice that from eight."
)
@click.option("--lists", default=2, show_default=True, help="Requests with a new list.")
def main(spec, count, lists):
    materials.WORK.mkdir(parents=True, exist_ok=True)
    work = *workload(1 + 4 * count), count, lists
    theirs, own = peer(resolve_model(spec), *work), ours(spec, *work)
    click.echo(
        "| Work | Ours, s | llama-server, s | Ratio | Calls, ours | Calls, its |\n|---|--:|--:|--:|--:|--:|"
    )
    for name, (seconds, calls) in theirs.items():
        mine, made = own[name]
        click.echo(f"| {name} | {mine:.2f} | {seconds:.2f} | {seconds / mine:.1f}x | {made} | {calls} |")
    (many, made), (few, _) = own["many"], own["A decision"]
    click.echo(
        f"| A decision among {MANY:,} tools | {many:.2f} | | {many / few:.2f} of ours among 20 | {made} | |"
    )


if __name__ == "__main__":
    main()
