"""Small-count suppression for published results, and the opt-out from libraries' telemetry."""

import os

DEFAULT_MIN_COUNT = 11  # the default of evaluation.min_count

_TELEMETRY_OPT_OUT = {
    "DO_NOT_TRACK": "1",
    "DVC_NO_ANALYTICS": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
    "VLLM_NO_USAGE_STATS": "1",
}


def mask_count(count: int, min_count: int = DEFAULT_MIN_COUNT) -> int | str:
    """Return `count`, or "<min_count" if it is from 1 to `min_count` - 1."""
    return f"<{min_count}" if 0 < count < min_count else int(count)


def disable_telemetry() -> None:
    """Set the opt-out environment variables, which hub clients, vLLM and Ray read on import.

    Call it before importing any of them.
    """
    os.environ.update(_TELEMETRY_OPT_OUT)
