"""Fusion heads: corrections to a frozen encoder's logits, from its state and from text embeddings."""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from intellicare.hardware import use_reproducible_kernels
from intellicare.models import serialization, training
from intellicare.models.fusion_config import FusionConfig
from intellicare.models.heads.donors import select_donors
from intellicare.models.heads.inputs import FusionHeadSpec, HeadInputs, split_batches
from intellicare.models.heads.joint import JointHead
from intellicare.models.heads.tuned import TunedHead
from intellicare.models.targets import Targets
from intellicare.prompts.embeddings import AnalysisEmbeddings
from intellicare.variants import get_variant


class TrainedHead(nn.Module):
    """A fusion head. `h`, `logits` and `embeddings` have one row per stay; only `shuffled` uses `donors`."""

    def __init__(self, spec: FusionHeadSpec, temperature: float = 1.0) -> None:
        super().__init__()
        self.spec, self.temperature = spec, temperature
        self.network = TunedHead(spec) if spec.is_tuned else JointHead(spec)

    @torch.no_grad()
    def predict(
        self, h: Tensor, logits: Tensor, embeddings: AnalysisEmbeddings | None, donors: Tensor | None = None
    ) -> np.ndarray:
        """Return calibrated probabilities [N, classes]."""
        inputs = HeadInputs(self.spec, h, embeddings, donors)
        batch_logits = [
            self.network(inputs, logits, rows).cpu() for rows in split_batches(torch.arange(len(h)))
        ]
        return (torch.cat(batch_logits).double() / self.temperature).softmax(1).numpy()

    @torch.no_grad()
    def compute_analysis_weights(
        self, h: Tensor, embeddings: AnalysisEmbeddings | None
    ) -> tuple[Tensor, Tensor]:
        """Return the weights [N, K] of the analyses: alpha from `h`, and beta from the perplexity.

        The variant must read analyses.
        """
        inputs = HeadInputs(self.spec, h, embeddings, None)
        batch_weights = [
            self.network.compute_analysis_weights(inputs, rows)
            for rows in split_batches(torch.arange(len(h)))
        ]
        alpha, beta = zip(*batch_weights, strict=True)
        return torch.cat(alpha).cpu(), torch.cat(beta).cpu()

    def save(self, directory: Path) -> None:
        metadata = {"shape": self.spec._asdict(), "temperature": self.temperature}
        serialization.save_tensors(directory, "head", metadata, self.network.state_dict())

    @classmethod
    def load(cls, directory: Path) -> Self:
        metadata, tensors = serialization.load_tensors(directory, "head")
        head = cls(FusionHeadSpec(**metadata["shape"]), metadata["temperature"])
        head.network.load_state_dict(tensors)
        return head.eval()


class EncoderOutputs(NamedTuple):
    """The hidden states and logits of a frozen encoder, with one row per stay."""

    encoder: str
    h: Tensor
    logits: Tensor


def train_head(
    variant: str,
    visits: pd.DataFrame,
    targets: Targets,
    encoder_outputs: EncoderOutputs,
    embeddings: AnalysisEmbeddings | None,
    settings: FusionConfig,
    seed: int,
    device: torch.device,
) -> tuple[TrainedHead, np.ndarray, pd.DataFrame]:
    """Train a head and return it with its probabilities for every stay and its learning curves."""
    encoder, h, logits = encoder_outputs
    _, text_source, analysis_limit = get_variant(variant)
    spec = FusionHeadSpec(variant, 0, h.shape[1], 0, settings.width, targets.class_count, settings.tune)
    if text_source and embeddings is not None:
        texts = getattr(embeddings, text_source)
        spec = spec._replace(
            analyses=1 if text_source == "prompt" else analysis_limit or settings.analyses or texts.shape[1],
            text=texts.shape[-1],
            is_half_precision=texts.dtype == torch.float16,
        )
    donors = select_donors(visits) if variant == "shuffled" else None
    inputs, schedule = HeadInputs(spec, h, embeddings, donors), settings.get_schedule(encoder)

    torch.manual_seed(seed)
    head = TrainedHead(spec).to(device)
    with use_reproducible_kernels(device):
        valid_logits, curves = head.network.fit(
            inputs, logits, targets, schedule, f"{encoder}+{variant}", seed
        )
    head.temperature = training.fit_temperature(valid_logits, targets.labels[targets.valid])
    return head.eval(), head.predict(h, logits, embeddings, donors), curves
