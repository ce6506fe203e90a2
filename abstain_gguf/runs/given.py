"""What the user gave `run`, and no output depends on: how they spelt the options, and their own columns.

It is no part of a cell's identity, and each `run` writes it afresh. So a finished run can gain a column.
"""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field

from abstain_gguf.core import InputError, Suite, write_text
from abstain_gguf.datasets.load import READERS
from abstain_gguf.models.lock import find_entry
from abstain_gguf.runs.manifest import Manifest
from abstain_gguf.studies.options import Options

_FILE = "given.json"
_NOT_OF_A_CELL = {"model", "out", "shard", "cluster", "threads"}
_MAY_BE_FILES = {
    "model",
    "embedder",
    "suite",
    "tools",
    "requests",
    "prompt",
    "prompts",
    "system",
    "chat_template",
}


class Given(BaseModel, frozen=True):
    options: dict[str, list[str]] = Field(default_factory=dict)  # those that make just this cell
    files: dict[str, list[str]] = Field(default_factory=dict)  # those that are files, from the cell's folder
    columns: dict[str, dict[str, str]] = Field(default_factory=dict)  # by item

    @classmethod
    def of(cls, asked: Options, model: str | Path, suite: Suite, folder: Path) -> Self:
        values = {"model": model} | asked.model_dump(exclude_defaults=True, exclude=_NOT_OF_A_CELL)
        values |= {"lang": suite.lang, "conditions": ",".join(asked.decoding.conditions)}
        options, files = {}, {}
        for name, value in values.items():
            words = list(map(str, value if isinstance(value, tuple) else [value]))
            paths = [Path(word).expanduser() for word in words]
            if name in _MAY_BE_FILES and all(map(os.path.isfile, paths)):
                places = (os.path.relpath(it.parent.resolve() / it.name, folder.resolve()) for it in paths)
                files[name] = [Path(place).as_posix() for place in places]
            else:
                options[name] = words
        return cls(
            options=options, files=files, columns={it.id: {**it.columns} for it in suite.items if it.columns}
        )

    @classmethod
    def read(cls, folder: Path, manifest: Manifest) -> Self:
        """A run from before this file still shows a named model and suite."""
        if (path := folder / _FILE).is_file():
            try:  # not `parse_json`, since a file's name need not be valid text
                return cls.model_validate(json.loads(path.read_bytes()))
            except ValueError, RecursionError:
                raise InputError(f"{path} is damaged. Delete it, and `run` writes it again.") from None
        if not (find_entry(manifest.model.name) and manifest.suite in READERS):
            return cls()
        return cls(
            options={"model": [manifest.model.name], "suite": [manifest.suite], "lang": [manifest.lang]}
        )

    def write(self, folder: Path) -> None:
        with suppress(PermissionError):  # a finished run may be read-only
            write_text(folder / _FILE, json.dumps(self.model_dump()) + "\n")

    def options_from(self, folder: Path) -> dict[str, list[str]] | None:
        """The options as they would be typed in the working folder. None if a file has gone."""
        found = {}
        for name, places in self.files.items():
            paths = [Path(os.path.normpath(folder.resolve() / place)) for place in places]
            if not all(map(os.path.isfile, paths)):
                return None
            found[name] = [os.path.relpath(it) if it.is_relative_to(Path.cwd()) else str(it) for it in paths]
        return found | self.options or None
