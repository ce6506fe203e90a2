"""Finding a model in the user's Ollama store, which is only ever read."""

import os
import re
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from abstain_gguf.core import InputError

_NAME = re.compile(r"(?:(?:(\w[\w.-]*)/)?(\w[\w.-]*)/)?(\w[\w.-]*)(?::(\w[\w.-]*))?")
_WEIGHTS = "application/vnd.ollama.image.model"
_LAYOUTS = {"manifests-v2": "ollama.com", "manifests": "registry.ollama.ai"}  # and each one's default host
_SERVICE = Path("/usr/share/ollama/.ollama/models")


class _Part(BaseModel):
    digest: str = Field(pattern=r"^sha256[:-][0-9a-f]{64}$")
    kind: str = Field("", alias="mediaType")
    format: str = "gguf"


class _Manifest(BaseModel):
    layers: list[_Part] = []
    manifests: list[_Part] = []  # of the same model in several formats


def ollama_weights(name: str) -> Path:
    """The GGUF of `[[host/]namespace/]model[:tag]`."""
    if not (parts := _NAME.fullmatch(name)):
        raise InputError(f"ollama:{name} is not the name of a model, such as ollama:qwen3:1.7b.")
    own = os.environ.get("OLLAMA_MODELS")
    stores = [Path(own).expanduser()] if own else [Path.home() / ".ollama/models", _SERVICE]
    for store in stores:
        for layout, host in _LAYOUTS.items():
            wanted = f"{parts[1] or host}/{parts[2] or 'library'}/{parts[3]}/{parts[4] or 'latest'}"
            for manifest in (store / layout).glob(wanted, case_sensitive=False):
                return _weights(store, manifest, name)
    held = {
        f"{it.parent.name}:{it.name}" for store in stores for it in store.glob("manifests*/*/library/*/*")
    }
    raise InputError(
        f"Ollama has no {name} in {' or '.join(map(str, stores))}, as far as you may read. "
        + (f"It has {', '.join(sorted(held)[:12])}. " if held else "")
        + f"Run `ollama pull {name}`, or set OLLAMA_MODELS to its store."
    )


def _weights(store: Path, path: Path, name: str) -> Path:
    def blob(part: _Part) -> Path:
        return store / "blobs" / part.digest.replace(":", "-")

    try:
        manifest = _Manifest.model_validate_json(path.read_bytes())
        for part in [part for part in manifest.manifests if part.format == "gguf"][:1]:
            manifest = _Manifest.model_validate_json(blob(part).read_bytes())
    except ValidationError:
        raise InputError(f"{path} is not a manifest that can be read. Run `ollama pull {name}`.") from None
    found = [blob(part) for part in manifest.layers if part.kind == _WEIGHTS]
    if len(found) != 1 or not found[0].is_file():
        raise InputError(f"Ollama's {name} is not one GGUF file on this machine. Pull a tag that is.")
    return found[0].absolute()
