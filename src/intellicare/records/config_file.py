"""The location of the records pipeline's default parameters, and the base class of its stages' parameters."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from intellicare import records
from intellicare.config_base import StageConfig

DEFAULTS = Path(records.__file__).with_name("defaults.yaml")

Rate = Annotated[float, Field(ge=0, le=1)]


class RecordsStageConfig(StageConfig):
    """The sections of params.yaml that one stage reads. The `inputs` stage validates all sections."""

    defaults_file = DEFAULTS
