"""A plain llama.cpp reference: one sequence, one token at a time, the grammar over the whole vocabulary."""

import ctypes
from unittest.mock import patch

import llama_cpp
import numpy as np
from scipy.special import log_softmax

from abstain_gguf.engine.llama import build


def scoring_every_label():
    return patch("abstain_gguf.engine.scheduling.ranker.MOST_CUT", 1e-300)


class Reference:
    def __init__(self, path, context=2048):
        build.start()
        options = {"n_ctx": context, "n_threads": 1, "n_threads_batch": 1, "flash_attn": True}
        self.llm = llama_cpp.Llama(str(path), verbose=False, **options)
        self.vocab = llama_cpp.llama_model_get_vocab(self.llm.model)
        tokens = range(self.llm.n_vocab())
        self.pieces = [self._piece(token) for token in tokens]
        self.ends = np.array([llama_cpp.llama_vocab_is_eog(self.vocab, token) for token in tokens])
        attributes = np.array([llama_cpp.llama_vocab_get_attr(self.vocab, token) for token in tokens])
        self.control = (attributes & llama_cpp.LLAMA_TOKEN_ATTR_CONTROL > 0) & ~self.ends

    def _piece(self, token):
        buffer = ctypes.create_string_buffer(512)
        size = llama_cpp.llama_token_to_piece(self.vocab, token, buffer, 512, 0, True)
        return buffer.raw[:size]

    def tokens(self, text):
        return self.llm.tokenize(text.encode(), add_bos=False, special=True)

    def start(self, prompt):
        self.llm.reset()
        llama_cpp.llama_memory_clear(llama_cpp.llama_get_memory(self.llm.ctx), True)
        return self.feed(self.tokens(prompt))

    def feed(self, tokens):
        """The log-probabilities after some more tokens."""
        self.llm.eval(tokens)
        row = llama_cpp.llama_get_logits_ith(self.llm.ctx, -1)
        return log_softmax(np.ctypeslib.as_array(row, (len(self.pieces),)).astype(np.float64))

    def allowed(self, sampler):
        data = np.zeros(len(self.pieces), [("id", "i4"), ("logit", "f4"), ("p", "f4")])
        data["id"] = np.arange(len(data))
        pointer = data.ctypes.data_as(llama_cpp.llama_token_data_p)
        llama_cpp.llama_sampler_apply(
            sampler, llama_cpp.llama_token_data_array(pointer, len(data), -1, False)
        )
        return np.isfinite(data["logit"]) & ~self.control

    def write(self, prompt, max_tokens, grammar=None, one_line=False):
        """The greedy text, the masked mass at each step, and the closest call between two tokens."""
        sampler = grammar and llama_cpp.llama_sampler_init_grammar(self.vocab, grammar.encode(), b"root")
        scores, text, masses, margin = self.start(prompt), b"", [], np.inf
        for _ in range(max_tokens):
            if sampler:
                allowed = self.allowed(sampler)
                masses.append(np.exp(scores[~allowed]).sum())
                scores = np.where(allowed, scores, -np.inf)
            second, first = np.partition(scores, -2)[-2:]
            token, margin = int(scores.argmax()), min(margin, first - second)
            if self.ends[token]:
                break
            text += self.pieces[token]
            if one_line and b"\n" in text:
                break
            if sampler:
                llama_cpp.llama_sampler_accept(sampler, token)
            scores = self.feed([token])
        return text.decode(errors="replace"), masses, margin

    def label_probabilities(self, prompt, labels):
        endings = self.ends | np.array([piece.startswith(b"\n") for piece in self.pieces])
        weights = []
        for label in labels:
            scores, weight = self.start(prompt), 0.0
            for token in self.tokens(label):
                weight += scores[token]
                scores = self.feed([token])
            weights.append(weight + np.logaddexp.reduce(scores[endings]))
        return dict(zip(labels, np.exp(log_softmax(weights)), strict=True))
