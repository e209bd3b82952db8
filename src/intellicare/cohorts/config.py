"""The `cohorts` section of params.yaml."""

import re
from typing import Annotated

from pydantic import (
    AfterValidator,
    Field,
)

from intellicare.config_base import ConfigSection, Distinct, PositiveInt, Proportion, Seed
from intellicare.registry.tasks import TASKS


def _check_task_name(name: str) -> str:
    # A task's name becomes part of a command and of a file name under metrics/.
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name) or name in ("summary", "data", "differences", "plots"):
        raise ValueError(
            f"{name!r} cannot name a task; use {', '.join(TASKS)}, or a 0/1 column of your table "
            "in lower case with underscores (data.columns can rename it)"
        )
    return name


TaskName = Annotated[str, AfterValidator(_check_task_name)]


class CohortsConfig(ConfigSection):
    outcomes: Annotated[list[TaskName], Distinct]
    neighbours: Annotated[int, Field(ge=2)]
    dimensions: Annotated[int, Field(ge=2)]
    components: PositiveInt
    threshold: Proportion
    seed: Seed
