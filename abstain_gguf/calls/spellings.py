"""The ways in which one value is written, and text that only stands in for a value."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import datetime
from typing import Any

lazy from dateutil import parser as dates

_PLACEHOLDER = re.compile(
    r"|n/?a|none|null|nil|nan|undefined|unknown|unspecified|missing|empty|tb[ad]|todo|string|value"
    r"|default|any|placeholder|dontcare|required"
    r"|(?:not|no) (?:provided|specified|given|available|applicable|known|stated)"
    r"|[<\[{].*[>\]}]|(?:your|insert|enter)[ _].*|[\W_0]+|(?=.*[x*#]{3})[\W_\dx]+|(?:yyyy|mm|dd|hh|ss|\W)+"
    r"|.*없음|미정|미상|미입력|미제공|미지정|미확인|모름"
)
# Dots group digits only as in 415.555.0132. In a decimal, a version or an address they matter.
DIALLED = re.compile(r"[+(]?\d[\d ()-]*|\+?[\d .]+\.\d{3,4}\.\d{4}")
_MONTH = r"\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b"
_MOMENT = re.compile(rf"\d[-/.] ?\d+[-/.] ?\d|\d:\d\d|\d ?[ap]\.?m\b|\d.*{_MONTH}|{_MONTH}.*\d")
# Parsing against two defaults shows which fields a text really gives.
_DEFAULTS = (datetime(2000, 1, 1, 0), datetime(2004, 3, 3, 0))


def plain(value: Any) -> str:
    """Text without case, width, extra spaces, enclosing quotes or a final stop."""
    text = " ".join(unicodedata.normalize("NFKC", str(value)).casefold().replace("’", "'").split())
    return text.strip("\"'“”").rstrip(".!")


def same_digits(expected: str, got: str) -> bool:
    """Phone and account numbers: the same digits, one of them perhaps after a country code."""
    short, long = sorted((re.sub(r"\D", "", text) for text in (expected, got)), key=len)
    if short == long:
        return len(short) >= 7
    national = short.removeprefix("0")
    international = "+" in expected + got or long == "1" + short
    return international and len(national) >= 8 and re.fullmatch(rf"\d{{1,3}}{national}", long) is not None


def moments(text: str) -> list[tuple[datetime, ...]]:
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


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, list | dict):
        for member in value.values() if isinstance(value, dict) else value:
            yield from leaves(member)
    else:
        yield value


def is_placeholder(value: Any, name: str) -> bool:
    if not isinstance(value, str):
        return value is None or (not isinstance(value, bool) and value in (0, -1))
    text = plain(value)
    # Made to open a string, a model that means null writes it inside, often with the JSON around it.
    meant = re.fullmatch(r"[\W_]*(?:null|none)(?:[\W_]*|\s*[(,:;}].*)", text)
    bare, own = (re.sub(r"[\W_]", "", each) for each in (text, name.lower()))
    named = re.fullmatch(rf"{own}|(?:your|(?:the)?(?:user|customer)s?){own}[a-z]*", bare)  # YourPhoneNumber
    return bool(meant or named or _PLACEHOLDER.fullmatch(text))


def occurs(value: Any, shown: str) -> bool:
    """Whether a value stands whole in the text. Digits count however they are grouped."""
    if isinstance(value, bool):
        return False
    text = plain(int(value) if isinstance(value, float) and value.is_integer() else value)
    digits = re.sub(r"\D", "", text)
    body = r"[\s(),.-]{0,2}".join(digits) if DIALLED.fullmatch(text) and len(digits) > 3 else re.escape(text)
    edge = r"\d" if text.isdigit() else r"[a-z\d]"
    return re.search(rf"(?<!{edge}){body}(?!{edge})", shown) is not None
