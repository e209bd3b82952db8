"""The exception type for user-facing errors."""


class InputError(Exception):
    """An error in a user's files or parameters, shown as one message with no traceback.

    The message names the file or parameter and the remedy. It may be written to a CI log, so it quotes no
    patient identifier and no patient-level value: it gives the row and column instead.
    """
