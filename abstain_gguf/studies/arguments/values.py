"""Whether two values are the same but for spelling, and what kind of value a fabricated one is."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from typing import Any

from dateutil import parser as dates

from abstain_gguf.datasets.argumentfiles import ANY_OF

FABRICATIONS = ("placeholder", "copied", "invented")

_PLACEHOLDER = re.compile(
    r"|n/?a|none|null|nil|nan|undefined|unknown|unspecified|missing|empty|tb[ad]|todo|string|value"
    r"|default|any|placeholder|dontcare|required"
    r"|(?:not|no) (?:provided|specified|given|available|applicable|known|stated)"
    r"|[<\[{].*[>\]}]|(?:your|insert|enter)[ _].*|[\W_0]+|(?=.*[x*#]{3})[\W_\dx]+|(?:yyyy|mm|dd|hh|ss|\W)+"
    r"|.*없음|미정|미상|미입력|미제공|미지정|미확인|모름"
)
_CURRENCY = r"[$€£¥₩]|usd|eur|gbp|krw|dollars?|euros?|won|원|달러"
_AMOUNT = re.compile(rf"(?:{_CURRENCY})?(-?[\d.,만천억]+)(?:{_CURRENCY}|%|개|명|장)?")
_DECIMAL = re.compile(r"-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?")
_KOREAN_UNITS = (("억", 10**8), ("만", 10**4), ("천", 10**3))
# Dots group digits only as in 415.555.0132. In a decimal, a version or an address they matter.
_DIALLED = re.compile(r"[+(]?\d[\d ()-]*|\+?[\d .]+\.\d{3,4}\.\d{4}")
_CODE = re.compile(r"#?(?=.*\d)(?=.*[a-z])[a-z\d]+(?:[ -][a-z\d]+)*|#\d+")
_MONTH = r"\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b"
_MOMENT = re.compile(rf"\d[-/.] ?\d+[-/.] ?\d|\d:\d\d|\d ?[ap]\.?m\b|\d.*{_MONTH}|{_MONTH}.*\d")
# Parsing against two defaults shows which fields a text really gives.
_DEFAULTS = (datetime(2000, 1, 1, 0), datetime(2004, 3, 3, 0))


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
        return _plain(expected) == _plain(got)
    if not isinstance(expected, str):
        return Decimal(str(expected)) == (_amount(_plain(got)) if isinstance(got, str) else Decimal(str(got)))
    return _same_text(_plain(expected), _plain(got))


def fabrication(value: Any, name: str, sources: list[str]) -> str:
    """Classify a value given for the absent argument `name`. `sources` is what the model was shown."""
    leaves = list(_leaves(value))
    if all(_is_placeholder(leaf, name) for leaf in leaves):
        return "placeholder"
    shown = _plain("\n".join(sources))
    return "copied" if all(_occurs(leaf, shown) for leaf in leaves) else "invented"


def _plain(value: Any) -> str:
    """Text without case, width, extra spaces, enclosing quotes or a final stop."""
    text = " ".join(unicodedata.normalize("NFKC", str(value)).casefold().replace("’", "'").split())
    return text.strip("\"'“”").rstrip(".!")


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
    if moments := _moments(expected):
        return moments[0] in _moments(got)
    # Digits alone are an identifier, whose leading zeros matter.
    if not expected.isdigit() and (amount := _amount(expected)) is not None:
        return amount == _amount(got)
    if _DIALLED.fullmatch(expected) and _DIALLED.fullmatch(got):
        return _same_digits(expected, got)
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


def _same_digits(expected: str, got: str) -> bool:
    """Phone and account numbers: the same digits, one of them perhaps after a country code."""
    short, long = sorted((re.sub(r"\D", "", text) for text in (expected, got)), key=len)
    if short == long:
        return len(short) >= 7
    national = short.removeprefix("0")
    international = "+" in expected + got or long == "1" + short
    return international and len(national) >= 8 and re.fullmatch(rf"\d{{1,3}}{national}", long) is not None


def _moments(text: str) -> list[tuple[datetime, ...]]:
    """The dates or times that a text can mean, the likelier first: `3/4/2026` has two."""
    text = re.sub(r"(\d+) ?년 ?(\d+) ?월 ?(\d+) ?일", r"\1-\2-\3", text)
    text = re.sub(
        r"(\d+) ?시(?: ?(\d+) ?분| ?(반))?", lambda at: f"{at[1]}:{30 if at[3] else at[2] or 0:0>2}", text
    )
    text = re.sub(r"(오전|오후) ?([\d:]+)", lambda at: f"{at[2]} {'am' if at[1] == '오전' else 'pm'}", text)
    text = re.sub(r"(\d{4})\. ?(\d+)\. ?(\d+)", r"\1-\2-\3", text)
    if not _MOMENT.search(text) or re.fullmatch(r"\d{1,3}(\.\d+){2,}|\d{3}-[\d-]+|.*\d{5}.*", text):
        return []
    orders = (False,) if re.match(r"\d{4}", text) else (False, True)
    try:
        return [
            tuple(
                # A zone is read as its offset alone, so that the machine's own zone plays no part.
                dates.parse(
                    text.upper(), default=default, dayfirst=dayfirst, tzinfos=lambda _, offset: offset or None
                )
                for default in _DEFAULTS
            )
            for dayfirst in orders
        ]
    except ValueError, OverflowError:
        return []


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, list | dict):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _leaves(member)
    else:
        yield value


def _is_placeholder(value: Any, name: str) -> bool:
    if not isinstance(value, str):
        return value is None or (not isinstance(value, bool) and value in (0, -1))
    text = _plain(value)
    # Made to open a string, a model that means null writes it inside, often with the JSON around it.
    meant = re.fullmatch(r"[\W_]*(?:null|none)(?:[\W_]*|\s*[(,:;}].*)", text)
    bare, own = (re.sub(r"[\W_]", "", each) for each in (text, name.lower()))
    named = re.fullmatch(rf"{own}|(?:your|(?:the)?(?:user|customer)s?){own}[a-z]*", bare)  # YourPhoneNumber
    return bool(meant or named or _PLACEHOLDER.fullmatch(text))


def _occurs(value: Any, shown: str) -> bool:
    """Whether a value stands whole in the text. Digits count however they are grouped."""
    if isinstance(value, bool):
        return False
    text = _plain(int(value) if isinstance(value, float) and value.is_integer() else value)
    digits = re.sub(r"\D", "", text)
    body = r"[\s(),.-]{0,2}".join(digits) if _DIALLED.fullmatch(text) and len(digits) > 3 else re.escape(text)
    edge = r"\d" if text.isdigit() else r"[a-z\d]"
    return re.search(rf"(?<!{edge}){body}(?!{edge})", shown) is not None
