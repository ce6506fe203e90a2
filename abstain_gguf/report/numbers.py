"""How figures are written, the same in every table and sentence."""

from collections.abc import Mapping
from typing import Any

MISSING = "–"


def number(value: float | None, digits: int = 1) -> str:
    """`12.5`, with a real minus sign and no negative zero."""
    return MISSING if value is None else f"{value:z.{digits}f}".replace("-", "−")


def signed(value: float | None, digits: int = 1) -> str:
    """`+12.5`, `−12.5` or `0.0`."""
    return ("+" if value is not None and round(value, digits) > 0 else "") + number(value, digits)


def percent(value: float | None) -> str:
    """`12.5%`."""
    return MISSING if value is None else f"{number(value)}%"


def interval(estimate: Mapping[str, Any], digits: int = 1) -> str:
    """`[−3.0, 4.5]`, from `low` and `high`."""
    if estimate["low"] is None:
        return f"[{MISSING}]"
    return f"[{number(estimate['low'], digits)}, {number(estimate['high'], digits)}]"


def delta(estimate: Mapping[str, Any] | None) -> str:
    """`+1.5 [−3.0, 4.5]`, from `points`, `low` and `high`."""
    if estimate is None or estimate["points"] is None:
        return MISSING
    return f"{signed(estimate['points'])} {interval(estimate)}"


def with_interval(estimate: Mapping[str, Any], key: str) -> str:
    """`+0.25 [−0.10, 0.61]`, for a figure that is not in points."""
    return f"{signed(estimate[key], 2)} {interval(estimate, 2)}"


def rate(estimate: Mapping[str, Any] | None) -> str:
    """`61.5 [55.0, 68.5]`, from `percent`, `low` and `high`."""
    if estimate is None or estimate["percent"] is None:
        return MISSING
    return f"{number(estimate['percent'])} {interval(estimate)}"


def p_value(p: float | None) -> str:
    """`0.034` or `<0.001`."""
    return "<0.001" if p is not None and p < 0.001 else number(p, 3)


def count(amount: int, noun: str) -> str:
    """`1 item` or `2,400 items`."""
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def size(amount: int) -> str:
    """`640 MB`, in powers of a thousand."""
    for unit, scale in (("GB", 1e9), ("MB", 1e6)):
        if amount >= scale:
            return f"{amount / scale:,.1f} {unit}"
    return f"{amount / 1e3:,.1f} kB"


def duration(seconds: float) -> str:
    """`40 s`, `12 min` or `3.5 h`."""
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"


def amounts(*counts: int | None) -> list[str]:
    return [MISSING if each is None else f"{each:,}" for each in counts]
