"""A cell's raw outputs: append-only JSON Lines, one file for each process that writes."""

import json
import os
import uuid
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from abstain_gguf.core import AbstainError, InputError, Json
from abstain_gguf.formats.documents import encode

_CHECK = b',"crc":'


@dataclass(frozen=True)
class Record:
    """One item's outputs for each seed, which only its study reads."""

    id: str
    cell: str
    device: str
    outputs: list[Json]


class RecordWriter:
    """Appends to a file that no other process writes, so nothing needs a lock."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / f"records-{uuid.uuid4().hex[:12]}.jsonl"

    def append(self, records: Iterable[Record]) -> None:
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


def _sealed(record: Record) -> bytes:
    """The record's line, ending with a checksum of what stands before it."""
    body = encode(vars(record))[:-2]
    return b"%s%s%d}\n" % (body, _CHECK, zlib.crc32(body))


def read_records(folder: Path) -> dict[str, Record]:
    """Each finished item's record, by id. Copies of a record count once, and must agree."""
    records: dict[str, Record] = {}
    places: dict[str, str] = {}
    for path in sorted(folder.glob("records-*.jsonl")):
        for place, record in _read_file(path):
            key = record.id
            if records.setdefault(key, record).outputs != record.outputs:
                raise InputError(
                    f"Conflict: item {key} has one result at {places[key]} and another at {place}. "
                    "Different builds or processors can round differently. Move one of the files out of "
                    "the folder; `run` fills in whatever is then missing."
                )
            places.setdefault(key, place)
    return records


def _read_file(path: Path) -> Iterator[tuple[str, Record]]:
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
            yield f"{path}, line {number}", Record(**json.loads(body + b"}"))
