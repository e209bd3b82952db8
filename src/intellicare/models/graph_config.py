"""The `graph` section of params.yaml."""

from pathlib import Path
from typing import Annotated

from pydantic import (
    Field,
)

from intellicare.config_base import ConfigSection, PositiveInt


class GraphConfig(ConfigSection):
    triples: Path | None
    triples_per_code: PositiveInt
    merge_distance: Annotated[float, Field(ge=0, le=2)]
