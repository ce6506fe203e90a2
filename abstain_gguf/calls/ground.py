"""Whether a value that the user must supply is in what was said."""

import math
import re
from collections.abc import Iterable
from datetime import date
from functools import cached_property
from typing import Any

from abstain_gguf.calls.codes import names_code
from abstain_gguf.calls.moments import gives_moment
from abstain_gguf.calls.numbers import dictated, numbers_in
from abstain_gguf.calls.spellings import DIALLED, is_placeholder, occurs, plain, same_digits
from abstain_gguf.core import Message
from abstain_gguf.schemas.roles import words_of

_IDENTIFIES = {"id", "ids", "number", "no", "num", "code", "year", "month", "day", "port", "phone"}
# What a value must look like, by a word of its argument's name. Or "our auditor" would do for an address.
_SHAPES = {"email": r"\S@\S", "url": r"\w[.:/]+\w"} | dict.fromkeys(
    ("phone", "mobile", "telephone"), r"\A[+(\d][\d ().-]+\d(?: ?(?:x|ext\.?) ?\d+)?\Z"
)
_POINTING = {
    "my",
    "our",
    "your",
    "the",
    "this",
    "that",
    "a",
    "an",
    "new",
    "current",
    "usual",
    "last",
    "latest",
}
_POINTING |= {"i", "me", "myself", "it", "here", "there", "user", "customer", "나", "저", "내", "제", "여기"}


class Ground:
    """The user's turns, the system prompt and tools' results. The assistant's own words are no ground."""

    def __init__(self, messages: Iterable[Message], today: date) -> None:
        self.text = "\n".join(plain(each.content) for each in messages if each.role != "assistant")
        self._today = today

    def holds(self, value: Any, name: str, about: Iterable[str] = ()) -> bool | None:
        """None for words that are not there, but could be another name for some that are, as AAPL is.

        `about` has the words of the tool's name.
        """
        if isinstance(value, int | float):
            numbers = self._in_codes if _IDENTIFIES.intersection(words_of(name)[-1:]) else self._numbers
            return abs(value) < 1e30 and any(
                math.isclose(abs(value), each, rel_tol=1e-12 if each % 1 == 0 else 1e-3) for each in numbers
            )
        text = plain(value)
        last = [word for word in words_of(name) if word not in ("address", "number")][-1:]
        if not re.search(_SHAPES.get("".join(last), ""), text):
            return False
        if (words := words_of(text)) and _POINTING.union(words_of(name), about).issuperset(words):
            return False  # "my order" is in the request, but is not which order
        if is_placeholder(value, name) and not (len(text) > 1 and f'"{text}"' in self.text):
            return False
        if occurs(value, self.text):
            return True
        if (moment := gives_moment(text, self.text, self._today)) is not None:
            return moment
        if DIALLED.fullmatch(text):
            dialled = (found[0] for found in DIALLED.finditer(f"{self.text}\n{dictated(self.text)}"))
            return any(same_digits(each, text) for each in dialled) or (
                text.isdigit() and len(text) < 16 and text[0] != "0" and self.holds(int(text), name)
            )
        if "@" in text or "://" in text:
            return "@" not in text and occurs(
                text.partition("://")[2].removeprefix("www.").rstrip("/"), self.text
            )
        if any(mark not in self.text for mark in re.findall(r"[^\w\s,.'/#&+-]", text)):
            return False  # no spelling of the user's words has these in it
        # A place may be completed after its comma, and words may be joined, parted or reordered.
        if any(self._has_words(part) for part in (text, text.partition(", ")[0])) or names_code(
            text, self.text
        ):
            return True
        return None if all(float(each) in self._in_codes for each in re.findall(r"\d+", text)) else False

    def trimmed(self, value: str) -> str:
        """Without stray marks at its ends, if that leaves just what was said."""
        core = re.sub(r"\A[\W_]+|[\W_]+\Z", "", value)
        spelt = value.casefold() in self.text or DIALLED.fullmatch(value) or value[:1] in ("-", "#")
        return core if core and not spelt and occurs(core, self.text) else value

    def count(self, value: Any) -> int:
        return self.text.count(plain(value))

    def _has_words(self, text: str) -> bool:
        words = re.findall(r"[^\W_]+", text)
        joined = r"[\W_]{0,2}".join(map(re.escape, "".join(words)[:200]))
        if words and re.search(rf"(?<![a-z\d]){joined}(?![a-z\d])", self.text):
            return True
        return bool(words) and all(
            float(word) in self._in_codes
            if word.isdecimal()
            else re.search(rf"(?<![a-z]){re.escape(word.removesuffix('s'))}(?:e?s)?(?![a-z])", self.text)
            for word in words
        )

    @cached_property
    def _numbers(self) -> set[float]:
        return numbers_in(self.text, in_codes=False)

    @cached_property
    def _in_codes(self) -> set[float]:
        return numbers_in(self.text)
