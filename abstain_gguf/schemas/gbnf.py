"""Text and bounded numbers as GBNF."""

import math
from collections.abc import Iterator

MAX_DIGITS = 16  # as in the converter's unbounded integer
LARGEST = 10**MAX_DIGITS - 1


def literal(text: str) -> str:
    """A GBNF literal that matches exactly `text`."""
    return '"' + "".join(_escaped(char) for char in text) + '"'


def _escaped(char: str) -> str:
    if char in '"\\':
        return "\\" + char
    return char if char.isprintable() else f"\\U{ord(char):08X}"


def number_range(low: int, high: int, *, fractions: bool) -> str:
    """An expression for the numbers from `low` to `high`, written without an exponent."""
    options = []
    if high >= 0:
        options.append(_magnitudes(max(low, 0), high, fractions))
    if low < 0:
        smallest = max(-high, 0 if fractions else 1)
        options.append(f'"-" ({_magnitudes(smallest, -low, fractions)})')
    return " | ".join(options)


def whole_bounds(node: dict[str, float]) -> tuple[int, int]:
    """The least and greatest integers that a schema's bounds admit."""
    low = max(
        math.ceil(node.get("minimum", -LARGEST)), math.floor(node.get("exclusiveMinimum", -LARGEST)) + 1
    )
    high = min(
        math.floor(node.get("maximum", LARGEST + 1)), math.ceil(node.get("exclusiveMaximum", LARGEST + 1)) - 1
    )
    return max(low, -LARGEST), high


def _magnitudes(low: int, high: int, fractions: bool) -> str:
    if not fractions:
        return " | ".join(_blocks(low, high))
    top = f'"{high}" ("." "0"{{1,{MAX_DIGITS}}})?'
    below = " | ".join(_blocks(low, high - 1))
    return f'({below}) ("." [0-9]{{1,{MAX_DIGITS}}})? | {top}' if below else top


def _blocks(low: int, high: int) -> Iterator[str]:
    """Cover the range with blocks of a fixed prefix, one ranging digit and some free digits."""
    while low <= high:
        free = 0
        while low and low % 10 ** (free + 1) == 0 and low + 10 ** (free + 1) - 1 <= high:
            free += 1
        prefix, first = divmod(low // 10**free, 10)
        last = min(9, first + (high - low + 1) // 10**free - 1)
        tail = f" [0-9]{{{free}}}" if free else ""
        yield (f'"{prefix}" ' if prefix else "") + f"[{first}-{last}]{tail}"
        low += (last - first + 1) * 10**free
