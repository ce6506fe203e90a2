"""Time each contender in turn, as a whole process, and check that their answers agree."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

from abstain_gguf.engine import machine
from abstain_gguf.engine.local import LocalEngine
from abstain_gguf.engine.precision import weights_for
from abstain_gguf.runs.rowfiles import read_rows
from benchmarks.speed import materials
from benchmarks.speed.floor import floor_seconds
from benchmarks.speed.workloads import WORKLOADS, workload

CONTENDERS = ("ours", "ours-native", "server-best", "server-best-wide", "server-defaults", "plain")
SERVER_FLAGS = "--flash-attn on"
# The kernels round differently and a weak model has many near-ties, so only short replies must agree.
CHECKED = {"constrained", "required"}
LEAST_AGREEMENT = 0.75


def run_ours(model, work, *flags):
    with tempfile.TemporaryDirectory() as out:
        command = [Path(sys.executable).with_name("abstain-gguf"), "run", "--model", model.path, "--out", out]
        seconds, _ = timed([*command, *work.flags, *flags])
        return seconds, {f"{row.lang}/{row.id}": dict(row) for row in read_rows([Path(out)])}


def run_peer(name, model, work, slots, flags):
    path = weights_for(model, "wide" if name.endswith("wide") else "native")
    words = [path, str(machine.usable_cores())]
    if name == "plain":
        words = ["benchmarks.speed.plain", *words]
    elif name == "server-defaults":
        words = ["benchmarks.speed.server", materials.server(), *words, "0"]
    else:
        words = ["benchmarks.speed.server", materials.server(), *words, str(slots), *flags]
    seconds, output = timed([sys.executable, "-m", *words], json.dumps(work.requests))
    return seconds, json.loads(output)


def timed(command, text=None):
    began = time.perf_counter()
    output = subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout
    return time.perf_counter() - began, output


def agreement(ours, theirs, work):
    """For each condition, the share of items with the same text."""
    same = {}
    for request in work.requests:
        key, condition = request["key"], request["condition"]
        same.setdefault(condition, []).append(ours[key][condition].strip() == theirs[key][condition].strip())
    return {condition: statistics.mean(shares) for condition, shares in same.items()}


def compare(model, work, contenders, rounds, slots, flags):
    """Print a row for each contender, and return the lowest agreement on a checked condition."""
    times, answers = {name: [] for name in ("ours", *contenders)}, {}
    for _ in range(rounds):
        for name in times:
            if name.startswith("ours"):
                seconds, answers[name] = run_ours(model, work, *["--precision=native"] * (name != "ours"))
            else:
                seconds, answers[name] = run_peer(name, model, work, slots, flags)
            times[name].append(seconds)
    lowest = 1
    for name, own in times.items():
        ratio = statistics.median(theirs / ours for theirs, ours in zip(own, times["ours"], strict=True))
        shares = agreement(answers["ours"], answers[name], work)
        lowest = min(lowest, *(shares[condition] for condition in CHECKED & shares.keys()))
        same = ", ".join(f"{condition} {share:.0%}" for condition, share in shares.items())
        # Replies that part at a near-tie differ in length, and so in cost.
        written = sum(len(answers[name][request["key"]][request["condition"]]) for request in work.requests)
        seconds = " ".join(f"{each:6.1f}" for each in own)
        click.echo(f"  {name:17} {ratio:5.2f}x  {seconds} s  {written:7,} characters  same: {same}")
    rows = list(answers["ours"].values())
    if rows[0]["study"] == "selection":
        generated = sum(row["tokens"]["free"] + row["tokens"]["constrained"] for row in rows)
        floor = floor_seconds(
            weights_for(model, rows[0]["precision"]), [r["prompt"] for r in rows], generated
        )
        share = floor / statistics.median(times["ours"])
        click.echo(
            f"  floor {floor:.1f} s, so ours has {share:.0%} of its speed; {generated} tokens generated"
        )
    return lowest


@click.command()
@click.option("--model", "models", multiple=True, default=("smollm2-135m", "random-0.6b"))
@click.option("--workload", "names", multiple=True, type=click.Choice(WORKLOADS), default=WORKLOADS)
@click.option("--against", multiple=True, type=click.Choice(CONTENDERS), default=CONTENDERS)
@click.option(
    "--pairs", type=int, help="Default: 32 on real weights and 8 on random ones; half if bilingual."
)
@click.option("--rounds", default=3)
@click.option("--slots", default=16, help="For server-best.")
@click.option("--server-flags", default=SERVER_FLAGS, help="For server-best.")
def main(models, names, against, pairs, rounds, slots, server_flags):
    materials.WORK.mkdir(parents=True, exist_ok=True)
    if any(name.startswith("server") for name in against):
        materials.server()
    for model_name in models:
        model, real = materials.model(model_name), not model_name.startswith("random-")
        weights_for(model, "wide")  # made once, and not on the clock
        max_tokens = 256 if real else 64
        for name in names:
            count = pairs or (32 if real else 8) // (2 if name in ("builtin", "arguments") else 1)
            work = workload(name, model, count, max_tokens)
            with LocalEngine(model.path) as engine:
                tokenize = engine.prompter.vocabulary.tokenize
                longest = max(len(tokenize(r["prompt"])) + r["max_tokens"] for r in work.requests)
            used = min(slots, len({request["prompt"] for request in work.requests}))
            flags = ["-c", str(used * (longest + 8)), *server_flags.split()]
            click.echo(f"{model_name}{'' if real else ' (timing only)'}, {name}, {count} pairs")
            if compare(model, work, against, rounds, used, flags) < LEAST_AGREEMENT and real:
                raise click.ClickException("The contenders' answers do not agree.")


if __name__ == "__main__":
    main()
