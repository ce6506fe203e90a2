"""Letting Ctrl-C stop a long decode. Python runs no signal handler while it is inside C."""

import ctypes
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import llama_cpp


@contextmanager
def interruptible(context: llama_cpp.llama_context_p) -> Iterator[None]:
    """Have llama.cpp call back between operations, and stop it if SIGINT has come."""
    main = threading.current_thread() is threading.main_thread()
    if not main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    caught: list[int] = []
    # An exception cannot cross the callback, so the signal is only noted until llama.cpp returns.
    signal.signal(signal.SIGINT, lambda number, _: caught.append(number))
    callback = llama_cpp.ggml_abort_callback(lambda _: bool(caught))
    llama_cpp.llama_set_abort_callback(context, callback, ctypes.c_void_p())
    try:
        yield
    finally:
        llama_cpp.llama_set_abort_callback(context, llama_cpp.ggml_abort_callback(), ctypes.c_void_p())
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if caught:
        raise KeyboardInterrupt
