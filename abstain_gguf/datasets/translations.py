"""Translations of a suite, kept in the cache under the hash of the text that they translate."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from abstain_gguf.core import InputError, Item, write_text
from abstain_gguf.datasets.itemfiles import item_lines, read_items
from abstain_gguf.datasets.source import Source
from abstain_gguf.formats.documents import parse_json
from abstain_gguf.models.cache import cache_dir


def originals(source: Source) -> list[Item]:
    """The items that a translation starts from: the English ones, or else those of the first language."""
    return source.in_lang("en" if "en" in source.langs else source.langs[0])


def stored_path(source: Source, lang: str) -> Path:
    """Where the translation is kept. Editing the suite changes it, so a stale one is never used."""
    digest = hashlib.sha256()
    lists: dict[int, bytes] = {}  # many items share one tuple of tools
    for item in originals(source):
        if id(item.tools) not in lists:
            shown = ascii([(tool.name, tool.description) for tool in item.tools])
            lists[id(item.tools)] = hashlib.sha256(shown.encode()).digest()
        digest.update(
            ascii((item.id, *item.conversation.spoken, item.gold, item.accept)).encode()
            + lists[id(item.tools)]
        )
    return cache_dir() / "translations" / f"{source.name[:40]}-{digest.hexdigest()[:12]}.{lang}.jsonl"


def store(path: Path, every: Sequence[Item], translated: Sequence[Item], translated_by: str) -> list[str]:
    """Add items to the stored translation, in place of those with their ids, and return all its lines."""
    stored = path.read_bytes().decode().split("\n") if path.is_file() else []
    lines = {parse_json(line, str(path))["id"]: line + "\n" for line in stored if line.strip()}
    lines |= {item.id: item_lines([item], translated_by) for item in translated}
    kept = [lines[item.id] for item in every if item.id in lines]
    if translated:
        write_text(path, "".join(kept))
    return kept


def read_translation(source: Source, lang: str, path: Path, abstain_word: str) -> Source:
    """A file of translated items, once it is sure that only their text has changed."""
    translation = read_items(path, abstain_word)
    if not translation.lang_guessed and translation.langs != (lang,):
        raise InputError(f"{path} has items in {', '.join(translation.langs)}, and not only in {lang}.")
    known = {item.id: item for item in originals(source)}
    items = []
    for item in translation.items:
        if (original := known.get(item.id)) is None:
            raise InputError(f"{path}: {source.name} has no item with the id {item.id!r}.")
        if _labels(item) != _labels(original):
            raise InputError(
                f"{path}: the item {item.id!r} has other tools or another gold tool, or other turns, than "
                f"in {source.name}. Translate only requests and descriptions."
            )
        tools = tuple(
            replace(tool, description=translated.description)
            for tool, translated in zip(original.tools, item.tools, strict=True)
        )
        said = original.conversation.reworded(item.conversation.spoken)
        items.append(replace(original, lang=lang, conversation=said, tools=tools))
    notes = translation.notes or ("The text is a supplied translation.",)
    return replace(translation, items=tuple(items), notes=notes)


def whole_pairs(items: Sequence[Item], translated: Sequence[Item]) -> list[Item]:
    """The translation of each of `items`, leaving out every pair that has an untranslated twin."""
    found = {item.id: item for item in translated}
    broken = {item.pair for item in items if item.id not in found}
    return [found[item.id] for item in items if item.pair not in broken]


def _labels(item: Item) -> tuple[object, ...]:
    return [tool.name for tool in item.tools], item.gold, len(item.conversation.spoken)
