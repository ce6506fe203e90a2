"""GGUF files with random weights, for architectures whose real weights are too large to test on."""

from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np
from gguf.vocab import bytes_to_unicode

CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


@dataclass(frozen=True)
class Shape:
    layers: int = 2
    hidden: int = 64
    heads: int = 4
    kv_heads: int = 2
    head_size: int = 16
    ffn: int = 128


QWEN3_SHAPES = {
    "0.6b": Shape(28, 1024, 16, 8, 128, 3072),
    "1.7b": Shape(28, 2048, 16, 8, 128, 6144),
    "4b": Shape(36, 2560, 32, 8, 128, 9728),
}


@dataclass(frozen=True)
class Vocabulary:
    tokens: list[str]
    types: list[int]
    merges: list[str]
    eos: int
    template: str | None
    pre: str = "qwen2"


def byte_vocabulary(template=CHATML):
    """One token for each byte, a few merged ones, and ChatML's special tokens."""
    merges = ["N o", "n e", "No ne", "t o", "o l", "Ġ t", "h e"]
    plain = [bytes_to_unicode()[byte] for byte in range(256)] + [pair.replace(" ", "") for pair in merges]
    types = (
        [gguf.TokenType.NORMAL] * len(plain) + [gguf.TokenType.CONTROL] * 2 + [gguf.TokenType.USER_DEFINED]
    )
    return Vocabulary(
        [*plain, "<|im_start|>", "<|im_end|>", "<think>"], types, merges, len(plain) + 1, template
    )


def sentencepiece_vocabulary():
    """Like Llama 2's and Mistral's: a BOS token, and a space before the first word."""
    kinds = gguf.TokenType
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), "▁", "a", "▁a"]
    types = [kinds.UNKNOWN, kinds.CONTROL, kinds.CONTROL, *[kinds.BYTE] * 256, *[kinds.NORMAL] * 3]
    return Vocabulary(tokens, types, [], 2, "{{ bos_token }}[INST] {{ messages[0].content }} [/INST]")


def qwen3_vocabulary(vocabulary_file: Path, template_file: Path):
    """Qwen3's vocabulary, from the Qwen2 one that llama.cpp ships."""
    fields = gguf.GGUFReader(vocabulary_file).fields
    tokens, types, merges = (
        fields[f"tokenizer.ggml.{k}"].contents() for k in ("tokens", "token_type", "merges")
    )
    for token, text in ((151667, "<think>"), (151668, "</think>")):
        tokens[token], types[token] = text, gguf.TokenType.USER_DEFINED
    return Vocabulary(tokens, types, merges, 151645, template_file.read_text(encoding="utf-8"))


def write_model(
    path, architecture="qwen3", shape=None, vocabulary=None, *, context=8192, q8=False, causal=True
):
    shape, vocabulary = shape or Shape(), vocabulary or byte_vocabulary()
    writer = gguf.GGUFWriter(path, architecture)
    writer.add_context_length(context)
    writer.add_causal_attention(causal)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0 if q8 else gguf.LlamaFileType.ALL_F32)
    _add_shape(writer, architecture, shape)
    _add_vocabulary(writer, vocabulary)
    rng = np.random.default_rng(0)
    tensors = {"token_embd.weight": (len(vocabulary.tokens), shape.hidden)}
    tensors["token_embd_norm.weight" if architecture == "lfm2" else "output_norm.weight"] = (shape.hidden,)
    for layer in range(shape.layers):
        tensors |= {f"blk.{layer}.{name}": size for name, size in _layer(architecture, shape, layer).items()}
    for name, size in tensors.items():
        if "norm" in name:
            writer.add_tensor(name, np.ones(size, np.float32))
        elif name.endswith("ssm_a"):
            writer.add_tensor(name, -rng.random(size, np.float32))
        elif q8:
            writer.add_tensor(name, _q8_blocks(rng, size), raw_dtype=gguf.GGMLQuantizationType.Q8_0)
        else:
            writer.add_tensor(name, rng.standard_normal(size, np.float32) * np.float32(1.5 / size[-1] ** 0.5))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def _q8_blocks(rng, size):
    """Random Q8_0 blocks, drawn directly: a scale and 32 bytes each."""
    blocks = rng.integers(0, 256, (size[0], size[1] // 32, 34), np.uint8)
    blocks[..., :2] = np.frombuffer(np.float16(1.5 / size[1] ** 0.5 / 74).tobytes(), np.uint8)
    blocks[..., 2:] |= 1  # odd, so centred on zero and never -128
    return blocks.reshape(size[0], -1)


def _add_shape(writer, architecture, shape):
    writer.add_block_count(shape.layers)
    writer.add_embedding_length(shape.hidden)
    writer.add_layer_norm_rms_eps(1e-6)
    if architecture == "mamba":
        writer.add_feed_forward_length(0)
        writer.add_head_count(0)
        writer.add_ssm_conv_kernel(4)
        writer.add_ssm_inner_size(2 * shape.hidden)
        writer.add_ssm_state_size(16)
        writer.add_ssm_time_step_rank(8)
        return
    writer.add_feed_forward_length(shape.ffn)
    writer.add_head_count(shape.heads)
    writer.add_key_length(shape.head_size)
    writer.add_value_length(shape.head_size)
    writer.add_rope_freq_base(1e6)
    if architecture == "lfm2":  # even layers are convolutions
        writer.add_head_count_kv([shape.kv_heads * (layer % 2) for layer in range(shape.layers)])
        writer.add_shortconv_l_cache(3)
    else:
        writer.add_head_count_kv(shape.kv_heads)
    if architecture == "gemma3":
        writer.add_sliding_window(16)
        writer.add_sliding_window_pattern(2)


def _add_vocabulary(writer, vocabulary):
    writer.add_tokenizer_model("gpt2" if vocabulary.merges else "llama")
    writer.add_token_list(vocabulary.tokens)
    writer.add_token_types([int(kind) for kind in vocabulary.types])
    writer.add_eos_token_id(vocabulary.eos)
    writer.add_add_bos_token(not vocabulary.merges)
    if vocabulary.merges:
        writer.add_tokenizer_pre(vocabulary.pre)
        writer.add_token_merges(vocabulary.merges)
    if vocabulary.template:
        writer.add_chat_template(vocabulary.template)


def _layer(architecture, shape, layer):
    hidden, queries, keys = shape.hidden, shape.heads * shape.head_size, shape.kv_heads * shape.head_size
    if architecture == "mamba":
        inner = 2 * hidden
        return {
            "attn_norm.weight": (hidden,),
            "ssm_in.weight": (2 * inner, hidden),
            "ssm_conv1d.weight": (inner, 4),
            "ssm_conv1d.bias": (inner,),
            "ssm_x.weight": (8 + 2 * 16, inner),
            "ssm_dt.weight": (inner, 8),
            "ssm_dt.bias": (inner,),
            "ssm_a": (inner, 16),
            "ssm_d": (inner,),
            "ssm_out.weight": (hidden, inner),
        }
    sizes = {
        "attn_norm": (hidden,),
        "ffn_norm": (hidden,),
        "ffn_gate": (shape.ffn, hidden),
        "ffn_up": (shape.ffn, hidden),
        "ffn_down": (hidden, shape.ffn),
    }
    if architecture == "lfm2" and layer % 2 == 0:
        sizes["shortconv.conv"] = (hidden, 3)
        sizes["shortconv.in_proj"] = (3 * hidden, hidden)
        sizes["shortconv.out_proj"] = (hidden, hidden)
    else:
        sizes |= {"attn_q": (queries, hidden), "attn_k": (keys, hidden), "attn_v": (keys, hidden)}
        sizes |= {"attn_output": (hidden, queries)}
        sizes |= {"attn_q_norm": (shape.head_size,), "attn_k_norm": (shape.head_size,)}
    if architecture == "gemma3":
        sizes |= {"post_attention_norm": (hidden,), "post_ffw_norm": (hidden,)}
    return {f"{name}.weight": size for name, size in sizes.items()}
