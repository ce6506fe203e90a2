"""Texts as unit vectors, from any embedding GGUF."""

import ctypes
import re
from collections.abc import Sequence
from pathlib import Path

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from abstain_gguf.core import AbstainError
from abstain_gguf.engine import machine
from abstain_gguf.engine.llama import build
from abstain_gguf.engine.llama.model import Model

MOST_TOKENS = 256  # of a text; the rest of a longer one is not read
_BATCH = 128  # each token scans the whole batch, so a larger one is slower
_TEXTS = 64
_CHARACTERS_PER_TOKEN = 16
# What a family was trained to see before a query and before a passage. No GGUF key holds these.
_PREFIXES = {
    r"e5.*instruct|qwen3.embedding": ("Instruct: Find the tool that serves this request\nQuery: ", ""),
    r"\be5\b": ("query: ", "passage: "),
    r"nomic.embed": ("search_query: ", "search_document: "),
    r"embeddinggemma": ("task: search result | query: ", "title: none | text: "),
    r"arctic.embed.*v2": ("query: ", ""),
    r"bge.*\ben\b|mxbai.embed|arctic.embed": (
        "Represent this sentence for searching relevant passages: ",
        "",
    ),
}


class Embedder:
    """A loaded embedding model, with its own pooling. It is not safe to share between threads."""

    def __init__(self, path: Path, *, threads: int | None = None, gpu_layers: int | None = None) -> None:
        self.model = model = Model(path, gpu_layers=gpu_layers, embeds=True)
        name = f"{model.meta('general.name')} {path.stem}".lower()
        self._prefixes = next((pair for key, pair in _PREFIXES.items() if re.search(key, name)), ("", ""))
        self._limit = min(MOST_TOKENS, model.context_length or MOST_TOKENS)
        params = llama_cpp.llama_context_default_params()
        params.n_ctx = params.n_batch = params.n_ubatch = MOST_TOKENS
        params.n_seq_max = _TEXTS
        params.n_threads = params.n_threads_batch = threads or machine.usable_cores()
        params.embeddings = params.kv_unified = params.no_perf = True
        params.offload_kqv = params.op_offload = model.on_gpu
        build.last_error()
        if not (context := llama_cpp.llama_init_from_model(model.pointer, params)):
            model.close()
            raise AbstainError(f"{path} cannot be run as an embedder: {build.last_error()}.")
        self._context = context
        self._memory = llama_cpp.llama_get_memory(context)  # an encoder has none
        vocabulary = llama_cpp.llama_model_get_vocab(model.pointer)
        assert vocabulary
        self._vocabulary = vocabulary
        self._batch = llama_cpp.llama_batch_init(MOST_TOKENS, 0, 1)
        self.width: int = llama_cpp.llama_model_n_embd_out(model.pointer)

    def embed(self, texts: Sequence[str], *, passages: bool = False) -> NDArray[np.float32]:
        """A row for each text. Requests are queries, and what they are looked up in are passages."""
        vectors = np.empty((len(texts), self.width), np.float32)
        pending: list[list[int]] = []
        size = 0
        for at, text in enumerate(texts):
            tokens = self._tokenize(self._prefixes[passages] + text)
            if pending and (size + len(tokens) > _BATCH or len(pending) == _TEXTS):
                self._decode(pending, vectors[at - len(pending) : at])
                pending, size = [], 0
            pending.append(tokens)
            size += len(tokens)
        if pending:
            self._decode(pending, vectors[-len(pending) :])
        vectors /= np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-12)[:, None]
        if not np.isfinite(vectors).all():
            raise AbstainError(f"The output of {self.model.path} is not a number. The file may be damaged.")
        return vectors

    def close(self) -> None:
        llama_cpp.llama_batch_free(self._batch)
        llama_cpp.llama_free(self._context)
        self.model.close()

    def _tokenize(self, text: str) -> list[int]:
        data = text[: self._limit * _CHARACTERS_PER_TOKEN].encode(errors="replace") or b" "
        out = (llama_cpp.llama_token * (8 * len(data) + 8))()  # normalising can lengthen a text
        count = llama_cpp.llama_tokenize(self._vocabulary, data, len(data), out, len(out), True, False)
        tokens: list[int] = out[:count]
        return (
            tokens if count <= self._limit else [*tokens[: self._limit - 1], tokens[-1]]
        )  # keep its end mark

    def _decode(self, texts: list[list[int]], rows: NDArray[np.float32]) -> None:
        batch, row = self._batch, 0
        tokens, positions, counts, owners = batch.token, batch.pos, batch.n_seq_id, batch.seq_id
        outputs = batch.logits
        for sequence, text in enumerate(texts):
            for position, token in enumerate(text):
                tokens[row], positions[row], counts[row], outputs[row] = token, position, 1, True
                owners[row][0] = sequence
                row += 1
        batch.n_tokens = row
        if self._memory:
            llama_cpp.llama_memory_clear(self._memory, False)
        if code := (llama_cpp.llama_decode if self._memory else llama_cpp.llama_encode)(self._context, batch):
            raise AbstainError(f"llama.cpp failed to embed (code {code}): {build.last_error()}")
        for sequence, vector in enumerate(rows):
            found = llama_cpp.llama_get_embeddings_seq(self._context, sequence)
            ctypes.memmove(vector.ctypes.data, found, vector.nbytes)
