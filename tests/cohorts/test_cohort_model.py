"""Test the invariances, label isolation and serialization of the cohort model."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import support
import yaml
from pandas.testing import assert_frame_equal

from intellicare import tables
from intellicare.cohorts import fitting
from intellicare.cohorts.fitting import fit_and_describe
from intellicare.cohorts.model import CohortModel
from intellicare.errors import InputError

SETTINGS = support.make_params().cohorts
LABELS = ["los_days", "los", "mortality", "readmission"]


def fit_cohort_model(visits, settings):
    return fit_and_describe(visits[visits["split"] == "train"], settings).model


@pytest.fixture(scope="module")
def visits():
    return support.make_clustered_visits(400)


@pytest.fixture(scope="module")
def fitted(visits):
    return fit_and_describe(visits, SETTINGS)


def replace_labels(visits, rows):
    changed = visits.copy()
    changed.loc[rows, ["mortality", "readmission"]] = 1 - changed.loc[rows, ["mortality", "readmission"]]
    changed.loc[rows, "los_days"] += 30
    changed.loc[rows, "los"] = 9
    return changed


def create_new_stays(visits):
    return visits[visits["split"] == "test"].drop(columns=LABELS[1:]).assign(split="new", los_days=np.nan)


def select_descriptions(descriptions, stays):
    return descriptions[descriptions["visit_id"].isin(stays["visit_id"])].reset_index(drop=True)


def test_cohorts_recover_planted_clusters(visits, fitted):
    assert list(fitted.descriptions.columns) == [*tables.COHORTS.names, "los", "readmission", "mortality"]
    assert (fitted.descriptions["probability"] > SETTINGS.threshold).all()
    assert fitted.descriptions.groupby("visit_id")["probability"].is_monotonic_decreasing.all()
    top_cohorts = fitted.descriptions.drop_duplicates("visit_id")
    assert top_cohorts["visit_id"].tolist() == visits["visit_id"].tolist()
    assert np.corrcoef(top_cohorts["los"], visits["los_days"])[0, 1] > 0.9


def test_descriptions_are_independent_of_validation_and_test_labels(visits, fitted):
    refitted = fit_and_describe(replace_labels(visits, visits["split"] != "train"), SETTINGS)
    assert_frame_equal(refitted.descriptions, fitted.descriptions, check_exact=True)


def test_training_patient_descriptions_exclude_their_labels(visits, fitted):
    is_patient = visits["patient_id"] == "p6"
    refitted = fit_and_describe(replace_labels(visits, is_patient), SETTINGS).descriptions
    assert_frame_equal(
        select_descriptions(refitted, visits[is_patient]),
        select_descriptions(fitted.descriptions, visits[is_patient]),
        check_exact=True,
    )
    assert not refitted.equals(fitted.descriptions)


def test_model_depends_only_on_training_stays(visits, fitted):
    training_only_model = fit_cohort_model(visits, SETTINGS)
    for name in ("points", "coefficients", "figures"):
        np.testing.assert_array_equal(getattr(training_only_model, name), getattr(fitted.model, name))


def test_describe_is_batch_and_order_invariant(visits, fitted):
    stays = create_new_stays(visits)
    batch = fitted.model.describe(stays)
    unbatched = pd.concat(
        [fitted.model.describe(stays.iloc[[i]]) for i in range(len(stays))], ignore_index=True
    )
    assert_frame_equal(unbatched, batch, check_exact=True)
    shuffled = fitted.model.describe(stays.sample(frac=1, random_state=0)).set_index("visit_id")
    assert_frame_equal(shuffled.loc[stays["visit_id"]].reset_index(), batch, check_exact=True)
    assert fitted.model.describe(stays.iloc[:0]).empty


def test_stay_without_other_patient_neighbours_gets_population_means(visits):
    visits = visits.assign(
        conditions=[["NAME:rare"]] * 2 + list(visits["conditions"][2:]),
        procedures=[[]] * 2 + list(visits["procedures"][2:]),
    )
    result = fit_and_describe(visits, SETTINGS)
    other_fold_visits = visits[(visits["split"] == "train") & (visits["fold"] != visits["fold"][0])]
    assert np.isnan(result.positions[:2]).all()
    description = result.descriptions.iloc[0]
    assert (description["cohort"], description["probability"]) == (-1, 1)
    assert description["mortality"] == pytest.approx(other_fold_visits["mortality"].mean(), abs=1e-6)
    assert not np.isnan(result.model.transform(visits.iloc[:1])).any()


@pytest.mark.slow
def test_stage_output_matches_saved_model(visits, fitted, tmp_path):
    (tmp_path / "params.yaml").write_text(yaml.safe_dump(support.load_param_values()))
    tables.write_table(visits, tables.VISITS, tmp_path / "artifacts/visits.parquet")
    subprocess.run([sys.executable, support.ROOT / "stages/cohorts.py"], cwd=tmp_path, check=True)
    directory, stays = tmp_path / "artifacts/cohorts", create_new_stays(visits)
    descriptions = tables.read_table(directory / "lines.parquet")
    assert_frame_equal(descriptions, fitted.descriptions, check_exact=True)
    described = CohortModel.load(directory / "model").describe(stays)
    assert_frame_equal(described, select_descriptions(descriptions, stays), check_exact=True)


def test_saved_model_contains_no_ids_labels_or_row_order(visits, fitted, tmp_path):
    # Change the ids and the row order, and permute the labels.
    permuted_visits = visits.iloc[::-1].assign(
        patient_id="secret-" + visits["patient_id"], visit_id="secret-" + visits["visit_id"]
    )
    permuted_visits[LABELS] = visits[LABELS].to_numpy()
    permuted_model = fit_cohort_model(permuted_visits, SETTINGS)
    assert (permuted_model.anchors != fitted.model.anchors).nnz == 0
    assert len(permuted_model.figures) < len(visits) / 10
    permuted_model.save(tmp_path / "others")
    assert not any(b"secret" in file.read_bytes() for file in (tmp_path / "others").iterdir())
    unlabelled_model = fit_cohort_model(permuted_visits.assign(**dict.fromkeys(LABELS, np.nan)), SETTINGS)
    for name in ("points", "coefficients"):
        np.testing.assert_array_equal(getattr(unlabelled_model, name), getattr(permuted_model, name))


def test_anchors_are_sampled_but_means_use_all_training_stays(visits, monkeypatch):
    monkeypatch.setattr(fitting, "MAX_ANCHORS", 100)
    sampled = fit_cohort_model(visits, SETTINGS)
    assert sampled.anchors.shape[0] == 100
    assert sampled.figures[-1, 0] == pytest.approx(visits["age"][visits["split"] == "train"].mean())


@pytest.mark.parametrize(
    ("stay_count", "empty_kinds"),
    [(2, []), (4, []), (26, []), (60, ["procedures"]), (60, ["conditions", "procedures"])],
)
def test_fit_handles_tiny_data_with_missing_values(visits, stay_count, empty_kinds, tmp_path):
    subset = visits.head(stay_count).assign(
        age=np.nan, sex=None, **{kind: [[]] * stay_count for kind in empty_kinds}
    )
    result = fit_and_describe(subset, SETTINGS)
    assert result.descriptions["visit_id"].unique().tolist() == subset["visit_id"].tolist()
    assert result.descriptions["age"].isna().all()
    result.model.save(tmp_path)
    assert CohortModel.load(tmp_path).describe(visits.tail(3))["mortality"].between(0, 1).all()


def test_load_rejects_corrupt_file_and_unknown_format(fitted, tmp_path):
    fitted.model.save(tmp_path)
    (tmp_path / "model.json").write_text('{"format": 99}')
    with pytest.raises(InputError, match="format"):
        CohortModel.load(tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match="cannot read"):
        CohortModel.load(tmp_path)
