"""The one error that users are meant to read."""


class InputError(Exception):
    """Input that cannot be simulated. The message names the cause and the remedy."""
