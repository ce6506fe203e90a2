"""One reader for each built-in or public set."""
