"""The decoded starts of our own prompts, on disk. A large model takes many seconds over each."""

import hashlib
import zlib
from collections.abc import Callable
from contextlib import suppress

from abstain_gguf.core import whole_file
from abstain_gguf.engine.llama import build
from abstain_gguf.engine.llama.model import Model
from abstain_gguf.engine.tokens import Tokens
from abstain_gguf.models.cache import cache_dir

WORTH_STORING = 100_000_000  # bytes of weights


def stored_start(model: Model, start: Tokens, decode: Callable[[], bytes]) -> bytes:
    """The state that `decode` gives. A damaged file, or one of other weights or kernels, is not used."""
    about = model.path.stat()
    if model.on_gpu or about.st_size < WORTH_STORING:
        return decode()
    key = model.path.resolve(), about.st_size, about.st_mtime_ns, about.st_ctime_ns, build.kernels(), start
    path = cache_dir() / "starts" / hashlib.sha256(ascii(key).encode()).hexdigest()[:32]
    with suppress(OSError):
        data = path.read_bytes()
        if len(data) > 4 and data[:4] == zlib.crc32(memoryview(data)[4:]).to_bytes(4):
            return data[4:]
    state = decode()
    with suppress(OSError), whole_file(path) as scratch:
        scratch.write_bytes(zlib.crc32(state).to_bytes(4) + state)
    return state
