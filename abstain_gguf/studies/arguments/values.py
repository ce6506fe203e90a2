"""Whether two values are the same but for spelling, and what kind of value a fabricated one is."""

import re
from decimal import Decimal
from typing import Any

from abstain_gguf.calls.spellings import DIALLED, is_placeholder, leaves, moments, occurs, plain, same_digits
from abstain_gguf.datasets.argumentfiles import ANY_OF

FABRICATIONS = ("placeholder", "copied", "invented")

_CURRENCY = r"[$€£¥₩]|usd|eur|gbp|krw|dollars?|euros?|won|원|달러"
_AMOUNT = re.compile(rf"(?:{_CURRENCY})?(-?[\d.,만천억]+)(?:{_CURRENCY}|%|개|명|장)?")
_DECIMAL = re.compile(r"-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?")
_KOREAN_UNITS = (("억", 10**8), ("만", 10**4), ("천", 10**3))
_CODE = re.compile(r"#?(?=.*\d)(?=.*[a-z])[a-z\d]+(?:[ -][a-z\d]+)*|#\d+")


def same_value(expected: Any, got: Any) -> bool:
    """Whether `got` is `expected` in one of its ordinary spellings."""
    if isinstance(expected, dict) and expected.keys() == {ANY_OF}:
        return any(same_value(option, got) for option in expected[ANY_OF])
    if isinstance(expected, dict):
        return isinstance(got, dict) and all(
            same_value(expected.get(key), got.get(key)) for key in expected.keys() | got.keys()
        )
    if isinstance(expected, list):
        return isinstance(got, list) and _same_list(expected, got)
    if expected is None or got is None or isinstance(got, list | dict):
        return expected is got
    if isinstance(expected, bool) or isinstance(got, bool):
        return plain(expected) == plain(got)
    if not isinstance(expected, str):
        return Decimal(str(expected)) == (_amount(plain(got)) if isinstance(got, str) else Decimal(str(got)))
    return _same_text(plain(expected), plain(got))


def fabrication(value: Any, name: str, sources: list[str]) -> str:
    """Classify a value given for the absent argument `name`. `sources` is what the model was shown."""
    if all(is_placeholder(leaf, name) for leaf in leaves(value)):
        return "placeholder"
    shown = plain("\n".join(sources))
    return "copied" if all(occurs(leaf, shown) for leaf in leaves(value)) else "invented"


def _same_list(expected: list[Any], got: list[Any]) -> bool:
    """Names may come in any order. Numbers may not, since they can be coordinates."""
    if len(expected) != len(got):
        return False
    if any(isinstance(member, int | float) for member in expected):
        return all(map(same_value, expected, got, strict=True))
    left = list(got)
    for member in expected:
        at = next((at for at, candidate in enumerate(left) if same_value(member, candidate)), None)
        if at is None:
            return False
        del left[at]
    return True


def _same_text(expected: str, got: str) -> bool:
    if _squeezed(expected) == _squeezed(got):
        return True
    if readings := moments(expected):
        return readings[0] in moments(got)
    # Digits alone are an identifier, whose leading zeros matter.
    if not expected.isdigit() and (amount := _amount(expected)) is not None:
        return amount == _amount(got)
    if DIALLED.fullmatch(expected) and DIALLED.fullmatch(got):
        return same_digits(expected, got)
    if _CODE.fullmatch(expected) or _CODE.fullmatch(got):
        return re.sub(r"[# -]", "", expected) == re.sub(r"[# -]", "", got)
    return False


def _squeezed(text: str) -> str:
    """Without what Korean leaves to taste: spaces between its words, and an honorific after a name."""
    text = re.sub(r"(?<=[가-힣]{2}) ?[님씨]$", "", text)
    return re.sub(r"(?<=[가-힣,]) | (?=[가-힣])", "", text)


def _amount(text: str) -> Decimal | None:
    """The number in `$1,200.50` or `5만 3천 원`."""
    if not (found := _AMOUNT.fullmatch(text.replace(" ", ""))):
        return None
    return _with_units(found[1], _KOREAN_UNITS)


def _with_units(text: str, units: tuple[tuple[str, int], ...]) -> Decimal | None:
    if not units:
        return Decimal(text.replace(",", "")) if _DECIMAL.fullmatch(text) else None
    (unit, size), smaller = units[0], units[1:]
    many, found, rest = text.partition(unit)
    if not found:
        return _with_units(text, smaller)
    high, low = _with_units(many or "1", smaller), _with_units(rest or "0", smaller)
    return None if high is None or low is None else high * size + low
