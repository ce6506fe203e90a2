"""The codes of currencies, countries and languages, and their names in English and Korean."""

import re
from collections import defaultdict
from functools import cache

lazy from babel import Locale

from abstain_gguf.calls.spellings import plain


def names_code(value: str, text: str) -> bool:
    """Whether the text has another name for the value. Both are `plain`."""
    return any(re.search(_pattern(name), text) for name in _aliases().get(value, ()))


def _pattern(name: str) -> str:
    if name.isascii() and name[0].isalpha():
        return rf"\b{re.escape(name)}s?\b"
    return rf"[\d십백천만억] ?{name}" if len(name) == 1 and name.isalpha() else re.escape(name)


@cache
def _aliases() -> dict[str, set[str]]:
    """A currency also goes by its symbol and its last word, since people say "dollars"."""
    groups: dict[tuple[str, str], set[str]] = defaultdict(set)
    short: dict[str, set[str]] = defaultdict(set)
    for locale in (Locale("en"), Locale("ko")):
        for kind in ("currencies", "territories", "languages"):
            for code, name in getattr(locale, kind).items():
                groups[kind, code].add(plain(name))
        for code, sign in locale.currency_symbols.items():  # only the common ones have one
            short[code] |= {
                plain(locale.currencies.get(code, code).split()[-1]),
                *re.findall(r"[^\w\s]", sign),
            }
    aliases: dict[str, set[str]] = defaultdict(set)
    for (_, code), names in groups.items():
        for value in (plain(code), *names):
            aliases[value] |= names | short.get(code, set())
    return aliases
