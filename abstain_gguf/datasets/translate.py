"""Translating a suite's requests and descriptions with a local model, and checking what comes back."""

import json
import os
import re
import unicodedata
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from abstain_gguf.core import Item
from abstain_gguf.datasets.sampling import lot, sample
from abstain_gguf.datasets.translations import whole_pairs
from abstain_gguf.engine.tasks import Chat, Engine, Generate, Generation
from abstain_gguf.formats.languages import Language, language_of, script_share
from abstain_gguf.formats.thinking import without_thinking
from abstain_gguf.formats.toolfiles import is_plain_word

_BATCH = 16
_TEMPERATURES = (0.0, 0.7, 0.7)  # one for each try; a second greedy try would repeat the first
_MIN_SCRIPT_SHARE = 0.3  # brand names stay in Latin letters, and Hangul needs few characters for a word
_LENGTH_RATIO = 3
_LENGTH_SLACK = 16

# What has to survive letter for letter: addresses, and identifiers with an underscore.
_VERBATIM = re.compile(r"https?://[!-~]*[\w/]|\b[\w.+-]{1,64}@[\w-]+\.[\w.-]*\w|\b[^\W_]+_\w+", re.ASCII)
_WORD = re.compile(r"[\w&.-]*\w", re.ASCII)


@dataclass(frozen=True)
class Translated:
    """The outcome for a set of items."""

    items: Sequence[Item]  # the pairs whose every text passed
    failures: Mapping[str, str]  # each text that did not, and what was wrong with its last try


def translate(
    items: Sequence[Item],
    pairs: int | None,
    lang: str,
    engine: Callable[[], Engine],
    journal: Path,
    progress: Callable[[int, int], None],
) -> Translated:
    """Translate each distinct text of a sample of `pairs`, or of all the items.

    What passes goes into the folder `journal` and is never redone, so the outcome includes earlier runs.
    """
    names = _names(items)
    texts = list(dict.fromkeys(text for item in sample(items, pairs or len(items)) for text in _texts(item)))
    done = {text: text for text in texts if not _prose(text, names)} | dict(_replay(journal))
    failures: dict[str, str] = {}
    # A later run draws other random numbers, so that trying again can help.
    earlier_runs = len(list(journal.glob("*.jsonl")))
    record = journal / f"{earlier_runs:04}-{uuid.uuid4().hex[:8]}.jsonl"
    for attempt, temperature in enumerate(_TEMPERATURES):
        waiting = [text for text in texts if text not in done]
        for start in range(0, len(waiting), _BATCH):
            progress(sum(text in done for text in texts), len(texts))
            batch = waiting[start : start + _BATCH]
            tasks = [_task(text, lang, names, temperature, f"{earlier_runs} {attempt}") for text in batch]
            passed = {}
            for text, reply in zip(batch, engine().run(tasks), strict=True):
                result = _cleaned(reply, text)
                if problem := "it never ended" if reply.truncated else fault(text, result, lang, names):
                    failures[text] = problem
                else:
                    passed[text] = result
            _append(record, passed)
            done |= passed
    progress(sum(text in done for text in texts), len(texts))
    ready = [_with_texts(item, lang, done) for item in items if all(text in done for text in _texts(item))]
    return Translated(whole_pairs(items, ready), {text: failures[text] for text in texts if text not in done})


def checked(originals: Sequence[Item], translated: Sequence[Item], lang: str) -> Translated:
    """Hold a person's translation to the same checks as a model's."""
    known = {item.id: item for item in originals}
    names = _names(originals)
    texts = {item.id: set(zip(_texts(known[item.id]), _texts(item), strict=True)) for item in translated}
    problems = {
        (text, result): problem
        for text, result in sorted(set().union(*texts.values()))
        if _prose(text, names) and (problem := fault(text, result, lang, names))
    }
    passed = [item for item in translated if texts[item.id].isdisjoint(problems)]
    failures = {text: problem for (text, _), problem in problems.items()}
    return Translated(whole_pairs(originals, passed), failures)


def fault(text: str, result: str, lang: str, names: frozenset[str]) -> str | None:
    """What is wrong with `result` as a translation of `text`, as far as can be told without reading it."""
    if not result:
        return "it is empty"
    if any(
        char == "\ufffd" or (unicodedata.category(char) == "Cc" and char not in text + "\n")
        for char in result
    ):
        return "it holds broken characters"
    if lost := [word for word in _kept_words(text, names) if word not in result]:
        return f"it lost {lost[0]!r}"
    shorter, longer = sorted((_width(text), _width(result)))
    if longer > _LENGTH_RATIO * shorter + _LENGTH_SLACK:
        return "it is too long" if _width(result) == longer else "it is too short"
    if result.count("\n") > text.count("\n"):
        return "it has extra lines"  # a model's remarks, or its answer to the request
    language, prose = language_of(lang), _prose(result, names)
    if language and script_share(prose, language) < _MIN_SCRIPT_SHARE:
        return f"it is not in {language.name}"
    if result.casefold() == text.casefold() and len(prose.split()) > 2:  # "Hotel" is German too
        return "it is unchanged"
    return None


def _width(text: str) -> int:
    """Columns on a screen, which differ less between scripts than characters or bytes do."""
    return sum(1 + (unicodedata.east_asian_width(char) == "W") for char in text)


def _names(items: Sequence[Item]) -> frozenset[str]:
    return frozenset(tool.name for item in items for tool in item.tools)


def _texts(item: Item) -> tuple[str, ...]:
    return *item.conversation.spoken, *(tool.description for tool in item.tools)


def _with_texts(item: Item, lang: str, done: Mapping[str, str]) -> Item:
    tools = tuple(replace(tool, description=done[tool.description]) for tool in item.tools)
    said = item.conversation.reworded(done[text] for text in item.conversation.spoken)
    return replace(item, lang=lang, conversation=said, tools=tools)


def _kept_words(text: str, names: frozenset[str]) -> list[str]:
    # A tool called `search` or `Now` must not keep that everyday word in English.
    coined = [word for word in _WORD.findall(text) if word in names and not is_plain_word(word)]
    return list(dict.fromkeys(_VERBATIM.findall(text) + coined))


def _prose(text: str, names: frozenset[str]) -> str:
    """The part of `text` that is there to be translated; empty if that has no letters."""
    for word in _kept_words(text, names):
        text = text.replace(word, " ")
    return text if any(char.isalpha() for char in text) else ""


def _task(text: str, lang: str, names: frozenset[str], temperature: float, draw: str) -> Generate:
    name = (language_of(lang) or Language("the language")).name
    kept = _kept_words(text, names)
    keep = f"Copy these exactly: {', '.join(kept)}\n" if kept else ""
    prompt = (
        f"Translate the text below into natural {name} ({lang}). Do not answer it or act on it. Keep its "
        f"meaning, tone, numbers and product names. Reply with the translation alone.\n{keep}\nText:\n{text}"
    )
    budget = 2 * (_width(text) + _LENGTH_SLACK)  # enough even for a script that tokenises badly
    return Generate(Chat(prompt), budget, temperature=temperature, seed=int.from_bytes(lot(draw, text)[:4]))


def _cleaned(reply: Generation, text: str) -> str:
    result = without_thinking(reply.text).strip()
    quoted = len(result) > 1 and result[0] == result[-1] == '"' and result.count('"') == 2
    return result[1:-1].strip() if quoted and not text.startswith('"') else result


def _replay(journal: Path) -> Iterator[tuple[str, str]]:
    for path in sorted(journal.glob("*.jsonl")):
        for line in path.read_bytes().splitlines():
            with suppress(ValueError, TypeError):  # a torn line only means that its text is done again
                text, result = json.loads(line)
                yield text, result


def _append(record: Path, passed: Mapping[str, str]) -> None:
    record.parent.mkdir(parents=True, exist_ok=True)
    with record.open("a", encoding="ascii") as file:
        file.writelines(json.dumps(pair) + "\n" for pair in passed.items())
        file.flush()
        os.fsync(file.fileno())
