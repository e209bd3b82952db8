"""The keys of params.yaml from which a stage derives the trained variants."""

from intellicare.config_base import PartialSection, StageConfig
from intellicare.variants import VariantOrPromptName, VariantPlan


class VariantKeys(PartialSection):
    variants: list[VariantOrPromptName]


class SampleKeys(PartialSection):
    samples: int


class UsageConfig(StageConfig):
    encoders: list[str]
    prompts: list[str]
    fusion: VariantKeys
    llm: SampleKeys

    @property
    def variant_plan(self) -> VariantPlan:
        return VariantPlan(self.fusion.variants, self.encoders, self.prompts, self.llm.samples)
