"""Finding a policy's model again. A policy holds no absolute path, and only the hash is trusted."""

import os
from collections.abc import Iterator
from pathlib import Path

from abstain_gguf.core import InputError
from abstain_gguf.models.cache import last_location
from abstain_gguf.models.lock import find_entry
from abstain_gguf.models.resolve import ModelFile, resolve_model
from abstain_gguf.routing.policy import PolicyModel


def find_model(wanted: PolicyModel, policy: Path, given: str | Path | None = None) -> ModelFile:
    """The model that is `given`, or else the first file that has the wanted hash."""
    other = None
    for spec in [given] if given is not None else _places(wanted, policy.resolve().parent):
        found = resolve_model(spec)
        if found.sha256 == wanted.sha256:
            return found
        other = other or found
    needs = f"{policy} was calibrated on {wanted.name} with sha256 {wanted.sha256}"
    if other:
        raise InputError(
            f"{needs}, but {other.path} has {other.sha256}. A threshold does not carry over to other "
            "weights. Give the right file with --model (model= in Python), or calibrate on this one."
        )
    raise InputError(f"{needs}, which was not found. Give its file with --model (model= in Python).")


def _places(wanted: PolicyModel, folder: Path) -> Iterator[str | Path]:
    named = f"{wanted.name}.gguf"
    files = [folder / (wanted.path or named), folder / named, Path(named)]
    if seen := last_location(wanted.sha256 or ""):
        files.append(seen)
    yield from filter(os.path.isfile, files)
    # Last, since it may start a download.
    if (entry := find_entry(wanted.name)) and entry.kind == "model":
        yield entry.name
