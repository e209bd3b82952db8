"""Encoder training, inference and serialization."""

from pathlib import Path
from typing import Self

import pandas as pd
import torch
from torch import Tensor, nn
from tqdm import tqdm

from intellicare.errors import InputError
from intellicare.features.cutoff import VisibleEvents
from intellicare.features.sequences import PatientTimelines, Vocabulary, collect_vocabulary
from intellicare.hardware import use_reproducible_kernels
from intellicare.io.formats import check_format_version
from intellicare.models import serialization, training
from intellicare.models.encoder_config import Encoder
from intellicare.models.encoder_inputs import ChannelSpecs, EncoderBatch, EncoderInputs
from intellicare.models.graph import KnowledgeGraph
from intellicare.models.layers.base import Blueprint, Network
from intellicare.models.layers.measurements import PredictorNetwork, SeriesNetwork
from intellicare.models.ordinal import smooth_class_weights
from intellicare.models.targets import Targets
from intellicare.registry.encoders import ENCODERS
from intellicare.registry.lookup import import_registered

REFIT_SAMPLE_SIZE = 1024  # training stays sampled to compute GRASP's centroids and SAFARI's groups
SERIES_AVERAGING_DECAY = 0.75  # per epoch, of the moving average of the weights
CHANNELS_FORMAT_VERSION = 1
# The values of the keys that an encoder of release 0.1.0 does not store.
LEGACY_SETTINGS = {"ordinal": False, "predictors": False, "series_codes": 0, "series_bins": 1}


class TrainedEncoder(nn.Module):
    """An encoder and its classifier. `h` concatenates the outputs of the channels that the data has."""

    def __init__(
        self,
        name: str,
        blueprint: Blueprint,
        class_count: int,
        temperature: float = 1.0,
        channels: ChannelSpecs | None = None,
    ) -> None:
        super().__init__()
        self.name, self.blueprint, self.temperature = name, blueprint, temperature
        self.channels = series, predictors = channels or ChannelSpecs()
        self.network: Network = import_registered(ENCODERS, name)(blueprint)
        self.series_network = SeriesNetwork(series, blueprint.settings, self.network) if series else None
        self.predictor_network = PredictorNetwork(predictors, blueprint.settings) if predictors else None
        networks = (self.network, self.series_network, self.predictor_network)
        self.classifier = nn.Linear(sum(network.width for network in networks if network), class_count)

    @property
    def vocabulary(self) -> Vocabulary:
        return self.blueprint.vocabulary

    def prepare_inputs(self, visits: pd.DataFrame, events: VisibleEvents | None) -> EncoderInputs:
        return EncoderInputs(visits, events, self.vocabulary, self.blueprint.settings.history, self.channels)

    def _compute_states(self, batch: EncoderBatch) -> tuple[Tensor, Tensor | float]:
        networks = (self.network if self.vocabulary else None, self.series_network, self.predictor_network)
        states, penalties = zip(
            *(network(inputs) for network, inputs in zip(networks, batch, strict=True) if network),
            strict=True,
        )
        return torch.cat(states, 1), sum(penalties)

    def forward(self, batch: EncoderBatch) -> tuple[Tensor, Tensor | float]:
        h, penalty = self._compute_states(batch)
        return self.classifier(h), penalty

    def refit(self, sample: EncoderBatch, epoch: int) -> None:
        self.network.refit(sample.codes, epoch)
        if self.series_network and sample.series:
            self.series_network.refit(sample.series, epoch)

    @torch.no_grad()
    def encode(self, visits: pd.DataFrame, events: VisibleEvents | None = None) -> tuple[Tensor, Tensor]:
        """Return the hidden states `h` [N, H] and the calibrated logits [N, classes], on the CPU.

        `events` is required if `channels.series` is set, and is otherwise ignored.
        """
        inputs = self.prepare_inputs(visits, events)
        h = torch.empty(len(visits), self.classifier.in_features)
        logits = torch.empty(len(visits), self.classifier.out_features)
        batch_starts = range(0, len(visits), self.network.scoring_batch_size)
        device = self.classifier.weight.device
        with use_reproducible_kernels(device):
            for start in tqdm(batch_starts, self.name, unit="batch", leave=False, delay=2):
                rows = torch.arange(start, min(start + batch_starts.step, len(visits)))
                batch_states, _ = self._compute_states(inputs.get_batch(rows, device))
                h[rows], logits[rows] = batch_states.cpu(), self.classifier(batch_states).cpu()
        return h, logits / self.temperature

    def save(self, directory: Path) -> None:
        settings, vocabulary, graph = self.blueprint
        metadata = {
            "name": self.name,
            "classes": self.classifier.out_features,
            "temperature": self.temperature,
            "settings": settings.model_dump(),
            "graph": graph is not None,
            "vocabulary": vocabulary,
            "channels": {"format": CHANNELS_FORMAT_VERSION} | self.channels.to_json(),
        }
        serialization.save_tensors(directory, "encoder", metadata, self.state_dict())
        if graph is not None:
            graph.save(directory)

    @classmethod
    def load(cls, directory: Path) -> Self:
        metadata, tensors = serialization.load_tensors(directory, "encoder")
        channels = None
        if stored_channels := metadata.get("channels"):
            source = f"the encoder in {directory}"
            check_format_version(stored_channels["format"], CHANNELS_FORMAT_VERSION, source)
            channels = ChannelSpecs.from_json(stored_channels)
        graph = KnowledgeGraph.load(directory) if metadata["graph"] else None
        settings = Encoder(**LEGACY_SETTINGS | metadata["settings"])
        blueprint = Blueprint(settings, metadata["vocabulary"], graph)
        encoder = cls(metadata["name"], blueprint, metadata["classes"], metadata["temperature"], channels)
        encoder.load_state_dict(tensors)
        return encoder.eval()


def train_encoder(
    name: str,
    visits: pd.DataFrame,
    targets: Targets,
    settings: Encoder,
    seed: int,
    device: torch.device,
    graph: KnowledgeGraph | None = None,
    events: VisibleEvents | None = None,
) -> tuple[TrainedEncoder, pd.DataFrame]:
    """Train the encoder `name` and return it with its learning curves."""
    # Exclude groups that receive no gradient: their embeddings would stay random and add noise.
    input_rows = PatientTimelines(visits, settings.history).collect_window_rows(targets.train)
    vocabulary = collect_vocabulary(visits.iloc[input_rows.numpy()])
    channels = ChannelSpecs.fit(visits.iloc[targets.train.numpy()], events, settings)
    if not vocabulary and not any(channels):
        raise InputError(
            f"encoders: the training stays with a label for {targets.task} have no code, predictor or "
            "frequent measurement; add inputs or set `encoders: []`"
        )

    torch.manual_seed(seed)
    blueprint = Blueprint(settings, vocabulary, graph)
    encoder = TrainedEncoder(name, blueprint, targets.class_count, channels=channels)
    # Initialize the bias to the log base rates: a small data set has too few steps to learn them.
    encoder.classifier.bias.data = targets.compute_log_base_rates()
    encoder.to(device)
    inputs = encoder.prepare_inputs(visits, events)
    refit_batch = inputs.get_batch(
        targets.train[torch.randperm(len(targets.train))[:REFIT_SAMPLE_SIZE]], device
    )

    with (
        use_reproducible_kernels(device),
        smooth_class_weights(encoder.classifier, is_enabled=settings.ordinal),
    ):
        valid_logits, curves = training.fit_model(
            encoder,
            lambda rows: encoder(inputs.get_batch(rows, device)),
            targets,
            settings.get_schedule(name),
            name,
            seed,
            refit=lambda epoch: encoder.refit(refit_batch, epoch),
            scoring_batch_size=encoder.network.scoring_batch_size,
            averaging_decay=SERIES_AVERAGING_DECAY if channels.series else 0.0,
        )
    encoder.temperature = training.fit_temperature(valid_logits, targets.labels[targets.valid])
    return encoder, curves
