"""`route`, reading JSON Lines."""

import io
import json
import os

import pytest

from abstain_gguf.routing.router import Router
from abstain_gguf.routing.stream import MAX_LINE, answer_lines
from tests.routing.scripted import scripted_router


def answered(data, **changes):
    router, _ = scripted_router(**changes)
    return [answer for batch in answer_lines(router, io.BytesIO(data)) for answer in batch]


def test_a_line_is_answered_while_the_pipe_stays_open_and_waiting_lines_are_batched():
    router, engine = scripted_router()
    read, write = os.pipe()
    os.set_blocking(read, False)  # so that reading ahead fails the test, and does not hang it
    with os.fdopen(read, "rb") as source, os.fdopen(write, "wb", buffering=0) as sink:
        batches = answer_lines(router, source)
        sink.write(b'"0.1"\n"0.')
        assert [answer["p_none"] for answer in next(batches)] == [0.1]
        sink.write(b'2"\n"0.3"\n"0.8"\n')
        assert len(next(batches)) == 3
    assert engine.batches == [["0.1"], ["0.2", "0.3", "0.8"]]


def test_lines_as_people_save_them():
    found = answered(b'\xef\xbb\xbf{"ID": "a", "Request": "0.1"}\r\n\r\n  \n{"id": 0, "request": "0.9"}')
    assert [(answer["id"], answer["tool"]) for answer in found] == [("a", "change_address"), (0, None)]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (b"Where is it?", "not valid JSON"),
        (b'{"id": 1}', '"request"'),
        (b"[1]", '"request"'),
        (b'""', "not empty"),
        (b'"\xff"', "not UTF-8"),
        (b'"too long"', "too long"),
        (b'{"request": "0.1", "id": NaN}', '"id"'),
        (b'{"request": "0.1", "tools": "tools.json"}', '"tools" should be a valid list'),
        (b'{"request": "0.1", "tols": []}', '"tols" is unknown'),
        pytest.param(b'"' + b"x" * 3 * MAX_LINE + b'"', "limit of 1 MiB", id="huge"),
    ],
)
def test_a_bad_line_is_no_abstention_and_stops_no_other(line, words):
    before, bad, after = answered(b'"0.1"\n' + line + b'\n"0.9"\n')
    assert (before["p_none"], after["p_none"]) == (0.1, 0.9)
    assert "tool" not in bad
    assert "line 2" in bad["error"] and words in bad["error"]


def test_each_line_can_bring_its_tools():
    lines = [{"request": "0.1", "tools": [{"name": name}]} for name in ("pay", "pay", "find")]
    found = answered("\n".join(map(json.dumps, lines)).encode(), tools=None)
    assert [answer["tool"] for answer in found] == ["pay", "pay", "find"]


@pytest.mark.parametrize(("last", "code"), [('"0.9"', 0), ("oops", 2)])
def test_the_command_prints_a_line_for_each_and_fails_if_any_was_bad(cli, monkeypatch, last, code):
    monkeypatch.setattr(Router, "from_policy", lambda *_, **__: scripted_router()[0])
    result = cli("route", "policy.json", input='"0.1"\n' * 150 + last)
    assert result.exit_code == code
    assert [json.loads(line).get("tool") for line in result.stdout.splitlines()] == [
        "change_address"
    ] * 150 + [None]
