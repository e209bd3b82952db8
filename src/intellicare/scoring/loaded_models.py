"""The components of a model directory, each loaded on first use.

LightGBM, PyTorch and transformers are imported lazily: importing them takes longer than scoring a few stays.
"""

import gc
from functools import cache, cached_property
from typing import TYPE_CHECKING

import pandas as pd

from intellicare.baselines.model import load_model
from intellicare.baselines.stack import Stack
from intellicare.cohorts.model import CohortModel
from intellicare.compute_config import ComputeConfig
from intellicare.features.model import FeatureModel
from intellicare.llm.config import LlmConfig
from intellicare.llm.embed_config import EmbedConfig
from intellicare.scoring.bundle import Bundle
from intellicare.scoring.embedder_identity import check_embedder
from intellicare.scoring.llm_identity import check_language_model

if TYPE_CHECKING:
    from intellicare.llm.embed import Embedder
    from intellicare.models.encoder import TrainedEncoder
    from intellicare.models.fusion import TrainedHead
    from intellicare.text_models.model import TextModel
    from intellicare.text_models.text import RecordEmbedder


class LoadedModels:
    def __init__(self, bundle: Bundle, compute: ComputeConfig) -> None:
        self.bundle, self.compute = bundle, compute
        self.get_stack = cache(lambda task: Stack.load(bundle.get_model_directory(task, "stack")))
        self.get_baseline = cache(lambda task, name: load_model(bundle.get_model_directory(task, name)))
        self.get_encoders, self.get_heads = cache(self._load_encoders), cache(self._load_heads)
        self.get_text_model = cache(self._load_text_model)

    @cached_property
    def cohort_model(self) -> CohortModel:
        return CohortModel.load(self.bundle.cohorts_directory)

    @cached_property
    def feature_model(self) -> FeatureModel | None:
        return FeatureModel.load(self.bundle.features_directory) if self.bundle.manifest.inputs else None

    @cached_property
    def verified_embed_config(self) -> EmbedConfig:
        manifest = self.bundle.manifest
        check_embedder(manifest.embed, self.bundle.training_embed_config, manifest.embedder)
        return manifest.embed

    @cached_property
    def verified_llm_config(self) -> LlmConfig:
        manifest = self.bundle.manifest
        check_language_model(
            manifest.llm, self.bundle.training_llm_config, manifest.llm_checksums, self.compute
        )
        return manifest.llm

    @cached_property
    def title_embedder(self) -> Embedder:
        from intellicare.llm.embed import Embedder

        return Embedder(self.verified_embed_config.model_copy(update={"dtype": "float32"}), self.compute)

    @cached_property
    def record_embedder(self) -> RecordEmbedder:
        from intellicare.text_models.text import RecordEmbedder

        return RecordEmbedder(self.verified_embed_config, self.compute)

    def release_embedders(self) -> None:
        """Free the embedders' GPU memory for a language model. Each is loaded again on its next use."""
        import torch

        for name in ("title_embedder", "record_embedder"):
            vars(self).pop(name, None)
        if torch.cuda.is_initialized():
            gc.collect()
            torch.cuda.empty_cache()  # vLLM counts PyTorch's cached blocks as used

    def generate_analyses(self, prompts: pd.DataFrame) -> pd.DataFrame:
        from intellicare.prompts.analyses import generate_analyses

        settings = self.verified_llm_config
        self.release_embedders()
        return generate_analyses(prompts, settings, self.compute)

    def _load_text_model(self, task: str, name: str) -> TextModel:
        from intellicare.text_models.model import TextModel

        return TextModel.load(self.bundle.get_model_directory(task, name))

    def _load_encoders(self, task: str, name: str) -> list[TrainedEncoder]:
        from intellicare.models.encoder import TrainedEncoder

        seeds = self.bundle.manifest.seeds
        return [TrainedEncoder.load(self.bundle.get_model_directory(task, name, seed)) for seed in seeds]

    def _load_heads(self, task: str, name: str) -> list[TrainedHead]:
        from intellicare.models.fusion import TrainedHead

        seeds = self.bundle.manifest.seeds
        return [TrainedHead.load(self.bundle.get_model_directory(task, name, seed)) for seed in seeds]
