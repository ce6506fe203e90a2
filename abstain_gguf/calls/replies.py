"""Reading what the model wrote under a form's grammar."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from abstain_gguf.core import Json
from abstain_gguf.engine.tasks import Generation

_KEY = re.compile(r'\s*[{,]\s*("(?:[^"\\]|\\.)*")\s*:')
_JSON = json.JSONDecoder()


class Chance(NamedTuple):
    """The probabilities of two of a value's tokens."""

    first: float  # which competes with null
    least: float


CERTAIN = Chance(1, 1)


class Written(NamedTuple):
    values: Json
    chances: dict[str, Chance]


def written_calls(reply: Generation) -> Iterator[Written]:
    """Each whole object. One that the budget cut short is left out."""
    text = reply.text
    ends = list(accumulate(map(len, reply.pieces)))

    def token_at(place: int) -> int:
        return bisect_right(ends, len(text[:place].encode()))

    at = 0
    while (start := text.find("{", at)) >= 0:
        try:
            values, at = _JSON.raw_decode(text, start)
        except ValueError, RecursionError:
            return
        chances = {}
        while start < at and (key := _KEY.match(text, start, at)):
            start = _JSON.raw_decode(text, len(text) - len(text[key.end() :].lstrip()))[1]
            last = (
                start - 1 - text.endswith('"', 0, start)
            )  # a closing quote is also a choice of what follows
            own = reply.chances[token_at(key.end()) : token_at(last) + 1] or (1.0,)
            chances[json.loads(key[1])] = Chance(own[0], min(own))
        yield Written(values, chances)
