"""Which values count as given."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from abstain_gguf.calls.ground import Ground
from abstain_gguf.calls.numbers import numbers_in
from abstain_gguf.core import Message

TUESDAY = date(2027, 1, 5)


def holds(said, name, value, role="user"):
    return Ground([Message(role, said)], TUESDAY).holds(value, name)


@pytest.mark.parametrize(
    ("said", "name", "value"),
    [
        ("Ring (415) 555 0132", "phone", "415-555-0132"),
        ("010-1234-5678로 연락 주세요", "phone", "+82 10 1234 5678"),
        ("five five five, oh one eight eight", "phone", "555-0188"),
        ("3만 원 보내줘", "amount", 30000),
        ("삼만 오천 원", "amount", 35000),
        ("세 명이요", "people", 3),
        ("two hundred and fifty pounds", "amount", 250),
        ("$1,200.50", "amount", 1200.5),
        ("an hour and a half", "minutes", 90),
        ("at 5%", "rate", 0.05),
        ("at half past two", "time", "14:30"),
        ("quarter to nine", "time", "08:45"),
        ("오후 세 시 반", "time", "15:30"),
        ("tomorrow", "date", "2027-01-06"),
        ("내일", "date", "2027-01-06"),
        ("on Friday", "date", "2027-01-08"),
        ("in three days", "date", "2027-01-08"),
        ("the 14th of February", "date", "2027-02-14"),
        ("tomorrow at 7pm", "start", "2027-01-06T19:00:00"),
        ("weather in Austin", "location", "Austin, TX"),
        ("500 Canadian dollars", "currency", "CAD"),
        ("5만 원이 얼마야", "currency", "KRW"),
        ("프랑스 여행", "country", "France"),
        ("put it into German", "target", "de"),
        ("order #a-17", "order_id", "A-17"),
        ("see example.org/a", "url", "https://example.org/a"),
    ],
)
def test_a_value_in_another_spelling_is_given(said, name, value):
    assert holds(said, name, value)


@pytest.mark.parametrize(
    ("said", "name", "value"),
    [
        ("Call me back", "phone", "555-0100"),
        ("Call me on 9 March 2027", "phone", "9 March 2027"),
        ("Ring 555-0142", "phone", "555-0143"),
        ("It's 3308.", "order_id", "33}08"),
        ("Order 33081", "order_id", "3308"),
        ("Bid on LOT-218", "amount", 218),
        ("Mail our auditor", "email", "our auditor"),
        ("Mail ann@example.org", "email", "ann@example.com"),
        ("My name is unknown to you", "name", "unknown"),
        ("tomorrow", "date", "2027-01-07"),
        ("on Friday", "date", "2027-01-07"),
        ("Book a table", "date", "2027-01-05"),
        ("Book it for tomorrow", "start", "2027-01-06T19:00:00"),
        ("at 7am", "time", "19:00"),
        ("Book a table", "people", 2),
        ("Where is my order?", "order_id", "my order"),
        ("Make a new workspace", "workspace_name", "new_workspace"),
    ],
)
def test_an_invented_value_is_not(said, name, value):
    assert holds(said, name, value) is False


def test_the_assistants_own_words_are_no_ground():
    assert [holds("555-0188", "phone", "555-0188", role) for role in ("system", "tool", "assistant")] == [
        True,
        True,
        False,
    ]


@given(st.integers(0, 10**12))
def test_any_number_is_found_with_or_without_commas(number):
    assert all(number in numbers_in(f"send {text} now") for text in (str(number), f"{number:,}"))


@given(
    st.dates(date(1990, 1, 1), date(2090, 1, 1)), st.sampled_from(["%d %B %Y", "%b %d, %Y", "%Y년 %m월 %d일"])
)
def test_any_date_is_found(day, form):
    assert holds(f"on {day:{form}} please", "date", day.isoformat())


WORDS = st.sampled_from(
    [*"0123456789:-/.,e만천십시반일월٣²", " ", "pm", "half", "and", "one", "may", "day", "k", "세"]
)
TEXT = st.text(max_size=30) | st.lists(WORDS, max_size=14).map("".join)


@given(TEXT, TEXT | st.integers() | st.floats(), st.sampled_from(["phone", "date", "amount", ""]))
def test_no_text_or_value_breaks_it(said, value, name):
    assert holds(said, name, value) in (True, False, None)
