"""How often the verdict detects analyses that add information, and analyses that add none. Synthetic."""

import numpy as np
import pytest
from stand_in_study import predict_test_split

from intellicare.evaluation.bootstrap import Bootstrap

RUN_COUNT = 10
STAY_COUNT = 4000


@pytest.fixture(scope="module")
def differences():
    """The AUROC of `+hybrid` minus that of `+prompt` in each run, as (estimate, low, high), by writer."""
    results = {"informed": [], "noise": []}
    for seed in range(RUN_COUNT):
        visits, probabilities = predict_test_split(seed, STAY_COUNT)
        bootstrap = Bootstrap(visits["patient_id"], 1000, seed)
        estimates = {
            name: bootstrap.estimate_metrics(visits["mortality"].to_numpy(), values[None])["auroc"]
            for name, values in probabilities.items()
        }
        for name, rows in results.items():
            rows.append(
                list(estimates[name].subtract(estimates["prompt"]).compute_interval("auroc").values())
            )
    for name, rows in results.items():
        print(f"\n{name}: AUROC points gained, with 95% intervals\n{np.round(100 * np.array(rows), 2)}")
    return {name: np.array(rows) for name, rows in results.items()}


def test_informed_analyses_are_better_in_at_least_8_runs(differences):
    assert (differences["informed"][:, 1] > 0).sum() >= 8


def test_noise_is_better_in_at_most_1_run_and_changes_little(differences):
    assert (differences["noise"][:, 1] > 0).sum() <= 1
    assert np.abs(differences["noise"][:, 0]).mean() < 0.003
