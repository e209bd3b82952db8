"""`validate` rejects training stays, excludes unreadable ones and reports too few events."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import pytest

from intellicare.api import Predictor
from intellicare.errors import InputError
from intellicare.scoring.overlap import has_excess_matches, hash_stays


def select_patients(stays, visits):
    return stays.filter(pc.field("patient_id").isin(visits["patient_id"].unique().tolist()))


def test_training_stays_are_rejected_and_test_stays_are_not(model_directory, source_stays, visits):
    predictor = Predictor(model_directory)
    with pytest.raises(InputError, match="repeats stays"):
        predictor.validate(source_stays, ["age_sex"], 100)
    test_visits = visits.query("split == 'test'")
    results = predictor.validate(select_patients(source_stays, test_visits), ["age_sex"], 100)
    assert results["tasks"]["los"]["stays"] == len(test_visits)


def test_renamed_training_stays_among_new_ones_are_rejected(predictor, visits):
    mixed_visits = pd.concat([visits.query("split == 'test'"), visits.query("split == 'train'").head(15)])
    stays = mixed_visits[["age", "sex", "conditions", "procedures", "medications", "los_days"]]
    with pytest.raises(InputError, match="repeats stays"):
        predictor.validate(stays, ["age_sex"], 100)
    results = predictor.validate(stays, ["age_sex"], 100, allow_overlap=True)
    assert results["tasks"]["los"]["stays"] == len(stays)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("code_count", "max_codes"), [(8, 3), (300, 3), (300, 12)])
def test_coincidental_matches_are_not_overlap(seed, code_count, max_codes):
    rng = np.random.default_rng(seed)
    row_count = 6000
    codes = (rng.zipf(1.5, (row_count, max_codes)) % code_count).astype(str)
    conditions = [sorted(set(row[: rng.integers(1, max_codes + 1)])) for row in codes]
    empty_lists = [[]] * row_count
    stays = pd.DataFrame({"conditions": conditions, "procedures": empty_lists, "medications": empty_lists})
    stays = stays.assign(age=rng.integers(18, 90, row_count), sex=rng.choice(["male", "female"], row_count))
    training, external = hash_stays(stays[:3000]), hash_stays(stays[3000:])
    assert np.isin(external.digests, training.digests).sum() > 50
    assert not has_excess_matches(training, external)
    assert has_excess_matches(training, training)
    assert has_excess_matches(training, hash_stays(stays[2500:3500]))


def test_command_reports_too_few_events_and_unreadable_stays(current_model, tmp_path, run_command, caplog):
    stays = pd.DataFrame({"age": range(30, 90), "sex": "F", "readmission": [1] * 4 + [0] * 56})
    stays["conditions"] = ["428.0|401.9"] * 45 + ["I50.9"] * 15
    stays.to_csv(tmp_path / "stays.csv", index=False)
    output = run_command(
        "validate",
        tmp_path / "stays.csv",
        "--from",
        current_model,
        "--model",
        "logistic",
        "--replicates",
        100,
    )
    assert "readmission, 45 stays (95% intervals): too few events to tell" in output
    assert "readmission: too few events" in caplog.text
    assert "exclude 15 labelled stays" in caplog.text


def test_unused_column_without_patient_id_fails_only_validation(predictor, tmp_path):
    stays = pd.DataFrame({"age": 50, "sex": "F", "conditions": "428.0", "readmission": [0, 1]})
    stays["chart_ref"] = ["a7", "a7"]
    stays.to_csv(tmp_path / "stays.csv", index=False)
    for table in (stays, predictor.read(tmp_path / "stays.csv")):
        assert predictor.predict(table, "logistic")["readmission"].notna().all()
        with pytest.raises(InputError, match="chart_ref"):
            predictor.validate(table, ["logistic"], 100)
