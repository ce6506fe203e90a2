"""Text to tokens and back."""

import ctypes
import re
from functools import cached_property

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from abstain_gguf.engine.llama.model import Model
from abstain_gguf.engine.tokens import Tokens, pack

type Ids = NDArray[np.intp]
_HIDDEN = (
    llama_cpp.LLAMA_TOKEN_ATTR_CONTROL
    | llama_cpp.LLAMA_TOKEN_ATTR_UNKNOWN
    | llama_cpp.LLAMA_TOKEN_ATTR_UNUSED
)
_SPECIAL = (
    llama_cpp.LLAMA_TOKEN_ATTR_CONTROL
    | llama_cpp.LLAMA_TOKEN_ATTR_UNKNOWN
    | llama_cpp.LLAMA_TOKEN_ATTR_USER_DEFINED
)


class Vocabulary:
    """A model's tokens. The tables are built when first needed."""

    def __init__(self, model: Model) -> None:
        pointer = llama_cpp.llama_model_get_vocab(model.pointer)
        assert pointer
        self.pointer = pointer
        self.size: int = llama_cpp.llama_vocab_n_tokens(pointer)
        self.bos: int = llama_cpp.llama_vocab_bos(pointer)  # -1 when there is none
        self.eos: int = llama_cpp.llama_vocab_eos(pointer)
        self.adds_bos = self.bos >= 0 and bool(llama_cpp.llama_vocab_get_add_bos(pointer))
        self._buffer = ctypes.create_string_buffer(1024)
        self._matching: dict[str, Ids] = {}
        # SentencePiece vocabularies put a space before the first word.
        self.adds_space = self.piece(ord(self.tokenize("a")[0])).startswith(b" ")

    def tokenize(self, text: str, *, special: bool = True) -> Tokens:
        data = text.encode()
        out = (llama_cpp.llama_token * (3 * len(data) + 8))()
        count = llama_cpp.llama_tokenize(self.pointer, data, len(data), out, len(out), False, special)
        return pack(out[:count])

    def continuation(self, text: str, *, special: bool = True) -> Tokens:
        """The tokens of text that follows other text directly."""
        if not self.adds_space:
            return self.tokenize(text, special=special)
        return self.tokenize("\n" + text, special=special)[len(self.tokenize("\n")) :]

    def piece(self, token: int) -> bytes:
        """A token's bytes, which need not be whole characters."""
        if token < 0:  # llama.cpp would abort
            return b""
        size = llama_cpp.llama_token_to_piece(self.pointer, token, self._buffer, len(self._buffer), 0, True)
        if size < 0:
            self._buffer = ctypes.create_string_buffer(-size)
            return self.piece(token)
        return ctypes.string_at(self._buffer, size)

    @cached_property
    def pieces(self) -> list[bytes]:
        return [self.piece(token) for token in range(self.size)]

    @cached_property
    def _attributes(self) -> NDArray[np.int32]:
        attribute = llama_cpp.llama_vocab_get_attr
        return np.array([attribute(self.pointer, token) for token in range(self.size)], np.int32)

    @cached_property
    def special_texts(self) -> list[str]:
        """The strings that the tokenizer turns into special tokens."""
        tokens = np.flatnonzero(self._attributes & _SPECIAL)
        return [self.piece(int(token)).decode(errors="replace") for token in tokens]

    @cached_property
    def special(self) -> Ids:
        """The marks of turns, thoughts and calls, but not those that end generation."""
        defined = np.flatnonzero(self._attributes & _SPECIAL).tolist()
        marks = [token for token in defined if self.piece(token).strip()]  # Gemma defines runs of spaces
        return np.setdiff1d(np.union1d(marks, np.flatnonzero(~self.writable)), list(self.ends)).astype(
            np.intp
        )

    @cached_property
    def ends(self) -> frozenset[int]:
        """The end-of-generation tokens."""
        is_end = llama_cpp.llama_vocab_is_eog
        return frozenset(token for token in range(self.size) if is_end(self.pointer, token))

    @cached_property
    def line_ends(self) -> Ids:
        """The tokens that end a line or the reply."""
        return np.union1d(self.matching(r"(?s)\n.*"), np.fromiter(self.ends, np.intp))

    @cached_property
    def writable(self) -> NDArray[np.bool_]:
        """What a grammar may allow. It sees a control token as plain text, so those are taken out."""
        allowed: NDArray[np.bool_] = self._attributes & _HIDDEN == 0
        allowed[list(self.ends)] = True
        return allowed

    @cached_property
    def first_bytes(self) -> NDArray[np.uint8]:
        """Each token's first byte; 0 for those that end generation."""
        first = np.array([piece[0] if piece else 0 for piece in self.pieces], np.uint8)
        first[list(self.ends)] = 0
        return first

    @cached_property
    def single_bytes(self) -> Ids:
        """The tokens that are one byte long."""
        return self.matching(r"(?s)[^\0]")

    def matching(self, pattern: str) -> Ids:
        """The tokens whose whole text matches a regular expression."""
        if pattern not in self._matching:
            match = re.compile(pattern.encode()).fullmatch
            self._matching[pattern] = np.flatnonzero([bool(match(piece)) for piece in self.pieces])
        return self._matching[pattern]
