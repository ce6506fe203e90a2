"""Keeping other people's text inert in a terminal."""

import re

# Control characters but for newline and tab, the bidirectional overrides, and lone surrogates.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udc7f\udd00-\udfff]")


def printable(text: str) -> str:
    """`text` with everything that a terminal would act on spelled out as an escape."""
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text)
