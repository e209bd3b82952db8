"""Train the tagger. With `extraction.method: generative`, the output only records that there is none."""

import os
import subprocess
import sys

import shared

from intellicare.compute_config import ComputeConfig
from intellicare.io.files import write_json
from intellicare.records.config_file import RecordsStageConfig
from intellicare.records.extraction.config import ExtractionConfig


class Params(RecordsStageConfig):
    extraction: ExtractionConfig
    compute: ComputeConfig


def main(params: Params, role: str = "launcher") -> None:
    if params.extraction.method != "tagger":
        return write_json({"method": params.extraction.method}, shared.TAGGER_DIRECTORY / "skipped.json")
    if role != "worker":
        environment = shared.MALLOC_ENVIRONMENT | os.environ
        sys.exit(subprocess.run([sys.executable, __file__, "worker"], env=environment).returncode)
    from intellicare.records.training.tagger.fit import fit_tagger
    from intellicare.records.training.tagger.training_set import read_training_set

    training_set = read_training_set(shared.WINDOWS_DIRECTORY)
    fit_tagger(training_set, params.extraction, params.compute, shared.TAGGER_DIRECTORY)


if __name__ == "__main__":
    shared.run_stage(main, Params.load)
