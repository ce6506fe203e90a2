"""A GGUF file, loaded."""

import ctypes
import os
import re
from pathlib import Path

import llama_cpp

from abstain_gguf.core import AbstainError, InputError
from abstain_gguf.engine import machine
from abstain_gguf.engine.llama import build


class Model:
    """The weights and metadata of a GGUF, or with `weights=False` the metadata and vocabulary alone."""

    def __init__(
        self, path: Path, *, weights: bool = True, gpu_layers: int | None = None, embeds: bool = False
    ) -> None:
        build.start()
        self.path = path
        self.on_gpu = weights and gpu_layers != 0 and build.has_gpu()
        if weights and not self.on_gpu:
            _check_memory(path)
        params = llama_cpp.llama_model_default_params()
        params.vocab_only = not weights
        params.use_extra_bufts = not build.has_unsafe_amx()  # only weights in such buffers reach AMX
        params.n_gpu_layers = (gpu_layers or -1) if self.on_gpu else 0
        build.last_error()
        pointer = llama_cpp.llama_model_load_from_file(os.fsencode(path), params)
        if not pointer:
            advice = "If it does not fit the GPU, lower --gpu-layers. " if self.on_gpu else ""
            raise InputError(
                f"{path} cannot be loaded as a GGUF model: {build.last_error()}. "
                f"{advice}If it is a download that was cut short, fetch it again."
            )
        self.pointer = pointer
        self.architecture = self.meta("general.architecture")
        if embeds and not 0 < self._number("pooling_type") < llama_cpp.LLAMA_POOLING_TYPE_RANK:
            self.close()
            raise InputError(f"{path} is not an embedding model: it names no way to pool its tokens.")
        if not embeds and not self._writes_text():
            self.close()
            raise InputError(f"{path} is an embedding or encoder model, not a chat model.")

    def meta(self, key: str) -> str:
        """A metadata value as text, or nothing."""
        size = llama_cpp.llama_model_meta_val_str(self.pointer, key.encode(), b"", 0) + 1
        buffer = ctypes.create_string_buffer(max(size, 1))
        llama_cpp.llama_model_meta_val_str(self.pointer, key.encode(), buffer, len(buffer))
        return buffer.value.decode(errors="replace")

    def _number(self, key: str) -> int:
        value = self.meta(f"{self.architecture}.{key}")
        return int(value) if value.isdigit() else 0

    def _writes_text(self) -> bool:
        return not (
            self.meta(f"{self.architecture}.attention.causal") == "false"
            or self._number("pooling_type")
            or llama_cpp.llama_model_has_encoder(self.pointer)
            or llama_cpp.llama_model_is_diffusion(self.pointer)
        )

    @property
    def context_length(self) -> int:
        """The most tokens that the model was trained to hold."""
        return self._number("context_length")

    @property
    def is_q8(self) -> bool:
        return self.meta("general.file_type") == str(llama_cpp.LLAMA_FTYPE_MOSTLY_Q8_0)

    @property
    def is_recurrent(self) -> bool:
        """Whether any layer keeps a state for each sequence, in place of a slot for each token."""
        kinds = (llama_cpp.llama_model_is_recurrent, llama_cpp.llama_model_is_hybrid)
        return any(is_kind(self.pointer) for is_kind in kinds)

    @property
    def can_rewind(self) -> bool:
        """Whether a cached sequence can be cut short.

        A recurrent state holds only its latest position. And even with `swa_full`, llama.cpp reuses
        the slots that have left a sliding window.
        """
        return not (self.is_recurrent or llama_cpp.llama_model_n_swa(self.pointer))

    @property
    def cache_width(self) -> int:
        """The numbers that the cache holds for one token, at most."""
        hidden = llama_cpp.llama_model_n_embd(self.pointer)
        heads = self._number("attention.head_count")
        if not heads:  # none, or a different count for each layer
            width = hidden
        else:
            head = self._number("attention.key_length") or hidden // heads
            width = head * (self._number("attention.head_count_kv") or heads)
        return int(2 * width * llama_cpp.llama_model_n_layer(self.pointer))

    def close(self) -> None:
        llama_cpp.llama_model_free(self.pointer)


def _check_memory(path: Path) -> None:
    # A mapped file that is too large still loads, and is then read from disk again for every token.
    parts = path.parent.glob(re.sub(r"-\d{5}(-of-\d{5}\.gguf)$", r"-*\1", path.name))
    size = sum(part.stat().st_size for part in {path, *parts})
    if size > (memory := machine.total_memory()):
        raise AbstainError(
            f"{path} needs {size / 1e9:.1f} GB of memory, and this machine has {memory / 1e9:.1f} GB. "
            "Use a smaller model or quantisation."
        )
