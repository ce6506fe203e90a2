"""What the user gave `run`, and no output depends on: how they spelt the options, and their own columns.

It is no part of a cell's identity, and each `run` writes it afresh. So a column can be added to a finished run.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field

from abstain_gguf.core import Item, write_text
from abstain_gguf.datasets.load import READERS
from abstain_gguf.formats.documents import parse_json, read_text
from abstain_gguf.formats.validation import validated
from abstain_gguf.models.lock import find_entry
from abstain_gguf.runs.manifest import Manifest
from abstain_gguf.studies.options import Options

_FILE = "given.json"
_OF_A_PROCESS = {"out", "shard", "cluster", "threads"}


class Given(BaseModel, frozen=True):
    options: dict[str, list[str]] = Field(default_factory=dict)  # those that make just this cell
    files: list[str] = Field(default_factory=list)  # the files among them
    columns: dict[str, dict[str, str]] = Field(default_factory=dict)  # by item

    @classmethod
    def of(cls, asked: Options, model: str | Path, lang: str, items: Sequence[Item]) -> Self:
        values = asked.model_dump(exclude_defaults=True, exclude=_OF_A_PROCESS)
        values |= {"model": model, "lang": lang, "conditions": ",".join(asked.decoding.conditions)}
        listed = {key: it if isinstance(it, tuple) else (it,) for key, it in values.items()}
        options = {
            key: [os.fsencode(str(each)).decode(errors="replace") for each in several]
            for key, several in listed.items()
        }
        pairs = (*zip(listed[key], options[key], strict=True) for key in listed)
        files = [text for value, text in pairs if os.path.isfile(str(value))]  # noqa: PTH113
        return cls(
            options=options, files=files, columns={it.id: {**it.columns} for it in items if it.columns}
        )

    @classmethod
    def read(cls, folder: Path, manifest: Manifest) -> Self:
        """A run from before this file still shows a named model and suite."""
        if (path := folder / _FILE).is_file():
            remedy = "Delete it, and `run` writes it again."
            return validated(cls, parse_json(read_text(path), f"{path} is damaged: it"), str(path), remedy)
        if not (find_entry(manifest.model.name) and manifest.suite in READERS):
            return cls()
        return cls(
            options={"model": [manifest.model.name], "suite": [manifest.suite], "lang": [manifest.lang]}
        )

    def write(self, folder: Path) -> None:
        with suppress(PermissionError):  # a finished run may be read-only
            write_text(folder / _FILE, self.model_dump_json() + "\n")

    def options_here(self) -> dict[str, list[str]] | None:
        """The options, if they can be repeated from the working folder."""
        return self.options if self.options and all(Path(file).is_file() for file in self.files) else None
