"""Rewriting a quantised file's own weights as BF16."""

import ctypes
import os
from pathlib import Path

import llama_cpp

from abstain_gguf.core import AbstainError, whole_file
from abstain_gguf.engine import machine
from abstain_gguf.engine.llama import build


def widen(source: Path, target: Path) -> None:
    """Write the copy, whole or not at all."""
    build.start()
    params = llama_cpp.llama_model_quantize_default_params()
    params.ftype = llama_cpp.LLAMA_FTYPE_MOSTLY_BF16
    params.allow_requantize = params.pure = True
    params.nthread = machine.usable_cores()
    params.max_buf_size = 256 << 20
    build.last_error()
    with whole_file(target) as scratch:
        if llama_cpp.llama_model_quantize(os.fsencode(source), os.fsencode(scratch), ctypes.byref(params)):
            raise AbstainError(
                f"{source} could not be widened into {target.parent}: {build.last_error()}. "
                "Free some disk space, or use --precision native."
            )
