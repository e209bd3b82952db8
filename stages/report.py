"""Write report/ from metrics/ and from aggregates of the prompts, analyses and cohorts."""

import shutil
from pathlib import Path

import common

from intellicare import tables
from intellicare.config import Params, load_params
from intellicare.evaluation.writer import read_metrics
from intellicare.io.files import read_json
from intellicare.io.hashing import hash_file
from intellicare.report import aggregates, provenance
from intellicare.report.page import write_report
from intellicare.report.study import Study


def main(params: Params) -> None:
    artifacts = common.ARTIFACTS
    usage = {
        name: aggregates.summarize_usage(
            tables.read_table(artifacts / "prompts" / f"{name}.parquet", ["tokens", "shortened"]),
            tables.read_table(artifacts / "analyses" / f"{name}.parquet", ["tokens", "cut_short"]),
            params.evaluation.min_count,
        )
        for name in params.prompts
    }
    time_files = {name: artifacts / "analyses" / f"{name}.json" for name in params.prompts}
    multi_sample_variants = [
        name for name in params.prompts if params.variant_plan.get_usage(name).analysis_count > 1
    ]
    embedding_files = {
        name: artifacts / "embeddings" / f"{name}.safetensors" for name in multi_sample_variants
    }
    patient_ids = tables.read_table(common.VISITS, ["patient_id"])["patient_id"]
    metrics = read_metrics(Path("metrics"), params.tasks)
    model_names = {name for models in metrics.models.values() for name in models}
    versions = provenance.describe_code(Path())
    if "llm_score" in model_names or any(counts["generated_tokens"] for counts in usage.values()):
        versions["Language model"] = provenance.describe_model_revision("llm.model", params.llm)
    if model_names & {"titles", "text", "graphcare"} or params.variants:
        versions["Embedding model"] = provenance.describe_model_revision("embed.model", params.embed)
    if params.data.source != "synthetic":
        versions["Fingerprint of the input files"] = hash_file(artifacts / "sources" / "data.json")[:16]
    study = Study(
        metrics=metrics,
        settings=params.evaluation,
        provenance=versions,
        params=params,
        cross_validation=read_json(artifacts / "cross-validation.json"),
        training_size=read_json(artifacts / "training-size.json"),
        usage=usage,
        generation_times={name: read_json(file) for name, file in time_files.items() if file.exists()},
        disagreement=aggregates.estimate_disagreement(embedding_files, patient_ids, params.evaluation),
        density=aggregates.compute_density_grid(
            tables.read_table(artifacts / "cohorts" / "positions.parquet")["position"],
            params.evaluation.min_count,
        ),
    )
    report_directory = Path("report")
    if report_directory.exists():
        shutil.rmtree(report_directory)
    write_report(study, report_directory)


if __name__ == "__main__":
    common.run_stage(main, load_params)
