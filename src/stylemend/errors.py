"""The error that users see without a traceback."""


class InputError(Exception):
    """Something the user can put right. The message names the cause."""
