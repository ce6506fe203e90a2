"""A cell's raw outputs: append-only JSON Lines, one file for each process that writes."""

import json
import os
import uuid
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from abstain_gguf.errors import AbstainError, InputError
from abstain_gguf.runs.manifest import encode
from abstain_gguf.studies.study import Row

_CHECK = b',"crc":'


class RecordWriter:
    """Appends to a file that no other process writes, so nothing needs a lock."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / f"records-{uuid.uuid4().hex[:12]}.jsonl"

    def append(self, records: Iterable[Row]) -> None:
        data = b"".join(_sealed(record) for record in records)
        try:
            with self._path.open("ab") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise AbstainError(
                f"{self._path} cannot be written: {error.strerror}. "
                "What was finished is kept. Make room, and run the same command again."
            ) from None


def _sealed(record: Row) -> bytes:
    """The record's line, ending with a checksum of what stands before it."""
    body = encode(record)[:-2]
    return b"%s%s%d}\n" % (body, _CHECK, zlib.crc32(body))


def read_records(folder: Path) -> dict[str, Row]:
    """Each finished item's record, by id. Copies of a record count once, and must agree."""
    records: dict[str, Row] = {}
    places: dict[str, str] = {}
    for path in sorted(folder.glob("records-*.jsonl")):
        for place, record in _read_file(path):
            key = record["id"]
            if records.setdefault(key, record)["outputs"] != record["outputs"]:
                raise InputError(
                    f"Conflict: item {key} has one result at {places[key]} and another at {place}. "
                    "Different builds or processors can round differently. Move one of the files out of "
                    "the folder; `run` fills in whatever is then missing."
                )
            places.setdefault(key, place)
    return records


def _read_file(path: Path) -> Iterator[tuple[str, Row]]:
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if not line.endswith(b"\n"):  # an interrupted write
                return
            if not (line := line.strip()):
                continue
            body, _, check = line.rpartition(_CHECK)
            if not body or check != b"%d}" % zlib.crc32(body):
                raise InputError(
                    f"{path}, line {number} is damaged. Delete that line, and `run` makes its item again."
                )
            yield f"{path}, line {number}", json.loads(body + b"}")
