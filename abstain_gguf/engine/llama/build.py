"""The llama.cpp library itself: starting it, hearing its errors, and what it was built to use."""

import ctypes
import re
from collections import deque
from functools import cache
from pathlib import Path

import llama_cpp

VERSION: str = llama_cpp.__version__
_ERROR = 4  # ggml's own level; the Python package's names are off by one
_errors: deque[str] = deque(maxlen=8)


@llama_cpp.llama_log_callback  # type: ignore[untyped-decorator]
def _log(level: int, text: bytes, _: object) -> None:
    if level == _ERROR:
        _errors.append(text.decode(errors="replace").strip())


@cache
def start() -> None:
    """Start llama.cpp quietly, once."""
    llama_cpp.llama_log_set(_log, ctypes.c_void_p())
    llama_cpp.llama_backend_init()


def last_error() -> str:
    """The first of the errors that llama.cpp has logged since the last call: the rest follow from it."""
    reason = re.sub(r"^\w+: ", "", _errors[0]) if _errors else "llama.cpp gave no reason"
    _errors.clear()
    return reason


def has_gpu() -> bool:
    """Whether this build can offload to a GPU that is present."""
    start()
    return bool(llama_cpp.llama_supports_gpu_offload())


def features() -> list[str]:
    """The CPU instructions and libraries that this build uses."""
    start()
    return re.findall(r"(\w+) = 1", llama_cpp.llama_print_system_info().decode())


def has_unsafe_amx() -> bool:
    """Whether this build has AMX kernels that its compiler may have broken.

    They would kill the process with an illegal instruction. scripts/llama-build.cmake has the cause and
    the cure, and marks the builds that have it.
    """
    return "AMX_INT8" in features() and not Path(llama_cpp.__file__).with_name("amx-is-safe").exists()


def kernels() -> tuple[object, ...]:
    """All that a build's speed and rounding depend on."""
    return VERSION, features(), has_unsafe_amx()


def describe() -> dict[str, str]:
    """What the build supports, for people."""
    found = features()
    simd = any(name.startswith(("AVX", "NEON", "RISCV", "VSX", "VXE")) for name in found)
    advice = "" if simd else " (no SIMD, so it is slow: rebuild with SOURCE_DATE_EPOCH unset)"
    if has_unsafe_amx():
        advice = " (AMX is not used, since it can crash in this build; `make setup` builds one that uses it)"
    return {
        "llama-cpp-python": VERSION,
        "CPU features": " ".join(found) + advice,
        "GPU offload": "yes" if has_gpu() else "no",
    }
