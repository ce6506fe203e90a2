"""How far the router's probabilities are from scoring every tool: `python -m benchmarks.routing_error`.

It uses the routing benchmark's tools and requests. The last row is for scale: every tool is scored there
too, but by llama.cpp's own kernels for the file.
"""

import click
import numpy as np

from abstain_gguf.engine.local import LocalEngine
from abstain_gguf.models.resolve import resolve_model
from abstain_gguf.routing.estimates import TOLERANCE
from abstain_gguf.routing.router import Decision, Router
from abstain_gguf.runs.precision import weights_for
from benchmarks.routing import THRESHOLD, policy_for, workload


@click.command(help=__doc__)
@click.option("--model", "spec", default="smollm2-135m", show_default=True)
@click.option("--lang", type=click.Choice(["en", "ko"]), default="en", show_default=True)
@click.option("--requests", "count", type=click.IntRange(min=1), default=96, show_default=True)
@click.option("--threshold", type=click.FloatRange(0, 1), default=THRESHOLD, show_default=True)
def main(spec: str, lang: str, count: int, threshold: float) -> None:
    model = resolve_model(spec)
    tools, requests = workload(lang, count)

    def decisions(precision: str, tolerance: float) -> list[Decision]:
        policy = policy_for(model, precision, lang, tools, threshold)
        with Router(policy, LocalEngine(weights_for(model, precision)), tolerance=tolerance) as router:
            return router.route_many(requests)

    whole = decisions("wide", 0)
    click.echo(f"{model.name}, {lang}, {count} requests, {sum(bool(each.tool) for each in whole)} called\n")
    click.echo("| Precision | Tolerance | Mean margin | Mean error | Worst error | Decisions changed |")
    click.echo("|---|--:|--:|--:|--:|--:|")
    for precision, tolerance in (("wide", TOLERANCE), ("wide", 0.05), ("native", 0)):
        pairs = list(zip(decisions(precision, tolerance), whole, strict=True))
        errors = [
            max(abs(p - b.probabilities[name]) for name, p in a.probabilities.items()) for a, b in pairs
        ]
        margin = np.mean([ours.margin for ours, _ in pairs])
        changed = sum(ours.tool != exact.tool for ours, exact in pairs)
        figures = f"{margin:.2f} | {np.mean(errors):.3f} | {max(errors):.3f} | {changed}"
        click.echo(f"| {precision} | {tolerance} | {figures} |")


if __name__ == "__main__":
    main()
