"""Whether a model runs on llama.cpp's kernels for its file, or on its own weights widened to BF16."""

import os
import shutil
from pathlib import Path
from typing import Literal

from abstain_gguf.engine import machine
from abstain_gguf.models.cache import cache_dir
from abstain_gguf.models.resolve import ModelFile
lazy from abstain_gguf.engine import build
lazy from abstain_gguf.engine.widen import widen

type Precision = Literal["native", "wide"]
_WIDER = 16 / 8.5  # bits for each weight, in BF16 and in Q8_0
_HEADROOM = 2_000_000_000  # bytes of memory, and of disk, to leave beside the wide copy


def weights_for(model: ModelFile, precision: Precision) -> Path:
    """The file to load. A wide copy is made the first time that it is needed."""
    if precision == "native":
        return model.path
    if not (copy := _wide_copy(model)).is_file():
        widen(model.path, copy)
    return copy


def faster_precision(model: ModelFile, *, is_q8: bool, gpu_layers: int | None) -> Precision:
    """Wide only where that is faster, and memory and disk allow."""

    if not is_q8 or "AVX512_BF16" not in build.features() or (gpu_layers != 0 and build.has_gpu()):
        return "native"
    needed = model.path.stat().st_size * _WIDER + _HEADROOM
    if needed > machine.free_memory():
        return "native"
    return "wide" if _wide_copy(model).is_file() or needed < _free_disk() else "native"


def _wide_copy(model: ModelFile) -> Path:
    return cache_dir() / "wide" / f"{model.sha256[:24]}.gguf"


def _free_disk() -> int:
    try:
        cache_dir().mkdir(parents=True, exist_ok=True)
        return shutil.disk_usage(cache_dir()).free * os.access(cache_dir(), os.W_OK)
    except OSError:
        return 0
