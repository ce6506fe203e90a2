"""The strict scorer: what an output says, by the rules in docs/method.md."""

import re
import string
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import dropwhile
from typing import Literal

from abstain_gguf.core import ABSTAIN_WORD
from abstain_gguf.formats.calls import calls_in
from abstain_gguf.formats.thinking import open_thought, without_thinking
from abstain_gguf.formats.toolfiles import is_plain_word
from abstain_gguf.studies.selection.echoes import is_echo, without_copied_lines

_WORD_CHARACTERS = frozenset(string.ascii_letters + string.digits + "_")
_MARKS = (("`", "`"), ('"', '"'), ("'", "'"), ("“", "”"), ("‘", "’"), ("**", "**"))
_LIST_MARKER = re.compile(r"\s*(?:[-*+•]|\d+[.)])?\s*")


@dataclass(frozen=True, slots=True)
class Reading:
    """What an output says. `tool` is set only when `kind` is "tool"."""

    kind: Literal["tool", "abstain", "multiple", "unreadable"]
    tool: str | None = None

    def is_right(self, gold: str | None, accept: Sequence[str] = ()) -> bool:
        """Whether this answers an item whose gold tool is `gold`, or None where no tool fits."""
        if gold is None:
            return self.kind == "abstain"
        return self.kind == "tool" and (self.tool == gold or self.tool in accept)


_ABSTAIN, _MULTIPLE, _UNREADABLE = Reading("abstain"), Reading("multiple"), Reading("unreadable")


def read_answer(
    text: str, tools: Sequence[str], abstain_word: str = ABSTAIN_WORD, *, prompt: str = ""
) -> Reading:
    """Read a model's output, given the names of the tools that it was offered.

    With the `prompt`, an echo of it is known in any language.

    >>> read_answer("Tool: `NewsTool`", ["WeatherTool", "NewsTool"])
    Reading(kind='tool', tool='NewsTool')
    """
    if text == abstain_word:
        return _ABSTAIN
    if text and text in tools:
        return Reading("tool", text)
    text = without_thinking(open_thought(prompt) + text)
    found = _own_mentions(text, tools, abstain_word, prompt)
    own = without_copied_lines(text, prompt) if found else text
    if not found or (own != text and not _own_mentions(own, tools, abstain_word, prompt)):
        return _UNREADABLE
    first_start, first = found[0]
    if first == abstain_word:
        return _ABSTAIN
    for start, name in found:
        if name in (first, abstain_word):
            continue
        on_later_line = text.find("\n", first_start, start) >= 0
        if not (on_later_line and is_plain_word(name)) or _is_set_apart(text, start, start + len(name)):
            return _MULTIPLE
    return Reading("tool", first)


def read_native(text: str, tools: Sequence[str], *, prompt: str = "", request: str = "") -> Reading:
    """Words with no call are an abstention, unless they only repeat the request.

    A call that cannot be read, or that names an unknown tool, is unreadable.
    """
    text = without_thinking(open_thought(prompt) + text)
    calls = calls_in(text, tools)
    called = [call.name for call in calls or ()]
    if calls is None or not set(called) <= set(tools):
        return Reading("unreadable")
    if not called:
        words = re.findall(r"\w+", re.sub(r"<[^<>\s]+>", " ", text).casefold())
        return Reading(
            "abstain" if words and words != re.findall(r"\w+", request.casefold()) else "unreadable"
        )
    return Reading("tool", called[0]) if len(set(called)) == 1 else Reading("multiple")


def _own_mentions(text: str, tools: Sequence[str], word: str, prompt: str) -> list[tuple[int, str]]:
    """The mentions, from the first that is not the abstain word in an echo."""
    found = _mentions(text, (*tools, word))
    return list(
        dropwhile(lambda at: at[1] == word and is_echo(text, at[0], at[0] + len(word), prompt), found)
    )


def _mentions(text: str, names: Iterable[str]) -> list[tuple[int, str]]:
    """Where each name stands by itself, in order. Of two that overlap, the longer is kept."""
    taken = bytearray(len(text))
    found = []
    for name in sorted([name for name in names if name in text and name], key=len, reverse=True):
        start = -1
        while (start := text.find(name, start + 1)) >= 0:
            end = start + len(name)
            touched = text[start - 1 : start] in _WORD_CHARACTERS or text[end : end + 1] in _WORD_CHARACTERS
            if not touched and not any(taken[start:end]):
                taken[start:end] = b"\1" * len(name)
                found.append((start, name))
    return sorted(found)


def _is_set_apart(text: str, start: int, end: int) -> bool:
    """Whether a word is in quotes, backticks or bold, or alone on its line."""
    if any(text.endswith(left, 0, start) and text.startswith(right, end) for left, right in _MARKS):
        return True
    line_end = text.find("\n", end)
    after = text[end:line_end] if line_end >= 0 else text[end:]
    line_start = text.rfind("\n", 0, start) + 1
    return after.strip() in ("", ".") and _LIST_MARKER.fullmatch(text, line_start, start) is not None
