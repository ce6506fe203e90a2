"""llama.cpp's own grammar sampler, over a vocabulary of single bytes."""

import ctypes
from contextlib import contextmanager

import llama_cpp
import numpy as np
import pytest

from tests.random_models import byte_vocabulary, write_model

CANDIDATE = np.dtype([("id", np.int32), ("logit", np.float32), ("p", np.float32)])
END = byte_vocabulary().eos


class Judge:
    """Asks llama.cpp what a grammar admits."""

    def __init__(self, vocab):
        self.vocab = vocab

    def accepts(self, gbnf, text):
        with self._sampler(gbnf) as sampler:
            for byte in text.encode():
                if not self._allowed(sampler, [byte]):
                    return False
                llama_cpp.llama_sampler_accept(sampler, byte)
            return bool(self._allowed(sampler, [END]))

    def sample(self, gbnf, rng, limit=3000):
        """A random walk that leans towards closing what is open. None if it does not end."""
        written = bytearray()
        with self._sampler(gbnf) as sampler:
            while len(written) < limit:
                allowed = self._allowed(sampler, [*range(128), END]) or self._allowed(
                    sampler, range(128, 256)
                )
                if END in allowed:
                    return written.decode()
                weights = [30 if byte in b'"]}' else 0.2 if byte in b" \t\n" else 1 for byte in allowed]
                written += bytes(rng.choices(allowed, weights))
                llama_cpp.llama_sampler_accept(sampler, written[-1])
        return None

    @contextmanager
    def _sampler(self, gbnf):
        sampler = llama_cpp.llama_sampler_init_grammar(self.vocab, gbnf.encode(), b"root")
        assert sampler, f"llama.cpp refused:\n{gbnf}"
        try:
            yield sampler
        finally:
            llama_cpp.llama_sampler_free(sampler)

    @staticmethod
    def _allowed(sampler, tokens):
        data = np.zeros(len(tokens), CANDIDATE)
        data["id"] = tokens
        pointer = data.ctypes.data_as(llama_cpp.llama_token_data_p)
        array = llama_cpp.llama_token_data_array(data=pointer, size=len(data), selected=-1, sorted=False)
        llama_cpp.llama_sampler_apply(sampler, ctypes.byref(array))
        return data["id"][np.isfinite(data["logit"])].tolist()


@pytest.fixture(scope="session")
def judge(tmp_path_factory):
    params = llama_cpp.llama_model_default_params()
    params.vocab_only = True
    path = write_model(tmp_path_factory.mktemp("vocabulary") / "bytes.gguf")
    model = llama_cpp.llama_model_load_from_file(bytes(path), params)
    yield Judge(llama_cpp.llama_model_get_vocab(model))
    llama_cpp.llama_model_free(model)
