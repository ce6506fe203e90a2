"""The embedder alone against semantic-router, with the same embedder: `python -m benchmarks.semantic`."""
