"""The version check of every stored format."""

from intellicare.errors import InputError


def check_format_version(
    actual: object, expected: int, source: object, remedy: str = "upgrade IntelliCare"
) -> None:
    """Raise InputError, naming `source` and `remedy`, unless the stored version `actual` is `expected`."""
    if actual != expected:
        raise InputError(f"{source} is not of format {expected}; {remedy}")
