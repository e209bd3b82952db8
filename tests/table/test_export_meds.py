"""`intellicare export-meds`, read back by our own source and by meds-evaluation."""

import meds
import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest
import support
from click.testing import CliRunner
from meds_evaluation.evaluate import evaluate_binary_classification

from intellicare import tables
from intellicare.cli.export_meds import export_meds
from intellicare.ehr.prepare import prepare_samples, read_source_events
from intellicare.ehr.sources.meds.export import SAMPLES_FILE, export_study
from intellicare.errors import InputError
from intellicare.evaluation.metrics import build_scorer
from intellicare.evaluation.prediction_table import build_prediction_table
from intellicare.features.cutoff import VisibleEvents
from intellicare.io.parquet import write_parquet
from intellicare.registry.lookup import import_registered
from intellicare.registry.sources import SOURCES
from intellicare.terminology.code_maps import CodeMaps

STAY_COUNT = 90


def preprocess(directory, overrides):
    params = support.make_params({"split.train": 0.4, "split.valid": 0.2, "split.test": 0.4} | overrides)
    visits, _, _ = prepare_samples(
        import_registered(SOURCES, params.data.source)(params.data),
        params.data,
        params.split,
        CodeMaps.load(None),
        events=read_source_events(params.data),
        events_directory=directory / "events",
    )
    write_parquet(visits, directory / "visits.parquet")
    return visits


def build_study(root, is_dated, prediction_time):
    """Preprocess two stays a patient. A dated second stay has a lab that is dated in the first."""
    rng, index = np.random.default_rng(0), np.arange(STAY_COUNT)
    admitted = pd.Timestamp("2020-01-01 08:00") + pd.to_timedelta(index // 2 + index % 2 * 50, "D")
    stays = pd.DataFrame({"patient_id": index // 2, "visit_id": [f"v{number}" for number in index]}).assign(
        age=20 + index // 2,
        sex="F",
        conditions="I10",
        ward="a",
        bmi=20.5 + index,
        los_days=4.5,
        sepsis=rng.integers(2, size=STAY_COUNT),
    )
    events = stays[["visit_id"]].merge(pd.DataFrame({"hours": [1.5, 30], "code": "lactate"}), "cross")
    events["value"] = rng.integers(1, 99, len(events))
    if is_dated:
        stays = stays.assign(admitted=admitted, discharged=admitted + pd.Timedelta(days=4.5))
        events = pd.concat([events, stays[["visit_id"]][1::2].assign(hours=-50 * 24, code="early", value=1)])
    stays.to_csv(root / "visits.csv", index=False)
    events.to_csv(root / "events.csv", index=False)
    data = {"source": "table", "path": root / "visits.csv", "events": root / "events.csv"}
    data |= {"features": ["ward", "bmi"], "prediction_time": prediction_time}
    return preprocess(root / "artifacts", {f"data.{key}": value for key, value in data.items()})


def list_visible_measurements(directory, visit_ids):
    events = VisibleEvents.open(directory / "events")
    return {
        (visit_ids[batch.rows[sample]], events.codes["code"][code], value)
        for batch in events.iterate_batches(visit_ids)
        for sample, code, value in zip(batch.sample, batch.code, batch.value, strict=True)
        if events.codes["code"][code] in ("lactate", "early")
    }


@pytest.mark.slow
@pytest.mark.parametrize(("is_dated", "prediction_time"), [(False, 24), (True, 24), (True, "discharge")])
def test_export_reads_back_with_the_same_samples(tmp_path, is_dated, prediction_time):
    visits, output = build_study(tmp_path, is_dated, prediction_time), tmp_path / "meds"
    summary = export_study(tmp_path / "artifacts", output)
    for pattern, schema in {
        "data/*/*": meds.DataSchema,
        "labels/*/*/*": meds.LabelSchema,
        meds.code_metadata_filepath: meds.CodeMetadataSchema,
        meds.subject_splits_filepath: meds.SubjectSplitSchema,
    }.items():
        assert [schema.validate(pq.read_table(file)) for file in output.glob(pattern)]
    for file in output.glob("data/*/*"):
        keys = pd.read_parquet(file, columns=["subject_id", "time"])
        assert keys.equals(keys.sort_values(list(keys), na_position="first", ignore_index=True))
        assert not pd.read_parquet(file)["code"].str.startswith("history:").any()

    labels = {task: str(output / "labels" / task) for task in summary.tasks}
    copy = preprocess(tmp_path / "copy", {"data.source": "meds", "data.path": output, "data.labels": labels})
    names = ["visit_id", "split", "age", "sex", "conditions", "sepsis", "los"]
    names += ["patient_id", "readmission"] if is_dated else ["feature:ward", "feature:bmi"]
    assert copy.select(names).sort_by("visit_id") == visits.select(names).sort_by("visit_id")
    visit_ids = visits["visit_id"].to_pylist()
    expected = list_visible_measurements(tmp_path / "artifacts", visit_ids)
    assert len(expected) >= STAY_COUNT and list_visible_measurements(tmp_path / "copy", visit_ids) == expected
    assert pq.read_table(output / SAMPLES_FILE)["patient_id"] == visits["patient_id"]


def test_meds_evaluation_reproduces_our_auroc(tmp_path, monkeypatch):
    visits = build_study(tmp_path, True, 24)
    labels, is_test = visits["sepsis"].to_numpy(), visits["split"].to_numpy() == "test"
    scores = 0.2 * labels + np.random.default_rng(1).uniform(0, 0.8, len(labels))
    predictions = tables.build_predictions(
        visits["visit_id"].to_numpy(), np.c_[1 - scores, scores], "sepsis", "stack"
    )
    write_parquet(
        build_prediction_table(visits, "sepsis", predictions, {}), tmp_path / "artifacts/predictions.parquet"
    )
    for name in ("dvc.yaml", "params.yaml"):
        (tmp_path / name).touch()
    monkeypatch.chdir(tmp_path)
    assert "2 prediction files" in CliRunner().invoke(export_meds, ["meds"], catch_exceptions=False).output

    exported = pl.read_parquet("meds/predictions/sepsis/stack/seed-0/held_out.parquet")
    auroc = evaluate_binary_classification(exported)["samples_equally_weighted"]["roc_auc_score"]
    test_count = is_test.sum()
    scorer = build_scorer(labels[is_test], np.c_[1 - scores, scores][is_test], np.arange(test_count))
    assert auroc == pytest.approx(scorer(np.ones((test_count, 1)))["auroc"].item()) and 0.5 < auroc < 1
    assert (tmp_path / "meds").stat().st_mode & 0o777 == 0o700
    assert (tmp_path / "meds/.gitignore").read_text() == "*\n"
    with pytest.raises(InputError, match="not an empty directory"):
        export_study(tmp_path / "artifacts", tmp_path / "meds")
