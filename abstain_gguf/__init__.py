"""Measure whether a local GGUF model can say that no tool fits, and make it do so."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from abstain_gguf.analysis.frame import load
    from abstain_gguf.analysis.summary import analyze
    from abstain_gguf.api import run
    from abstain_gguf.errors import AbstainError, InputError
    from abstain_gguf.routing.router import Router
    from abstain_gguf.studies.reading import read_answer

__all__ = ["AbstainError", "InputError", "Router", "analyze", "load", "read_answer", "run"]

# Imported on first use, so that the command line starts without pandas or llama.cpp.
_HOMES = {
    "AbstainError": "errors",
    "InputError": "errors",
    "Router": "routing.router",
    "analyze": "analysis.summary",
    "load": "analysis.frame",
    "read_answer": "studies.reading",
    "run": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
