"""The coverage of the 95% intervals of `compare` and `cross-validate`, on simulated patients."""

import numpy as np
import pyarrow as pa
import pytest
from scipy import special
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from intellicare.config import parse_params
from intellicare.evaluation.pooling import pool_folds
from intellicare.evaluation.prediction_table import SCHEMA
from intellicare.evaluation.run_comparison import compare_runs
from intellicare.evaluation.run_predictions import RunPredictions

SETTINGS = parse_params({"evaluation": {"replicates": 400}}).evaluation
TASK = "readmission"
STUDY_COUNT = 400
FOLD_COUNT = 5
FEATURE_COUNT = 8
REDUCED_FEATURE_COUNT = 5


def simulate_stays(rng, patient_count, effect):
    """Return patient indices, features and labels. A patient's stays share part of both."""
    patients = np.repeat(np.arange(patient_count), rng.geometric(0.6, patient_count))
    shared = rng.normal(size=(patient_count, FEATURE_COUNT + 1))[patients]
    features = 0.8 * shared[:, 1:] + 0.6 * rng.normal(size=(len(patients), FEATURE_COUNT))
    logit = effect * features.sum(1) + shared[:, 0] - 2.2
    return patients, features, (rng.random(len(patients)) < special.expit(logit)).astype(int)


def fit_models(features, labels):
    """Return a function from features to the risks of a full and of a reduced logistic regression."""
    widths = {"stack": FEATURE_COUNT, "logistic": REDUCED_FEATURE_COUNT}
    models = {name: LogisticRegression().fit(features[:, :width], labels) for name, width in widths.items()}
    return lambda rows: {name: models[name].predict_proba(rows[:, : widths[name]])[:, 1] for name in widths}


def build_run(patients, visit_indices, labels, risks):
    constants = {"split": "test", "task": TASK, "seed": 0, "is_comparator": False}
    columns = {"patient_id": patients.astype(str), "visit_id": visit_indices.astype(str), "label": labels}
    columns |= {name: [value] * len(labels) for name, value in constants.items()}
    parts = [
        pa.table(
            columns | {"model": [name] * len(risk), "probabilities": np.c_[1 - risk, risk].tolist()}, SCHEMA
        )
        for name, risk in risks.items()
    ]
    return RunPredictions("simulated", pa.concat_tables(parts), {"events": {TASK: {}}}, 0)


def is_covered(scores, truth):
    return scores["auroc_low"] <= truth <= scores["auroc_high"]


@pytest.mark.parametrize(("patient_count", "effect"), [(300, 0.45), (1500, 0.2)])
def test_compare_coverage(patient_count, effect):
    """The truth is the difference between the two fitted models on a large population."""
    rng = np.random.default_rng(0)
    predict = fit_models(*simulate_stays(rng, 2000, effect)[1:])
    _, features, labels = simulate_stays(rng, 300_000, effect)
    aurocs = {name: roc_auc_score(labels, risk) for name, risk in predict(features).items()}
    hits = []
    for _ in range(STUDY_COUNT):
        patients, features, labels = simulate_stays(rng, patient_count, effect)
        run = build_run(patients, np.arange(len(labels)), labels, predict(features))
        (row,) = compare_runs([run, run], TASK, "test", [("logistic", "stack")], SETTINGS)
        hits.append(is_covered(row["difference"], aurocs["stack"] - aurocs["logistic"]))
    print(f"\ncompare, {patient_count} patients, AUROC {aurocs['stack']:.2f}: {np.mean(hits):.1%}")
    assert 0.92 <= np.mean(hits) <= 0.98


@pytest.mark.parametrize(("patient_count", "effect"), [(500, 0.45), (1500, 0.2)])
def test_cross_validation_coverage(patient_count, effect):
    """The truth is the AUROC of the fold models on a large population, with one fifth of it for each."""
    rng = np.random.default_rng(1)  # seed 0 chose pooling.INTERVAL_FACTOR
    population_patients, population_features, population_labels = simulate_stays(rng, 60_000, effect)
    population_folds = [population_patients % FOLD_COUNT == fold for fold in range(FOLD_COUNT)]
    population_labels = np.concatenate([population_labels[mask] for mask in population_folds])
    population_features = [population_features[mask] for mask in population_folds]
    hits = []
    for _ in range(STUDY_COUNT):
        patients, features, labels = simulate_stays(rng, patient_count, effect)
        folds, population_risks = [], []
        for fold in range(FOLD_COUNT):
            is_test = patients % FOLD_COUNT == fold
            predict = fit_models(features[~is_test], labels[~is_test])
            risks = predict(features[is_test])
            folds.append(build_run(patients[is_test], np.flatnonzero(is_test), labels[is_test], risks))
            population_risks.append(predict(population_features[fold]))
        full, reduced = (
            roc_auc_score(population_labels, np.concatenate([risks[name] for risks in population_risks]))
            for name in ("stack", "logistic")
        )
        result = pool_folds(folds, TASK, SETTINGS)
        hits.append(
            [
                is_covered(result["models"]["stack"], full),
                is_covered(result["differences"]["logistic"], full - reduced),
            ]
        )
    coverage = np.mean(hits, axis=0)
    print(f"\ncross-validate, {patient_count} patients, AUROC {full:.2f}: {coverage} (model, difference)")
    assert coverage.min() >= 0.92 and coverage.max() <= 0.98
