"""`abstain-gguf serve`."""

from pathlib import Path
from typing import Any

import click

from abstain_gguf.cli import options
from abstain_gguf.core import InputError
lazy from abstain_gguf.report.text import printable
lazy from abstain_gguf.routing.router import Router
lazy from abstain_gguf.serving.app import Limits, bound, serve
lazy from abstain_gguf.serving.guard import Guard, is_loopback
lazy from abstain_gguf.serving.log import DecisionLog


@click.command()
@click.argument("policy", type=options.PATH, required=False)
@click.option("--model", metavar="NAME|FILE.gguf|REPO:FILE|ollama:NAME", help="The language model.")
@options.embedder
@click.option("--lang", metavar="CODE", help="The users' language, with no policy. Default: any.")
@click.option("--chat-template", type=options.PATH, help="A Jinja template, with no policy.")
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but loopback needs --api-key.")
@click.option("--port", type=click.IntRange(0, 65535), default=8080, show_default=True)
@click.option("--api-key", envvar="ABSTAIN_GGUF_API_KEY", show_envvar=True, help="Clients must send this.")
@click.option("--allow-origin", multiple=True, metavar="URL", help="A web page that may call. Repeatable.")
@click.option("--log", type=options.FILE, help="Add each request and its decision to a .csv or .jsonl file.")
@click.option(
    "--queue", type=options.COUNT, default=64, show_default=True, help="Past this many open chats, 429."
)
@click.option(
    "--max-tokens",
    type=options.COUNT,
    default=1024,
    show_default=True,
    help="Of a reply, unless the request says.",
)
@options.context
@options.threads
@options.gpu_layers
def command(
    policy: Path | None,
    host: str,
    port: int,
    api_key: str | None,
    allow_origin: tuple[str, ...],
    log: Path | None,
    queue: int,
    max_tokens: int,
    **given: Any,
) -> None:
    """Serve the router behind the OpenAI and Ollama APIs.

    With --model alone it starts at once, with no bound on false calls. A POLICY from `calibrate` adds one.

    \b
    abstain-gguf serve --model qwen3-1.7b
    abstain-gguf serve policy.json --model qwen3-1.7b --log decisions.csv
    """
    if not (is_loopback(host) or api_key):
        raise InputError(f"Others could reach {host}, so it needs --api-key or ABSTAIN_GGUF_API_KEY.")
    if not (policy or given["model"]):
        raise InputError("Give --model, such as --model qwen3-1.7b, or a POLICY from `calibrate`.")
    if policy and any([given.pop("lang"), given.pop("chat_template")]):
        raise InputError("A policy has its own language and template. Leave out --lang and --chat-template.")
    guard = Guard(is_loopback(host), api_key, [origin.rstrip("/") for origin in allow_origin])
    record = DecisionLog(log).record if log else lambda _: None
    with (
        bound(host, port) as listener,
        Router.from_policy(policy, arguments=True, **given)
        if policy
        else Router.from_model(**given) as router,
    ):
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        name = router.models.setup.model.name if router.models.setup.model else ""
        ready = printable(f"Serving {name} at {url}/v1 for OpenAI's clients, and {url} for Ollama's.")
        serve(router, listener, guard, Limits(queue, max_tokens), record, lambda: click.echo(ready, err=True))
