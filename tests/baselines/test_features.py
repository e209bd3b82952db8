"""Test the baselines, cohorts, importance and attribution on a study with measurements and no codes."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import support
from pandas.testing import assert_frame_equal
from scipy import special
from sklearn.metrics import roc_auc_score

from intellicare import tables
from intellicare.baselines.attribution import attribute_score, compute_importance
from intellicare.baselines.fit import fit_baselines
from intellicare.baselines.model import load_model
from intellicare.cohorts.fitting import fit_and_describe
from intellicare.cohorts.model import CohortModel
from intellicare.features.cutoff import VisibleEvents
from intellicare.features.model import FeatureModel

STAY_COUNT = 600
LIST_COLUMNS = [*tables.CODE_KINDS, *tables.GROUP_COLUMNS, *tables.TITLE_COLUMNS]


def fit_study(coded_visits, task):
    """Fit a study in which lactate and a missing weight predict `mortality`, and lactate predicts `los`."""
    rng = np.random.default_rng(0)
    lactate, is_missing = rng.normal(size=STAY_COUNT), rng.random(STAY_COUNT) < 0.15
    visits = coded_visits.assign(
        mortality=(rng.random(STAY_COUNT) < special.expit(3 * lactate + 3 * is_missing - 1)).astype(int),
        los=np.digitize(lactate, [-1, 0, 1]),
        **{name: [[]] * STAY_COUNT for name in LIST_COLUMNS},
    )
    visits["feature:weight"] = np.where(is_missing, np.nan, rng.normal(70, 9, STAY_COUNT))
    visits["feature:ward"] = rng.choice(["medical", "surgical"], STAY_COUNT)
    frames = [
        pd.DataFrame({"visit_id": visits["visit_id"], "code": code, "hours_before": hours, "value": values})
        for hours in (1, 30)
        for code, values in (("lactate", lactate), ("sodium", rng.normal(140, 4, STAY_COUNT)))
    ]
    events = VisibleEvents.from_frame(pd.concat(frames))
    params = support.make_params({"baselines.max_rounds": 60})
    features = FeatureModel.fit(visits, events, params.features).transform(visits, events)
    cohorts, positions, lines = fit_and_describe(visits, params.cohorts, features)
    baselines, predictions = fit_baselines(visits, task, cohorts, positions, None, features, params.baselines)
    return SimpleNamespace(
        visits=visits,
        features=features,
        cohorts=cohorts,
        lines=lines,
        baselines=baselines,
        predictions=predictions,
    )


@pytest.fixture(scope="module")
def coded_visits():
    return support.make_clustered_visits(STAY_COUNT)


@pytest.fixture(scope="module")
def study(coded_visits):
    return fit_study(coded_visits, "mortality")


@pytest.mark.parametrize(("name", "min_auroc"), [("cohort", 0.65), ("logistic", 0.87), ("boosting", 0.87)])
def test_saved_baseline_learns_features_and_reproduces_predictions(study, name, min_auroc, tmp_path):
    study.baselines[name].save(tmp_path / "baseline")
    study.cohorts.save(tmp_path / "cohorts")
    rows = np.flatnonzero(study.visits["split"] != "train")
    stays = study.visits.iloc[rows]
    actual = load_model(tmp_path / "baseline").predict(
        stays, CohortModel.load(tmp_path / "cohorts"), None, study.features.select_rows(rows)
    )
    expected = stays.merge(study.predictions[study.predictions["model"] == name])["probabilities"]
    np.testing.assert_allclose(actual, np.stack(expected), atol=1e-6)
    assert roc_auc_score(stays["mortality"], actual[:, 1]) > min_auroc


def test_titles_baseline_is_skipped_without_codes(study):
    assert list(study.baselines) == ["cohort", "age_sex", "logistic", "boosting"]


def test_feature_cohorts_are_batch_invariant(study):
    for row in np.flatnonzero(study.visits["split"] == "test")[:5]:
        actual = study.cohorts.describe(study.visits.iloc[[row]], study.features.select_rows([row]))
        expected = study.lines[study.lines["visit_id"] == study.visits["visit_id"][row]]
        assert_frame_equal(actual, expected.reset_index(drop=True), check_exact=True)


def test_cohorts_ignore_features_where_stays_have_codes(study, coded_visits):
    settings, rows = support.make_params().cohorts, slice(100)
    actual = fit_and_describe(coded_visits[rows], settings, study.features.select_rows(rows)).descriptions
    assert_frame_equal(actual, fit_and_describe(coded_visits[rows], settings).descriptions, check_exact=True)


def test_importance_omits_inputs_of_few_patients(study):
    visits = study.visits.assign(patient_id=np.arange(STAY_COUNT) % 10)
    assert compute_importance(study.baselines["boosting"], visits, "mortality", study.features, {}) == []


def test_importance_ranks_planted_inputs_first(study):
    patient_count = study.visits.query("split == 'train'")["patient_id"].nunique()
    importance = compute_importance(
        study.baselines["boosting"], study.visits, "mortality", study.features, {}
    )
    assert (importance[0]["input"], importance[0]["patient_count"]) == ("lactate", patient_count)
    assert importance[0]["share"] > 0.5
    assert sum(row["share"] for row in importance) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("name", ["logistic", "boosting"])
def test_attribution_names_the_measurement_that_moves_the_score(study, name):
    lactate = study.features.values[:, study.features.names.index("lactate/last/all")]
    for row, sign in ((lactate.argmax(), 1), (lactate.argmin(), -1)):
        stay, features = study.visits.iloc[[row]], study.features.select_rows([row])
        effects = attribute_score(study.baselines[name], stay, study.cohorts, features).set_index("label")
        assert effects.index[0] == "lactate"
        assert sign * effects["effect"]["lactate"] > 1
        assert float(effects["value"]["lactate"]) == pytest.approx(lactate[row], rel=1e-5)
        assert effects["value"]["ward"] == stay["feature:ward"].item()
    assert attribute_score(study.baselines["age_sex"], stay, study.cohorts, features).empty


def test_multiclass_attribution_has_opposite_signs_for_opposite_classes(coded_visits):
    study = fit_study(coded_visits, "los")
    row = study.visits["los"].argmax()
    for name in ("logistic", "boosting"):
        arguments = (
            study.baselines[name],
            study.visits.iloc[[row]],
            study.cohorts,
            study.features.select_rows([row]),
        )
        shortest, longest = (attribute_score(*arguments, target).set_index("input") for target in (0, 3))
        assert shortest["effect"]["lactate"] < longest["effect"]["lactate"] > 0
