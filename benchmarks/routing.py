"""The router against a plain llama-cpp-python grammar call: `python -m benchmarks.routing`.

Every contender gets the same prompts, with 20 tools, and has their prefix cached before the clock starts.
Each has a context of its own and sees a request only once. They take turns, so that drift hits all alike.
"""

import statistics
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import click
from llama_cpp import Llama, LlamaGrammar

from abstain_gguf.core import ABSTAIN_WORD, Tool
from abstain_gguf.datasets.choice import SuiteChoice
from abstain_gguf.datasets.load import load_selection
from abstain_gguf.datasets.sampling import lot
from abstain_gguf.deciders.enum import enum_grammar
from abstain_gguf.deciders.prompts import default_prompt, fill
from abstain_gguf.engine.local import LocalEngine
from abstain_gguf.engine.machine import usable_cores
from abstain_gguf.engine.precision import weights_for
from abstain_gguf.engine.tasks import Chat
from abstain_gguf.models.resolve import ModelFile, resolve_model
from abstain_gguf.routing.policy import Policy, PolicyModel
from abstain_gguf.routing.router import Router

TOOLS = 20
WARM_UP = 2
THRESHOLD = 0.3  # about what `calibrate --max-false-calls 0.1` gives SmolLM2 in English

Contender = Callable[[Sequence[str]], object]


def workload(lang: str, count: int) -> tuple[tuple[Tool, ...], list[str]]:
    """The built-in suite's first 20 tools, and requests: theirs, then others that none of them fits."""
    (suite,) = load_selection(SuiteChoice(lang=(lang,)))
    calls = [item for item in suite.items if item.gold]
    tools = tuple({tool.name: tool for item in calls for tool in item.tools}.values())[:TOOLS]
    names = {tool.name for tool in tools}
    chosen = sorted(calls, key=lambda item: item.gold not in names)[:count]
    if len(chosen) < count:
        raise click.UsageError(f"That takes {count} requests, and the suite has {len(chosen)}.")
    return tools, sorted((item.request for item in chosen), key=lot)


def policy_for(
    model: ModelFile, precision: str, lang: str, tools: tuple[Tool, ...], threshold: float
) -> Policy:
    named = PolicyModel(name=model.name, sha256=model.sha256)
    how = {"precision": precision, "chat_template": None, "prompt": default_prompt(lang), "lang": lang}
    return Policy(threshold=threshold, model=named, abstain_word=ABSTAIN_WORD, tools=tools, **how)


def plain_call(llama: Llama, render: Callable[[str], str], tools: Sequence[Tool]) -> Contender:
    """One grammar call for each request. `Llama` keeps what a prompt shares with the one before."""
    labels = [*(tool.name for tool in tools), ABSTAIN_WORD]
    grammar = LlamaGrammar.from_string(enum_grammar(labels), verbose=False)

    def answer(request: str) -> str:
        reply = llama.create_completion(
            render(request), grammar=grammar, temperature=0, max_tokens=64, stop="\n"
        )
        if (text := reply["choices"][0]["text"]) not in labels:
            raise click.ClickException(f"The plain call wrote {text!r}, which is no label.")
        return text

    return lambda requests: [answer(request) for request in requests]


def load_llama(path: Path, threads: int) -> Llama:
    return Llama(
        str(path), n_ctx=2048, n_threads=threads, n_threads_batch=threads, flash_attn=True, verbose=False
    )


def race(contenders: dict[str, Contender], requests: Sequence[str], batch: int) -> dict[str, list[float]]:
    """Milliseconds for each request, in each round."""
    for contender in contenders.values():
        contender(requests[:WARM_UP])
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for start in range(WARM_UP, len(requests), batch):
        for name, contender in contenders.items():
            began = time.perf_counter()
            contender(requests[start : start + batch])
            times[name].append(1000 * (time.perf_counter() - began) / batch)
    return times


@click.command(help=__doc__)
@click.option("--model", "spec", default="smollm2-135m", show_default=True)
@click.option("--precision", type=click.Choice(["native", "wide"]), default="wide", show_default=True)
@click.option("--lang", type=click.Choice(["en", "ko"]), default="en", show_default=True)
@click.option("--batch", type=click.IntRange(min=1), default=32, show_default=True)
@click.option("--rounds", type=click.IntRange(min=1), default=3, show_default=True)
@click.option("--threads", type=click.IntRange(min=1), default=usable_cores)
@click.option("--threshold", type=click.FloatRange(0, 1), default=THRESHOLD, show_default=True)
def main(
    spec: str,
    precision: str,
    lang: str,
    batch: int,
    rounds: int,
    threads: int,
    threshold: float,
) -> None:
    model = resolve_model(spec)
    weights = weights_for(model, precision)
    tools, requests = workload(lang, WARM_UP + batch * rounds)
    policy = policy_for(model, precision, lang, tools, threshold)

    with ExitStack() as stack:
        engines = [LocalEngine(weights, threads=threads, gpu_layers=0) for _ in range(2)]

        def render(request: str) -> str:
            return engines[0].render(Chat(fill(policy.prompt, request, tools, ABSTAIN_WORD)))

        files = {"plain grammar call": model.path}
        if weights != model.path:  # shows how much of the gain is the widening
            files["plain grammar call, widened weights"] = weights
        contenders = {
            name: plain_call(stack.enter_context(closing(load_llama(path, threads))), render, tools)
            for name, path in files.items()
        }
        single, batched = (stack.enter_context(Router(policy, e)) for e in engines)
        contenders["route"] = lambda some: list(map(single.route, some))
        contenders["route_many"] = batched.route_many
        times = race(contenders, requests, batch)

    click.echo(f"{model.name}, {precision}, {lang}, {threads} threads, {rounds} rounds of {batch} requests\n")
    click.echo("| Way | ms a request, median | Range | Against the plain call |\n|---|--:|--:|--:|")
    plain = statistics.median(times["plain grammar call"])
    for name, each in times.items():
        middle = statistics.median(each)
        click.echo(f"| {name} | {middle:.1f} | {min(each):.1f}–{max(each):.1f} | {plain / middle:.2f}x |")


if __name__ == "__main__":
    main()
