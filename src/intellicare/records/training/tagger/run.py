"""Conversion of corpora to the tagger's training set, and training on it."""

from collections.abc import Mapping
from pathlib import Path

from intellicare.compute_config import ComputeConfig
from intellicare.io.files import read_json
from intellicare.records.extraction import retrieval
from intellicare.records.extraction.config import ExtractionConfig
from intellicare.records.extraction.labels import Split
from intellicare.records.extraction.tagger import storage
from intellicare.records.training.tagger import dataset, fit, train
from intellicare.records.training.tagger.training_set import TrainingSet


def build_training_set(
    splits: Mapping[str, Split], settings: ExtractionConfig, base_directory: Path | None = None
) -> TrainingSet:
    """Return the training set of a new tagger, or of the tagger in `base_directory`."""
    synonyms: retrieval.Synonyms = {}
    if base_directory:
        tokenizer = storage.load_tokenizer(base_directory)
        synonyms = read_json(base_directory / storage.SYNONYMS_FILE)
    else:
        tokenizer = train.create_network(settings)[1]
    splits = {name: split for name, split in splits.items() if settings.epochs.get(name)}
    for name in sorted(splits, key=lambda name: name == "own"):  # the user's codes take precedence
        for kind, codes in retrieval.collect_synonyms(splits[name].documents).items():
            synonyms[kind] = synonyms.get(kind, {}) | codes
    return TrainingSet(tokenizer, dataset.build_batches(splits, settings, tokenizer), synonyms, list(splits))


def train_tagger(
    splits: Mapping[str, Split],
    settings: ExtractionConfig,
    compute: ComputeConfig,
    directory: Path,
    base_directory: Path | None = None,
) -> None:
    """Train on `splits` and write `directory`. With `base_directory`, continue training that tagger."""
    training_set = build_training_set(splits, settings, base_directory)
    fit.fit_tagger(training_set, settings, compute, directory, base_directory)
