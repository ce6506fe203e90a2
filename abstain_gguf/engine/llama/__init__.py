"""Everything that imports llama_cpp."""
