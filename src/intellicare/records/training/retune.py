"""Further training of a tagger on the user's completely labelled documents, and its recalibration."""

import shutil
from pathlib import Path

from intellicare.errors import InputError
from intellicare.io.files import create_missing_directories
from intellicare.io.temporary import create_temporary_directory
from intellicare.records.confidence import classifier
from intellicare.records.confidence.lexicon import build_lexicon
from intellicare.records.extraction.config import ExtractionConfig
from intellicare.records.extraction.labels import AnnotatedDocument, Split
from intellicare.records.inference import model_metadata
from intellicare.records.pipeline_config import PipelineSettings
from intellicare.records.training import calibration, corpora, observations
from intellicare.records.training.confidence import FOLD_COUNT
from intellicare.records.training.corpora.config import CorporaConfig
from intellicare.records.training.proposals import open_system
from intellicare.records.training.tagger.run import train_tagger

DEFAULT_EPOCHS = 4
LEARNING_RATE_FACTOR = 0.5
# Synthetic notes are mixed in, so that the outputs for headers, sections and page boundaries keep working.
REHEARSAL_EPOCHS_PER_DOCUMENT, MAX_REHEARSAL_EPOCHS = 0.005, 0.5


class RetuneSettings(PipelineSettings):
    corpora: CorporaConfig
    extraction: ExtractionConfig


def _continue_training(
    base_directory: Path, directory: Path, documents: list[AnnotatedDocument], settings: RetuneSettings
) -> None:
    epochs = {
        "own": settings.extraction.epochs.get("own") or DEFAULT_EPOCHS,
        "notes": min(MAX_REHEARSAL_EPOCHS, REHEARSAL_EPOCHS_PER_DOCUMENT * len(documents)),
    }
    learning_rate = settings.extraction.learning_rate * LEARNING_RATE_FACTOR
    extraction = settings.extraction.model_copy(update={"epochs": epochs, "learning_rate": learning_rate})
    splits = corpora.load_corpora(settings.corpora, "train", ["notes"]) | {"own": Split(documents, [])}
    train_tagger(splits, extraction, settings.compute, directory, base_directory)


def _recalibrate(
    directory: Path, train: list[AnnotatedDocument], valid: list[AnnotatedDocument], settings: RetuneSettings
) -> None:
    """Replace the classifiers of mentions and codes, which describe the tagger before this training."""
    system = open_system(settings.replace_model(directory))
    lexicon = build_lexicon(train, is_public=False)
    previous = classifier.read_uncertainty_model(directory)
    kept = {
        table: value
        for table, value in (previous.classifiers if previous else {}).items()
        if table != "mentions"
    }
    classifiers = calibration.fit_classifiers(
        {
            "mentions": list(observations.observe_mentions(system, "own", lexicon, valid)),
            "codes": list(observations.observe_codes(system, "own", valid)),
        },
        kept.get("codes"),
    )
    model = classifier.UncertaintyModel(classifiers=kept | classifiers, lexicons={"own": lexicon})
    classifier.write_uncertainty_model(model, directory)


def retune_model(
    base_directory: Path,
    output_directory: Path,
    train: list[AnnotatedDocument],
    valid: list[AnnotatedDocument],
    settings: RetuneSettings,
) -> None:
    """Write a copy of the model in `base_directory`, trained further on `train` and calibrated on `valid`.

    `train` may be empty. It must share no patient with `valid`. `output_directory` must be absent or empty.
    """
    if model_metadata.read_tagger_metadata(base_directory) is None:
        raise InputError(f"{base_directory} has no tagger; run `make records` with extraction.method: tagger")
    if len(valid) < FOLD_COUNT:
        raise InputError(
            f"calibration needs {FOLD_COUNT} held-out documents, but has {len(valid)}; label more"
        )
    if any(output_directory.glob("*")):
        raise InputError(f"{output_directory} is not empty; choose another directory for the model")
    create_missing_directories(output_directory.parent)
    with create_temporary_directory(output_directory.parent) as temporary_directory:
        directory, name = temporary_directory / "model", model_metadata.TAGGER_DIRECTORY
        shutil.copytree(base_directory, directory, ignore=shutil.ignore_patterns(*[name] if train else []))
        directory.chmod(0o700)
        if train:
            _continue_training(base_directory / name, directory / name, train, settings)
        _recalibrate(directory, train, valid, settings)
        directory.replace(output_directory)
