"""The `evaluation` section of params.yaml."""

from typing import Annotated, Literal

from pydantic import (
    Field,
    ValidationInfo,
    field_validator,
)

from intellicare.config_base import ConfigSection, Distinct, NonNegativeInt, Proportion, Seed, require_choice
from intellicare.registry.encoders import ENCODERS
from intellicare.variants import BASELINES, CODES_BASELINE, CONTROLS, VariantName

_RESERVED_MODEL_NAMES = {
    *BASELINES,
    CODES_BASELINE,
    *ENCODERS,
    "boosting_audited",
    "stack",
    "stack_no_analyses",
    "text",
    "llm_score",
}


class ComparisonConfig(ConfigSection):
    variant: VariantName
    against: Annotated[str, require_choice((*CONTROLS, "encoder", "boosting"))]
    encoder: Annotated[str, require_choice(ENCODERS)] | None  # null: select by validation score
    metric: Literal["auroc", "auprc"]

    @field_validator("against")
    @classmethod
    def _check_against(cls, against: str, info: ValidationInfo) -> str:
        if against == info.data.get("variant"):
            raise ValueError(f"variant and against must differ, but both are {against!r}")
        return against


class EvaluationConfig(ConfigSection):
    replicates: Annotated[int, Field(ge=100)]
    seed: Seed
    min_count: NonNegativeInt  # the smallest reportable count; 0 disables masking
    comparison: ComparisonConfig
    subgroups: Annotated[list[str], Distinct]  # columns to report by, in addition to sex and age
    comparators: Annotated[list[str], Distinct]  # columns that hold an external score
    thresholds: Annotated[
        list[Proportion], Field(max_length=20), Distinct
    ]  # risks at which a stay is flagged

    @field_validator("comparators")
    @classmethod
    def _check_comparators(cls, names: list[str]) -> list[str]:
        for name in names:
            if name.partition("+")[0] in _RESERVED_MODEL_NAMES:
                raise ValueError(f"{name!r} is the name of a built-in model; rename the column")
        return names
