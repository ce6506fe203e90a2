"""`abstain-gguf run`."""

from typing import Any

import click

from abstain_gguf.cli import options
from abstain_gguf.report.text import printable
from abstain_gguf.studies import DEFAULT_OUT, DEFAULT_STUDY, EVERY_PROMPT, THINKING_TOKENS, studies
lazy from abstain_gguf.cli.report import print_report
lazy from abstain_gguf.cli.running import describe_plan, describe_time, progress_bar
lazy from abstain_gguf.formats.validation import validated
lazy from abstain_gguf.runs.execute import execute
lazy from abstain_gguf.runs.plan import plan
lazy from abstain_gguf.studies.options import Options

_PRECISION = "wide runs the file's own weights as BF16; auto, the default, does where that is faster."


@click.command()
@click.option("--model", multiple=True, metavar="NAME|FILE|REPO:FILE", help="Default: those on disk.")
@options.embedder
@click.option("--suite", metavar="NAME|FILE", help="See `list`. Default: builtin.")
@click.option("--lang", multiple=True, metavar="CODE", help="Default: all of the suite's.")
@click.option("--pairs", type=int, metavar="N", help="Sample N pairs. Default: up to 200.")
@click.option("--out", type=options.PATH, default=DEFAULT_OUT, show_default=True, help="Where runs are kept.")
@click.option("--tools", type=options.FILE, multiple=True, help="Your tool list.")
@click.option("--requests", type=options.FILE, help="Your requests, as CSV, TSV, JSON or JSON Lines.")
@click.option("--candidates", type=int, metavar="K", help="Show K tools, not all.")
@click.option("--order", type=click.Choice(["given", "shuffled"]), help="The order of the tools.")
@click.option("--study", type=click.Choice(list(studies())), default=DEFAULT_STUDY, show_default=True)
@click.option("--conditions", metavar="A,B,C", help="See above.")
@click.option("--prompt", type=options.FILE, help="Your prompt, with {tools} and {request}.")
@click.option(
    "--prompts",
    multiple=True,
    is_flag=False,
    flag_value=EVERY_PROMPT,
    metavar="[NAME|FILE|FOLDER]",
    help="Run each paraphrase of the prompt. By itself: the five built-in ones.",
)
@click.option(
    "--thinking",
    type=int,
    is_flag=False,
    flag_value=THINKING_TOKENS,
    metavar="[TOKENS]",
    help=f"Let the model think first. By itself: for up to {THINKING_TOKENS} tokens.",
)
@click.option("--system", type=options.FILE, help="The system prompt, in place of any that the items have.")
@click.option("--abstain-word", default="None", show_default=True, help="The answer when no tool fits.")
@click.option("--max-tokens", type=int, default=256, show_default=True, help="The longest free reply.")
@click.option("--whole-text", is_flag=True, help="Let a free reply go on after a first line of None.")
@click.option("--temperature", type=float, default=0.0, help="Sample, with paired draws. Default: greedy.")
@click.option("--seeds", type=int, default=1, help="Samples of each item.")
@click.option("--chat-template", type=options.FILE, help="A Jinja template to use in place of the model's.")
@click.option("--precision", type=click.Choice(["auto", "native", "wide"]), default="auto", help=_PRECISION)
@options.threads
@options.gpu_layers
@click.option("--shard", metavar="I/N", help="Run only the Ith of N shares, counted from 1.")
@click.option("--cluster", metavar="ADDRESS", help="Run on the workers of a Dask scheduler.")
@click.option("--dry-run", is_flag=True, help="Print the plan, its time and power, and one prompt.")
def command(dry_run: bool, **given: Any) -> None:
    """Run a study and print its report. The same command again resumes.

    --model, --lang, --tools and --prompts can be repeated. Selection runs free, short, constrained and
    ranked, and also has drafted, native, embedded and checked.
    Arguments runs free, required, nullable, described, reasoning and grounded.
    Turns runs native and routed.

    \b
    abstain-gguf run --lang ko
    abstain-gguf run --model qwen3-1.7b --suite metatool
    abstain-gguf run --model my.gguf --tools tools.json --requests cases.csv
    abstain-gguf run --study arguments
    abstain-gguf run --prompts --dry-run
    """

    asked = validated(Options, given, "run", options=True)
    try:
        plans = plan(asked, _say)
        if dry_run:
            click.echo(printable(describe_plan(plans)))
            click.echo(describe_time(plans, asked))
            return
        with progress_bar() as progress:
            execute(plans, asked, progress)
    except KeyboardInterrupt:
        _say(f"Stopped. Finished blocks are kept in {asked.out}. Run the same command again to resume.")
        raise SystemExit(130) from None
    if folders := [each.cell.folder for each in plans if each.cell.done()]:
        print_report(folders)
    else:
        _say(f"Shard {asked.shard} has no blocks: the run has fewer blocks than shards.")


def _say(message: str) -> None:
    click.echo(printable(message), err=True)
