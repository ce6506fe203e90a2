"""`abstain-gguf calibrate`."""

from pathlib import Path

import click

from abstain_gguf.cli import options
from abstain_gguf.cli.output import check_output
from abstain_gguf.studies import DEFAULT_OUT
lazy from abstain_gguf.report.terminal import to_terminal
lazy from abstain_gguf.routing.calibrate import calibrate
lazy from abstain_gguf.routing.sections import policy_blocks

_RATE = "The share of requests with no fitting tool that may get a call, such as 0.05."


@click.command()
@click.argument("path", type=options.PATH, default=DEFAULT_OUT)
@click.option("--max-false-calls", type=float, required=True, metavar="RATE", help=_RATE)
@click.option("-o", "--output", type=options.FILE, required=True, help="The policy.")
@click.option("--model", metavar="NAME|FILE.gguf", help="Which model. The policy notes a file's place.")
@click.option("--suite", metavar="NAME", help="Which suite.")
@click.option("--lang", metavar="CODE", help="Which language.")
@click.option("--cell", metavar="NAME", help="Which cell, by its name in the report.")
@click.option("--condition", default="ranked", show_default=True, help="The decider to set a threshold on.")
def command(path: Path, max_false_calls: float, output: Path, condition: str, **choice: str | None) -> None:
    """Choose the threshold that keeps the most right calls within a bound on false calls.

    The bound holds with 95% confidence. PATH is a folder of runs (default: results/runs) or a file of rows
    with "label_probs". A policy is for one cell, so where there are several, say which.

    \b
    abstain-gguf calibrate --max-false-calls 0.05 -o policy.json
    abstain-gguf calibrate --model qwen3-1.7b --lang ko --max-false-calls 0.1 -o policy.json
    abstain-gguf calibrate rows.jsonl --max-false-calls 0.05 -o policy.json
    """

    check_output(output, "policy", [path, Path(choice["model"] or path).expanduser()])
    policy = calibrate(path, max_false_calls, output, condition, **choice)
    click.echo(to_terminal(policy_blocks(policy), full=True), nl=False)
