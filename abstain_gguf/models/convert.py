"""Safetensors to GGUF for SmolLM2 and SmolLM3, with numpy and no torch.

The output depends only on the input files, so every machine gets the same hash.
"""

import json
import math
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf.utility import SafetensorsLocal
from numpy.typing import NDArray

_ROWS = 1024  # converted at a time, which bounds the memory; a multiple of every head's size


@dataclass(frozen=True)
class _Family:
    """What llama.cpp must be told about a kind of model."""

    architecture: gguf.MODEL_ARCH
    pre_tokenizer: str


_FAMILIES = {  # by the `model_type` in config.json
    "llama": _Family(gguf.MODEL_ARCH.LLAMA, "smollm"),
    "smollm3": _Family(gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe"),
}


@dataclass(frozen=True)
class Weight:
    """A BF16 tensor in a safetensors file. It is read, not mapped, so none of it stays in memory."""

    path: Path
    offset: int
    shape: tuple[int, ...]

    def rows(self, start: int = 0, count: int | None = None) -> NDArray[np.float32]:
        """A BF16 number is the upper half of the F32 of the same value."""
        width, left = math.prod(self.shape[1:]), self.shape[0] - start
        size = min(count or left, left) * width
        bits = np.fromfile(self.path, "<u2", size, offset=self.offset + 2 * start * width)
        return (bits.astype(np.uint32) << 16).view(np.float32).reshape(-1, *self.shape[1:])


def convert(source: Path, target: Path, name: str, quant: str) -> None:
    """Write the model in the folder `source` to `target`."""
    config = _read(source / "config.json")
    family = _FAMILIES[config["model_type"]]
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[family.architecture])
    with closing(writer):
        writer.add_name(name)
        writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{quant.upper()}"])
        writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
        _add_shape(writer, config)
        _add_tokenizer(writer, source, config, family)
        _write(writer, source, config, family, gguf.GGMLQuantizationType[quant.upper()])


def read_weights(source: Path) -> dict[str, Weight]:
    """The tensors of every safetensors file in the folder."""
    weights: dict[str, Weight] = {}
    for path in source.glob("*.safetensors"):
        with SafetensorsLocal(path) as tensors:
            weights |= {
                key: Weight(path, each.data_range.offset, each.shape) for key, each in tensors.items()
            }
    return weights


def _read(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_tokenizer(writer: gguf.GGUFWriter, source: Path, config: dict[str, Any], family: _Family) -> None:
    tokenizer = _read(source / "tokenizer.json")
    added = {token["content"]: token for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | {text: token["id"] for text, token in added.items()}
    tokens = sorted(ids, key=ids.get)
    kinds = {
        text: gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
        for text, token in added.items()
    }
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(family.pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
    merges = tokenizer["model"]["merges"]
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_pad_token_id(config["pad_token_id"])
    writer.add_add_bos_token(False)
    template = _read(source / "tokenizer_config.json").get("chat_template")
    writer.add_chat_template(template or (source / "chat_template.jinja").read_bytes().decode())


def _write(
    writer: gguf.GGUFWriter,
    source: Path,
    config: dict[str, Any],
    family: _Family,
    wanted: gguf.GGMLQuantizationType,
) -> None:
    """The header lists every tensor first, so that each can then be converted and written by itself."""
    names = gguf.get_tensor_name_map(family.architecture, config["num_hidden_layers"])
    layers = [(key.removesuffix(".weight"), weight) for key, weight in sorted(read_weights(source).items())]
    for layer, weight in layers:
        kind = _kind(layer, weight, wanted)
        size = math.prod(gguf.quant_shape_to_byte_shape(weight.shape, kind))
        writer.add_tensor_info(f"{names[layer]}.weight", weight.shape, np.dtype(np.float32), size, kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    head = config["hidden_size"] // config["num_attention_heads"]
    for layer, weight in layers:
        parts = (weight.rows(start, _ROWS) for start in range(0, weight.shape[0], _ROWS))
        if layer.endswith(("q_proj", "k_proj")):
            parts = (_interleave_halves(part, head) for part in parts)
        writer.write_tensor_data(
            np.concatenate([gguf.quantize(p, _kind(layer, weight, wanted)) for p in parts])
        )


def _kind(layer: str, weight: Weight, wanted: gguf.GGMLQuantizationType) -> gguf.GGMLQuantizationType:
    if len(weight.shape) == 1:
        return gguf.GGMLQuantizationType.F32
    if layer.endswith("embed_tokens") and wanted == gguf.GGMLQuantizationType.Q4_0:
        # It is the output layer too, which llama.cpp's own Q4_0 keeps at a higher precision.
        return gguf.GGMLQuantizationType.Q8_0
    return wanted


def _interleave_halves(values: NDArray[np.float32], head: int) -> NDArray[np.float32]:
    """Hugging Face rotates a head's two halves against each other; llama.cpp rotates neighbours."""
    return values.reshape(-1, 2, head // 2, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
