"""A cell's identity: everything that affects its outputs."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

FORMAT = 1
type Manifest = Mapping[str, Any]


def encode(value: object) -> bytes:
    """One line of JSON."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace") + b"\n"  # a lone surrogate becomes its JSON escape


def digest(value: object) -> str:
    return hashlib.sha256(encode(value)).hexdigest()


def folder_name(manifest: Manifest) -> str:
    """Readable, and different for any two cells that must not mix. Notes are only for the reader."""
    words = (manifest["model"]["name"], manifest["study"], manifest["suite"], manifest["lang"])
    identity = digest({key: value for key, value in manifest.items() if key != "notes"})
    return (
        "_".join(re.sub(r"[^A-Za-z0-9.-]+", "-", word).strip(".-")[:32] for word in words)
        + "_"
        + identity[:10]
    )
