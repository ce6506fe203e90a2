"""`abstain-gguf run`."""

from typing import Any

import click

from abstain_gguf.report.text import printable
from abstain_gguf.studies import DEFAULT_OUT, DEFAULT_STUDY, studies
lazy from abstain_gguf.cli.report import print_report
lazy from abstain_gguf.cli.running import describe_plan, progress_bar
lazy from abstain_gguf.formats.validation import validated
lazy from abstain_gguf.runs.execute import execute
lazy from abstain_gguf.runs.plan import plan
lazy from abstain_gguf.studies.options import Options

FILE = click.Path(dir_okay=False)


@click.command()
@click.option(
    "--model", multiple=True, metavar="NAME|FILE|REPO:FILE", help="Default: those on disk. Repeatable."
)
@click.option("--suite", metavar="NAME|FILE", help="See `list`. Default: builtin.")
@click.option("--lang", multiple=True, metavar="CODE", help="Default: all of the suite's. Repeatable.")
@click.option("--pairs", type=click.IntRange(min=1), metavar="N", help="Sample N pairs. Default: up to 200.")
@click.option("--out", type=click.Path(), default=DEFAULT_OUT, show_default=True, help="Where runs are kept.")
@click.option("--tools", type=FILE, multiple=True, help="Your tool list. Repeatable.")
@click.option("--requests", type=FILE, help="Your requests, as CSV, TSV, JSON or JSON Lines.")
@click.option("--candidates", type=click.IntRange(min=1), metavar="K", help="Show K tools, not all.")
@click.option("--order", type=click.Choice(["given", "shuffled"]), help="The order of the tools.")
@click.option("--study", type=click.Choice(list(studies())), default=DEFAULT_STUDY, show_default=True)
@click.option(
    "--conditions",
    metavar="A,B,C",
    help="Selection: free, short, constrained and ranked by default; also drafted and native. "
    "Arguments: free, required, nullable, described and reasoning.",
)
@click.option("--prompt", type=FILE, help="Your prompt, with {tools} and {request}.")
@click.option("--system", type=FILE, help="The system prompt, in place of any that the items have.")
@click.option("--abstain-word", default="None", show_default=True, help="The answer when no tool fits.")
@click.option("--max-tokens", type=int, default=256, show_default=True, help="The longest free reply.")
@click.option("--temperature", type=float, default=0.0, help="Sample, with paired draws. Default: greedy.")
@click.option("--seeds", type=int, default=1, help="Samples of each item.")
@click.option("--chat-template", type=FILE, help="A Jinja template to use in place of the model's.")
@click.option(
    "--precision",
    type=click.Choice(["auto", "native", "wide"]),
    default="auto",
    show_default=True,
    help="wide runs the file's own weights as BF16; auto does where that is faster.",
)
@click.option("--threads", type=int, help="Default: the usable physical cores.")
@click.option("--gpu-layers", type=int, help="Default: all, if the build has a GPU.")
@click.option("--shard", metavar="I/N", help="Run only the Ith of N shares, counted from 1.")
@click.option("--cluster", metavar="ADDRESS", help="Run on the workers of a Dask scheduler.")
@click.option("--dry-run", is_flag=True, help="Print the plan, and one prompt with its grammar.")
@click.pass_context
def command(context: click.Context, /, dry_run: bool, **given: Any) -> None:
    """Run a study and print its report. The same command again resumes.

    \b
    abstain-gguf run --lang ko
    abstain-gguf run --model qwen3-1.7b --suite metatool
    abstain-gguf run --model my.gguf --tools tools.json --requests cases.csv
    abstain-gguf run --study arguments
    """

    options = validated(
        Options, {key: value for key, value in given.items() if value is not None}, "run", options=True
    )
    try:
        plans = plan(options, _say)
        if dry_run:
            click.echo(printable(describe_plan(plans)))
            return
        with progress_bar() as progress:
            execute(plans, options, progress)
    except KeyboardInterrupt:
        _say(f"Stopped. Finished blocks are kept in {options.out}. Run the same command again to resume.")
        context.exit(130)
    if folders := [each.cell.folder for each in plans if each.cell.done()]:
        print_report(folders)
    else:
        _say(f"Shard {options.shard} has no blocks: the run has fewer blocks than shards.")


def _say(message: str) -> None:
    click.echo(printable(message), err=True)
