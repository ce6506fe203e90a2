"""Planning, running and storing cells."""

DEFAULT_OUT = "results/runs"
