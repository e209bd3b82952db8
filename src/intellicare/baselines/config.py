"""The `baselines` section of params.yaml."""

from typing import Annotated

from pydantic import Field

from intellicare.config_base import ConfigSection, Distinct, PositiveInt, require_choice
from intellicare.variants import BASELINES

type Candidates[T] = Annotated[list[T], Field(min_length=1), Distinct]


class SearchConfig(ConfigSection):
    """LightGBM's candidate values. The search starts from the first value of each list."""

    num_leaves: Candidates[Annotated[int, Field(ge=2, le=4096, strict=True)]]
    min_data_in_leaf: Candidates[PositiveInt]
    feature_fraction: Candidates[Annotated[float, Field(gt=0, le=1)] | None]  # None adapts to the data
    lambda_l2: Candidates[Annotated[float, Field(ge=0)]]
    extra_trees: Candidates[bool]


class BaselinesConfig(ConfigSection):
    models: Candidates[Annotated[str, require_choice(BASELINES)]]
    train_on_validation: bool
    penalties: Candidates[Annotated[float, Field(gt=0)]]
    learning_rate: Annotated[float, Field(gt=0, le=1)]
    max_rounds: PositiveInt
    search: SearchConfig
