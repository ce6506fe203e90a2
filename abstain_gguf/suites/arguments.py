"""From the suite options of `run` to the items of the arguments study."""

from dataclasses import replace
from pathlib import Path

from abstain_gguf.errors import InputError
from abstain_gguf.suites.arguments_public import read_builtin, read_functionchat, read_when2call
from abstain_gguf.suites.arguments_rows import read_argument_rows
from abstain_gguf.suites.choice import SuiteChoice
from abstain_gguf.suites.items import ArgumentItem, Suite
from abstain_gguf.suites.languages import language_code
from abstain_gguf.suites.sampling import sample, sample_notes

READERS = {"builtin": read_builtin, "when2call": read_when2call, "functionchat": read_functionchat}


def load_arguments(choice: SuiteChoice) -> list[Suite[ArgumentItem]]:
    """The chosen suite in each chosen language, as it will run."""
    if choice.candidates is not None or choice.order:
        raise InputError("--candidates and --order apply only to the selection study.")
    asked = tuple(dict.fromkeys(language_code(lang, "--lang") for lang in choice.langs))
    name, notes = (choice.suite or "builtin").lower(), tuple[str, ...]()
    if (path := _own_file(choice)) is None:
        items, notes = READERS[name]()
    else:
        name = path.stem
        items, guessed = read_argument_rows(path, choice.tools)
        if guessed and len(asked) == 1:
            items = [replace(item, lang=asked[0]) for item in items]
    langs = tuple(dict.fromkeys(item.lang for item in items))
    suites = []
    for lang in asked or langs:
        if not (every := [item for item in items if item.lang == lang]):
            raise InputError(f"{name} has items in {', '.join(langs)}, and none in {lang}.")
        chosen = sample(every, choice.pairs)
        suites.append(Suite(name, lang, chosen, (*notes, *sample_notes(every, chosen), *_remarks(chosen))))
    return suites


def _own_file(choice: SuiteChoice) -> Path | None:
    if choice.tools or choice.requests:
        if choice.suite or not (choice.tools and choice.requests):
            raise InputError("Give either --suite, or both --tools and --requests.")
        return choice.requests
    if not choice.suite or choice.suite.lower() in READERS:
        return None
    if not Path(choice.suite).exists():
        raise InputError(
            f"{choice.suite} is neither a file nor a suite of the arguments study: {', '.join(READERS)}."
        )
    return Path(choice.suite)


def _remarks(items: tuple[ArgumentItem, ...]) -> list[str]:
    remarks = []
    if len({item.pair for item in items}) * 2 > len(items):
        remarks.append("A request with no twin counts as a pair by itself. The `pair` column links twins.")
    if items[0].lang not in ("en", "ko"):
        remarks.append("The instruction is in English; it exists only in English and Korean.")
    return remarks
