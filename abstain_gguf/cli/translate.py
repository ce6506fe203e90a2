"""`abstain-gguf translate`."""

from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import click

from abstain_gguf.cli import options
from abstain_gguf.cli.output import check_output
from abstain_gguf.core import AbstainError, InputError, write_text
lazy from abstain_gguf.cli.running import progress_bar
lazy from abstain_gguf.datasets.choice import SuiteChoice
lazy from abstain_gguf.datasets.itemfiles import item_lines
lazy from abstain_gguf.datasets.load import read_source
lazy from abstain_gguf.datasets.sampling import sample
lazy from abstain_gguf.datasets.translate import checked, translate
lazy from abstain_gguf.datasets.translations import originals, read_translation, store, stored_path
lazy from abstain_gguf.engine.precision import Setup
lazy from abstain_gguf.formats.languages import language_code
lazy from abstain_gguf.models.resolve import resolve_model
lazy from abstain_gguf.report.text import printable


@click.command("translate")
@click.option("--suite", metavar="NAME|FILE", help="The suite to translate.")
@click.option("--tools", multiple=True, type=options.FILE, help="Your tool list, in place of --suite.")
@click.option("--requests", type=options.FILE, help="Your requests, with --tools.")
@click.option("--to", "to", required=True, metavar="CODE", help="The language to translate into, such as ko.")
@click.option("--model", metavar="NAME|FILE.gguf|REPO:FILE", help="The model that translates.")
@click.option("--from", "supplied", type=options.FILE, help="A person's translation, in place of --model.")
@click.option("--template", is_flag=True, help="Write the untranslated items to -o, for a person to edit.")
@click.option("--pairs", type=options.COUNT, help="Only the pairs that `run --pairs N` takes.")
@click.option("--abstain-word", default="None", show_default=True, help="As for `run`.")
@options.threads
@options.gpu_layers
@click.option("-o", "--output", type=options.FILE, help="Write a copy here, as a suite file.")
def command(to: str, model: str | None, supplied: Path | None, output: Path | None, **given: Any) -> None:
    """Translate a suite's requests and descriptions.

    Ids, tool names and labels stay. The translation is kept in the cache, where `run --lang CODE` finds it.
    The same command again resumes. Texts that fail their checks are listed, and the exit code is 1.

    \b
    abstain-gguf translate --suite metatool --to ko --model qwen3-4b -o metatool.ko.jsonl
    abstain-gguf translate --suite builtin --to de --template -o builtin.de.jsonl
    abstain-gguf translate --suite builtin --to de --from builtin.de.jsonl
    """

    template, how = given.pop("template"), {key: given.pop(key) for key in ("threads", "gpu_layers")}
    choice, lang = SuiteChoice(**given), language_code(to, "--to")
    if bool(model) + bool(supplied) + template != 1:
        raise InputError("Give one of --model, --from and --template.")
    if not (choice.suite or choice.tools or choice.requests):
        raise InputError("Say what to translate: --suite, or --tools with --requests.")
    inputs = map(Path, filter(None, (choice.suite, *choice.tools, choice.requests, model, supplied)))
    by_model = '.*"translated_by": ' * bool(model)  # a model's work never replaces a person's
    check_output(output, "translation", inputs, holding=f'"lang": "{lang}"{by_model}')
    source = read_source(choice)
    if lang in source.langs:
        raise InputError(f"{source.name} already has items in {lang}.")
    items, stored = originals(source), stored_path(source, lang)
    if template:
        if not output or output.is_file():  # it may hold days of someone's work
            raise InputError("--template needs -o with a file that does not exist yet.")
        chosen = sample(items, choice.pairs or len(items))
        write_text(output, item_lines(replace(item, lang=lang) for item in chosen))
        click.echo(output)
        return
    if supplied:
        translation = read_translation(source, lang, supplied, choice.abstain_word)
        outcome, translator = checked(items, translation.items, lang), translation.translated_by
    else:
        setup = Setup(file := resolve_model(str(model)), **how)
        journal, translator = stored.with_suffix(f".{file.sha256[:12]}"), file.name
        with ExitStack() as stack, progress_bar("texts") as bar:
            engine = cache(lambda: stack.enter_context(setup.load()))  # a finished translation loads no model
            outcome = translate(items, choice.pairs, lang, engine, journal, partial(bar, "Translating"))
    for text, problem in outcome.failures.items():
        click.echo(printable(f"Failed, as {problem}: {text[:200]!r}"), err=True)
    lines = store(stored, items, outcome.items, translator)
    summary = f"{len(lines):,} of {len(items):,} items are translated."
    if outcome.items:
        if output:
            write_text(output, "".join(lines))
        click.echo(output or stored)
    if outcome.failures or not outcome.items:
        remedy = "Correct the file and give it again" if supplied else "Run again, or use a larger model"
        raise AbstainError(f"{summary} A pair is left out if any of its texts fails or is missing. {remedy}.")
    click.echo(f"{summary} `abstain-gguf run` now takes --lang {lang} for this suite.", err=True)
