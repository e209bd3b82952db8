import gc

from intellicare.garbage_collection import limit_garbage_collection

limit_garbage_collection()


def pytest_collection_finish():
    """Exclude the imported libraries' objects from later garbage collections."""
    gc.freeze()


def pytest_unconfigure():
    gc.unfreeze()  # nanobind extensions report frozen objects as leaks at exit
