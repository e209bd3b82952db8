"""Garbage collector settings for the short-lived processes of stages and commands."""

import gc

_ALLOCATION_THRESHOLD = 50_000  # net container allocations between collections; Python's default is 2,000


def limit_garbage_collection() -> None:
    """Collect cycles less often. Call this before importing large libraries.

    Importing PyTorch or pandas creates mostly permanent objects, and with the default settings traversing
    them takes a large part of a short process's time.
    """
    gc.set_threshold(_ALLOCATION_THRESHOLD)
