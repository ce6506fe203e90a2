"""A calibrated policy, and the router that acts on it."""
