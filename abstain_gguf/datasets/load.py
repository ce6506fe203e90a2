"""From the suite options of `run` to the items of each language."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from abstain_gguf.core import InputError, Item, Suite
from abstain_gguf.datasets.argumentfiles import read_argument_rows
from abstain_gguf.datasets.choice import SuiteChoice
from abstain_gguf.datasets.itemfiles import read_items
from abstain_gguf.datasets.requestfiles import read_requests
from abstain_gguf.datasets.sampling import giveaway_position, narrowed, sample, sample_notes, shuffled
from abstain_gguf.datasets.source import Source
from abstain_gguf.datasets.suites.bfcl import bfcl_turns, read_bfcl
from abstain_gguf.datasets.suites.builtin import BUILTIN, builtin_arguments, builtin_turns, read_builtin
from abstain_gguf.datasets.suites.functionchat import (
    functionchat_arguments,
    functionchat_turns,
    read_functionchat,
)
from abstain_gguf.datasets.suites.intents import HINT3, read_clinc150, read_hint3
from abstain_gguf.datasets.suites.metatool import read_metatool
from abstain_gguf.datasets.suites.when2call import read_when2call, when2call_arguments, when2call_turns
from abstain_gguf.datasets.translations import originals, read_translation, stored_path, whole_pairs
from abstain_gguf.datasets.turnfiles import read_turns
from abstain_gguf.formats.toolfiles import check_name

READERS: dict[str, Callable[[], Source]] = {
    **{name: partial(read_builtin, name) for name in BUILTIN},
    "metatool": read_metatool,
    "functionchat": read_functionchat,
    "when2call": read_when2call,
    "bfcl": read_bfcl,
    "clinc150": read_clinc150,
    **{name: partial(read_hint3, name) for name in HINT3},
}
ARGUMENT_READERS = {
    "builtin": builtin_arguments,
    "when2call": when2call_arguments,
    "functionchat": functionchat_arguments,
}
TURN_READERS = {
    "builtin": builtin_turns,
    "when2call": when2call_turns,
    "functionchat": functionchat_turns,
    "bfcl": bfcl_turns,
}


def load_selection(choice: SuiteChoice) -> list[Suite]:
    """The chosen suite in each chosen language: sampled, narrowed and ordered, as it will run."""
    asked, source = choice.langs, read_source(choice)
    suites = []
    for lang in asked or source.langs:
        items, notes = _in_language(source, lang, choice, alone=len(asked) == 1)
        items, order_notes = _arranged(items, source, choice)
        own = bool(choice.own_file(READERS)) or lang not in source.langs
        suites.append(Suite(source.name, lang, tuple(items), (*source.notes, *notes, *order_notes), own))
    return suites


def load_arguments(choice: SuiteChoice) -> list[Suite]:
    """The same, for the arguments study."""
    suites = _as_given(choice, ARGUMENT_READERS, read_argument_rows)
    for at, suite in enumerate(suites):
        notes = list(suite.notes)
        if len({item.pair for item in suite.items}) * 2 > len(suite.items):
            notes.append("A request with no twin counts as a pair by itself. The `pair` column links twins.")
        if suite.lang not in ("en", "ko"):
            notes.append("The instruction is in English; it exists only in English and Korean.")
        suites[at] = replace(suite, notes=tuple(notes))
    return suites


def load_turns(choice: SuiteChoice) -> list[Suite]:
    return _as_given(choice, TURN_READERS, read_turns)


def _as_given(
    choice: SuiteChoice,
    readers: Mapping[str, Callable[[], Source]],
    read_own: Callable[[Path, Sequence[Path]], Source],
) -> list[Suite]:
    """Sampled, but neither translated nor rearranged."""
    if choice.candidates or choice.order:
        raise InputError("--candidates and --order apply only to the selection study.")
    path = choice.own_file(readers)
    source = read_own(path, choice.tools) if path else readers[(choice.suite or "builtin").lower()]()
    suites = []
    for lang in choice.langs or source.langs:
        relabelled = source.lang_guessed and len(choice.langs) == 1
        every = [replace(item, lang=lang) for item in source.items] if relabelled else source.in_lang(lang)
        if not every:
            raise InputError(f"{source.name} has items in {', '.join(source.langs)}, and none in {lang}.")
        items = sample(every, choice.pairs)
        notes = (*source.notes, *sample_notes(every, items))
        suites.append(Suite(source.name, lang, items, notes, own_text=bool(path)))
    return suites


def read_source(choice: SuiteChoice) -> Source:
    """The whole of the chosen selection suite."""
    word = choice.abstain_word
    if path := choice.own_file(READERS):
        return read_requests(choice.tools, path, word) if choice.tools else read_items(path, word)
    source = READERS[(choice.suite or "builtin").lower()]()
    for tool in {tool.name for item in source.items for tool in item.tools}:
        check_name(tool, word, source.name)
    return source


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
