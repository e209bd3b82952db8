"""The `review` section of params.yaml, and the settings that a records directory stores."""

from pathlib import Path
from typing import Any, Literal

from intellicare.config_base import ConfigSection, Proportion, Seed, read_defaults, validate_config
from intellicare.records.config_file import DEFAULTS, Rate
from intellicare.records.manifest import read_manifest
from intellicare.records.readers.config import DocumentsConfig


class ReviewConfig(ConfigSection):
    profile: Literal["standard", "research"]
    precision: Proportion
    calibration: str | None  # null selects the corpus that is most similar to clinical documents
    audit_rate: Rate
    second_read_rate: Rate
    seed: Seed


class ReviewSettings(ConfigSection):
    """The sections that determine the status of a proposed value."""

    documents: DocumentsConfig
    review: ReviewConfig


def merge_stored_settings[T: ReviewSettings](directory: Path, settings: T, **changes: dict[str, Any]) -> T:
    """Return `settings`, overridden by the sections in the manifest of `directory`, then by `changes`."""
    manifest, values = read_manifest(directory), settings.model_dump()
    if manifest.vocabularies is not None:
        values["documents"]["vocabularies"] = manifest.vocabularies
    values["review"] |= manifest.review | changes.get("review", {})
    values["documents"] |= manifest.documents | changes.get("documents", {})
    return validate_config(type(settings), values, "options" if changes else str(directory / "manifest.json"))


def load_stored_settings(output_directory: Path) -> ReviewSettings:
    """Return the default settings, overridden by the sections in the manifest of `output_directory`."""
    defaults = read_defaults(DEFAULTS)
    settings = ReviewSettings(documents=defaults["documents"], review=defaults["review"])
    return merge_stored_settings(output_directory, settings)
