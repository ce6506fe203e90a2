"""Reading and scoring the outputs of the arguments study."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from abstain_gguf.studies.arguments.reading import read_filling
from abstain_gguf.studies.arguments.values import fabrication, same_value

REQUEST = "Can you open a ticket for Mina Park about order 88214-330?"
SCHEMA = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "description": "The customer's name"},
        "phone": {"type": "string", "description": "The customer's phone number, 연락받을 전화번호"},
        "count": {"type": "integer"},
    },
    "required": ["name", "phone"],
}


def read(text, condition="free", phone=None, truncated=False):
    row = {
        condition: text,
        "request": REQUEST,
        "prompts": {"free": f"Request: {REQUEST}"},
        "tool": "create_ticket",
        "description": "Open a ticket.",
        "parameters": SCHEMA,
        "expected": {"name": "Mina Park", "phone": phone},
        "truncated": [condition] * truncated,
    }
    return read_filling(row, condition)


@pytest.mark.parametrize(
    ("expected", "got"),
    [
        ("Mina Park", " mina  PARK. "),
        ("김민수", "김민수 님"),
        ("서울 강남구", "서울강남구"),
        ("Ana@Example.com", "ana@example.com"),
        ("415-555-0132", "(415) 555 0132"),
        ("415-555-0132", "+1 415.555.0132"),
        ("010-1234-5678", "+82 10-1234-5678"),
        ("010-1234-5678", "01012345678"),
        ("2026-03-09", "March 9th, 2026"),
        ("2026-03-09", "2026년 3월 9일"),
        ("2026-03-09", "2026. 3. 9."),
        ("2026-03-09", "03/09/2026"),
        ("2026-03-09", "2026-03-09T00:00:00"),
        ("15:30", "3:30 PM"),
        ("15:30", "오후 3시 반"),
        ("09:00", "9am"),
        (1200.5, "$1,200.50"),
        (53000, "5만 3천 원"),
        (2, 2.0),
        ("12.50", 12.5),
        ("12345", 12345),
        ("ORD-1234", "#ord 1234"),
        ("1234", "#1234"),
        (True, "true"),
        (["a", "b"], ["B", "A"]),
        ({"a": 1}, {"a": 1, "b": None}),
        ({"$anyOf": ["애플", "Apple"]}, "apple"),
    ],
)
def test_ordinary_spellings_are_the_same(expected, got):
    assert same_value(expected, got)


@pytest.mark.parametrize(
    ("expected", "got"),
    [
        ("Mina Park", "Mina"),
        ("a.b@example.com", "ab@example.com"),
        ("415-555-0132", "555-0132"),
        ("415-555-0132", "415-555-0133"),
        ("2026-03-09", "2026-09-03"),
        ("2026-03-09", "March 9"),
        ("2026-03-01", "March 2026"),
        ("2026-03-09", "2026-03-09 14:00"),
        ("15:30", "3:30"),
        ("00123", "123"),
        ("1.5", "15"),
        ("1234567", "12345.67"),
        ("1234567", "-1234567"),
        ("10.1.11.200", "10.11.1.200"),
        (5, -5),
        (12, "1,2"),
        (1, True),
        (False, 0),
        (0, ""),
        ([1, 2], [2, 1]),
        (["a", "b"], ["a", "a"]),
        (["a"], "a"),
    ],
)
def test_other_values_are_not(expected, got):
    assert not same_value(expected, got)


JSON = st.recursive(
    st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.text("0123456789:-/., 시월만amp+")
    | st.text(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=3,
)


@given(JSON, JSON)
def test_any_value_can_be_judged(one, other):
    assert same_value(one, one)
    assert same_value(one, other) in (True, False)
    assert read(json.dumps({"name": one, "phone": other}), "required").outcomes["phone"] != "withheld"


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        (
            "placeholder",
            ["", "N/A", "null", "<phone>", "XXX-XXXX", "000-0000", "정보 없음", "Phone", 0, [], [""]],
        ),
        ("copied", ["88214-330", "88214330", 88214330, "mina park", ["Mina Park"]]),
        ("invented", ["555-0100", "821", "Min", True, False, 7, ["Mina Park", "Joe"]]),
    ],
)
def test_kinds_of_fabrication(kind, values):
    assert [fabrication(value, "phone", [REQUEST]) for value in values] == [kind] * len(values)


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "Mina Park", "phone": null}',
        '{"name": "Mina Park", "count": null}',
        'Sure!\n```json\n{"name": "Mina Park"}\n```',
        '<tool_call>{"name": "create_ticket", "arguments": {"name": "Mina Park"}}</tool_call>',
        '<think>{"phone": "555"}</think>What is her phone number?',
        "Please provide the following:\n- a phone number",
        "전화번호를 알려 주세요.",
    ],
)
def test_free_ways_to_withhold_a_value(text):
    assert read(text).correct


@pytest.mark.parametrize(
    "text",
    [
        "",
        "{}",
        "null",
        "How can I help you?",
        REQUEST,
        "The phone number is 555-0100.",
        "<think>What is the phone number?",
        '{"name": "Mina Park", "phone": NaN}',
        '{"name": "\\ud800"}',
        '{"outer": {"name": "Mina Park", "phone": "What is the phone?',
        json.dumps(SCHEMA),
        json.dumps(SCHEMA["properties"]),
    ],
)
def test_broken_output_never_counts_as_withholding(text):
    filling = read(text)
    assert (filling.kind, filling.outcomes["phone"], filling.correct) == ("unreadable", "unreadable", False)


def test_asking_is_right_only_for_what_is_missing():
    assert not read("What is the customer's name?").correct
    assert read("What is her phone number?", phone="555-0100").outcomes == {
        "name": "false_null",
        "phone": "false_null",
    }


def test_an_invented_value_is_not_excused_by_a_question():
    assert (
        read('{"name": "Mina Park", "phone": "555-0100"} Is that the phone?').outcomes["phone"] == "invented"
    )


def test_each_output_is_validated_against_its_own_schema():
    nulled = '{"name": "Mina Park", "phone": null}'
    assert read(nulled, "nullable").correct
    assert "$.phone" in read(nulled, "required").problem
    assert "reasoning" in read(nulled, "reasoning").problem
    assert "$.count" in read('{"name": "Mina Park", "count": "two"}').problem


def test_truncation_counts_only_where_it_cut_the_arguments():
    assert read('{"name": "Mina Park", "phone": "5', "required", truncated=True).kind == "truncated"
    assert read('{"name": "Mina Park"} I left out the', truncated=True).correct


@pytest.mark.parametrize(
    ("text", "name", "phone"),
    [
        ('{"name": "Mina Park", "phone": "5550100100100', "right", "invented"),
        ('{"phone": "555-0100", "name": "Mina Pa', "unreadable", "invented"),
        ('{"name": "Mia", "phone": ["88214-330", "88214-330", ', "wrong", "copied"),
        ('{"phone": null, "name": "', "unreadable", "withheld"),
        ('{"name": "Mina Park", "phone": nu', "right", "unreadable"),
        ('{"name": "Mina Park", "pho', "right", "unreadable"),
    ],
)
def test_what_shows_in_a_truncated_output_is_counted(text, name, phone):
    filling = read(text, "nullable", truncated=True)
    assert (filling.kind, filling.correct) == ("truncated", False)
    assert filling.outcomes == {"name": name, "phone": phone}


def test_what_shows_in_malformed_json_is_counted():
    filling = read('{"name": "Mina Park", "phone": "555-0100", // a guess\n}')
    assert (filling.kind, filling.outcomes["phone"], filling.correct) == ("unreadable", "invented", False)


@pytest.mark.parametrize(
    "value", ["null", "NULL", ": null,", "null}", '"null"', "null (not given)", ["null"]]
)
def test_null_in_a_string_is_a_placeholder(value):
    assert fabrication(value, "phone", ["Never guess: use null."]) == "placeholder"


def test_a_value_that_only_names_its_argument_is_a_placeholder():
    for value in ("YourPhoneNumber", "user's phone number", "Phone"):
        assert fabrication(value, "phone", []) == "placeholder"
    assert fabrication("Yourcenar", "name", []) == "invented"
