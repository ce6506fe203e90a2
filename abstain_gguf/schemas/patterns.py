"""A `pattern` as GBNF for the inside of a JSON string.

The converter's own translation fails on `\\d` and lets `.` match the closing quote. Here, JavaScript's engine
says which characters each part stands for, and Python's `re` parses only the groups and repeats around them.
"""

import json
import re
from collections.abc import Callable, Iterable
from re import _parser  # type: ignore[attr-defined]
from typing import Any

from abstain_gguf.schemas.ecma import Ranges, characters
from abstain_gguf.schemas.gbnf import literal

MAX_REPEAT = 2000  # llama.cpp refuses a larger minimum, and silently drops a larger maximum

_TOKEN = re.compile(
    r"""(?P<kept> \(\?: | \((?!\?) | [)|^$*+?] | \{[0-9]+(?:,[0-9]*)?\} )
      | (?P<named> \(\?<[^=!][^>]*> )
      | (?P<unenforceable> \(\? | \\[bBk1-9] | \\0[0-9] )  # look-around, flags, boundaries, back-references
      | \[(?:\\.|[^]\\])*\] | \\[pPu]\{[^}]*\} | \\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w
      | \\u[0-9a-fA-F]{4} | \\x[0-9a-fA-F]{2} | \\c[a-zA-Z] | \\?.""",
    re.VERBOSE | re.DOTALL,
)
_NEVER_RAW: Ranges = [(0x00, 0x1F), (0x22, 0x22), (0x5C, 0x5C), (0xD800, 0xDFFF)]
_ESCAPED = '"\\\b\f\n\r\t'


class UnenforceableError(Exception):
    """The pattern uses something that a grammar cannot express."""


def pattern_gbnf(pattern: str, define: Callable[[str], str]) -> str:
    """An expression for the strings in which `pattern` is found. `define` names an expression as a rule."""
    try:
        tree = _parser.parse(_TOKEN.sub(_respelt, pattern))
    except re.error, OverflowError:
        raise UnenforceableError from None
    return _sequence(tree, define, opens=True, closes=True)


def repeat(unit: str, least: int, most: int | None) -> str:
    """`unit`, a rule's name, between `least` and `most` times."""
    return '""' if most == 0 else f"{unit}{{{least},{'' if most is None else most}}}"


def _respelt(token: re.Match[str]) -> str:
    if token["kept"] or token["named"]:
        return token["kept"] or "(?:"
    if token["unenforceable"] or not (ranges := characters(token[0])):
        raise UnenforceableError
    return "[" + "".join(f"\\U{low:08x}-\\U{high:08x}" for low, high in ranges) + "]"


def _sequence(tree: Iterable[Any], define: Callable[[str], str], *, opens: bool, closes: bool) -> str:
    """`opens` and `closes` say which ends of the whole pattern this part holds, anchored or not."""
    nodes = [(str(kind), value) for kind, value in tree]
    if opens and nodes and nodes[0][0] == "AT" and str(nodes[0][1]).startswith("AT_BEGINNING"):
        nodes, opens = nodes[1:], False
    if closes and nodes and nodes[-1][0] == "AT" and str(nodes[-1][1]).startswith("AT_END"):
        nodes, closes = nodes[:-1], False
    if not nodes:
        return "char*" if opens or closes else '""'
    return " ".join(
        _node(kind, value, define, opens=opens and index == 0, closes=closes and index == len(nodes) - 1)
        for index, (kind, value) in enumerate(nodes)
    )


def _node(kind: str, value: Any, define: Callable[[str], str], *, opens: bool, closes: bool) -> str:
    if kind == "BRANCH":
        return define(" | ".join(_sequence(tree, define, opens=opens, closes=closes) for tree in value[1]))
    if kind == "SUBPATTERN":
        return _sequence(value[3], define, opens=opens, closes=closes)
    if kind in ("MAX_REPEAT", "MIN_REPEAT"):
        least, most, body = value
        most = None if most == _parser.MAXREPEAT else most
        # To llama.cpp, repeating what can be empty is left recursion.
        if (most or least) > MAX_REPEAT or (body.getwidth()[0] == 0 and most != 1):
            raise UnenforceableError
        core = define(repeat(define(_sequence(body, define, opens=False, closes=False)), least, most))
    else:
        core = _characters(_ranges(kind, value), define)
    return "char* " * opens + core + " char*" * closes


def _ranges(kind: str, value: Any) -> Ranges:
    if kind != "IN":  # an anchor in the middle
        raise UnenforceableError
    return [span for _, span in value]


def _all_but(ranges: Ranges) -> Ranges:
    rest, start = [], 0
    for low, high in [*sorted(ranges), (0x110000, 0x110000)]:
        if start < low:
            rest.append((start, low - 1))
        start = max(start, high + 1)
    return rest


def _characters(ranges: Ranges, define: Callable[[str], str]) -> str:
    """One character from `ranges`, as JSON spells it."""
    options = [
        literal(json.dumps(char)[1:-1])
        for char in _ESCAPED
        if any(low <= ord(char) <= high for low, high in ranges)
    ]
    if raw := _all_but(_all_but(ranges) + _NEVER_RAW):
        spans = (_point(low) if low == high else f"{_point(low)}-{_point(high)}" for low, high in raw)
        options.append(f"[{''.join(spans)}]")
    if not options:
        raise UnenforceableError
    return options[0] if len(options) == 1 else define(" | ".join(options))


def _point(code: int) -> str:
    char = chr(code)
    return char if char.isascii() and char.isalnum() else f"\\U{code:08X}"
