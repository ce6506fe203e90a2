"""The numbers that a text gives, in digits or in English or Korean words, and in other units."""

import re
from collections.abc import Iterator

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
sixteen seventeen eighteen nineteen""".split()  # noqa: SIM905
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()  # noqa: SIM905
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth".split()  # noqa: SIM905
_WORDS: dict[str, float] = {
    **{word: at for at, word in enumerate(_SMALL)},
    **{word: 10 * at for at, word in enumerate(_TENS, 2)},
    **{word: at for at, word in enumerate(_ORDINALS, 1)},
    **{"once": 1, "single": 1, "twice": 2, "couple": 2, "pair": 2, "both": 2, "double": 2, "half": 0.5},
}
_DICTATED = {word: str(at) for at, word in enumerate(_SMALL[:10])} | {"oh": "0"}
_NATIVE = {
    **{
        "하나": 1,
        "한": 1,
        "혼자": 1,
        "둘": 2,
        "두": 2,
        "셋": 3,
        "세": 3,
        "넷": 4,
        "네": 4,
        "다섯": 5,
        "여섯": 6,
    },
    **{"일곱": 7, "여덟": 8, "아홉": 9, "열": 10, "스물": 20, "스무": 20, "서른": 30, "마흔": 40, "쉰": 50},
}
_DAYS = {"하루": 1, "이틀": 2, "사흘": 3, "나흘": 4, "열흘": 10, "보름": 15}
_SINO = {syllable: at for at, syllable in enumerate("영일이삼사오육칠팔구")}
_SCALES = {
    "dozen": 12,
    "hundred": 100,
    "십": 10,
    "백": 100,
    "천": 1000,
}  # each multiplies what is just before it
_GROUPS = {"thousand": 1e3, "k": 1e3, "grand": 1e3, "million": 1e6, "billion": 1e9, "만": 1e4, "억": 1e8}
_DIGITS = r"\d{1,3}(?:,\d{3})+(?:\.\d+)?(?!\d)|\d{0,18}\.\d+(?:e[-+]?\d\d?)?|\d{1,30}(?:e[-+]?\d\d?)?"
_ENGLISH = "|".join(word for word in (*_WORDS, *_SCALES, *_GROUPS) if word.isascii() and word != "k")
_COUNTER = r"(?= ?(?:[개명장번시살잔병권대달원분초년월일주층박벌판곡]|마리|사람|인분|그릇|켤레|자리))"
_NATIVES = "|".join(_NATIVE)
_PHRASE = re.compile(
    rf"(?:(?:{_DIGITS})(?: ?[십백천만억]+(?: ?(?:{_DIGITS})?[십백천만]+)*(?: ?\d+(?= ?원))?"
    r"|k\b|(?: (?:hundred|thousand|million|billion|dozen|grand))+)?)"
    rf"|\b(?:{_ENGLISH})\b(?:(?:[ -]|(?<=hundred) and |(?<=thousand) and )(?:{_ENGLISH})\b)*"
    rf"|\ban?(?= (?:second|minute|hour|day|week|month|year|kilo|mile))"
    rf"|(?<![가-힣])(?:(?:{_NATIVES}){{1,2}}{_COUNTER}|(?:열|스물|서른)?(?:하나|둘|셋|넷|다섯|여섯|일곱|여덟|아홉)|혼자"
    rf"|{'|'.join(_DAYS)}|[일이삼사오육칠팔구]?(?:[십백천만억] ?[일이삼사오육칠팔구]?)+{_COUNTER}|일(?=주일))"
)
_PART = re.compile(rf"{_DIGITS}|[a-z]+|{'|'.join(_DAYS)}|{_NATIVES}|[가-힣]")
# What a number may be multiplied by, given the unit that follows it.
_UNITS = {
    r"%|percent|per cent|퍼센트|프로": (0.01,),
    r"min|분": (60, 1 / 60, 60_000),
    r"sec|초": (1000, 1 / 60),
    r"h\b|hr|hour|시간": (60, 3600),
    r"day|일": (24, 1 / 7),
    r"week|주": (7,),
    r"month|개월|달(?!러)": (30, 1 / 12),
    r"year|년": (12, 365),
    r"k[mgwjl]|kilo|킬로|m[mlgs]\b|milli|grams?\b|g\b|그램|l\b|lit|리터": (1000, 0.001),
    r"cm|centi|센티|m\b|met|미터|dollar|euro|달러|cents?\b": (100, 0.01, 0.001),
    r"mile": (1.609, 1609.34),
}
_UNIT_PATTERNS = [(re.compile(rf"(?: an?)?[ -]?(?:{unit})"), factors) for unit, factors in _UNITS.items()]
_AND_A_HALF = re.compile(r"(?: \w+)? and a half| ?[가-힣]{1,2} ?반")
_CODE = re.compile(r"[a-z]+-?\d[\d-]*|\d{3,}(?:-\d{2,})+")


def numbers_in(text: str, *, in_codes: bool = True) -> set[float]:
    """Of a `plain` text, without their signs. Unless `in_codes`, LOT-218 and 555-0142 hold none."""
    if not in_codes:
        text = _CODE.sub(lambda code: code[0] if re.fullmatch(r"x\d+|\d+0-\d+0", code[0]) else " ", text)
    found: set[float] = set()
    for phrase in _PHRASE.finditer(text):
        end, readings = phrase.end(), set(_readings(phrase[0]))
        if phrase[0].endswith("k"):  # or kelvins
            readings |= set(_readings(phrase[0][:-1]))
        if half := _AND_A_HALF.match(text, end):
            readings |= {value + 0.5 for value in readings}
        factors = [1.0, *[100.0] * text.endswith(("$", "€", "£"), 0, phrase.start())]
        for pattern, own in _UNIT_PATTERNS:
            factors += own if pattern.match(text, end) or (half and pattern.match(text, half.end())) else ()
        found |= {value * factor for value in readings for factor in factors}
    return found


def dictated(text: str) -> str:
    """With digits for the words that speech recognition writes for them, as in "five five oh"."""
    return re.sub(r"([a-z]+),?", lambda found: _DICTATED.get(found[1], found[0]), text)


def _readings(phrase: str) -> Iterator[float]:
    """The whole or, where it is a list, such as "two thirty", each of its members."""
    total, group, last, members = 0.0, 0.0, 0.0, []
    for part in _PART.findall(phrase):
        if part in _GROUPS:
            total, group, last = total + ((group + last) or 1) * _GROUPS[part], 0, 0
        elif part in _SCALES:
            group, last = group + (last or 1) * _SCALES[part], 0
        elif part != "and":
            value = float(part.replace(",", "")) if part[-1].isdigit() else _WORD_VALUES[part]
            if last and not (last >= 10 and last % 10 == 0 and value < 10):
                members += [last, value]
            last += value
    yield from members or [total + group + last]


_WORD_VALUES = _WORDS | _NATIVE | _DAYS | _SINO | {"a": 1, "an": 1}
