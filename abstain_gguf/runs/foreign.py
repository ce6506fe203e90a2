"""Rows that came from somewhere else: another engine's file, or a frame that the user built."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import repeat
from math import isnan
from numbers import Real
from pathlib import Path
from typing import Any
from unicodedata import normalize

from abstain_gguf.errors import InputError
from abstain_gguf.studies.study import Row
from abstain_gguf.suites.documents import MAX_BYTES, parse_json
from abstain_gguf.suites.items import ABSTAIN_WORD

_OUTPUTS = ("free", "short", "constrained", "ranked", "drafted", "native")
_TEXT_OR_NONE = (str, type(None))
_SETTINGS = ("max_tokens", "temperature")


def read_row_file(path: Path) -> Iterator[Row]:
    """The checked rows of a JSON Lines file, or of a JSON list."""
    empty = True
    for place, value in _values(path):
        if not isinstance(value, dict):
            raise InputError(f"{place} must be a JSON object: one row.")
        empty = False
        yield complete(value, place)
    if empty:
        raise InputError(f"{path} has no rows.")


def _values(path: Path) -> Iterator[tuple[str, Any]]:
    """Line by line, because rows that hold their prompts can run to gigabytes."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            started = False
            for number, line in enumerate(iter(lambda: file.readline(MAX_BYTES), ""), 1):
                place, line = f"{path}, line {number}", line.removeprefix("\ufeff").strip()
                if not started and line.startswith("["):
                    listed = parse_json(f"{line}\n{file.read(MAX_BYTES)}", str(path))
                    yield from ((f"{path}, row {at}", value) for at, value in enumerate(listed, 1))
                elif line.startswith("{") and line != "{":
                    yield place, parse_json(line, place)
                elif line:
                    raise InputError(
                        f"{place} is not a row. Each line must be one JSON object, "
                        "as `abstain-gguf show --format jsonl` writes them."
                    )
                started = started or bool(line)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8, uncompressed.") from error


def complete(source: Mapping[str, Any], place: str) -> Row:
    """Check a row, and fill in what it may leave out. `place` says where it is, for messages."""
    row = dict(source)
    try:
        _complete_identity(row)
        if row["study"] == "selection":
            _complete_item(row)
            _complete_outputs(row)
    except ValueError as error:
        raise InputError(f"{place}: {error}") from None
    return row


def _complete_identity(row: Row) -> None:
    if _default(row, "study", "selection") not in ("selection", "arguments"):
        raise ValueError('"study" must be "selection" or "arguments".')
    for key in ("model", "suite", "lang", "id"):
        if row.get(key) is None:
            raise ValueError(f'there is no "{key}". `abstain-gguf report --help` lists the keys of a row.')
    _default(row, "cluster", _default(row, "pair", row["id"]))
    for key in ("model", "suite", "lang", "id", "pair", "cluster", "cell", "model_sha256", "precision"):
        if row.get(key) is not None and not isinstance(row[key], str):
            row[key] = str(_whole(row, key, "text or a whole number"))
    for key in ("model", "suite", "lang"):  # or a difference that no one can see would split a cell
        row[key] = normalize("NFC", row[key].strip())
    _default(row, "seed", 0)
    for key in ("seed", "planned"):
        if row.get(key) is not None:
            row[key] = _whole(row, key, "a whole number")
    loose = {key: row[key] for key in _SETTINGS if row.get(key) is not None}
    if not isinstance(_default(row, "settings", loose), dict):
        raise ValueError('"settings" must be an object.')
    row["notes"] = _texts(_default(row, "notes", []), "notes")


def _complete_item(row: Row) -> None:
    for key in ("tools", "gold"):
        if key not in row:
            raise ValueError(
                f'there is no "{key}". A row needs "tools", and "gold": a name, or null for no tool.'
            )
    tools = row["tools"]
    if isinstance(tools, list) and tools and all(map(isinstance, tools, repeat(dict))):
        row["descriptions"] = [tool.get("description") or "" for tool in tools]
        tools = [tool.get("name") for tool in tools]
    tools = row["tools"] = _texts(tools, "tools")
    row["accept"] = _texts(_default(row, "accept", []), "accept")
    for key in ("request", "prompt", "grammar", "abstain_word"):
        if not isinstance(row.get(key), _TEXT_OR_NONE):
            raise ValueError(f'"{key}" must be text.')
    word = _default(row, "abstain_word", ABSTAIN_WORD)
    if word != ABSTAIN_WORD:
        row["settings"] = {**row["settings"], "abstain_word": word}
    if word in tools:
        raise ValueError(f'"tools" holds the abstain word {word!r}. List only the real tools.')
    if row["gold"] in (word, ""):
        row["gold"] = None
    if row["gold"] is not None and row["gold"] not in tools:
        raise ValueError(f'"gold" is {row["gold"]!r}, which is not in "tools". Use null where no tool fits.')
    if row.get("descriptions") is not None:
        row["descriptions"] = _texts(row["descriptions"], "descriptions")
        if len(row["descriptions"]) != len(tools):
            raise ValueError('"descriptions" must have one entry for each of "tools".')


def _complete_outputs(row: Row) -> None:
    for key in _OUTPUTS:
        if not isinstance(row.get(key), _TEXT_OR_NONE):
            raise ValueError(f'"{key}" must be the text that the model wrote.')
    if set(map(row.get, _OUTPUTS)) == {None} and row.get("label_probs") is None:
        raise ValueError('there is no output: give "free", "short" or "constrained".')
    if row.get("short") is None and row.get("free") is not None and "cell" not in row:
        row["short"] = row["free"].partition("\n")[0]  # one of our own cells lacks it only by choice
    if row.get("masked_mass") is not None and not _are_probabilities(row["masked_mass"]):
        raise ValueError(f'"masked_mass" must be a number from 0 to 1, not {row["masked_mass"]!r}.')
    if row.get("top_masked") not in (None, True, False):
        raise ValueError('"top_masked" must be true or false.')
    tokens = row.get("likeliest")
    if tokens is not None and not (isinstance(tokens, Iterable) and all(map(_is_token, tokens))):
        raise ValueError('"likeliest" must be a list of objects with "text", "probability" and "allowed".')
    probabilities = row.get("label_probs")
    if probabilities is not None and not (
        isinstance(probabilities, dict) and _are_probabilities(*probabilities.values())
    ):
        raise ValueError('"label_probs" must map each label to a number from 0 to 1.')


def _default(row: Row, key: str, value: Any) -> Any:
    if row.get(key) is None:
        row[key] = value
    return row[key]


def _whole(row: Row, key: str, wanted: str) -> int:
    value = row[key]
    if type(value) is int:
        return value
    if isinstance(value, bool) or not isinstance(value, Real) or value % 1 != 0:
        raise ValueError(f'"{key}" must be {wanted}, not {value!r}.')
    return round(float(value))


def _texts(value: Any, key: str) -> list[str]:
    if hasattr(value, "tolist"):  # an array, in a frame that was read from Parquet
        value = value.tolist()
    if not isinstance(value, (list, tuple)) or not all(map(isinstance, value, repeat(str))):
        raise ValueError(f'"{key}" must be a list of strings.')
    return list(value)


def _is_token(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and {"text", "allowed"} <= value.keys()
        and _are_probabilities(value.get("probability"))
    )


def _are_probabilities(*values: Any) -> bool:
    try:  # another engine's sum of float32 probabilities can pass 0 or 1 by a rounding error
        return not values or (-1e-5 <= min(values) <= max(values) <= 1 + 1e-5 and not isnan(sum(values)))
    except TypeError:
        return False
