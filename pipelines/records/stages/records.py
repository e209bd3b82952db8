"""Convert documents to coded tables, drug eras, OMOP tables and timelines.

If `documents.path` is null, the input is `SYNTHETIC_PATIENT_COUNT` synthetic patients.
"""

import contextlib

import shared

from intellicare.config_base import PartialSection, Seed
from intellicare.errors import InputError
from intellicare.io.temporary import create_temporary_directory
from intellicare.records import pipeline
from intellicare.records.config_file import RecordsStageConfig
from intellicare.records.extraction import staging
from intellicare.records.pipeline_config import PipelineSettings
from intellicare.records.training.synthetic import histories

SYNTHETIC_PATIENT_COUNT = 2


class CorporaKeys(PartialSection):
    seed: Seed


class Params(RecordsStageConfig, PipelineSettings):
    corpora: CorporaKeys


def main(params: Params) -> None:
    output_directory = (shared.ARTIFACTS / "records").resolve()
    previous_review = staging.read_previous_manifest(output_directory).review
    if (
        previous_review.get("profile") == "research" != params.review.profile
        or previous_review.get("precision", 0) > params.review.precision
    ):
        raise InputError(
            f"{output_directory} has stricter review settings than params.yaml; set them there too, "
            "or relax them with `intellicare records review apply`"
        )
    settings = params.replace_model(shared.MODEL_DIRECTORY.resolve())
    # Paths of task and rule files are relative to the study root.
    with create_temporary_directory() as generated_directory, contextlib.chdir(shared.STUDY):
        if not params.documents.path:
            histories.write_histories(
                histories.generate_histories("valid", SYNTHETIC_PATIENT_COUNT, params.corpora.seed),
                generated_directory,
            )
        summary = pipeline.run_all_steps(
            params.documents.path or generated_directory, output_directory, settings
        )
    print(
        f"Wrote {summary['documents']} documents to {output_directory}; "
        f"{len(summary['unreadable'])} files were not read"
    )


if __name__ == "__main__":
    shared.run_stage(main, Params.load)
