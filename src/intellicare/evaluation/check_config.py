"""The `check` section of params.yaml."""

from typing import Annotated

from pydantic import Field

from intellicare.config_base import ConfigSection


class CheckConfig(ConfigSection):
    tolerance: Annotated[float, Field(ge=0)]
