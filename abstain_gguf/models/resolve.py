"""From what the user typed to files on disk."""

import hashlib
import re
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from abstain_gguf.core import InputError
from abstain_gguf.models.cache import remember_location, remembered_hash
from abstain_gguf.models.fetch import fetch, fetch_unpinned
from abstain_gguf.models.lock import Kind, entries, find_entry
lazy from abstain_gguf.models.ollama import ollama_weights

_HUB_FILE = re.compile(r"(\w[\w.-]*/\w[\w.-]*):([^\\]+)")
_FIRST_PART = re.compile(r"-00001-of-(\d{5})\.gguf$")


@dataclass(frozen=True)
class ModelFile:
    """A GGUF file on this machine."""

    name: str
    path: Path
    sha256: str


def resolve_model(spec: str | Path, kind: Kind = "model") -> ModelFile:
    """The model for a name in the lock file, a path, `REPO:FILE` or `ollama:NAME`."""
    if isinstance(spec, str) and (entry := find_entry(spec)) and entry.kind == kind:
        (path,) = fetch(entry)
        return ModelFile(entry.name, path, remembered_hash(path))
    if isinstance(spec, str) and spec.lower().startswith("ollama:"):
        name = spec.partition(":")[2]
        return replace(_model_file([ollama_weights(name)]), name=name)
    path = Path(spec).expanduser()
    if path.is_file():
        return _model_file([path.with_name(part).absolute() for part in _parts(path.name)])
    if hub := _HUB_FILE.fullmatch(str(spec)):
        repo, file = hub[1], PurePosixPath(hub[2])
        if file.suffix.lower() != ".gguf" or file.is_absolute() or ".." in file.parts:
            raise InputError(f"{spec}: after the colon, name a .gguf file inside the repository.")
        return _model_file([fetch_unpinned(repo, part) for part in _parts(str(file))])
    names = ", ".join(name for name, entry in entries().items() if entry.kind == kind)
    problem = "is a folder" if path.is_dir() else f"is neither a known {kind} nor a file"
    raise InputError(
        f"{spec} {problem}. Give a .gguf file, REPO:FILE on Hugging Face, ollama:NAME, or one of {names}."
    )


def default_models() -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The names of the default models that are on disk, and of those that are not, smallest first."""
    models = [entry for entry in entries().values() if entry.kind == "model" and entry.default]
    models.sort(key=lambda entry: entry.size)
    return (
        tuple(entry.name for entry in models if entry.on_disk),
        tuple(entry.name for entry in models if not entry.on_disk),
    )


def suite_file(name: str, path: str) -> Path:
    """One file of a public suite, by its `path` in the lock file. It alone is fetched, if need be."""
    entry = entries()[name]
    return fetch(replace(entry, files=tuple(pin for pin in entry.files if pin.path == path)))[0]


def _parts(file: str) -> list[str]:
    """llama.cpp opens the other parts of a split model by itself, so they are part of its identity."""
    if not (split := _FIRST_PART.search(file)):
        return [file]
    count = max(int(split[1]), 1)
    return [f"{file[: split.start()]}-{part:05}-of-{split[1]}.gguf" for part in range(1, count + 1)]


def _model_file(parts: list[Path]) -> ModelFile:
    if missing := [part for part in parts if not part.is_file()]:
        raise InputError(f"{missing[0]} is missing. Put every part of a split model in one folder.")
    digests = [remembered_hash(part) for part in parts]
    digest = digests[0] if len(parts) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest()
    name = re.sub(r"(?i)(-00001-of-\d{5})?\.gguf$", "", parts[0].name)
    remember_location(digest, parts[0])
    return ModelFile(name or parts[0].name, parts[0], digest)
