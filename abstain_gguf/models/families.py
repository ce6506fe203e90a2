"""What llama.cpp must be told about each kind of model that is converted: its shape and its tokenizer."""

import base64
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import gguf

type Config = dict[str, Any]


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def _chat(pre_tokenizer: str, writer: gguf.GGUFWriter, source: Path, config: Config) -> None:
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    tokenizer = read_json(source / "tokenizer.json")
    added = {token["content"]: token for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | {text: token["id"] for text, token in added.items()}
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types(_token_types(tokens, tokenizer))
    merges = tokenizer["model"]["merges"]
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_pad_token_id(config["pad_token_id"])
    writer.add_add_bos_token(False)
    template = read_json(source / "tokenizer_config.json").get("chat_template")
    writer.add_chat_template(template or (source / "chat_template.jinja").read_bytes().decode())


def _embedder(writer: gguf.GGUFWriter, source: Path, config: Config) -> None:
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.MEAN)
    writer.add_token_type_count(config["type_vocab_size"])
    tokenizer = read_json(source / "tokenizer.json")
    tokens = (_word_pieces if tokenizer["model"]["type"] == "WordPiece" else _unigrams)(
        writer, tokenizer, config["vocab_size"]
    )
    writer.add_token_list(tokens)
    writer.add_token_types(_token_types(tokens, tokenizer))


def _word_pieces(writer: gguf.GGUFWriter, tokenizer: Config, size: int) -> list[str]:
    """llama.cpp marks the pieces that start a word, and not those that continue one."""
    ids, special = tokenizer["model"]["vocab"], {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("bert")
    writer.add_bos_token_id(ids["[CLS]"])
    writer.add_sep_token_id(ids["[SEP]"])
    writer.add_unk_token_id(ids["[UNK]"])
    writer.add_pad_token_id(ids["[PAD]"])
    return [
        text if text in special else text[2:] if text.startswith("##") else f"\u2581{text}"
        for text in sorted(ids, key=ids.get)[:size]
    ]


def _unigrams(writer: gguf.GGUFWriter, tokenizer: Config, size: int) -> list[str]:
    """The embedding has more rows than there are tokens, so the vocabulary is padded."""
    scored = tokenizer["model"]["vocab"]
    scored += [(f"[PAD{at}]", -1e4) for at in range(len(scored), size)]
    tokens = [text for text, _ in scored]
    writer.add_tokenizer_model("t5")
    writer.add_token_scores([float(score) for _, score in scored])
    writer.add_precompiled_charsmap(base64.b64decode(tokenizer["normalizer"]["precompiled_charsmap"]))
    writer.add_add_space_prefix(True)
    writer.add_remove_extra_whitespaces(True)
    writer.add_bos_token_id(tokens.index("<s>"))
    writer.add_eos_token_id(tokens.index("</s>"))
    writer.add_unk_token_id(tokens.index("<unk>"))
    writer.add_pad_token_id(tokens.index("<pad>"))
    writer.add_add_bos_token(True)
    writer.add_add_eos_token(True)
    return tokens


def _token_types(tokens: list[str], tokenizer: Config) -> list[gguf.TokenType]:
    kinds = {
        token["content"]: gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
        for token in tokenizer["added_tokens"]
    }
    return [kinds.get(token, gguf.TokenType.NORMAL) for token in tokens]


# By the `model_type` in config.json.
FAMILIES: dict[str, tuple[gguf.MODEL_ARCH, Callable[[gguf.GGUFWriter, Path, Config], None]]] = {
    "llama": (gguf.MODEL_ARCH.LLAMA, partial(_chat, "smollm")),
    "smollm3": (gguf.MODEL_ARCH.SMOLLM3, partial(_chat, "smaug-bpe")),
    "bert": (gguf.MODEL_ARCH.BERT, _embedder),
}
