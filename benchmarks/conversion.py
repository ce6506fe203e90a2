"""Compare a converted model's logits under llama.cpp with a numpy forward pass over its safetensors.

python benchmarks/conversion.py [MODEL...]
"""

import json
import sys
from pathlib import Path

import numpy as np
from llama_cpp import Llama
from scipy.special import expit, log_softmax, softmax

from abstain_gguf.models.convert import read_weights
from abstain_gguf.models.resolve import resolve_model

PROMPT = (
    "<|im_start|>user\nTools:\n- track_order: Show where an order is now and when it should arrive.\n"
    "- check_stock: Say how many copies of a book are in stock.\n\nWhich tool answers this request? "
    "It has been nine days, and order 4417 is still not here. 주문한 책이 언제 오나요?<|im_end|>\n"
    "<|im_start|>assistant\ntrack_order is the one, because the customer asks when a parcel will arrive."
)


def reference_logits(source: Path, tokens: list[int]) -> np.ndarray:
    """The Llama architecture in float32, on the tensors as they are published: nothing is permuted."""
    config = json.loads((source / "config.json").read_bytes())
    weights = read_weights(source)
    heads, count = config["num_attention_heads"], len(tokens)
    half = config["hidden_size"] // heads // 2
    angles = np.outer(np.arange(count), config["rope_theta"] ** (-np.arange(half) / half)).astype(np.float32)
    future = np.triu(np.full((count, count), -np.inf, np.float32), 1)

    def weight(name):
        return weights[f"model.{name}.weight"].rows()

    def norm(x, name):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + config["rms_norm_eps"]) * weight(name)

    def by_head(x):
        x = x.reshape(count, -1, 2 * half).swapaxes(0, 1)
        return x.repeat(heads // len(x), axis=0)

    def rotated(x):
        a, b, cos, sin = x[..., :half], x[..., half:], np.cos(angles), np.sin(angles)
        return np.concatenate([a * cos - b * sin, b * cos + a * sin], -1)

    x = weight("embed_tokens")[tokens]
    # SmolLM3 leaves positions out of every fourth layer, which its list marks with a 0.
    for number, rotates in enumerate(config.get("no_rope_layers", [1] * config["num_hidden_layers"])):
        layer = f"layers.{number}"
        h = norm(x, f"{layer}.input_layernorm")
        q, k, v = (by_head(h @ weight(f"{layer}.self_attn.{part}_proj").T) for part in "qkv")
        q, k = (rotated(q), rotated(k)) if rotates else (q, k)
        attention = softmax(q @ k.swapaxes(1, 2) / (2 * half) ** 0.5 + future, axis=-1)
        x = x + (attention @ v).swapaxes(0, 1).reshape(count, -1) @ weight(f"{layer}.self_attn.o_proj").T
        h = norm(x, f"{layer}.post_attention_layernorm")
        gate, up = (h @ weight(f"{layer}.mlp.{part}_proj").T for part in ("gate", "up"))
        x = x + (gate * expit(gate) * up) @ weight(f"{layer}.mlp.down_proj").T
    return norm(x, "norm") @ weight("embed_tokens").T


def compare(path: Path) -> dict[str, float]:
    """Agreement over every position of the prompt."""
    model = Llama(str(path), logits_all=True, verbose=False, n_threads=1, n_threads_batch=1, n_gpu_layers=0)
    try:
        tokens = model.tokenize(PROMPT.encode(), add_bos=False, special=True)
        model.eval(tokens)
        ours = log_softmax(model.scores[: len(tokens)].astype(np.float64), axis=-1)
    finally:
        model.close()
    theirs = log_softmax(reference_logits(path.parent, tokens).astype(np.float64), axis=-1)
    return {
        "positions": len(tokens),
        "mean_kl": float((np.exp(theirs) * (theirs - ours)).sum(-1).mean()),
        "same_top_token": int((ours.argmax(-1) == theirs.argmax(-1)).sum()),
    }


if __name__ == "__main__":
    for name in sys.argv[1:] or ["smollm2-135m-bf16", "smollm2-135m", "smollm2-135m-q4_0"]:
        path = resolve_model(name).path
        print(json.dumps({"model": name, "bytes": path.stat().st_size, **compare(path)}))
