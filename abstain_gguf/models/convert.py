"""Safetensors to GGUF with numpy and no torch.

The output depends only on the input files, so every machine gets the same hash.
"""

import math
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np
from gguf.utility import SafetensorsLocal
from numpy.typing import NDArray

from abstain_gguf.models.families import FAMILIES, Config, read_json

_ROWS = 1024  # converted at a time, which bounds the memory; a multiple of every head's size
_UNUSED = ("pooler.", "embeddings.position_ids")


@dataclass(frozen=True)
class Weight:
    """A BF16 or F32 tensor in a safetensors file. It is read, not mapped, so none of it stays in memory."""

    path: Path
    offset: int
    shape: tuple[int, ...]
    dtype: str

    def rows(self, start: int = 0, count: int | None = None) -> NDArray[np.float32]:
        """A BF16 number is the upper half of the F32 of the same value."""
        width, left = math.prod(self.shape[1:]), self.shape[0] - start
        size = min(count or left, left) * width
        if self.dtype == "F32":
            values = np.fromfile(self.path, "<f4", size, offset=self.offset + 4 * start * width)
            return values.astype(np.float32).reshape(-1, *self.shape[1:])
        bits = np.fromfile(self.path, "<u2", size, offset=self.offset + 2 * start * width)
        return (bits.astype(np.uint32) << 16).view(np.float32).reshape(-1, *self.shape[1:])


def convert(source: Path, target: Path, name: str, quant: str) -> None:
    """Write the model in the folder `source` to `target`."""
    config = read_json(source / "config.json")
    architecture, describe = FAMILIES[config["model_type"]]
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    with closing(writer):
        writer.add_name(name)
        writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{quant.upper()}"])
        writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
        _add_shape(writer, config)
        describe(writer, source, config)
        _write(writer, source, config, architecture, gguf.GGMLQuantizationType[quant.upper()])


def read_weights(source: Path) -> dict[str, Weight]:
    """The tensors of every safetensors file in the folder."""
    weights: dict[str, Weight] = {}
    for path in source.glob("*.safetensors"):
        with SafetensorsLocal(path) as tensors:
            weights |= {
                key: Weight(path, each.data_range.offset, each.shape, each.dtype)
                for key, each in tensors.items()
                if not key.startswith(_UNUSED)
            }
    return weights


def _add_shape(writer: gguf.GGUFWriter, config: Config) -> None:
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])


def _write(
    writer: gguf.GGUFWriter,
    source: Path,
    config: Config,
    architecture: gguf.MODEL_ARCH,
    wanted: gguf.GGMLQuantizationType,
) -> None:
    """The header lists every tensor first, so that each can then be converted and written by itself."""
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    layers = sorted(read_weights(source).items())
    for layer, weight in layers:
        kind = _kind(layer, weight, wanted)
        size = math.prod(gguf.quant_shape_to_byte_shape(weight.shape, kind))
        name = names.get_name(layer, (".weight", ".bias"))
        assert name
        writer.add_tensor_info(name, weight.shape, np.dtype(np.float32), size, kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    head = config["hidden_size"] // config["num_attention_heads"]
    for layer, weight in layers:
        parts = (weight.rows(start, _ROWS) for start in range(0, weight.shape[0], _ROWS))
        if layer.endswith(("q_proj.weight", "k_proj.weight")):
            parts = (_interleave_halves(part, head) for part in parts)
        writer.write_tensor_data(
            np.concatenate([gguf.quantize(p, _kind(layer, weight, wanted)) for p in parts])
        )


def _kind(layer: str, weight: Weight, wanted: gguf.GGMLQuantizationType) -> gguf.GGMLQuantizationType:
    if len(weight.shape) == 1 or "position_embeddings" in layer or "token_type" in layer:
        return gguf.GGMLQuantizationType.F32
    if layer.endswith("embed_tokens.weight") and wanted == gguf.GGMLQuantizationType.Q4_0:
        # It is the output layer too, which llama.cpp's own Q4_0 keeps at a higher precision.
        return gguf.GGMLQuantizationType.Q8_0
    return wanted


def _interleave_halves(values: NDArray[np.float32], head: int) -> NDArray[np.float32]:
    """Hugging Face rotates a head's two halves against each other; llama.cpp rotates neighbours."""
    return values.reshape(-1, 2, head // 2, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
