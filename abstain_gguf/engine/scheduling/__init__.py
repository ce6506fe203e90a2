"""Moving many tasks through one cache together."""
