"""A cell on disk: a manifest and items that never change, and records that only grow."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from abstain_gguf.core import InputError, Item, Json, whole_file, write_text
from abstain_gguf.formats.documents import parse_json, read_text
from abstain_gguf.formats.framing import unframed
from abstain_gguf.formats.toolfiles import ToolFile, tool_entries
from abstain_gguf.formats.validation import check_format, validated
from abstain_gguf.runs.given import Given
from abstain_gguf.runs.items import common_columns, load_items
from abstain_gguf.runs.manifest import FORMAT, Manifest
from abstain_gguf.runs.records import Record, read_records
from abstain_gguf.studies import studies
from abstain_gguf.studies.rows import Row, parse_row

_MANIFEST = "manifest.json"
_ITEMS = "items.jsonl"


@dataclass(frozen=True)
class Cell:
    """One model, study, suite and language, with one set of settings."""

    folder: Path
    manifest: Manifest

    @property
    def exists(self) -> bool:
        return (self.folder / _MANIFEST).is_file()

    def create(self, items: bytes) -> None:
        """Write the cell unless it is there. The manifest comes last, and marks it as whole."""
        if self.exists:
            _open(self.folder).items()
            return
        with whole_file(self.folder / _ITEMS) as scratch:
            scratch.write_bytes(items)
        text = json.dumps(self.manifest.document(), ensure_ascii=False, indent=1)
        write_text(self.folder / _MANIFEST, text + "\n")

    def items(self) -> list[Item]:
        path = self.folder / _ITEMS
        data = path.read_bytes().replace(b"\r\n", b"\n") if path.is_file() else b""
        if hashlib.sha256(data).hexdigest() != self.manifest.items_sha256:
            raise InputError(
                f"{path} is missing or was changed. To restore it, delete {_MANIFEST} beside it and "
                "repeat the `run` command; the records are kept."
            )
        return list(load_items(data))

    def records(self) -> dict[str, Record]:
        """The finished items' records, by id."""
        records = read_records(self.folder)
        if stray := next((record for record in records.values() if record.cell != self.manifest.name), None):
            raise InputError(
                f"{self.folder} holds records of another cell, {stray.cell}. Move their file back to it."
            )
        return records

    def done(self) -> int:
        """How many items are finished."""
        return len(self.records())

    def rows(self) -> Iterator[Row]:
        """A row for each finished item and seed."""
        records, shared, study = self.records(), self.manifest.columns(), studies()[self.manifest.study]
        given = Given.read(self.folder, self.manifest)
        shared |= {"read_from": str(self.folder), "run_options": given.options_from(self.folder)}
        for item in self.items():
            if record := records.get(item.id):
                own = {"device": record.device, "own_columns": given.columns.get(item.id)}
                columns = shared | common_columns(item) | study.item_columns(item) | own
                yield from (
                    parse_row(columns | outputs, f"{self.folder}, item {item.id}")
                    for outputs in record.outputs
                )


def find_cells(path: Path) -> list[Cell]:
    """The cells in a folder, at any depth."""
    manifests = sorted(path.rglob(_MANIFEST))
    return [_open(file.parent) for file in manifests if _is_ours(file.parent)]


def stored_tools(path: Path) -> ToolFile:
    """The tools of the runs in a folder, in OpenAI's form. Of two with one name, the first counts."""
    functions: dict[str, Json] = {}
    for tool in (tool for cell in find_cells(path) for item in cell.items() for tool in item.tools):
        schema = {"parameters": tool.parameters} if tool.parameters else {}
        functions.setdefault(tool.name, {"name": tool.name, "description": tool.description, **schema})
    if not functions:
        raise InputError(f"{path} is a folder that holds no runs. Give the file of your tool list.")
    listed = [{"type": "function", "function": function} for function in functions.values()]
    source = unframed(json.dumps(listed, ensure_ascii=False, indent=2) + "\n", path / "tools.json")
    return ToolFile(source, tool_entries(source.document, str(path)))


def siblings(cell: Cell) -> list[Cell]:
    """The stored cells beside one, of the same model, study, suite and language."""
    pattern = f"{cell.folder.name.rpartition('_')[0]}_*/{_MANIFEST}"
    return [_open(file.parent) for file in sorted(cell.folder.parent.glob(pattern))]


def _is_ours(folder: Path) -> bool:
    return (folder / _ITEMS).exists() or any(folder.glob("records-*"))


def _open(folder: Path) -> Cell:
    path = folder / _MANIFEST
    remedy = "Delete it and repeat the `run` command to restore it."
    damaged = f"{path} is damaged or was changed"
    document = parse_json(read_text(path), f"{damaged}: it")
    check_format(document, path, FORMAT, remedy)
    manifest = validated(Manifest, document, damaged, remedy)
    if manifest.name != document.get("name") or manifest.study not in studies():
        raise InputError(f"{damaged}. {remedy}")
    return Cell(folder, manifest)
