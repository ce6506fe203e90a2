"""`abstain-gguf translate`."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path
lazy from dataclasses import replace

import click
lazy from rich.console import Console
lazy from rich.progress import MofNCompleteColumn, Progress

from abstain_gguf.cli.output import check_output
from abstain_gguf.core import AbstainError, InputError
lazy from abstain_gguf.core import Item, write_text
lazy from abstain_gguf.datasets.choice import SuiteChoice
lazy from abstain_gguf.datasets.itemfiles import item_lines
lazy from abstain_gguf.datasets.load import read_source
lazy from abstain_gguf.datasets.sampling import sample
lazy from abstain_gguf.datasets.translate import Translated, checked, translate
lazy from abstain_gguf.datasets.translations import originals, read_translation, store, stored_path
lazy from abstain_gguf.engine.local import LocalEngine
lazy from abstain_gguf.formats.languages import language_code
lazy from abstain_gguf.models.resolve import resolve_model
lazy from abstain_gguf.report.text import printable

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("translate")
@click.option("--suite", metavar="NAME|FILE", help="The suite to translate.")
@click.option("--tools", multiple=True, type=_FILE, help="Your tool list, in place of --suite.")
@click.option("--requests", type=_FILE, help="Your requests, with --tools.")
@click.option("--to", "to", required=True, metavar="CODE", help="The language to translate into, such as ko.")
@click.option("--model", metavar="NAME|FILE.gguf|REPO:FILE", help="The model that translates.")
@click.option("--from", "supplied", type=_FILE, help="Take a person's translation, in place of --model.")
@click.option("--template", is_flag=True, help="Write the untranslated items to -o, for a person to edit.")
@click.option("--pairs", type=click.IntRange(min=1), help="Only the pairs that `run --pairs N` takes.")
@click.option("--abstain-word", default="None", show_default=True, help="As for `run`.")
@click.option("--threads", type=click.IntRange(min=1), help="CPU threads.  [default: the usable cores]")
@click.option("--gpu-layers", type=int, help="Layers to put on the GPU.")
@click.option("-o", "--output", type=_FILE, help="Write a copy here, as a suite file.")
def command(
    suite: str | None,
    tools: tuple[Path, ...],
    requests: Path | None,
    to: str,
    model: str | None,
    supplied: Path | None,
    template: bool,
    pairs: int | None,
    abstain_word: str,
    threads: int | None,
    gpu_layers: int | None,
    output: Path | None,
) -> None:
    """Translate a suite's requests and descriptions.

    Ids, tool names and labels stay. The translation is kept in the cache, where `run --lang CODE` finds it.
    The same command again resumes. Texts that fail their checks are listed, and the exit code is 1.

    \b
    abstain-gguf translate --suite metatool --to ko --model qwen3-4b -o metatool.ko.jsonl
    abstain-gguf translate --suite builtin --to de --template -o builtin.de.jsonl
    abstain-gguf translate --suite builtin --to de --from builtin.de.jsonl
    """

    if bool(model) + bool(supplied) + template != 1:
        raise InputError("Give one of --model, --from and --template.")
    if not (suite or tools or requests):
        raise InputError("Say what to translate: --suite, or --tools with --requests.")
    lang = language_code(to, "--to")
    inputs = [Path(given) for given in (suite, *tools, requests, model, supplied) if given]
    # A model's work never replaces a person's.
    check_output(
        output, "translation", inputs, holding=f'"lang": "{lang}"' + '.*"translated_by": ' * bool(model)
    )
    source = read_source(SuiteChoice(suite=suite, tools=tools, requests=requests, abstain_word=abstain_word))
    if lang in source.langs:
        raise InputError(f"{source.name} already has items in {lang}.")
    items, stored = originals(source), stored_path(source, lang)
    if template:
        if not output or output.is_file():  # it may hold days of someone's work
            raise InputError("--template needs -o with a file that does not exist yet.")
        write_text(
            output, item_lines(replace(item, lang=lang) for item in sample(items, pairs or len(items)))
        )
        click.echo(output)
        return
    if supplied:
        translation = read_translation(source, lang, supplied, abstain_word)
        outcome, translator = checked(items, translation.items, lang), translation.translated_by
    else:
        outcome, translator = _with_model(items, pairs, lang, str(model), stored, threads, gpu_layers)
    for text, problem in outcome.failures.items():
        click.echo(printable(f"Failed, as {problem}: {text[:200]!r}"), err=True)
    lines = store(stored, items, outcome.items, translator)
    summary = f"{len(lines):,} of {len(items):,} items are translated"
    if outcome.items:
        if output:
            write_text(output, "".join(lines))
        click.echo(output or stored)
    if outcome.failures or not outcome.items:
        remedy = (
            "Correct the file and give it again" if supplied else "Run again to retry, or use a larger model"
        )
        raise AbstainError(
            f"{summary}. A pair is left out if any of its texts fails or is missing. {remedy}."
        )
    click.echo(f"{summary}. `abstain-gguf run` now takes --lang {lang} for this suite.", err=True)


def _with_model(
    items: Sequence[Item],
    pairs: int | None,
    lang: str,
    spec: str,
    stored: Path,
    threads: int | None,
    gpu_layers: int | None,
) -> tuple[Translated, str]:

    model = resolve_model(spec)
    journal = stored.with_suffix(f".{model.sha256[:12]}")
    with ExitStack() as stack:

        @cache  # a finished translation loads no model
        def engine() -> LocalEngine:
            return stack.enter_context(LocalEngine(model.path, threads=threads, gpu_layers=gpu_layers))

        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        bar = stack.enter_context(Progress(*columns, console=Console(stderr=True)))
        task = bar.add_task("Translating", total=None)

        def progress(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)

        return translate(items, pairs, lang, engine, journal, progress), model.name
