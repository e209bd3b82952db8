"""Study artifacts with simulated predictions of known quality, for the `evaluate` and `report` stages."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import support
import yaml
from safetensors.numpy import save_file
from scipy.special import softmax

from intellicare import config, tables
from intellicare.ehr.events import layout
from intellicare.ehr.outcomes import describe_tasks
from intellicare.io.files import write_json
from intellicare.io.parquet import write_parquet
from intellicare.registry.tasks import get_task
from intellicare.variants import BASELINES


def simulate_predictions(visits, task, model, signal, seed=0):
    """Return calibrated predictions for the labelled validation and test stays.

    `signal` is the class separation; 0 gives chance-level predictions.
    """
    stays = visits[(visits["split"] != "train") & visits[task].notna()]
    labels, class_count = stays[task].to_numpy(int), get_task(task).class_count
    rng = np.random.default_rng([seed, *model.encode()])
    evidence = signal * np.eye(class_count)[labels] + rng.normal(size=(len(labels), class_count))
    prior = np.log(np.bincount(labels, minlength=class_count) + 0.5)
    probabilities = softmax(prior + max(signal, 0.1) * evidence, axis=1)
    return tables.build_predictions(stays["visit_id"], probabilities, task, model, seed)


def make_counts(visits, **overrides):
    """Return the content of artifacts/counts.json for `visits`, with no exclusions."""
    prediction_time = overrides.get("prediction_time", "discharge")
    return {
        "source": "table",
        "rules": "corrected",
        "stays": len(visits),
        "excluded": {},
        "coverage": {},
        "prediction_time": prediction_time,
        "split": {"method": "patient"},
        "filter": None,
        "tasks": describe_tasks(tables.list_label_columns(visits.columns), {}, prediction_time),
    } | overrides


def _write_empty_events(directory):
    write_json({"format": layout.FORMAT_VERSION, "is_at_discharge": True}, directory / layout.MANIFEST_FILE)
    write_parquet(layout.CODES.empty_table(), directory / layout.CODES_FILE)
    write_parquet(layout.SAMPLES.empty_table(), directory / layout.SAMPLES_FILE)


def write_study(study_directory, stay_count, overrides=None, source="synthetic"):
    values = support.load_param_values({"evaluation.replicates": 200} | (overrides or {}))
    (study_directory / "params.yaml").write_text(yaml.safe_dump(values))
    params, artifacts_directory = config.parse_params(values), study_directory / "artifacts"
    visits = support.make_clustered_visits(stay_count)
    visits.loc[::3, "los"] += 2  # so that some stays are long
    visits["visit_id"], visits["patient_id"] = (
        "secret-" + visits["visit_id"],
        "secret-" + visits["patient_id"],
    )
    tables.write_table(visits, tables.VISITS, artifacts_directory / "visits.parquet")
    write_parquet(pa.table({"visit_id": visits["visit_id"]}), artifacts_directory / "attributes.parquet")
    write_json([], artifacts_directory / "sources/data.json")
    _write_empty_events(artifacts_directory / "events")
    write_json(None, artifacts_directory / "cross-validation.json")
    write_json(None, artifacts_directory / "training-size.json")
    coverage = {"codes": 5000, "mapped": 0.9, "by_prefix": 0.06, "unmapped": 0.04}
    counts = make_counts(visits, source=source, rules=params.data.rules, stays=stay_count + 43)
    counts |= {
        "excluded": {"merged": 3, "no_codes": 40},
        "coverage": dict.fromkeys(tables.CODE_KINDS, coverage),
    }
    write_json(counts, artifacts_directory / "counts.json")

    def write_predictions(path, task, signals, seed=0):
        rows = [simulate_predictions(visits, task, model, signal, seed) for model, signal in signals.items()]
        tables.write_table(
            pd.concat(rows), tables.PREDICTIONS, artifacts_directory / path / "predictions.parquet"
        )
        curves = [
            (task, model, seed, epoch, 1 / epoch, 1.1 / epoch, 0.6 + signal / 5 - 0.2 / epoch)
            for model, signal in signals.items()
            for epoch in range(1, 6)
        ]
        tables.write_table(
            pd.DataFrame(curves, columns=tables.CURVES.names),
            tables.CURVES,
            artifacts_directory / path / "curves.parquet",
        )

    for task in params.tasks:
        write_predictions(
            f"baselines/{task}", task, dict(zip(BASELINES, (0.4, 0.2, 0.9, 1.0, 0.8), strict=True))
        )
        importance = [
            {"input": "NAME:conditions 0", "label": "conditions 0", "share": 0.6, "patient_count": 200},
            {"input": "NAME:secret", "label": "secret rare code", "share": 0.4, "patient_count": 3},
        ]
        write_json(importance, artifacts_directory / f"baselines/{task}/importance.json")
        write_json({"inputs": []}, artifacts_directory / f"baselines/{task}/audit.json")
        write_predictions(f"stack/{task}", task, {"stack": 1.5})
        for rank, encoder in enumerate(params.encoders):
            for seed in params.seeds:
                signal = 0.4 + 0.4 * rank
                heads = {
                    f"{encoder}+{name}": signal + 0.6 * (name in ("intellicare", "hybrid"))
                    for name in params.variants
                }
                write_predictions(f"encoders/{encoder}-{task}-{seed}", task, {encoder: signal}, seed)
                write_predictions(f"fusion/{encoder}-{task}-{seed}", task, heads, seed)
    _write_text_stages(artifacts_directory, visits, params)
    return visits


def _write_text_stages(artifacts_directory, visits, params):
    """Write the text stages' artifacts. Embeddings without cohort lines get twice the noise."""
    rng, visit_ids, sample_count = np.random.default_rng(0), visits["visit_id"], params.llm.samples
    coordinates = 4 * np.eye(8)[visits["los_days"].astype(int) // 2] + rng.normal(size=(len(visit_ids), 8))
    positions = pd.DataFrame({"visit_id": visit_ids, "position": [None, *coordinates[1:].astype(np.float32)]})
    tables.write_table(positions, tables.POSITIONS, artifacts_directory / "cohorts/positions.parquet")
    for name in params.prompts:
        prompts = pd.DataFrame(
            {"visit_id": visit_ids, "prompt": "secret prompt", "tokens": 100, "shortened": False}
        )
        prompts.loc[:2, "shortened"] = True
        tables.write_table(prompts, tables.PROMPTS, artifacts_directory / f"prompts/{name}.parquet")
        rows = [
            (visit_id, sample_index, "secret analysis", 3.0, 50, sample_index == 0)
            for visit_id in visit_ids
            for sample_index in range(sample_count)
        ]
        tables.write_table(
            pd.DataFrame(rows, columns=tables.ANALYSES.names),
            tables.ANALYSES,
            artifacts_directory / f"analyses/{name}.parquet",
        )
        vectors = 1 + rng.normal(size=(len(visit_ids), sample_count, 16)) * (0.3 if name == "full" else 0.6)
        vectors /= np.linalg.norm(vectors, axis=2, keepdims=True)
        (artifacts_directory / "embeddings").mkdir(exist_ok=True)
        save_file(
            {"analyses": vectors.astype(np.float32)}, artifacts_directory / f"embeddings/{name}.safetensors"
        )


def run_stage(name, study_directory):
    script = support.ROOT / "stages" / f"{name}.py"
    environment = os.environ | {
        "HF_HUB_OFFLINE": "1",
        "PYTHONWARNINGS": "error::RuntimeWarning,error::UserWarning",
    }
    process = subprocess.run(
        [sys.executable, script], cwd=study_directory, env=environment, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
