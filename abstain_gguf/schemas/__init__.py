"""JSON Schemas of tools: their grammars, and the transform that gives arguments a way out."""
