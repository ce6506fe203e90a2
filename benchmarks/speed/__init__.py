"""abstain-gguf against its peers, on the same work. See docs/performance.md."""
