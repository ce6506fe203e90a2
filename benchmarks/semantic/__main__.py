"""Both learn from the same examples, and answer the half of each set that ours was not developed on.

Start-up is a whole process that answers one request: `route` on a stored policy, and the peer, which has no
stored form and so embeds its examples. It needs Python 3.13 or older, which --python names.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np

from abstain_gguf import Router
from abstain_gguf.engine.machine import usable_cores
from benchmarks.deciders import BOUND, half
from benchmarks.speed.__main__ import timed
from benchmarks.speed.materials import WORK

SINGLES = 150


def environment(python):
    if not (folder := WORK / "semantic").exists():
        subprocess.run([python, "-m", "venv", folder], check=True)
        packages = "semantic-router==1.1.1", "onnxruntime", "tokenizers", "huggingface-hub"
        subprocess.run([folder / "bin/pip", "install", "-q", *packages], check=True)
    return [folder / "bin/python", Path(__file__).with_name("peer.py")]


def right_at_bound(items, best):
    scores, golds = np.array([score for _, score in best]), [item.gold for item in items]
    misses = np.sort(scores[[gold is None for gold in golds]])[::-1]
    above = scores > misses[int(BOUND * len(misses))]
    return 100 * np.mean(
        [call and tool == gold for call, (tool, _), gold in zip(above, best, golds, strict=True) if gold]
    )


def ours(examples, requests, folder):
    command, policy = [Path(sys.executable).with_name("abstain-gguf")], folder / "policy.json"
    (folder / "tools.json").write_text(json.dumps([{"name": name} for name in examples]))
    rows = (json.dumps({"request": text, "tool": name}) for name, texts in examples.items() for text in texts)
    (folder / "examples.jsonl").write_text("\n".join(rows))
    files = "--tools", folder / "tools.json", "--examples", folder / "examples.jsonl"
    timed([*command, "calibrate", *files, "--embedder=minilm", "-o", policy])
    start_up, _ = timed([*command, "route", policy, requests[0]])
    with Router.from_policy(policy) as router:
        router.route(requests[0])
        began = time.perf_counter()
        for request in requests[:SINGLES]:
            router.route(request)
        between = time.perf_counter()
        found = router.route_many(requests)
        times = [(between - began) / SINGLES, (time.perf_counter() - between) / len(requests), start_up]
        vectors = router.models.matcher.embedder.embed(requests[:SINGLES])
    tools = ({name: p for name, p in it.probabilities.items() if name != "None"} for it in found)
    return [(max(own, key=own.get), -it.p_none) for own, it in zip(tools, found, strict=True)], times, vectors


@click.command(help=__doc__)
@click.argument("suites", nargs=-1)
@click.option("--python", default="python3.13", show_default=True)
def main(suites, python):
    peer = environment(python)
    click.echo("Each cell is ours / semantic-router's.\n")
    click.echo("| Set | Right at 5% false | One request, ms | In a batch, ms | Start-up, ms | Least cosine |")
    click.echo("|---|--:|--:|--:|--:|--:|")
    for suite in suites or ("sofmattress", "curekart", "clinc150"):
        items = half(suite, "en", None)
        examples, requests = {it.name: it.examples for it in items[0].tools}, [it.request for it in items]
        job = {"examples": examples, "requests": requests, "singles": SINGLES, "threads": usable_cores()}
        theirs = json.loads(timed(peer, json.dumps(job))[1])
        start_up, _ = timed(peer, json.dumps(job | {"requests": requests[:1], "singles": 1}))
        with tempfile.TemporaryDirectory() as folder:
            best, times, vectors = ours(examples, requests, Path(folder))
        rights = " / ".join(f"{right_at_bound(items, each):.1f}" for each in (best, theirs["best"]))
        pairs = zip(times, [*theirs["times"], start_up], strict=True)
        speeds = " | ".join(f"{1000 * own:,.1f} / {1000 * other:,.1f}" for own, other in pairs)
        click.echo(f"| {suite} | {rights} | {speeds} | {(vectors * theirs['vectors']).sum(1).min():.4f} |")


if __name__ == "__main__":
    main()
