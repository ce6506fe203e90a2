"""`models.lock`: the pinned models and public suites."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Literal

from abstain_gguf.core import InputError, bundled
from abstain_gguf.models.cache import cache_dir

QUANTS = ("bf16", "q8_0", "q4_0")
DEFAULT_QUANT = "q8_0"

type Kind = Literal["model", "embedder", "suite"]


@dataclass(frozen=True)
class Pin:
    """One published file."""

    path: str
    size: int
    sha256: str


@dataclass(frozen=True)
class Entry:
    """A chat model, embedder or suite, and where its files are published and kept."""

    name: str
    kind: Kind
    repo: str
    revision: str
    licence: str
    files: tuple[Pin, ...]
    folder: str = ""  # inside the repository
    default: bool = False
    quant: str | None = None  # set for a model that is converted from safetensors

    @property
    def size(self) -> int:
        return sum(pin.size for pin in self.files)

    @property
    def home(self) -> Path:
        return cache_dir() / f"{self.kind}s" / self.repo.replace("/", "--") / self.revision[:12]

    @property
    def paths(self) -> tuple[Path, ...]:
        """The files that a run reads."""
        if self.quant:
            return (self.home / f"{self.name}.gguf",)
        return tuple(self.home / pin.path for pin in self.files)

    @property
    def on_disk(self) -> bool:
        return all(path.is_file() for path in self.paths)


@cache
def entries() -> Mapping[str, Entry]:
    """Everything in the lock file by name. A converted model has a name for each quantisation."""
    lock = tomllib.loads(bundled("models.lock").read_text(encoding="utf-8"))
    found = []
    for name, table in lock["models"].items():
        converted = table.pop("convert", False)
        entry = _entry(name, "model", table)
        if converted:
            found.append(replace(entry, quant=DEFAULT_QUANT))
            found += [
                replace(entry, name=f"{name}-{quant}", quant=quant, default=False)
                for quant in QUANTS
                if quant != DEFAULT_QUANT
            ]
        else:
            found.append(entry)
    for name, table in lock.get("embedders", {}).items():
        found.append(_entry(name, "embedder", table | {"quant": DEFAULT_QUANT}))
    found += [_entry(name, "suite", table) for name, table in lock["suites"].items()]
    return {entry.name: entry for entry in found}


def find_entry(name: str) -> Entry | None:
    """The entry of that name, in any letter case. A converted model may spell out its default `-q8_0`."""
    name = name.lower()
    plain = entries().get(name.removesuffix(f"-{DEFAULT_QUANT}"))
    return plain if plain and plain.quant == DEFAULT_QUANT else entries().get(name)


def chosen_entries(names: Sequence[str], quants: Sequence[str]) -> list[Entry]:
    """What `fetch` is to get. No names mean the defaults, or with `quants`, those that are converted."""
    chosen = (
        []
        if names
        else [
            each
            for each in entries().values()
            if each.default and (not quants or (each.quant and each.kind == "model"))
        ]
    )
    for name in names:
        if (entry := find_entry(name)) is None:
            raise InputError(
                f"There is nothing called {name!r} to fetch. Choose from {', '.join(entries())}."
            )
        if quants and not entry.quant and entry.kind == "model":
            raise InputError(f"{entry.name} is published as GGUF, so --quant does not apply to it.")
        chosen.append(entry)
    return list(dict.fromkeys(variant for entry in chosen for variant in _variants(entry, quants)))


def _variants(entry: Entry, quants: Sequence[str]) -> list[Entry]:
    if not (quants and entry.quant and entry.kind == "model"):
        return [entry]
    return [other for other in entries().values() if other.files == entry.files and other.quant in quants]


def _entry(name: str, kind: Kind, table: dict[str, Any]) -> Entry:
    files = tuple(Pin(**pin) for pin in table.pop("files"))
    return Entry(name=name, kind=kind, files=files, **table)
