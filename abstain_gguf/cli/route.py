"""`abstain-gguf route`."""

import json
import sys
from io import BufferedIOBase
from pathlib import Path
from typing import Any, cast

import click

from abstain_gguf.cli import options
from abstain_gguf.core import InputError
lazy from abstain_gguf.routing.router import Router
lazy from abstain_gguf.routing.stream import answer_lines, answers_to


@click.command()
@click.argument("policy", type=options.PATH)
@click.argument("request", required=False)
@click.option("--arguments", is_flag=True, help="Give whole calls, or a question for the user.")
@click.option("--tools", type=options.PATH, help="A tool list, in place of the policy's.")
@click.option("--model", metavar="NAME|FILE.gguf|REPO:FILE", help="Where the policy's model is.")
@click.option("--embedder", metavar="NAME|FILE.gguf|REPO:FILE", help="Where the policy's embedder is.")
@options.context
@options.threads
@options.gpu_layers
def command(policy: Path, request: str | None, **given: Any) -> None:
    """Choose a tool, or none, as a calibrated policy says.

    Prints a line of JSON with "tool" (null for none), "p_none" and "probabilities". --arguments adds
    "outcome" (call, ask or decline), "calls", and for ask, "missing" and "question".

    With no REQUEST it answers each line of stdin as it arrives. A line is a JSON string, or an object with
    "request" or "messages", and optionally "id" and "tools". A bad line is answered with "error", and the
    exit code is 2.

    \b
    abstain-gguf route policy.json "Where is my parcel?"
    abstain-gguf route policy.json --arguments --model qwen3-1.7b "Cancel order 3308."
    abstain-gguf route policy.json --tools tools.json < requests.jsonl
    """

    with Router.from_policy(policy, **given) as router:
        if request is not None:
            click.echo(json.dumps(answers_to(router, [request], arguments=given["arguments"])[0]))
            return
        if sys.stdin is None:
            raise InputError("There is no REQUEST, and stdin is closed.")
        if sys.stdin.isatty():
            click.echo('Type a line such as {"request": "..."}. Ctrl-D ends.', err=True)
        errors, first = 0, ""
        for batch in answer_lines(
            router, cast(BufferedIOBase, sys.stdin.buffer), arguments=given["arguments"]
        ):
            for answer in batch:
                click.echo(json.dumps(answer))
                errors += "error" in answer
                first = first or answer.get("error", "")
    if errors:
        raise InputError(f"{errors:,} of the lines could not be routed. The first: {first}")
