"""Running blocks on Dask workers. Records come back to this process, which alone writes the run."""

import threading
from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import Any

lazy import distributed

from abstain_gguf.core import AbstainError
from abstain_gguf.deciders.models import Models
from abstain_gguf.engine.precision import Setup
from abstain_gguf.models.lock import Kind
from abstain_gguf.models.resolve import ModelFile, resolve_model
from abstain_gguf.runs.blocks import Block
from abstain_gguf.runs.records import Record

# On a worker: the one model that is loaded. A block uses every core, so blocks take turns.
_turn = threading.Lock()
_loaded: dict[Setup, Models] = {}


def run_on_cluster(blocks: Sequence[Block], address: str) -> Generator[tuple[Block, list[Record]]]:
    """Each block with its records, as they finish. Dask gives a lost worker's blocks to the others."""
    try:
        dask: Any = distributed
    except ImportError:
        raise AbstainError("--cluster needs Dask: install this package with its `cluster` extra.") from None
    try:
        client = dask.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise AbstainError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        # In order, so that a worker finishes with one model before it loads the next.
        waiting = {
            client.submit(_run, block, priority=-n, pure=False): block for n, block in enumerate(blocks)
        }
        for future in dask.as_completed(waiting, loop=client.loop):
            try:
                records = future.result()
            except AbstainError:
                raise
            except Exception as error:  # a worker can fail in any way, or the scheduler can go
                raise AbstainError(
                    f"The cluster at {address} failed: {error!r}. Finished blocks are kept; "
                    "the same command resumes."
                ) from None
            yield waiting.pop(future), records
            future.release()


def _run(block: Block) -> list[Record]:
    setup = block.setup
    with _turn:
        if setup not in _loaded:
            while _loaded:
                _loaded.popitem()[1].close()
            model, embedder = _own_copy(setup.model, "model"), _own_copy(setup.embedder, "embedder")
            _loaded[setup] = Models(replace(setup, model=model, embedder=embedder))
        return block.run(_loaded[setup])


def _own_copy(model: ModelFile | None, kind: Kind) -> ModelFile | None:
    """The worker's file: at the same path, or else by name from the lock file."""
    if model is None:
        return None
    try:
        found = resolve_model(model.path if model.path.is_file() else model.name, kind)
    except AbstainError as error:
        raise AbstainError(f"A worker has no {model.path}: {error}") from None
    if found.sha256 != model.sha256:
        raise AbstainError(f"A worker's {found.path} is not the model of this run: its sha256 differs.")
    return found
