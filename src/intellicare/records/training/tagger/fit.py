"""Training of a tagger from its training set to its directory."""

from pathlib import Path

from intellicare.compute_config import ComputeConfig
from intellicare.hardware import select_device, use_reproducible_kernels
from intellicare.records.extraction.config import ExtractionConfig
from intellicare.records.extraction.tagger.network import load_network
from intellicare.records.training.tagger import export, train
from intellicare.records.training.tagger.training_set import TrainingSet


def fit_tagger(
    training_set: TrainingSet,
    settings: ExtractionConfig,
    compute: ComputeConfig,
    directory: Path,
    base_directory: Path | None = None,
) -> None:
    """Train a tagger and write `directory`. With `base_directory`, continue training that tagger."""
    tokenizer, batches, synonyms, corpora = training_set
    network = load_network(base_directory) if base_directory else train.create_network(settings)[0]
    device = select_device(compute.device)
    with use_reproducible_kernels(device):
        losses = train.train_network(network.to(device), tokenizer, batches, settings)
    token_count = sum(window.end - window.start for batch in batches for window in batch)
    metadata = {"corpora": corpora, "tokens": token_count, "losses": losses}
    export.save_tagger(network, tokenizer, synonyms, metadata, directory)
