"""Fine-tune the model on the training examples. An interrupted run resumes from its last checkpoint."""

import os
import subprocess
import sys

import shared

from intellicare.compute_config import ComputeConfig
from intellicare.llm.config import LlmConfig
from intellicare.records.config_file import RecordsStageConfig
from intellicare.records.training.tuning import dataset
from intellicare.records.training.tuning.config import TuningConfig


class Params(RecordsStageConfig):
    llm: LlmConfig
    tuning: TuningConfig
    compute: ComputeConfig


def main(params: Params, role: str = "launcher") -> None:
    if role == "worker":
        from intellicare.records.training.tuning.train import tune_model

        return tune_model(
            dataset.read_groups(shared.TRAINING_EXAMPLES_FILE),
            params.tuning,
            params.llm,
            params.compute,
            shared.TUNED_MODEL_DIRECTORY,
        )
    command, process_count = [sys.executable], params.tuning.processes
    if process_count > 1:
        command += ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
        command += [f"--nproc-per-node={process_count}"]
    sys.exit(
        subprocess.run([*command, __file__, "worker"], env=shared.MALLOC_ENVIRONMENT | os.environ).returncode
    )


if __name__ == "__main__":
    shared.run_stage(main, Params.load)
