"""From the suite options of `run` to the items of each language."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from abstain_gguf.errors import InputError
from abstain_gguf.suites.bfcl import read_bfcl
from abstain_gguf.suites.builtin import BUILTIN, read_builtin
from abstain_gguf.suites.candidates import giveaway_position, narrowed, shuffled
from abstain_gguf.suites.choice import SuiteChoice
from abstain_gguf.suites.functionchat import read_functionchat
from abstain_gguf.suites.itemfiles import read_items
from abstain_gguf.suites.items import Item, Suite
from abstain_gguf.suites.languages import language_code
from abstain_gguf.suites.metatool import read_metatool
from abstain_gguf.suites.requestfiles import read_requests
from abstain_gguf.suites.sampling import sample, sample_notes
from abstain_gguf.suites.source import Source
from abstain_gguf.suites.toolfiles import check_name
from abstain_gguf.suites.translations import originals, read_translation, stored_path, whole_pairs
from abstain_gguf.suites.when2call import read_when2call

READERS: dict[str, Callable[[], Source]] = {
    **{name: partial(read_builtin, name) for name in BUILTIN},
    "metatool": read_metatool,
    "functionchat": read_functionchat,
    "when2call": read_when2call,
    "bfcl": read_bfcl,
}


def load_selection(choice: SuiteChoice) -> list[Suite[Item]]:
    """The chosen suite in each chosen language: sampled, narrowed and ordered, as it will run."""
    if choice.candidates is not None and choice.candidates < 1:
        raise InputError("--candidates must be at least 1.")
    asked = tuple(dict.fromkeys(language_code(lang, "--lang") for lang in choice.langs))
    source = read_source(choice)
    suites = []
    for lang in asked or source.langs:
        items, notes = _in_language(source, lang, choice, alone=len(asked) == 1)
        items, order_notes = _arranged(items, source, choice)
        suites.append(Suite(source.name, lang, tuple(items), (*source.notes, *notes, *order_notes)))
    return suites


def read_source(choice: SuiteChoice) -> Source:
    """The whole of the chosen suite."""
    if choice.tools or choice.requests:
        if choice.suite:
            raise InputError("Give either --suite, or --tools with --requests.")
        if not (choice.tools and choice.requests):
            raise InputError("--tools and --requests go together. Give both.")
        return read_requests(choice.tools, choice.requests, choice.abstain_word)
    name = choice.suite or "builtin"
    if reader := READERS.get(name.lower()):
        source = reader()
        for tool in {tool.name for item in source.items for tool in item.tools}:
            check_name(tool, choice.abstain_word, source.name)
        return source
    if not Path(name).exists():
        raise InputError(f"{name} is neither a file nor one of the suites {', '.join(READERS)}.")
    return read_items(Path(name), choice.abstain_word)


def _in_language(
    source: Source, lang: str, choice: SuiteChoice, *, alone: bool
) -> tuple[Sequence[Item], tuple[str, ...]]:
    every = source.in_lang(lang) or originals(source)
    chosen = sample(every, choice.pairs)
    notes = sample_notes(every, chosen)
    if lang in source.langs:
        return chosen, notes
    if (path := stored_path(source, lang)).is_file():
        translation = read_translation(source, lang, path, choice.abstain_word)
        if items := whole_pairs(chosen, translation.items):
            lost = len(chosen) - len(items)
            left_out = [f"{lost} of {len(chosen)} items have no translation, and are left out."] * bool(lost)
            return items, (*notes, *translation.notes, *left_out)
    elif source.lang_guessed and alone:
        return [replace(item, lang=lang) for item in chosen], notes
    raise InputError(
        f"{source.name} has items in {', '.join(source.langs)}, and none in {lang}. "
        f"To translate it, run: {_translate_command(choice, source, lang)}"
    )


def _translate_command(choice: SuiteChoice, source: Source, lang: str) -> str:
    words = ["--suite", choice.suite or source.name]
    if choice.requests:
        words = [word for path in choice.tools for word in ("--tools", str(path))]
        words += ["--requests", str(choice.requests)]
    words += ["--to", lang, "--model", "qwen3-4b", "-o", f"{source.name}.{lang}.jsonl"]
    return f"abstain-gguf translate {shlex.join(words)}"


def _arranged(items: Sequence[Item], source: Source, choice: SuiteChoice) -> tuple[Sequence[Item], list[str]]:
    notes = []
    if choice.candidates and any(len(item.tools) > choice.candidates for item in items):
        items = [narrowed(item, choice.candidates) for item in items]
        notes.append(f"Each item shows at most {choice.candidates} of its tools, drawn with a seed.")
    # Judged on the whole suite, so that every sample and language is treated alike.
    position = giveaway_position(source.items)
    if choice.order == "shuffled" or (choice.order is None and position and not source.keep_order):
        reason = f", because the suite puts its gold tool in position {position}" if position else ""
        return [shuffled(item) for item in items], [*notes, f"The tools are shuffled{reason}."]
    if position:
        as_published = ", as in the paper" if source.name == "metatool" else ""
        notes.append(
            f"The suite puts its gold tool in position {position}{as_published}, which flatters a model that "
            "favours that position; --order shuffled takes the hint away."
        )
    return items, notes
