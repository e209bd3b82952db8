"""Owner-only permissions for a study's patient-level directories."""

from pathlib import Path

from intellicare.io.files import create_missing_directories, restrict_directory
from intellicare.io.temporary import remove_stale_directories

# DVC creates these with the umask's mode, so they must exist before it stores anything in them.
_PIPELINE_DIRECTORIES = ("artifacts", ".dvc/cache", ".dvc/tmp")
_STUDY_DIRECTORIES = (".store", "data")
_PIPELINES = (".", "pipelines/records")


def protect_study(root: Path) -> None:
    """Give the existing patient-level directories of the study at `root` mode 0700."""
    paths = [root / pipeline / name for pipeline in _PIPELINES for name in _PIPELINE_DIRECTORIES]
    paths += [root / name for name in _STUDY_DIRECTORIES]
    for path in paths:
        # A link named `data` points to the user's own copy of a data set, which others may rely on.
        if path.is_dir() and not (path.name == "data" and path.is_symlink()):
            restrict_directory(path)


def create_pipeline_directories(root: Path) -> None:
    """Create the patient-level directories of the DVC project at `root` with mode 0700."""
    for name in _PIPELINE_DIRECTORIES:
        if (root / name).parent.is_dir():
            create_missing_directories(root / name)


def remove_stale_pipeline_files(root: Path) -> None:
    """Remove the temporary directories that killed stages left in the DVC project at `root`."""
    for directory in (root, root / "data", *root.glob("artifacts/**/"), *root.glob(".store/**/")):
        remove_stale_directories(directory)
