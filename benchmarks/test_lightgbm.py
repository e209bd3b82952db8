"""Compare `stack` with a tuned LightGBM on the same columns and split of UCI Diabetes.

INTELLICARE_BENCH_STUDY names a study in which `intellicare experiment diabetes-full` has run. LightGBM reads
the raw file's 47 predictor columns, and its trials and rounds are selected on the validation split.
"""

import os
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
import support
from scipy import stats
from sklearn.model_selection import ParameterSampler

from intellicare.evaluation.bootstrap import Bootstrap
from intellicare.evaluation.comparisons import compute_difference

STUDY_DIRECTORY = os.environ.get("INTELLICARE_BENCH_STUDY")
TRIAL_COUNT = 25
SEARCH_SPACE = {
    "num_leaves": [4, 8, 16, 32, 64],
    "min_data_in_leaf": [20, 50, 100, 300],
    "feature_fraction": stats.uniform(0.2, 0.8),
    "bagging_fraction": stats.uniform(0.6, 0.4),
    "lambda_l2": stats.loguniform(0.1, 100),
    "cat_smooth": stats.loguniform(10, 300),
    "cat_l2": stats.loguniform(10, 300),
    "max_cat_threshold": [4, 16, 32],
    "extra_trees": [False, True],
}
FIXED_PARAMS = {"objective": "binary", "metric": "auc", "learning_rate": 0.05, "bagging_freq": 1}


def tune_lightgbm(features, labels, splits):
    boosters = []
    for trial in ParameterSampler(SEARCH_SPACE, TRIAL_COUNT, random_state=0):
        train, valid = (
            lightgbm.Dataset(features[splits == name], labels[splits == name]) for name in ("train", "valid")
        )
        params = FIXED_PARAMS | trial | {"verbosity": -1, "seed": 0}
        callbacks = [lightgbm.early_stopping(50, verbose=False)]
        boosters.append(lightgbm.train(params, train, 2000, [valid], callbacks=callbacks))
    return max(boosters, key=lambda booster: booster.best_score["valid_0"]["auc"])


@pytest.mark.skipif(not STUDY_DIRECTORY, reason="set INTELLICARE_BENCH_STUDY")
def test_stack_is_no_worse_than_tuned_lightgbm():
    artifacts = Path(STUDY_DIRECTORY) / "artifacts"
    visits = pd.read_parquet(artifacts / "visits.parquet", columns=["visit_id", "split"]).set_index(
        "visit_id"
    )
    raw_file = support.require_open_data("ehr/uci-diabetes-130/diabetic_data.csv.gz")
    raw = pd.read_csv(raw_file, na_values="?", keep_default_na=False, low_memory=False)
    raw = raw.set_index(raw["encounter_id"].astype(str)).loc[visits.index]
    features = raw.drop(columns=["encounter_id", "patient_nbr", "readmitted"])
    features["age"] = features["age"].str.extract(r"(\d+)", expand=False).astype(int)
    categorical = [name for name in features if name.endswith("_id") or features[name].dtype == "str"]
    features = features.astype(dict.fromkeys(categorical, "category"))
    booster = tune_lightgbm(features, (raw["readmitted"] == "<30").astype(int), visits["split"])

    test = pd.read_parquet(artifacts / "predictions.parquet").query("split == 'test' and model == 'stack'")
    risk = booster.predict(features.loc[test["visit_id"]])
    bootstrap, labels = Bootstrap(test["patient_id"], 1000, 0), test["label"].to_numpy(np.int64)
    stack = bootstrap.estimate_metrics(labels, np.stack(test["probabilities"])[None])
    peer = bootstrap.estimate_metrics(labels, np.c_[1 - risk, risk][None])
    difference = compute_difference(stack, peer)
    print(f"\nLightGBM: {peer['auroc'].compute_interval('auroc')}\nstack minus LightGBM: {difference}")
    assert difference["auroc"] >= 0
