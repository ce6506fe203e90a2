"""A GBNF grammar, applied by llama.cpp."""

import ctypes
import weakref

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from abstain_gguf.core import InputError
from abstain_gguf.engine.llama import build
from abstain_gguf.engine.llama.vocabulary import Ids, Vocabulary

_CANDIDATE = np.dtype([("id", np.int32), ("logit", np.float32), ("p", np.float32)])


class Grammar:
    """The state of a grammar along one reply."""

    def __init__(self, vocabulary: Vocabulary, text: str) -> None:
        self._vocabulary = vocabulary
        # Where the tokenizer writes a space before the first word, that space is not part of the reply.
        space = '" "? ' if vocabulary.adds_space else ""
        source = f"{text}\nwhole-reply ::= {space}root\n".encode()
        build.last_error()
        sampler = llama_cpp.llama_sampler_init_grammar(vocabulary.pointer, source, b"whole-reply")
        if not sampler:  # a null sampler would mask nothing
            raise InputError(f"llama.cpp cannot load the grammar: {build.last_error()}")
        self._sampler = sampler
        weakref.finalize(self, llama_cpp.llama_sampler_free, sampler)
        # A negated class can refuse a lone lead byte and still allow a character that starts with it.
        self._probe_below = 0x80 if "[^" in text else 0x100

    def permits(self, tokens: Ids) -> NDArray[np.bool_]:
        """Which of `tokens` may come next."""
        candidates = np.zeros(len(tokens), _CANDIDATE)
        candidates["id"] = tokens
        data = candidates.ctypes.data_as(llama_cpp.llama_token_data_p)
        array = llama_cpp.llama_token_data_array(data=data, size=len(tokens), selected=-1, sorted=False)
        llama_cpp.llama_sampler_apply(self._sampler, ctypes.byref(array))
        allowed: NDArray[np.bool_] = (candidates["logit"] == 0) & self._vocabulary.writable[tokens]
        return allowed

    def mask(self) -> NDArray[np.bool_]:
        """Which tokens of the whole vocabulary may come next.

        No token is allowed unless its first byte is, so the single bytes are asked about first.
        That spares most of the vocabulary, and gives the same answer.
        """
        vocabulary = self._vocabulary
        probes = vocabulary.single_bytes
        refused = vocabulary.first_bytes[probes[~self.permits(probes) & vocabulary.writable[probes]]]
        possible = np.ones(256, np.bool_)
        possible[refused[(refused > 0) & (refused.astype(int) < self._probe_below)]] = False
        mask = possible[vocabulary.first_bytes]
        tokens = np.flatnonzero(mask)
        mask[tokens] = self.permits(tokens)
        return mask

    def accept(self, token: int) -> None:
        """Move past a token. It must be a permitted one: llama.cpp aborts on any other."""
        llama_cpp.llama_sampler_accept(self._sampler, token)
