"""Process exit without the interpreter's teardown, which takes over a second once PyTorch is imported."""

import atexit
import os
import sys


def skip_teardown() -> None:
    """Make this process exit with status 0 right after its exit handlers, without freeing its objects.

    Call it as the last statement of a successful program, once every file is closed.
    """
    atexit.register(_exit_after_handlers)


def _exit_after_handlers() -> None:
    atexit.unregister(_exit_after_handlers)
    atexit._run_exitfuncs()  # the earlier handlers, which stop Ray's and vLLM's processes, for example
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)
