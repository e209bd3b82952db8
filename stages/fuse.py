"""Train every fusion variant on one frozen encoder."""

from collections.abc import Iterator
from pathlib import Path

import common
import pandas as pd

from intellicare import tables
from intellicare.compute_config import ComputeConfig
from intellicare.config_base import StageConfig
from intellicare.models.fusion_config import FusionConfig
from intellicare.prompts.usage_config import SampleKeys
from intellicare.shutdown import skip_teardown
from intellicare.variants import VariantPlan, get_variant


class Config(StageConfig):
    encoders: list[str]
    prompts: list[str]
    fusion: FusionConfig
    llm: SampleKeys
    compute: ComputeConfig


def train_variants(
    params: Config, plan: VariantPlan, encoder: str, task: str, seed: int, output_directory: Path
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Train and save the head of each variant, and yield its predictions and its learning curves."""
    from safetensors.torch import load_file

    from intellicare.hardware import select_device
    from intellicare.models.fusion import EncoderOutputs, train_head
    from intellicare.models.targets import Targets, read_visits
    from intellicare.prompts.embeddings import AnalysisEmbeddings

    visits = read_visits(common.VISITS, include_groups=False)
    targets = Targets.from_visits(visits, task)
    encoded_file = common.ARTIFACTS / "encoders" / output_directory.name / "encoded.safetensors"
    encoded = EncoderOutputs(encoder, **load_file(encoded_file))
    device = select_device(params.compute.device)
    visit_ids = visits["visit_id"].iloc[targets.held_out]
    for variant in plan.variants:
        prompt = get_variant(variant, plan.main_prompt).prompt
        embeddings_file = common.ARTIFACTS / "embeddings" / f"{prompt}.safetensors"
        embeddings = AnalysisEmbeddings.load(embeddings_file) if prompt else None
        head, probabilities, curves = train_head(
            variant, visits, targets, encoded, embeddings, params.fusion, seed, device
        )
        head.save(output_directory / "heads" / variant)
        name = f"{encoder}+{variant}"
        yield tables.build_predictions(visit_ids, probabilities[targets.held_out], task, name, seed), curves


def main(params: Config, encoder: str, task: str, seed: str) -> None:
    output_directory = common.ARTIFACTS / "fusion" / f"{encoder}-{task}-{seed}"
    plan = VariantPlan(params.fusion.variants, params.encoders, params.prompts, params.llm.samples)
    predictions = curves = pd.DataFrame()
    if plan.variants:  # otherwise PyTorch is not imported
        results = train_variants(params, plan, encoder, task, int(seed), output_directory)
        predictions, curves = map(pd.concat, zip(*results, strict=True))
    tables.write_table(predictions, tables.PREDICTIONS, output_directory / "predictions.parquet")
    tables.write_table(curves, tables.CURVES, output_directory / "curves.parquet")


if __name__ == "__main__":
    common.run_stage(main, Config.load)
    skip_teardown()
