"""Measure whether a local GGUF model can say that no tool fits, and make it do so."""

# Lazy, so that the command line starts without pandas or llama.cpp.
lazy from abstain_gguf.api import analyze, load, run
lazy from abstain_gguf.core import AbstainError, Ask, Call, Decision, Decline, InputError
lazy from abstain_gguf.routing.router import Router
lazy from abstain_gguf.studies.selection.reading import read_answer

__all__ = [
    "AbstainError",
    "Ask",
    "Call",
    "Decision",
    "Decline",
    "InputError",
    "Router",
    "analyze",
    "load",
    "read_answer",
    "run",
]
