"""The `documents` section of params.yaml."""

from pathlib import Path
from typing import Literal

from intellicare.config_base import ConfigSection


class DocumentsConfig(ConfigSection):
    path: Path | None  # null: a small synthetic dataset
    encoding: str
    date_order: Literal["day_first", "month_first"] | None
    ocr_language: str
    vocabularies: list[Path]
    tasks: list[str]
    rules: list[str]
