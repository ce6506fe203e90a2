"""Putting text into a GBNF grammar so that it stays text."""


def literal(text: str) -> str:
    """A GBNF literal that matches exactly `text`."""
    return '"' + "".join(_escaped(char) for char in text) + '"'


def _escaped(char: str) -> str:
    if char in '"\\':
        return "\\" + char
    return char if char.isprintable() else f"\\U{ord(char):08X}"
