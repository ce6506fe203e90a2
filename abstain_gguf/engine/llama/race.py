"""Timing llama.cpp's kernels for two kinds of weight, on this CPU."""

import tempfile
import time
from contextlib import closing
from pathlib import Path

import gguf
import numpy as np

from abstain_gguf.engine.llama.context import BATCH, Context, Feed
from abstain_gguf.engine.llama.model import Model

_WIDTH, _HIDDEN, _TOKENS, _ROUNDS = 1024, 3072, 32, 4
_SQUARE, _UP = (_WIDTH, _WIDTH), (_HIDDEN, _WIDTH)
_TENSORS = {
    "token_embd": (_TOKENS, _WIDTH),
    **dict.fromkeys(("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"), (_WIDTH,)),
    **{f"blk.0.attn_{part}": _SQUARE for part in ("q", "k", "v", "output")},
    **{"blk.0.ffn_gate": _UP, "blk.0.ffn_up": _UP, "blk.0.ffn_down": _UP[::-1]},
}


def batch_seconds(kind: str) -> float:
    """The least time for a full batch through one layer of noise, stored as `Q8_0` or `BF16`."""
    with tempfile.TemporaryDirectory() as folder:
        _write(path := Path(folder, "layer.gguf"), gguf.GGMLQuantizationType[kind])
        with closing(Model(path, gpu_layers=0)) as model, closing(Context(model, 256, 1)) as context:
            times = []
            for _ in range(_ROUNDS):
                context.clear()
                began = time.thread_time()  # so that other programs' load does not count
                context.decode([Feed(0, 0, "\1" * BATCH, BATCH)])
                times.append(time.thread_time() - began)
    return min(times)


def _write(path: Path, kind: gguf.GGMLQuantizationType) -> None:
    noise = gguf.quantize(
        np.random.default_rng(0).normal(0, 0.02, (_TOKENS, _HIDDEN)).astype(np.float32), kind
    )
    with closing(gguf.GGUFWriter(path, "llama")) as writer:
        writer.add_tokenizer_model("none")
        writer.add_vocab_size(_TOKENS)
        writer.add_context_length(256)
        writer.add_embedding_length(_WIDTH)
        writer.add_feed_forward_length(_HIDDEN)
        writer.add_block_count(1)
        writer.add_head_count(8)
        writer.add_layer_norm_rms_eps(1e-5)
        for name, shape in _TENSORS.items():
            if len(shape) == 1:
                writer.add_tensor(f"{name}.weight", np.ones(shape, np.float32))
            else:
                data = np.resize(noise, gguf.quant_shape_to_byte_shape(shape, kind))
                writer.add_tensor(f"{name}.weight", data, raw_dtype=kind)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
