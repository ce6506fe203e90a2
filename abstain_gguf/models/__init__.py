"""The lock file, fetching and conversion."""
