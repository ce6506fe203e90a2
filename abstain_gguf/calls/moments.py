"""Whether a text gives a date or a time, however it is put."""

import calendar
import re
from datetime import date, datetime, timedelta

from abstain_gguf.calls.numbers import numbers_in
from abstain_gguf.calls.spellings import moments

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_WEEKDAYS = [
    rf"\b{name}|{day}요일"
    for name, day in zip(
        ("mon(day)?\\b", "tues", "wed(nes|\\b)", "thurs", "fri(day)?\\b", "saturday", "sunday"),
        "월화수목금토일",
        strict=True,
    )
]
_OFFSETS = {
    r"day after tomorrow|모레": 2,
    r"day before yesterday|그저께|그제": -2,
    r"tomorrow|내일|mañana|demain|\bmorgen|amanhã|domani|明日|明天": 1,
    r"yesterday|last night|어제|\bayer|gestern|昨日|昨天": -1,
    r"today|tonight|this (?:morning|afternoon|evening)|right now|오늘|\bhoy|heute|aujourd|今日|今天": 0,
}
_VAGUE = re.compile(
    r"\b(?:this|next|last|past|coming) (?:\w+ )?(?:week|month|year|quarter)|weekend|christmas|new year"
    r"|(?:이번|다음|지난|저번) ?(?:주|달)|주말|올해|작년|내년|크리스마스"
)
_COUNTED = re.compile(
    r"(?:\S+ ?){1,2}?(?:days?|weeks?|일|주일?|이틀|사흘|하루)(?= ?(?:ago|from|later|뒤|후|전))"
    r"|\bin \w+ (?:days?|weeks?)"
)
_CLOCK = re.compile(
    r"\d{1,2}[:.h]\d\d(?: ?[ap]\.?m)?|\w+(?: \w+)? ?(?:[ap]\.?m\b|o'?clock|uhr)"
    r"|\b(?:half|quarter|\w+) (?:past|to) \w+"
    r"|\b(?:at|by|around|from|until|till|for) (?:\d{1,2}(?![\d,-])|[a-z]+(?:[ -][a-z]+){0,2})"
    r"|(?:오[전후] ?)?\w{1,3} ?[시時](?!간)(?: ?(?:\w{1,3} ?분|반))?"
)
_RELATIVE = re.compile(r"\bin (?:\w+ ){1,3}(?:min|hour)|(?:분|시간) ?(?:뒤|후|있다)")
_NAMED_HOURS = {12: r"noon|midday|정오", 0: r"midnight|자정"}


def gives_moment(value: str, text: str, today: date) -> bool | None:
    """Both are `plain`. None if the value is no date or time."""
    readings = moments(value)
    if not readings:
        return None
    return any(_gives(one, other, value, text, today) for one, other in readings)


def _gives(one: datetime, other: datetime, value: str, text: str, today: date) -> bool:
    """The two are the value on different defaults, so they agree in the fields that it has."""
    has_day, has_time = one.day == other.day, bool(re.search(r"\d:\d\d|\d ?[ap]\.?m|시", value))
    if has_day and not _gives_day(one.date(), one.year == other.year, text, today):
        return has_time and one.date() == today and _gives_time(one, text)
    if has_day and (one.hour, one.minute) in ((0, 0), (23, 59)):  # the whole of a day
        return True
    return _gives_time(one, text) if has_time else has_day or _gives_month(one.month, text)


def _gives_day(day: date, has_year: bool, text: str, today: date) -> bool:
    years = {int(year) for year in re.findall(r"(?<![\d-])(?:19|20)\d\d(?!\d)", text)}
    known = not has_year or day.year in years or abs(day.year - today.year) <= 1
    d, m, name = f"0?{day.day}", f"0?{day.month}", _MONTHS[day.month - 1]
    numeric = rf"(?<!\d)(?:{m}[-/.월月] ?{d}|{d}[-/.] ?{m})(?!\d)|{day:%Y%m%d}"
    span = r"(?:\d+\w* ?(?:-|to|and|until|through) (?:the )?)?"
    spelt = rf"\b{name}\w*\.? (?:the )?{span}{d}(?!\d)"
    spelt += rf"|(?<!\d){d}(?:st|nd|rd|th)? ?(?:(?:-|to|and) ?\w+ )?(?:of |de )?{name}"
    bare = rf"\bthe {d}(?:st|nd|rd|th)\b|(?<!\d){d}일"  # of a named month, or the coming one
    soon = 0 <= (day - today).days <= 31 or _gives_month(day.month, text)
    if known and (re.search(f"{numeric}|{spelt}", text) or (soon and re.search(bare, text))):
        return True
    edge = day.day in (1, calendar.monthrange(day.year, day.month)[1])  # of a month or year that is named
    if (
        edge
        and day.year in years
        and re.search(rf"\b(?:in|for|of|during|since) (?:{name}\w* )?{day.year}", text)
    ):
        return True
    # A system prompt or a result may say what day it is.
    stated = [
        found[0][0].date() for each in re.findall(r"\d{4}-\d\d-\d\d", text)[-8:] if (found := moments(each))
    ]
    return any(_is_relative(day - base, day, text) for base in (today, *stated))


def _is_relative(ahead: timedelta, day: date, text: str) -> bool:
    if any(ahead.days == offset and re.search(words, text) for words, offset in _OFFSETS.items()):
        return True
    if any(re.search(words, text) for words in _WEEKDAYS):
        return bool(re.search(_WEEKDAYS[day.weekday()], text)) and -8 < ahead.days < 15
    counted = any(abs(ahead.days) in numbers_in(found[0]) for found in _COUNTED.finditer(text))
    return counted or (bool(_VAGUE.search(text)) and abs(ahead.days) < 740)


def _gives_month(month: int, text: str) -> bool:
    return bool(re.search(rf"\b{_MONTHS[month - 1]}|(?<!\d)0?{month}월|\d{{4}}-{month:02}", text))


def _gives_time(moment: datetime, text: str) -> bool:
    hour, minute = moment.hour, moment.minute
    if _RELATIVE.search(text) or (not minute and re.search(_NAMED_HOURS.get(hour, "(?!)"), text)):
        return True
    for found in (each[0] for each in _CLOCK.finditer(text)):
        numbers = numbers_in(found.replace(".", ":"))
        minutes = numbers | {30 * bool(re.search("half|반", found)), 15 * ("quarter" in found)}
        shown = (hour + 1, 60 - minute) if " to " in found and minute > 30 else (hour, minute)
        halves = [
            words
            for words in (r"(?<![a-z])a\.?m\b|오전", r"(?<![a-z])p\.?m\b|오후")
            if re.search(words, found)
        ]
        contradicts = len(halves) == 1 and ("오후" in halves[0]) != (hour >= 12)
        if (
            not contradicts
            and {shown[0], shown[0] % 12 or 12} & numbers
            and (not minute or shown[1] in minutes)
        ):
            return True
    return False
