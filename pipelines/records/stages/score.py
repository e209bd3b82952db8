"""Write the benchmark scores of the model and the baselines, and the precision by fraction reviewed."""

from pathlib import Path

import shared

from intellicare.io.files import PUBLIC_FILE_MODE, write_json
from intellicare.records.config_file import RecordsStageConfig
from intellicare.records.evaluation import benchmarks
from intellicare.records.evaluation.config import EvaluationSettings
from intellicare.records.evaluation.run import EvaluationRun
from intellicare.records.inference.model_metadata import read_metadata


class Params(RecordsStageConfig, EvaluationSettings):
    """The sections that the benchmarks read."""


def main(params: Params) -> None:
    run, scores, curves = EvaluationRun(params, shared.MODEL_DIRECTORY), {}, []
    for name in benchmarks.select_benchmarks(params.evaluation.benchmarks):
        if result := benchmarks.BENCHMARKS[name](run):
            print(f"Scored {name}", flush=True)
            curves += [
                {"corpus": name.removeprefix("accepted_")} | point for point in result.pop("curve", ())
            ]
            scores[name] = ({"synthetic": True} if name.endswith("_notes") else {}) | result
    tuning_metadata = read_metadata(shared.MODEL_DIRECTORY) or {}
    run_metadata = {
        "split": run.split,
        "tuning": {"steps": len(tuning_metadata["losses"]), "tokens": tuning_metadata["tokens"]},
    }
    Path("metrics").mkdir(exist_ok=True)
    write_json(run_metadata | scores, Path("metrics/scores.json"), PUBLIC_FILE_MODE)
    write_json(curves, Path("metrics/precision.json"), PUBLIC_FILE_MODE)


if __name__ == "__main__":
    shared.run_stage(main, Params.load)
