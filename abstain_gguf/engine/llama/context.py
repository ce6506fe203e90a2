"""llama.cpp's cache of sequences, and one decode over it."""

import ctypes
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from abstain_gguf.core import AbstainError
from abstain_gguf.engine.llama import build
from abstain_gguf.engine.llama.model import Model
from abstain_gguf.engine.tokens import Tokens

BATCH = 128  # tokens in one decode; with more, the activations outgrow a CPU's cache
_CACHE_FULL = 1
_BRIEF = 2e10  # tokens times parameters; a decode under this ends within a fraction of a second


class NoRoomError(AbstainError):
    """The cache could not be allocated."""


@dataclass(frozen=True)
class Feed:
    """Tokens to add to a sequence."""

    sequence: int
    start: int
    tokens: Tokens
    outputs: int  # how many of the last tokens need logits


class Context:
    """Sequences in one unified cache, where a copy shares its slots with the original."""

    def __init__(self, model: Model, slots: int, threads: int) -> None:
        self.slots = slots
        self.can_rewind = model.can_rewind
        self.sequences = 24 if model.is_recurrent else BATCH  # recurrent states take much memory
        params = llama_cpp.llama_context_default_params()
        params.n_ctx = slots
        params.n_batch = params.n_ubatch = BATCH
        params.n_seq_max = self.sequences
        params.n_threads = params.n_threads_batch = threads
        params.kv_unified = params.swa_full = params.no_perf = True
        params.offload_kqv = params.op_offload = model.on_gpu
        build.last_error()
        pointer = llama_cpp.llama_init_from_model(model.pointer, params)
        if not pointer:
            raise NoRoomError(
                f"There is no room to run {model.path} on {slots:,} tokens: {build.last_error()}. "
                "Use a smaller model, fewer tools, or fewer --gpu-layers."
            )
        self._pointer = pointer
        memory = llama_cpp.llama_get_memory(pointer)
        assert memory
        self._memory = memory
        self._batch = llama_cpp.llama_batch_init(BATCH, 0, 1)
        self._parameters = llama_cpp.llama_model_n_params(model.pointer)
        vocabulary = llama_cpp.llama_model_get_vocab(model.pointer)
        assert vocabulary
        self._row = ctypes.c_float * llama_cpp.llama_vocab_n_tokens(vocabulary)

    def decode(self, feeds: Sequence[Feed]) -> list[range] | None:
        """For each feed, the rows of its logits. None if the cache is full, and then nothing changed."""
        batch, row, rows = self._batch, 0, []
        tokens, positions, counts, owners = batch.token, batch.pos, batch.n_seq_id, batch.seq_id
        outputs = batch.logits
        for feed in feeds:
            end = row + len(feed.tokens)
            rows.append(range(end - feed.outputs, end))
            for position, token in enumerate(feed.tokens, feed.start):
                tokens[row], positions[row], counts[row] = ord(token), position, 1
                owners[row][0], outputs[row] = feed.sequence, row in rows[-1]
                row += 1
        batch.n_tokens = row
        if row * self._parameters < _BRIEF:
            code = llama_cpp.llama_decode(self._pointer, batch)
        else:
            with interruptible(self._pointer):
                code = llama_cpp.llama_decode(self._pointer, batch)
        if code not in (0, _CACHE_FULL):
            raise AbstainError(f"llama.cpp failed to decode (code {code}): {build.last_error()}")
        return None if code else rows

    def logits(self, row: int) -> NDArray[np.float32]:
        address = ctypes.addressof(llama_cpp.llama_get_logits_ith(self._pointer, row).contents)
        return np.frombuffer(self._row.from_address(address), np.float32)

    def copy(self, source: int, target: int, length: int) -> None:
        """Make an empty sequence the first `length` tokens of another."""
        llama_cpp.llama_memory_seq_cp(self._memory, source, target, 0, length)
        self._check(target, length)

    def saved(self, tokens: Tokens, known: int, base: bytes) -> bytes:
        """Decode `tokens` alone, on `base`, the state of the first `known`. Return the state they leave."""
        self.clear()
        if known:
            self.restore(base, 0, known)
        for start in range(known, len(tokens), BATCH):
            self.decode([Feed(0, start, tokens[start : start + BATCH], 0)])
        size = llama_cpp.llama_state_seq_get_size(self._pointer, 0)
        state = (ctypes.c_uint8 * size)()
        llama_cpp.llama_state_seq_get_data(self._pointer, state, size, 0)
        return bytes(state)

    def restore(self, state: bytes, sequence: int, length: int) -> None:
        """Make a sequence of an empty cache what `saved` gave."""
        data: Any = ctypes.cast(ctypes.c_char_p(state), ctypes.POINTER(ctypes.c_uint8))
        llama_cpp.llama_state_seq_set_data(self._pointer, data, len(state), sequence)
        self._check(sequence, length)

    def cut(self, sequence: int, length: int) -> None:
        """Keep the first `length` tokens of a sequence."""
        llama_cpp.llama_memory_seq_rm(self._memory, sequence, length or -1, -1)
        self._check(sequence, length)

    def _check(self, sequence: int, length: int) -> None:
        # llama.cpp would go on silently from the wrong state.
        if llama_cpp.llama_memory_seq_pos_max(self._memory, sequence) != length - 1:
            raise AbstainError("llama.cpp cannot share this model's cache between sequences.")

    def clear(self) -> None:
        llama_cpp.llama_memory_clear(self._memory, not self.can_rewind)

    def close(self) -> None:
        llama_cpp.llama_batch_free(self._batch)
        llama_cpp.llama_free(self._pointer)


@contextmanager
def interruptible(context: llama_cpp.llama_context_p) -> Iterator[None]:
    """Python runs no signal handler inside C, so have llama.cpp call back, and stop it if SIGINT has come."""
    main = threading.current_thread() is threading.main_thread()
    if not main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    caught: list[int] = []
    # An exception cannot cross the callback, so the signal is only noted until llama.cpp returns.
    signal.signal(signal.SIGINT, lambda number, _: caught.append(number))
    callback = llama_cpp.ggml_abort_callback(lambda _: bool(caught))
    llama_cpp.llama_set_abort_callback(context, callback, ctypes.c_void_p())
    try:
        yield
    finally:
        llama_cpp.llama_set_abort_callback(context, llama_cpp.ggml_abort_callback(), ctypes.c_void_p())
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if caught:
        raise KeyboardInterrupt
