"""Start-up time, peak memory and the delay of Ctrl-C, on random weights in each Qwen3 shape (Linux)."""

import signal
import statistics
import subprocess
import sys
import tempfile
import time

import click
import psutil

from abstain_gguf.engine.precision import weights_for
from benchmarks.speed import materials

# The real command, which also prints the time of each decode.
TRACED = """
import time
from abstain_gguf.cli.main import main
from abstain_gguf.engine.llama.context import Context
decode = Context.decode
Context.decode = lambda *args: print(time.time(), flush=True) or decode(*args)
main()
"""


def measure(model, pairs, decodes):
    with tempfile.TemporaryDirectory() as out:
        words = ["run", "--model", model.path, "--suite=metatool", f"--pairs={pairs}", "--out", out]
        began = time.time()
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([sys.executable, "-c", TRACED, *words], **pipes) as process:
            first, peak = float(process.stdout.readline()) - began, 0
            for _ in range(decodes):
                process.stdout.readline()
                maps = psutil.Process(process.pid).memory_maps()
                peak = max(peak, sum(each.rss for each in maps if not each.path.endswith(".gguf")))
            time.sleep(0.2)
            process.send_signal(signal.SIGINT)
            asked = time.time()
            process.wait()
            stop = time.time() - asked
    return first, peak, stop


@click.command()
@click.option("--size", "sizes", multiple=True, default=("0.6b", "1.7b", "4b"))
@click.option("--decodes", default=40, help="How many decodes to watch before Ctrl-C.")
def main(sizes, decodes):
    for size in sizes:
        model = materials.model(f"random-{size}")
        weights_for(model, "wide")
        for pairs in (32, 320):
            starts = [measure(model, pairs, 0)[0] for _ in range(4)]
            first, peak, stop = measure(model, pairs, decodes)
            click.echo(
                f"{size}, {pairs} pairs: first decode {statistics.median([*starts, first]):.2f} s, "
                f"{peak / 1e9:.2f} GB above the weights, Ctrl-C {stop:.2f} s"
            )


if __name__ == "__main__":
    main()
