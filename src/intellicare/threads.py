"""The wait policy of OpenMP's thread pool, which PyTorch, LightGBM and scikit-learn use."""

import os

# GNU OpenMP (Linux) counts iterations, 300,000 by default. LLVM's (macOS) counts milliseconds, 200.
_SPIN_LIMITS = {"GOMP_SPINCOUNT": "1000", "KMP_BLOCKTIME": "0"}


def limit_spin_waiting() -> None:
    """Make idle OpenMP threads sleep sooner, unless the user has set a wait policy.

    If other processes use the cores, a spinning thread keeps the thread that it waits for from running.
    Call this before importing a library that uses OpenMP, which reads the variables when it is loaded.
    """
    if "OMP_WAIT_POLICY" not in os.environ:
        for name, value in _SPIN_LIMITS.items():
            os.environ.setdefault(name, value)
