"""Safetensors to GGUF for SmolLM2's kind of Llama model, with numpy and no torch.

The output depends only on the input files, so every machine gets the same hash.
"""

import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf.utility import SafetensorsLocal
from numpy.typing import NDArray


def convert(source: Path, target: Path, name: str, quant: str) -> None:
    """Write the model in the folder `source` to `target`."""
    config = _read(source / "config.json")
    writer = gguf.GGUFWriter(target, "llama")
    try:
        writer.add_name(name)
        writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{quant.upper()}"])
        writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
        _add_shape(writer, config)
        _add_tokenizer(writer, source, config)
        _add_tensors(writer, source, config, gguf.GGMLQuantizationType[quant.upper()])
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()


def read_weights(source: Path) -> dict[str, NDArray[np.uint16]]:
    """The BF16 tensors in the folder, as their bit patterns, mapped and not loaded."""
    with SafetensorsLocal(source / "model.safetensors") as tensors:
        return {key: each.mmap_bytes().view(np.uint16).reshape(each.shape) for key, each in tensors.items()}


def as_float(bits: NDArray[np.uint16]) -> NDArray[np.float32]:
    """A BF16 number is the upper half of the F32 of the same value."""
    return (bits.astype(np.uint32) << 16).view(np.float32)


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


def _add_tokenizer(writer: gguf.GGUFWriter, source: Path, config: dict[str, Any]) -> None:
    tokenizer = _read(source / "tokenizer.json")
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    control = {added["content"] for added in tokenizer["added_tokens"] if added["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in control else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_pad_token_id(config["pad_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(_read(source / "tokenizer_config.json")["chat_template"])


def _add_tensors(
    writer: gguf.GGUFWriter, source: Path, config: dict[str, Any], wanted: gguf.GGMLQuantizationType
) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for key, bits in sorted(read_weights(source).items()):
        layer = key.removesuffix(".weight")
        values = as_float(bits)
        if count := heads.get(layer.rpartition(".")[2]):
            values = _interleave_halves(values, count)
        kind = wanted
        if values.ndim == 1:
            kind = gguf.GGMLQuantizationType.F32
        elif layer.endswith("embed_tokens") and wanted == gguf.GGMLQuantizationType.Q4_0:
            # It is the output layer too, which llama.cpp's own Q4_0 keeps at a higher precision.
            kind = gguf.GGMLQuantizationType.Q8_0
        writer.add_tensor(f"{names[layer]}.weight", gguf.quantize(values, kind), raw_dtype=kind)


def _interleave_halves(values: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Hugging Face rotates a head's two halves against each other; llama.cpp rotates neighbours."""
    return values.reshape(heads, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
