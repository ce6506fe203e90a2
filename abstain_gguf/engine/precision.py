"""Whether a model runs on llama.cpp's kernels for its file, or on its own weights widened to BF16."""

import os
import platform
import shutil
from contextlib import closing
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from abstain_gguf.core import InputError
from abstain_gguf.engine import machine
from abstain_gguf.models.cache import cache_dir, found_once
from abstain_gguf.models.resolve import ModelFile
lazy from abstain_gguf.engine.llama import build
lazy from abstain_gguf.engine.llama.model import Model
lazy from abstain_gguf.engine.llama.race import batch_seconds
lazy from abstain_gguf.engine.llama.widen import widen
lazy from abstain_gguf.engine.local import LocalEngine

_WIDER = 16 / 8.5  # bits for each weight, in BF16 and in Q8_0
_CLEARLY = 1.2  # times as fast on a batch, since a single token is slower on weights of twice the size
_HEADROOM = 2_000_000_000  # bytes of memory, and of disk, to leave beside the wide copy


class Precision(StrEnum):
    """Under the names that `--precision` takes."""

    AS_STORED = "native"
    WIDE = "wide"


@dataclass(frozen=True)
class Setup:
    """How to load a model, and the embedder that works beside it."""

    model: ModelFile | None
    precision: Precision = Precision.AS_STORED
    template: str | None = None
    threads: int | None = None
    gpu_layers: int | None = None
    embedder: ModelFile | None = None

    def load(self) -> LocalEngine:
        if self.model is None:
            raise InputError("This needs a language model. Give one with --model (model= in Python).")
        path = weights_for(self.model, self.precision)
        return LocalEngine(path, threads=self.threads, gpu_layers=self.gpu_layers, template=self.template)

    @property
    def makes_a_copy(self) -> bool:
        """Whether loading would first write the wide copy."""
        return self.precision == Precision.WIDE and not (self.model and _wide_copy(self.model).is_file())


def weights_for(model: ModelFile, precision: Precision) -> Path:
    """The file to load. A wide copy is made the first time that it is needed."""
    if precision == Precision.AS_STORED:
        return model.path
    if not (copy := _wide_copy(model)).is_file():
        widen(model.path, copy)
    return copy


def faster_precision(model: ModelFile, *, is_q8: bool, gpu_layers: int | None) -> Precision:
    """Wide only where that is faster, and memory and disk allow."""

    if not is_q8 or (gpu_layers != 0 and build.has_gpu()):
        return Precision.AS_STORED
    needed = model.path.stat().st_size * _WIDER + _HEADROOM
    if needed > machine.free_memory() or not _wide_is_faster():
        return Precision.AS_STORED
    return Precision.WIDE if _wide_copy(model).is_file() or needed < _free_disk() else Precision.AS_STORED


def precision_for(model: ModelFile | None, gpu_layers: int | None) -> Precision:
    """What `auto` means here and now."""
    if model is None:
        return Precision.AS_STORED
    with closing(Model(model.path, weights=False)) as header:
        return faster_precision(model, is_q8=header.is_q8, gpu_layers=gpu_layers)


def _wide_is_faster() -> bool:
    """No list of instructions tells: a CPU with AMX has BF16 too, but its 8-bit kernels are quicker."""
    about = build.kernels(), platform.node()
    return found_once("timings", about, lambda: batch_seconds("Q8_0") > _CLEARLY * batch_seconds("BF16"))


def _wide_copy(model: ModelFile) -> Path:
    return cache_dir() / "wide" / f"{model.sha256[:24]}.gguf"


def _free_disk() -> int:
    try:
        cache_dir().mkdir(parents=True, exist_ok=True)
        return shutil.disk_usage(cache_dir()).free * os.access(cache_dir(), os.W_OK)
    except OSError:
        return 0
