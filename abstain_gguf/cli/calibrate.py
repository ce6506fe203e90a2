"""`abstain-gguf calibrate`."""

from pathlib import Path
from typing import Any

import click

from abstain_gguf.cli import options
from abstain_gguf.cli.output import check_output
from abstain_gguf.core import InputError
from abstain_gguf.studies import DEFAULT_OUT
lazy from abstain_gguf.cli.running import progress_bar
lazy from abstain_gguf.report.terminal import to_terminal
lazy from abstain_gguf.routing.fromfiles import Files, from_files
lazy from abstain_gguf.routing.fromrun import from_run
lazy from abstain_gguf.routing.policy import Policy, write_policy
lazy from abstain_gguf.routing.sections import policy_blocks
lazy from abstain_gguf.routing.verdict import approved, require_enough

_RATE = "The share of requests with no fitting tool that may get a call."
_OWN = ("tools", "examples", "requests", "embedder")


@click.command()
@click.argument("path", type=options.PATH, required=False)
@click.option(
    "--tools", type=options.FILE, multiple=True, help="Your tool list. Default: each request's own."
)
@click.option("--examples", type=options.FILE, help="Labelled requests to learn from.")
@click.option("--requests", type=options.FILE, help="Labelled requests to set the threshold on.")
@click.option("--model", metavar="NAME|FILE.gguf", help="The language model. With a PATH, which model.")
@options.embedder
@click.option("--max-false-calls", "bound", type=float, metavar="RATE", help=f"{_RATE} Default: 0.05.")
@click.option("-o", "--output", type=options.FILE, required=True, help="The policy.")
@click.option("--condition", help="The decider. Default: the best on held-out requests.")
@click.option("--lang", metavar="CODE", help="Which language.")
@click.option("--suite", metavar="NAME", help="Which suite of PATH.")
@click.option("--cell", metavar="NAME", help="Which cell of PATH, by its name in the report.")
@options.threads
@options.gpu_layers
def command(
    path: Path | None, bound: float | None, output: Path, condition: str | None, **given: Any
) -> None:
    """Make a routing policy that keeps the most right calls within a bound on false calls.

    The bound holds with 95% confidence. With no --model, an embedder decides alone. With no --requests, it
    writes a starting policy, which claims no bound. A policy that is not worth shipping is not written, and
    the exit code is 3.

    In place of your files it takes a PATH: a folder of runs, or a file of rows with "label_probs". Given only
    a bound, it reads results/runs.

    \b
    abstain-gguf calibrate --tools tools.json --examples examples.csv --requests cases.csv -o policy.json
    abstain-gguf calibrate --tools tools.json --model qwen3-1.7b -o starting.json
    abstain-gguf calibrate results/runs --lang ko --max-false-calls 0.1 -o policy.json
    """
    own, which = [key for key in _OWN if given[key]], {key: given.pop(key) for key in ("suite", "cell")}
    if own and (path or any(which.values())):
        raise InputError(f"Give either --{own[0]}, or a run's PATH with its --suite and --cell.")
    if not own and (bound is not None or any(which.values())):
        path = path or Path(DEFAULT_OUT)
    if not 0 < (bound := 0.05 if bound is None else bound) < 1:
        raise InputError(f"--max-false-calls is a share between 0 and 1, such as 0.05, not {bound}.")
    inputs = (path, *given["tools"], *(given[key] for key in ("model", *_OWN[1:])))
    check_output(output, "policy", [Path(each).expanduser() for each in inputs if each])
    with progress_bar() as progress:
        found = (
            from_run(path, bound, output, condition, given | which)
            if path
            else from_files(Files(**given), bound, output, condition, progress)
        )
    if not isinstance(found, Policy):
        require_enough(found.cell, found.found)
        found = approved(found)
    write_policy(found, output)
    click.echo(to_terminal(policy_blocks(found), full=True), nl=False)
