"""JSON Schema's patterns are JavaScript's. `regress` is that engine."""

import re
from functools import cache, lru_cache

from regress import Regex, RegressError

type Ranges = list[tuple[int, int]]  # of code points, inclusive

_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_LEGACY_LETTERS = set("bBcdDfknrsStuvwWx")


def is_pattern(pattern: str) -> bool:
    return _compiled(pattern) is not None


def is_found(pattern: str, text: str) -> bool:
    regex = _compiled(pattern)
    return regex is not None and regex.find(text.encode(errors="replace").decode()) is not None


@lru_cache(maxsize=1024)
def characters(atom: str) -> Ranges:
    """What a pattern for one character, such as `\\p{Lu}` or `[^a-z]`, matches."""
    if len(atom) == 1 and atom != ".":
        return [(ord(atom), ord(atom))]
    regex, ranges = _compiled(f"(?:{atom}){{1,4096}}"), list[tuple[int, int]]()  # a longer run takes memory
    for text, data in _every_character():
        for match in (regex and regex.find_iter(text)) or ():
            run = data[match.range()].decode()
            low = ranges.pop()[0] if ranges and ranges[-1][1] + 1 == ord(run[0]) else ord(run[0])
            ranges.append((low, ord(run[-1])))
    return ranges


@cache
def _every_character() -> list[tuple[str, bytes]]:
    """Those on each side of the surrogates. Matches are located in UTF-8."""
    texts = ("".join(map(chr, codes)) for codes in (range(0xD800), range(0xE000, 0x110000)))
    return [(text, text.encode()) for text in texts]


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> Regex | None:
    """With the `u` flag, as JSON Schema asks. Patterns in the wild also use what only its absence allows."""
    escaped = _ESCAPE.findall(pattern)
    strict = _ESCAPE.sub(
        lambda found: found[0] if found[1].isalnum() else f"\\u{{{ord(found[1]):x}}}", pattern
    )
    try:
        return Regex(strict, "u")
    except RegressError:
        # Without the flag, Python's `\Z` would quietly match a Z, and `\p{L}` a p.
        if any(char.isalpha() and char not in _LEGACY_LETTERS for char in escaped) or "\\u{" in pattern:
            return None
    try:
        return Regex(pattern)
    except RegressError:
        return None
