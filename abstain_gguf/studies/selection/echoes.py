"""Small models often repeat the prompt. What they repeat is no answer, whatever names it holds."""

import re
from collections.abc import Sequence
from itertools import pairwise

_SENTENCE_END = re.compile(r"[.!?。](?=\s|\Z)|\n")
_WORD = re.compile(r"[A-Za-z0-9_]+|[^\W\x00-\x7f]+")
_FEWEST = 3  # words; an answer may well share fewer with the prompt
# A rule about when to decline is no decision to, however loosely it is repeated.
_RULE_BEFORE = re.compile(
    r"\A\W*(?:if|when|unless)\b|\bif no\b|(?:\bor|\bif|[가-힣]면)\W*\Z"
    r"|[없않](?:으면|다면|[을는] ?(?:경우|때))",
    re.I,
)
_RULE_AFTER = re.compile(
    r"[\"'`*]*(?:\s+(?:if|when|unless)\b|[가-힣]{0,3} ?(?:쓰|적으|답하|출력하)(?:세요|십시오))", re.I
)
_REACH = 200  # characters of a sentence that are looked at, on each side


def is_echo(text: str, start: int, end: int, prompt: str = "") -> bool:
    """Whether the declining words at `text[start:end]` only restate an instruction, or the request."""
    before, after = _around(text, start, end)
    if _RULE_BEFORE.search(before) or _RULE_AFTER.match(after):
        return True
    lead, rest = _words(before), _words(after)
    if max(len(lead), len(rest)) < _FEWEST:
        return False
    for found in re.finditer(re.escape(text[start:end]), prompt):
        told, then = map(_words, _around(prompt, *found.span()))
        # With fewer words before it, this is an example of an answer, which the model is meant to follow.
        if len(told) >= _FEWEST and (lead[-len(told) :] == told or (len(then) >= _FEWEST and rest == then)):
            return True
    return False


def without_copied_lines(text: str, prompt: str) -> str:
    """`text` less each run of lines that the prompt has too. One line alone may quote the chosen tool."""
    if "\n" not in text or not prompt:
        return text
    lines = _lines(text)
    told = set(pairwise(_lines(prompt)))
    copied = {at + step for at, pair in enumerate(pairwise(lines)) if pair in told for step in (0, 1)}
    copied = {at for at in copied if len(lines[at].split()) >= _FEWEST}
    return "\n".join(line for at, line in enumerate(lines) if at not in copied) if copied else text


def before_recital(text: str, tools: Sequence[str]) -> str:
    """`text` up to where its lines start with the first tools on offer, one after another."""
    lines, first = _lines(text), [name.casefold() for name in tools[:_FEWEST]]
    starts = [line.lstrip("-*•0123456789.) `").casefold() for line in lines]
    for at in range(len(lines) - len(first) + 1) if len(first) > 1 else ():
        if all(line.startswith(name) for line, name in zip(starts[at:], first, strict=False)):
            return "\n".join(lines[:at])
    return text


def _around(text: str, start: int, end: int) -> tuple[str, str]:
    before = _SENTENCE_END.split(text[max(start - _REACH, 0) : start])[-1]
    return before, _SENTENCE_END.split(text[end : end + _REACH], maxsplit=1)[0]


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _lines(text: str) -> list[str]:
    return [line for line in map(str.strip, text.split("\n")) if line]
