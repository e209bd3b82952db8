"""Shared stage setup: import path, parameter loading and error handling. Import it before `intellicare`."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

# A queued or temporary experiment must run its own snapshot, not the installed package.
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "src"))

from intellicare.errors import InputError
from intellicare.garbage_collection import limit_garbage_collection
from intellicare.io.permissions import create_pipeline_directories, protect_study
from intellicare.privacy import disable_telemetry
from intellicare.threads import limit_spin_waiting

# On import, since a stage may import PyTorch before it calls `run_stage`.
limit_spin_waiting()
limit_garbage_collection()

ARTIFACTS = Path("artifacts")
VISITS = ARTIFACTS / "visits.parquet"
# Queued experiments run in a copy without ignored files; data and the store stay in the workspace.
WORKSPACE = Path(os.environ.get("DVC_ROOT", ".")).resolve()


def list_member_names(encoders: list[str], tasks: list[str], seeds: list[int]) -> list[str]:
    """Return the output directory names of the `train` and `fuse` stages."""
    return [f"{encoder}-{task}-{seed}" for encoder in encoders for task in tasks for seed in seeds]


def run_stage(
    stage: Callable[..., None], load: Callable[[Path, Path], object], study: Path = WORKSPACE
) -> None:
    """Call `stage` with the result of `load(params.yaml, study)` and the command-line arguments.

    An InputError or OSError exits with a one-line message instead of a traceback.
    """
    disable_telemetry()
    try:
        create_pipeline_directories(WORKSPACE)
        protect_study(study)
        stage(load(Path("params.yaml"), study), *sys.argv[1:])
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit("Interrupted. Run the same command to continue.")
