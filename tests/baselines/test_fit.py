"""Test the accuracy, label isolation and serialization of the baselines."""

import subprocess
import sys
import zlib

import numpy as np
import pandas as pd
import pytest
import support
import yaml
from pandas.testing import assert_frame_equal
from scipy import sparse, special
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from intellicare import tables
from intellicare.baselines import fit, linear
from intellicare.baselines.cross_validation import BaselineInputs, create_cross_validation
from intellicare.baselines.fit import fit_baselines
from intellicare.baselines.model import load_model
from intellicare.baselines.titles import embed_titles
from intellicare.cohorts.fitting import fit_and_describe
from intellicare.features import tabular
from intellicare.features.matrix import FeatureMatrix, write_features
from intellicare.io.files import write_json
from intellicare.variants import BASELINES


class HashEmbedder:
    """A fake embedder that returns a random vector seeded by each text."""

    def encode(self, texts):
        rows = [np.random.default_rng(zlib.crc32(text.encode())).normal(size=48) for text in texts]
        return np.array(rows, np.float32).reshape(len(texts), 48) / 7


def fit_all(visits, task, names=BASELINES, overrides=None):
    params = support.make_params({"baselines.models": list(names)} | (overrides or {}))
    cohorts, positions, _ = fit_and_describe(visits, params.cohorts)
    titles, features = embed_titles(visits, HashEmbedder()), FeatureMatrix.empty(len(visits))
    results = fit_baselines(visits, task, cohorts, positions, titles, features, params.baselines)
    return *results, cohorts, titles


def get_probabilities(predictions, name, stays):
    rows = predictions[predictions["model"] == name].set_index("visit_id")
    return np.stack(rows["probabilities"].loc[stays["visit_id"]].tolist())


@pytest.fixture(scope="module")
def visits():
    return support.make_clustered_visits(400)


@pytest.fixture(scope="module")
def trained(visits):
    return {task: fit_all(visits, task) for task in ("mortality", "los")}


@pytest.mark.parametrize("name", ["logistic", "boosting", "titles"])
@pytest.mark.slow
def test_baseline_learns_planted_code_and_is_calibrated(visits, trained, name):
    for split in ("train", "test"):
        stays = visits[visits["split"] == split]
        risk = get_probabilities(trained["mortality"][1], name, stays)[:, 1]
        assert roc_auc_score(stays["mortality"], risk) > 0.85
        assert risk.mean() == pytest.approx(stays["mortality"].mean(), abs=0.06)


@pytest.mark.parametrize("name", ["cohort", "logistic", "boosting", "titles"])
@pytest.mark.slow
def test_los_prediction_handles_two_empty_classes(visits, trained, name):
    stays = visits[visits["split"] == "test"]
    probabilities = get_probabilities(trained["los"][1], name, stays)
    assert (probabilities.argmax(axis=1) // 2 == stays["los"] // 2).mean() > 0.9
    assert 0 < probabilities[:, 8:].min() < probabilities[:, 8:].max() < 0.05
    # Within a cluster the class is random, so higher accuracy means that `los_days` leaks.
    assert (probabilities.argmax(axis=1) == stays["los"]).mean() < 0.7


@pytest.mark.slow
def test_predictions_are_independent_of_validation_and_test_labels(visits, trained):
    changed, rows = visits.copy(), visits["split"] != "train"
    changed.loc[rows, "mortality"] = 1 - changed["mortality"]
    changed.loc[rows, "los_days"] += 20
    assert_frame_equal(fit_all(changed, "mortality")[1], trained["mortality"][1], check_exact=True)


def test_training_on_validation_reads_its_labels_and_no_test_label(visits):
    def predict_splits(changed_split):
        labels = visits["mortality"].mask(visits["split"] == changed_split, 1 - visits["mortality"])
        overrides = {"baselines.train_on_validation": True}
        predictions = fit_all(visits.assign(mortality=labels), "mortality", ["age_sex"], overrides)[1]
        assert predictions["visit_id"].is_unique
        is_evaluation = (visits["split"] != "train") & labels.notna()
        return get_probabilities(predictions, "age_sex", visits[is_evaluation])

    expected = predict_splits("none")
    np.testing.assert_array_equal(predict_splits("test"), expected)
    assert not np.allclose(predict_splits("valid"), expected)


def test_held_out_fold_labels_do_not_leak(visits, monkeypatch):
    # One penalty disables tuning, so only the calibration, which is monotonic, uses every fold.
    overrides = {"baselines.penalties": [1.0]}
    monkeypatch.setattr(linear, "_TOLERANCE", 1e-8)
    is_first_fold = (visits["split"] == "train") & (visits["fold"] == 0)
    changed = visits.assign(mortality=visits["mortality"].where(~is_first_fold, 1))
    names = ["cohort", "logistic"]
    before, after = (fit_all(table, "mortality", names, overrides)[1] for table in (visits, changed))
    for name in names:
        logits = [
            special.logit(get_probabilities(rows, name, visits[is_first_fold])[:, 1])
            for rows in (before, after)
        ]
        assert np.corrcoef(logits)[0, 1] > 0.9999


@pytest.mark.parametrize("task", ["mortality", "los"])
@pytest.mark.parametrize("name", BASELINES)
@pytest.mark.slow
def test_saved_baseline_round_trips_and_is_batch_invariant(visits, trained, task, name, tmp_path):
    baselines, predictions, cohorts, _ = trained[task]
    baselines[name].save(tmp_path)
    loaded = load_model(tmp_path)
    stays = visits[visits["split"] == "test"][tables.VISITS.names].assign(split="new", los_days=np.nan)
    for subset in (stays.iloc[::-1], stays.iloc[[5]]):
        titles = embed_titles(subset, HashEmbedder()) if loaded.needs_titles else None
        actual = loaded.predict(subset, cohorts, titles)
        np.testing.assert_allclose(actual, get_probabilities(predictions, name, subset), atol=1e-6)


@pytest.mark.slow
def test_predict_handles_unknown_and_missing_features(visits, trained):
    baselines, _, cohorts, _ = trained["mortality"]
    list_columns = [*tables.CODE_KINDS, *tables.GROUP_COLUMNS, *tables.TITLE_COLUMNS]
    stays = visits.head(2).assign(
        age=np.nan, sex=None, **{name: [["NAME:unseen"], []] for name in list_columns}
    )
    for subset in (stays, stays.tail(1), stays.head(0)):
        for baseline in baselines.values():
            probabilities = baseline.predict(subset, cohorts, embed_titles(subset, HashEmbedder()))
            np.testing.assert_allclose(probabilities.sum(axis=1), np.ones(len(subset)))


@pytest.mark.parametrize("task", ["readmission", "los"])
@pytest.mark.parametrize("stay_count", [8, 36])  # 8 stays make a single fold
def test_fit_handles_tiny_data_with_missing_values(visits, stay_count, task, tmp_path):
    empty_columns = {
        name: [[]] * stay_count for name in ("medications", "medication_groups", "medication_titles")
    }
    subset_visits = visits.head(stay_count).assign(age=np.nan, sex=None, **empty_columns)
    subset_visits.loc[1:2, "readmission"] = [0, 1]
    baselines, predictions, cohorts, titles = fit_all(subset_visits, task)
    labelled = subset_visits[subset_visits[task].notna()]
    assert set(predictions["visit_id"]) <= set(labelled["visit_id"])
    stays = labelled[labelled["split"] != "train"]
    for name, baseline in baselines.items():
        baseline.save(tmp_path / name)
        actual = load_model(tmp_path / name).predict(stays, cohorts, titles)
        assert (actual > 0).all()
        np.testing.assert_allclose(actual, get_probabilities(predictions, name, stays), atol=1e-6)


def test_held_out_folds_stop_at_minimum_stay_count(visits, monkeypatch):
    monkeypatch.setattr(fit, "MIN_HELD_OUT_STAYS", 60)
    predictions = fit_all(visits, "mortality", ["logistic", "boosting"])[1]
    held_out_folds = predictions.merge(visits[visits["split"] == "train"]).groupby("model")["fold"].agg(set)
    assert held_out_folds.to_dict() == {"logistic": {0, 1}, "boosting": {0, 1, 2, 3, 4}}


@pytest.mark.parametrize("block_rows", [70, 10_000])
def test_linear_fit_matches_scikit_learn(block_rows, monkeypatch):
    monkeypatch.setattr(linear, "_BLOCK_ROWS", block_rows)
    rng = np.random.default_rng(0)
    items, numeric_features = (rng.random((500, 20)) < 0.2).astype(np.float32), rng.normal(size=(500, 3))
    features = np.c_[items * -np.log(items.mean(axis=0)) / 3, numeric_features]
    labels = (rng.random(500) < special.expit(features @ rng.normal(size=23))).astype(int)
    folds = np.arange(500) % 5
    inputs = BaselineInputs(sparse.csr_array(items), numeric_features, np.empty((6, 500, 0)))
    model, held_out_logits, _ = linear.fit_linear(
        inputs, create_cross_validation(labels, 2, folds, 500), [2.0]
    )
    final_logits = model.predict_logits(inputs._replace(cohort_means=inputs.cohort_means[-1]))
    # The two logits share one weight, which halves the penalty on their difference.
    for training_mask, rows, logits in (
        (folds >= 0, folds >= 0, final_logits),
        (folds != 2, folds == 2, held_out_logits),
    ):
        expected = (
            LogisticRegression(tol=1e-8)
            .fit(features[training_mask], labels[training_mask])
            .predict_proba(features[rows])
        )
        np.testing.assert_allclose(special.softmax(logits[rows], axis=1), expected, atol=3e-3)


def test_unknown_code_keeps_known_ancestors():
    def create_visits(*conditions):
        empty_columns = {name: [[]] * len(conditions) for name in (*tables.CODE_KINDS, *tables.GROUP_COLUMNS)}
        return pd.DataFrame(empty_columns | {"conditions": [[code] for code in conditions]})

    vocabulary = tabular.fit_vocabulary(
        create_visits("ICD9CM:42821", "ICD9CM:4280", "ICD9CM:4280", "ICD9CM:5849")
    )
    assert vocabulary["conditions"] == ["ICD9CM:42", "ICD9CM:428", "ICD9CM:4280"]
    assert vocabulary["first_condition"] == vocabulary["conditions"]
    indicators = tabular.encode_items(create_visits("ICD9CM:42833", "ICD9CM:4280"), vocabulary).toarray()
    assert indicators.tolist() == [[1, 1, 0] * 2, [1, 1, 1] * 2]


@pytest.mark.slow
def test_stage_outputs_are_byte_identical_to_library_outputs(visits, trained, tmp_path):
    def run_stage(name, *arguments):
        subprocess.run([sys.executable, support.ROOT / "stages" / name, *arguments], cwd=tmp_path, check=True)

    baselines, predictions, _, titles = trained["mortality"]
    artifacts = tmp_path / "artifacts"
    values = support.load_param_values({"encoders": ["stagenet"], "seeds": [0]})
    (tmp_path / "params.yaml").write_text(yaml.safe_dump(values))
    tables.write_table(visits, tables.VISITS, artifacts / "visits.parquet")
    tables.write_table(titles, tables.TITLES, artifacts / "titles.parquet")
    tables.write_table(tables.GROUPS.empty_table(), tables.GROUPS, artifacts / "groups.parquet")
    features = FeatureMatrix.empty(len(visits))
    write_features(features, visits["visit_id"], artifacts / "features/features.parquet")
    write_json({"revealed_tasks": []}, artifacts / "events/manifest.json")
    run_stage("cohorts.py")
    run_stage("baselines.py", "mortality")
    for name, baseline in baselines.items():
        baseline.save(tmp_path / name)
        for file in (tmp_path / name).iterdir():
            assert (
                file.read_bytes()
                == (artifacts / "baselines/mortality/models" / name / file.name).read_bytes()
            )

    encoder_predictions = predictions[predictions["model"] == "titles"].assign(model="stagenet")
    tables.write_table(
        encoder_predictions,
        tables.PREDICTIONS,
        artifacts / "encoders/stagenet-mortality-0/predictions.parquet",
    )
    tables.write_table(
        encoder_predictions.head(0),
        tables.PREDICTIONS,
        artifacts / "fusion/stagenet-mortality-0/predictions.parquet",
    )
    run_stage("stack.py", "mortality")
    stays = visits[visits["split"] == "test"]
    stack = tables.read_table(artifacts / "stack/mortality/predictions.parquet")
    assert roc_auc_score(stays["mortality"], get_probabilities(stack, "stack", stays)[:, 1]) > 0.85
