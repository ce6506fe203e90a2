"""Measure whether a local GGUF model can say that no tool fits, and make it do so."""
