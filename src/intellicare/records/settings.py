"""All sections of the records pipeline's params.yaml. `defaults.yaml` supplies every omitted key."""

from pathlib import Path

from intellicare.config_base import merge_defaults, resolve_paths, validate_config
from intellicare.records.config_file import DEFAULTS
from intellicare.records.evaluation.config import EvaluationSettings
from intellicare.records.extraction.config import ExtractionConfig
from intellicare.records.training.tuning.config import TuningConfig
from intellicare.yaml_loader import read_yaml_mapping

PIPELINE = Path("pipelines/records")  # within a study


class Settings(EvaluationSettings):
    extraction: ExtractionConfig
    tuning: TuningConfig


def load_settings(file: Path, root: Path) -> Settings:
    """Load the parameters in `file`, and resolve their paths against the study's `root`."""
    values = merge_defaults(Settings, read_yaml_mapping(DEFAULTS), read_yaml_mapping(file))
    return resolve_paths(validate_config(Settings, values, file.name), root)
