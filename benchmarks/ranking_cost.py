"""What `ranked` adds to a default run: `python -m benchmarks.ranking_cost`.

Each block of the run is timed with and without it, and the two take turns to go first, so that a machine
whose speed drifts slows both alike. Start-up and the report are left out; they would lower the share.
"""

import time

import click

from abstain_gguf.runs.plan import plan
from abstain_gguf.studies.options import Options
from benchmarks.speed.workloads import PAPER


def seconds(block, engine):
    began = time.perf_counter()
    block.run(engine)
    return time.perf_counter() - began


def show(name, without, default):
    click.echo(f"| {name} | {without:.1f} s | {default:.1f} s | {default / without - 1:+.0%} |")


@click.command(help=__doc__)
@click.option("--model", "spec", default="smollm2-135m", show_default=True)
@click.option("--suite", default="builtin", show_default=True)
@click.option("--lang", "langs", multiple=True, help="Default: all of the suite's.")
@click.option("--pairs", type=click.IntRange(min=1), help="Default: as for `run`.")
def main(spec, suite, langs, pairs):
    options = Options(model=spec, suite=suite, lang=langs, pairs=pairs)
    without, default = (
        [block for cell in plan(each, click.echo) for block in cell.blocks]
        for each in (options.model_copy(update={"conditions": PAPER}), options)
    )
    click.echo("| Block | Without `ranked` | With | Added |\n|---|--:|--:|--:|")
    totals = [0.0, 0.0]
    with default[0].setup.load() as engine:
        for number, blocks in enumerate(zip(without, default, strict=True)):
            times = {side: seconds(blocks[side], engine) for side in (number % 2, 1 - number % 2)}
            show(f"{number + 1}, {blocks[0].items[0].lang}", times[0], times[1])
            totals = [total + times[side] for side, total in enumerate(totals)]
    show("All", *totals)


if __name__ == "__main__":
    main()
