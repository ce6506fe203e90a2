"""Guessing the next tokens from earlier ones. The model checks every guess, so no output changes."""

from abstain_gguf.engine.tokens import Tokens

# The length of a match, and roughly how often a token that follows such a match repeats too.
_CHANCES = ((48, 0.995), (12, 0.95), (6, 0.9), (3, 0.82), (2, 0.6), (1, 0.25))
_LONGEST = 63


def repeat_of(path: Tokens, limit: int) -> tuple[Tokens, float]:
    """What followed the last time that the path ended this way, and the chance of each token."""
    limit = min(limit, _LONGEST)
    for length, chance in _CHANCES:
        if (start := path.rfind(path[-length:], 0, -1)) >= 0:
            period = path[start + length :]
            return (period * (limit // len(period) + 1))[:limit], chance
    return "", 0.0
