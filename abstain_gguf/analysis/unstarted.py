"""Cells that were planned but have no rows, which a frame of rows cannot show."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from abstain_gguf.runs.manifest import folder_name
from abstain_gguf.runs.store import find_cells


def unstarted_cells(
    paths: Sequence[Path], started: Collection[str], wanted: Mapping[str, Sequence[str]]
) -> list[dict[str, Any]]:
    """The stored cells under `paths` that pass the filters in `wanted` and whose ids are not in `started`."""
    found = {}
    for cell in (cell for path in paths if path.is_dir() for cell in find_cells(path)):
        manifest = cell.manifest
        identity = {"model": manifest["model"]["name"], "suite": manifest["suite"], "lang": manifest["lang"]}
        if folder_name(manifest) not in started and all(identity[k] in v for k, v in wanted.items() if v):
            found[folder_name(manifest)] = {
                "name": "/".join(identity.values())
                + (" (arguments)" if manifest["study"] == "arguments" else ""),
                "study": manifest["study"],
                "items": 0,
                "planned": manifest["items"],
            }
    return list(found.values())
