"""Measure whether a local GGUF model can say that no tool fits, and make it do so."""

# Lazy, so that the command line starts without pandas or llama.cpp.
lazy from abstain_gguf.analysis.frame import load
lazy from abstain_gguf.analysis.summary import analyze
lazy from abstain_gguf.api import run
lazy from abstain_gguf.errors import AbstainError, InputError
lazy from abstain_gguf.routing.router import Router
lazy from abstain_gguf.studies.reading import read_answer

__all__ = ["AbstainError", "InputError", "Router", "analyze", "load", "read_answer", "run"]
