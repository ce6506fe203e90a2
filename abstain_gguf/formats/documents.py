"""Reading a user's file as text or JSON, within stated limits."""

import hashlib
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

lazy import chardet

from abstain_gguf.core import InputError

MAX_BYTES = 256 * 2**20
MAX_DEPTH = 100

_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
# No other code page: given cp1252 as well, chardet takes a lone Korean word for accented letters.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp949")


def notify(message: str) -> None:
    """Say how a file was read, where that may not be what its user expects."""
    print(message, file=sys.stderr)


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            # A pipe has no size, so the read is bounded too.
            too_large = path.stat().st_size > limit or len(data := file.read(limit + 1)) > limit
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if too_large:
        raise InputError(f"{path} is larger than the limit of {limit // 2**20:,} MiB. Split or trim it.")
    return data


def decoded(data: bytes, path: Path) -> str:
    """A file's text, with every kind of line ending as a newline."""
    found = chardet.detect(
        data,
        max_bytes=len(data) + 1,
        include_encodings=_ENCODINGS,
        no_match_encoding=None,
        compat_names=False,
    )
    encoding = found["encoding"] or "utf-8"  # whose error gives the line
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        raise _not_text(
            path, error.object.count(b"\n", 0, error.start), "is not UTF-8, UTF-16 or CP949"
        ) from error
    if (nul := text.find("\0")) >= 0:
        raise _not_text(path, text.count("\n", 0, nul), "holds a NUL character, so it is not text")
    if encoding == "cp949":
        notify(f"{path} is read as Korean text (CP949). If it is not, save it as UTF-8.")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    return decoded(read_bytes(path, limit), path)


def parse_json(text: str, place: str) -> Any:
    """One JSON value. `place` names it in messages."""
    try:
        return _parse(text, place)
    except json.JSONDecodeError as error:
        raise _not_json(place, error) from error


def json_values(text: str, path: Path) -> Iterator[tuple[str, Any]]:
    """A JSON document, or each line of JSON Lines, with its place for messages."""
    if not text.strip():
        raise InputError(f"{path} is empty.")
    try:
        document = _parse(text, str(path))
    except json.JSONDecodeError as error:
        if error.msg != "Extra data" or "\n" in text[: error.pos].strip():
            raise _not_json(str(path), error) from error
    else:
        yield str(path), document
        return
    # Not splitlines(): JSON strings may hold U+2028 and its like.
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            place = f"{path}, line {number}"
            yield place, parse_json(line.removeprefix("\ufeff"), place)  # `cat` keeps each file's mark


def read_json_values(path: Path, limit: int = MAX_BYTES) -> Iterator[tuple[str, Any]]:
    """`json_values` of a file."""
    return json_values(read_text(path, limit), path)


def _parse(text: str, place: str) -> Any:
    too_deep = f"{place} is nested deeper than the limit of {MAX_DEPTH} levels."
    try:
        value = _DECODER.decode(text)
        if text.count("[") + text.count("{") > MAX_DEPTH and _is_too_deep(value):
            raise InputError(too_deep)
        if _SURROGATE_ESCAPE.search(text):
            json.dumps(value, ensure_ascii=False).encode()
    except RecursionError:
        raise InputError(too_deep) from None
    except UnicodeEncodeError as error:
        half = ascii(error.object[error.start])
        raise InputError(f"{place} holds half of a character, {half}. Remove or complete it.") from error
    except json.JSONDecodeError:
        raise
    except ValueError as error:
        raise InputError(f"{place}: {error}.") from error
    return value


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        for key, value in pairs:
            if found[key] != value:
                raise ValueError(f"the key {key!r} is there twice, with different values. Keep one")
    return found


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def _is_too_deep(value: Any) -> bool:
    level: list[Any] = [[value]]
    for _ in range(MAX_DEPTH + 1):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, (dict, list))
        ]
    return bool(level)


def _not_json(place: str, error: json.JSONDecodeError) -> InputError:
    line = f", line {error.lineno}" if "\n" in error.doc else ""
    near = error.doc[error.pos : error.pos + 60].partition("\n")[0]
    where = f"column {error.colno}, at {near!r}" if near else "it ends too soon"
    return InputError(f"{place}{line} is not valid JSON: {error.msg.removesuffix(' at')} ({where}).")


def _not_text(path: Path, lines_before: int, problem: str) -> InputError:
    return InputError(
        f"{path}, line {lines_before + 1} {problem}. Save the file as UTF-8; "
        'in a spreadsheet, choose "CSV UTF-8" or .xlsx.'
    )


def read_template(path: Path) -> str:
    """The text of a prompt or of a chat template."""
    return read_text(path, 1 << 20)


def encode(value: object) -> bytes:
    """One line of JSON."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace") + b"\n"  # a lone surrogate becomes its JSON escape


def digest(value: object) -> str:
    return hashlib.sha256(encode(value)).hexdigest()
