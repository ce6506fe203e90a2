"""Keeping other people's text inert in a terminal."""

import re

# Control characters past ASCII's first 32, line separators, the marks of direction, and lone surrogates.
_LEGAL_IN_JSON = "\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udc7f\udd00-\udfff"
_ACTIVE = re.compile(f"[\x00-\x08\x0b-\x1f{_LEGAL_IN_JSON}]")
_ACTIVE_IN_JSON = re.compile(f"[{_LEGAL_IN_JSON}]")


def printable(text: str) -> str:
    """`text` with everything that a terminal would act on spelled out as an escape."""
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text)


def inert_json(text: str) -> str:
    """JSON or JSON Lines with the same value, and an escape for all that a terminal would act on."""
    return _ACTIVE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
