"""Failures that the user can act on. The command line prints them without a traceback."""


class AbstainError(Exception):
    """Something went wrong. The message names the place and says what to do next."""

    exit_code = 1


class InputError(AbstainError):
    """Bad usage, or a bad input file."""

    exit_code = 2


class TooLongError(InputError):
    """A prompt does not fit the context."""
