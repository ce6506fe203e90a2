"""A cell on disk: a manifest and items that never change, and records that only grow."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from abstain_gguf.errors import InputError
from abstain_gguf.files import whole_file, write_text
from abstain_gguf.runs.items import item_columns, load_items
from abstain_gguf.runs.manifest import FORMAT, Manifest, digest, folder_name
from abstain_gguf.runs.records import read_records
from abstain_gguf.studies.study import Row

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
        sealed = {**self.manifest, "name": folder_name(self.manifest)}
        write_text(self.folder / _MANIFEST, json.dumps(sealed, ensure_ascii=False, indent=1) + "\n")

    def items(self) -> list[Any]:
        path = self.folder / _ITEMS
        data = path.read_bytes().replace(b"\r\n", b"\n") if path.is_file() else b""
        if hashlib.sha256(data).hexdigest() != self.manifest["items_sha256"]:
            raise InputError(
                f"{path} is missing or was changed. To restore it, delete {_MANIFEST} beside it and "
                "repeat the `run` command; the records are kept."
            )
        return load_items(data)

    def records(self) -> dict[str, Row]:
        """The finished items' records, by id."""
        records = read_records(self.folder)
        name = folder_name(self.manifest)
        if stray := next((record for record in records.values() if record["cell"] != name), None):
            raise InputError(
                f"{self.folder} holds records of another cell, {stray['cell']}. Move their file back to it."
            )
        return records

    def done(self) -> int:
        """How many items are finished."""
        return len(self.records())

    def rows(self) -> Iterator[Row]:
        """A row for each finished item and seed."""
        records, shared = self.records(), _cell_columns(self.manifest)
        for item in self.items():
            if record := records.get(item.id):
                columns = shared | item_columns(item) | {"device": record["device"]}
                yield from (columns | outputs for outputs in record["outputs"])


def find_cells(path: Path) -> list[Cell]:
    """The cells in a folder, at any depth."""
    manifests = sorted(path.rglob(_MANIFEST))
    return [_open(file.parent) for file in manifests if _is_ours(file.parent)]


def siblings(cell: Cell) -> list[Cell]:
    """The stored cells beside one, of the same model, study, suite and language."""
    pattern = f"{cell.folder.name.rpartition('_')[0]}_*/{_MANIFEST}"
    return [_open(file.parent) for file in sorted(cell.folder.parent.glob(pattern))]


def _is_ours(folder: Path) -> bool:
    return (folder / _ITEMS).exists() or any(folder.glob("records-*"))


def _open(folder: Path) -> Cell:
    path = folder / _MANIFEST
    try:
        manifest = json.loads(path.read_text(encoding="utf-8-sig"))
        if manifest["format"] > FORMAT:
            raise InputError(
                f"{path} is in format {manifest['format']}, and this abstain-gguf reads up to format "
                f"{FORMAT}. Upgrade abstain-gguf."
            )
        if manifest.pop("name") == folder_name(manifest) and isinstance(manifest["notes"], list):
            return Cell(folder, manifest)
    except ValueError, LookupError, TypeError, AttributeError, RecursionError:
        pass
    raise InputError(
        f"{path} is damaged or was changed. Delete it and repeat the `run` command to restore it."
    )


def _cell_columns(manifest: Manifest) -> Row:
    decoding, settings, template = manifest["decoding"], manifest["settings"], manifest["chat_template"]
    word = {"abstain_word": settings["abstain_word"]} if "abstain_word" in settings else {}
    return {
        "study": manifest["study"],
        "model": manifest["model"]["name"],
        "model_sha256": manifest["model"]["sha256"],
        "suite": manifest["suite"],
        "precision": manifest["precision"],
        "cell": folder_name(manifest),
        "planned": manifest["items"],
        "notes": manifest["notes"],
        "settings": {
            **{key: decoding[key] for key in ("max_tokens", "temperature", "seeds")},
            "prompt": digest(settings["prompt"])[:10] if settings.get("own_prompt") else "default",
            "chat_template": template and digest(template)[:10],
            **word,
        },
        **word,
    }
