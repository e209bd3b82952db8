"""The settings that may differ between training a model and applying it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from intellicare.compute_config import ComputeConfig
from intellicare.config_base import DEFAULTS_FILE, validate_config
from intellicare.errors import InputError
from intellicare.scoring.bundle import BundleManifest
from intellicare.yaml_loader import read_yaml_mapping

ADJUSTABLE_KEYS = (
    *(f"data.{key}" for key in ("columns", "date_order", "encoding", "sheet", "split_on_comma", "end_date")),
    "data.labels",
    *(f"llm.{key}" for key in ("backend", "model", "dtype", "seed")),
    *(f"embed.{key}" for key in ("model", "dtype")),
    *(f"compute.{key}" for key in ComputeConfig.model_fields),
)


class ScoringSettings(BundleManifest):
    compute: ComputeConfig


def _read_compute_settings(model_directory: Path) -> dict[str, Any]:
    """Return the study's compute settings if `model_directory` is its artifacts/model, else the defaults.

    An export does not inherit them, because they could send another site's patient data to a server.
    """
    if (
        model_directory.parts[-2:] == ("artifacts", "model")
        and (model_directory.parents[1] / "params.yaml").is_file()
    ):
        study_directory = model_directory.parents[1]
        compute = validate_config(
            ComputeConfig,
            read_yaml_mapping(study_directory / "params.yaml").get("compute"),
            "params.yaml: compute",
        )
        return compute.model_dump() | {"store": study_directory / compute.store.expanduser()}
    return read_yaml_mapping(DEFAULTS_FILE)["compute"] | {
        "store": Path.home() / ".local/share/intellicare/generations.sqlite"
    }


def resolve_settings(
    model_directory: Path, manifest: BundleManifest, overrides: Mapping[str, Any]
) -> ScoringSettings:
    values = manifest.model_dump() | {"compute": _read_compute_settings(model_directory.absolute())}
    for key, value in overrides.items():
        if key not in ADJUSTABLE_KEYS:
            raise InputError(
                f"{key} cannot be set on a trained model; "
                f"the adjustable keys are {', '.join(ADJUSTABLE_KEYS)}"
            )
        section, name = key.split(".")
        values[section][name] = value
    return validate_config(ScoringSettings, values, "settings")
