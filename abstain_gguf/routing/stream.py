"""Routing JSON Lines as they arrive: one answer for each line, in order."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from io import BufferedIOBase
from itertools import groupby
from typing import Any

from pydantic import BaseModel

from abstain_gguf.core import InputError, Json
from abstain_gguf.formats.documents import parse_json
from abstain_gguf.formats.messages import read_conversation
from abstain_gguf.formats.validation import validated
from abstain_gguf.routing.router import BATCH, Request, Router

MAX_LINE = 2**20  # bytes
_READ = 2**16


class _Named(BaseModel):
    id: str | int | None = None


class _Asked(_Named, extra="forbid"):
    request: str | None = None
    messages: list[Any] | None = None
    tools: list[Any] | Json | None = None  # text would be taken for a path, and a line must not open files


@dataclass
class _Line:
    place: str
    request: Request = ""
    tools: Any = None
    answer: Json = field(default_factory=dict)


def answer_lines(router: Router, source: BufferedIOBase, *, arguments: bool = False) -> Iterator[list[Json]]:
    """The answers to each batch of lines. A bad line gets `error` in place of `tool`, and the rest go on."""
    for arrived in _arrivals(source):
        for start in range(0, len(arrived), BATCH):
            lines = [_parse(number, data, arguments) for number, data in arrived[start : start + BATCH]]
            readable = (line for line in lines if "error" not in line.answer)
            for _, group in groupby(readable, key=lambda line: line.tools):
                _route(router, list(group), arguments)
            yield [line.answer for line in lines]


def answers_to(
    router: Router, requests: Sequence[Request], tools: Any = None, *, arguments: bool
) -> list[Json]:
    if arguments:
        return [outcome.as_json() for outcome in router.call_many(requests, tools)]
    return list(map(asdict, router.route_many(requests, tools)))


def _arrivals(source: BufferedIOBase) -> Iterator[list[tuple[int, bytes]]]:
    """Numbered lines, as they come in. `read1` takes what is there, and waits only if nothing is."""
    rest, count = b"", 0
    while chunk := source.read1(_READ):
        *whole, rest = (rest + chunk).split(b"\n")
        yield [(number, line) for number, line in enumerate(whole, count + 1) if _has_text(line)]
        count += len(whole)
        rest = rest[: MAX_LINE + 1]  # enough to refuse it by
    if _has_text(rest):
        yield [(count + 1, rest)]


def _has_text(line: bytes) -> bool:
    return bool(line.decode("utf-8-sig", errors="replace").strip())


def _parse(number: int, data: bytes, arguments: bool) -> _Line:
    line = _Line(f"stdin, line {number}")
    try:
        if len(data) > MAX_LINE:
            raise InputError(f"{line.place} is longer than the limit of {MAX_LINE // 2**20} MiB.")
        value = parse_json(data.decode("utf-8-sig"), line.place)
        given = (
            {key.lower(): each for key, each in value.items()}
            if isinstance(value, dict)
            else {"request": value}
        )
        if (name := validated(_Named, given, line.place).id) is not None:
            line.answer["id"] = name
        asked = validated(_Asked, given, line.place)
        if (asked.request is None) == (asked.messages is None):
            raise InputError(
                f'{line.place} must be a JSON string, or an object with "request" or "messages".'
            )
        line.request, line.tools = (
            read_conversation(asked.messages or asked.request or "", line.place, results=arguments),
            asked.tools,
        )
    except UnicodeDecodeError:
        line.answer["error"] = f"{line.place} is not UTF-8 text."
    except InputError as error:
        line.answer["error"] = str(error)
    return line


def _route(router: Router, lines: Sequence[_Line], arguments: bool) -> None:
    try:
        found = answers_to(router, [line.request for line in lines], lines[0].tools, arguments=arguments)
    except InputError as error:
        if len(lines) == 1:
            lines[0].answer["error"] = f"{lines[0].place}: {error}"
        else:  # a batch is refused whole, before any decoding, so halving it finds the line at little cost
            _route(router, lines[: len(lines) // 2], arguments)
            _route(router, lines[len(lines) // 2 :], arguments)
        return
    for line, answer in zip(lines, found, strict=True):
        line.answer |= answer
