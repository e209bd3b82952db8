"""Fit the confidence model on the validation splits, and save it with a copy of the tuned models."""

import shutil

import shared

from intellicare.config_base import PartialSection, PositiveInt
from intellicare.records.confidence import classifier
from intellicare.records.config_file import RecordsStageConfig
from intellicare.records.inference import model_metadata
from intellicare.records.pipeline_config import PipelineSettings
from intellicare.records.training.calibration import fit_confidence_model
from intellicare.records.training.corpora.config import CorporaConfig
from intellicare.records.training.corpus_sampler import CorpusSampler
from intellicare.records.training.proposals import open_system


class EvaluationKeys(PartialSection):
    limit: PositiveInt | None
    histories: PositiveInt


class Params(RecordsStageConfig, PipelineSettings):
    corpora: CorporaConfig
    evaluation: EvaluationKeys


def main(params: Params) -> None:
    sampler = CorpusSampler(params.corpora, "valid", params.evaluation.limit)
    shutil.rmtree(shared.MODEL_DIRECTORY, ignore_errors=True)
    shutil.copytree(shared.TUNED_MODEL_DIRECTORY, shared.MODEL_DIRECTORY)
    if (shared.TAGGER_DIRECTORY / model_metadata.TAGGER_METADATA_FILE).exists():
        shutil.copytree(shared.TAGGER_DIRECTORY, shared.MODEL_DIRECTORY / model_metadata.TAGGER_DIRECTORY)
        model_metadata.require_tagger(shared.MODEL_DIRECTORY)
    confidence_model = fit_confidence_model(
        open_system(params.replace_model(shared.MODEL_DIRECTORY)), sampler, params.evaluation.histories
    )
    classifier.write_uncertainty_model(confidence_model, shared.MODEL_DIRECTORY)


if __name__ == "__main__":
    shared.run_stage(main, Params.load)
