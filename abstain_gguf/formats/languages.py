"""Language codes, and the scripts that their languages are written in."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from abstain_gguf.core import InputError
from abstain_gguf.formats.tables import folded


class Language(NamedTuple):
    """A language's English name, and how the Unicode names of its letters begin."""

    name: str
    scripts: tuple[str, ...] = ("LATIN",)


LANGUAGES = {
    "ar": Language("Arabic", ("ARABIC",)),
    "bn": Language("Bengali", ("BENGALI",)),
    "cs": Language("Czech", ("LATIN",)),
    "de": Language("German", ("LATIN",)),
    "el": Language("Greek", ("GREEK",)),
    "en": Language("English", ("LATIN",)),
    "es": Language("Spanish", ("LATIN",)),
    "fa": Language("Persian", ("ARABIC",)),
    "fr": Language("French", ("LATIN",)),
    "he": Language("Hebrew", ("HEBREW",)),
    "hi": Language("Hindi", ("DEVANAGARI",)),
    "id": Language("Indonesian", ("LATIN",)),
    "it": Language("Italian", ("LATIN",)),
    "ja": Language("Japanese", ("HIRAGANA", "KATAKANA", "CJK")),
    "ko": Language("Korean", ("HANGUL",)),
    "nl": Language("Dutch", ("LATIN",)),
    "pl": Language("Polish", ("LATIN",)),
    "pt": Language("Portuguese", ("LATIN",)),
    "ru": Language("Russian", ("CYRILLIC",)),
    "sv": Language("Swedish", ("LATIN",)),
    "sw": Language("Swahili", ("LATIN",)),
    "ta": Language("Tamil", ("TAMIL",)),
    "th": Language("Thai", ("THAI",)),
    "tr": Language("Turkish", ("LATIN",)),
    "uk": Language("Ukrainian", ("CYRILLIC",)),
    "vi": Language("Vietnamese", ("LATIN",)),
    "zh": Language("Chinese", ("CJK",)),
}
_SPELLINGS = {language.name.lower(): code for code, language in LANGUAGES.items()}
_SPELLINGS |= {"eng": "en", "영어": "en", "kor": "ko", "kr": "ko", "한국어": "ko"}
_CODE = re.compile(r"([a-z]{2,3})(-[a-z0-9]{2,8}){0,3}")
_HANGUL = re.compile("[\u1100-\u11ff\uac00-\ud7a3]")
_FOREIGN = re.compile(
    r"[^\W\d_a-z]|\b(der|das|und|ich|ist|nicht|eine?|het|een|ik|mijn|les?|une|est|je|pour|el|los|una|que|por"
    r"|para|il|di|che|meu|uma|och|jag|saya|yang|untuk|ya|kwa|bir|jest|nie|hai|kya)\b",
    re.IGNORECASE,
)


def language_code(text: str, place: str) -> str:
    """The code for `ko`, `KO`, `ko_KR` or `Korean`."""
    spelt = folded(text).replace("_", "-")
    if not (found := _CODE.fullmatch(_SPELLINGS.get(spelt, spelt))):
        raise InputError(f"{place}: {text[:40]!r} is not a language code, such as en, ko or pt-BR.")
    # English and Korean have one prompt each, whatever the region; zh-TW and zh-CN are worth telling apart.
    return found[1] if found[1] in ("en", "ko") else found[0]


def language_of(code: str) -> Language | None:
    """What is known about a code's language."""
    return LANGUAGES.get(code.partition("-")[0])


def guess_language(requests: Sequence[str]) -> str:
    """Korean if most requests hold Hangul, and otherwise English: the two that have a prompt."""
    return "ko" if 2 * sum(1 for request in requests if _HANGUL.search(request)) > len(requests) else "en"


def script_share(text: str, language: Language) -> float:
    """The share of the letters in `text` that belong to the language's scripts."""
    names = [unicodedata.name(char, "") for char in text if char.isalpha()]
    return sum(name.startswith(language.scripts) for name in names) / max(len(names), 1)


def is_english(texts: Sequence[str]) -> bool:
    """Whether at most a tenth of the texts show another language, by their letters or commonest words."""
    sample = texts[:: len(texts) // 1000 + 1]
    return 10 * sum(bool(_FOREIGN.search(text[:1000])) for text in sample) <= len(sample)
