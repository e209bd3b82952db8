"""Scoring with models that were trained on OMOP, MEDS and FHIR files, and on a defined task."""

import numpy as np
import pandas as pd
import pytest
import source_files
import timed_study

from intellicare import tables
from intellicare.api import Predictor
from intellicare.errors import InputError

pytestmark = pytest.mark.slow
DEFINITIONS = {"readmission_90": {"outcome": "readmission", "horizon_days": 90}}
# The source's writer, the task and the prediction time.
CASES = [
    ("omop", "readmission_90", 24),
    ("meds", "hospital_mortality", 24),
    ("meds_labels", "hospital_mortality", "discharge"),
    ("fhir", "readmission_90", "discharge"),
]


def write_source(writer, directory, first_patient):
    """Write 150 patients. One lab predicts death, and another a second stay after 60 days."""
    rng, patients = np.random.default_rng(first_patient), first_patient + np.arange(150)
    patients = np.append(patients[rng.random(len(patients)) < 0.4], patients)
    stays = pd.DataFrame({"patient": patients, "visit": 10 * first_patient + np.arange(len(patients))})
    has_next, has_earlier = stays.patient.duplicated(keep="last"), stays.patient.duplicated()
    days = stays.patient % 150 * 7 + 60 * has_earlier
    stays["admitted"] = pd.Timestamp(2020, 1, 1, 8) + pd.to_timedelta(days, "D")
    stays["discharged"] = stays.admitted + pd.to_timedelta(rng.integers(3000, 6000, len(stays)), "min")
    stays["age"], stays["diagnosis"] = 70, rng.choice(["4280", "4019", "5849", "25000"], len(stays))
    stays["died"] = (~has_next & (rng.random(len(stays)) < 0.4)).astype(int)
    labs = pd.concat(
        stays[["patient", "visit"]].assign(
            time=stays.admitted + pd.Timedelta(hours=hours),
            item=item,
            value=(10 + 3 * signal + rng.normal(size=len(stays))).round(2),
        )
        for item, signal in ((1, stays.died), (2, has_next))
        for hours in (5, 30)
    )
    directory.mkdir()
    return source_files.WRITERS[writer](stays, labs.reset_index(drop=True), directory)


@pytest.fixture(scope="module", params=CASES, ids=lambda case: case[0])
def trained(request, tmp_path_factory):
    """The study directory, the task, and the `data` keys of the training files and of other patients'."""
    (writer, task, prediction_time), root = request.param, tmp_path_factory.mktemp("study")
    data, new_data = write_source(writer, root / "raw", 1000), write_source(writer, root / "new", 2000)
    overrides = {
        key: value
        for key, value in timed_study.OVERRIDES.items()
        if not key.startswith("data.") and key != "evaluation.subgroups"
    }
    overrides |= {"tasks": [task], "cohorts.outcomes": [task], "data.prediction_time": prediction_time}
    overrides |= {"cohorts.dimensions": 2, "baselines.models": ["logistic", "boosting"]}
    overrides |= {"task_definitions": DEFINITIONS if task in DEFINITIONS else {}}
    overrides |= {"data.source": data["source"], "data.path": data["path"]}
    overrides["data.labels"] = {name: str(file) for name, file in data.get("labels", {}).items()}
    stages = [["preprocess"], ["features"], ["cohorts"], ["titles"], ["baselines", task], ["stack", task]]
    timed_study.run_stages(root, overrides, [*stages, ["evaluate"], ["bundle"]])
    return root, task, data, new_data


def open_source(root, data):
    predictor = Predictor(root / "artifacts/model", {"data.labels": data.get("labels", {})})
    return predictor, predictor.read(data["path"], data["source"])


def test_predict_reproduces_evaluated_predictions(trained):
    root, task, data, _ = trained
    predictor, stays = open_source(root, data)
    expected = tables.read_table(root / "artifacts/predictions.parquet")
    expected = expected[(expected["model"] == "stack") & (expected["split"] == "test")]
    actual = predictor.predict(stays).set_index("visit_id").loc[expected["visit_id"], task]
    assert actual.nunique() > 10
    np.testing.assert_allclose(actual, np.stack(expected["probabilities"])[:, 1], atol=1e-6)


def test_validate_scores_other_patients_from_their_measurements(trained):
    root, task, _, new_data = trained
    predictor, stays = open_source(root, new_data)
    results = predictor.validate(stays, replicates=100, min_count=0)
    assert results["tasks"][task]["models"]["stack"]["auroc"] > 0.85


def test_validate_rejects_training_stays(trained):
    root, _, data, _ = trained
    predictor, stays = open_source(root, data)
    with pytest.raises(InputError, match="overlap"):
        predictor.validate(stays, replicates=100)
