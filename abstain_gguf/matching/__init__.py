"""Finding the tools that are most like a request, with an embedder and no language model."""
